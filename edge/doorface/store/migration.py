"""Reads the stores of releases 0.1 and 0.2, whose state listed bundles and revocations, as a log."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from doorface.access.entries import (
    Adjusted,
    Entry,
    Named,
    Reinstated,
    Resembles,
    Revoked,
    Suspended,
    derived_id,
)
from doorface.access.log import Log
from doorface.access.proposal import Offer, propose
from doorface.access.state import state_at
from doorface.bundle.manifest import Manifest, parse_time
from doorface.files.names import normal_name
from doorface.files.validation import validated
from doorface.store.comparing import FileComparer
from doorface.store.files import Files
from doorface.store.stored import OLD_PICTURE_SETTINGS, UNNAMED, Stored
from doorface.vision.look_alikes import margin_of
from doorface.vision.profiles import thresholds_of

BY = "the upgrade"
_HERE = (UNNAMED,)


class _Revocation(msgspec.Struct):
    name: str
    hashes: tuple[str, ...] = ()


class _State(msgspec.Struct):
    current: Manifest | None = None
    previous: Manifest | None = None
    revoked: dict[str, _Revocation] = {}
    suspended: tuple[str, ...] = ()
    orders: dict[str, str] = {}
    look_alikes: dict[str, dict[str, float]] = {}


class _Setting(msgspec.Struct):
    value: Any
    replaces: Any


def migrated(fields: Mapping[str, Any], folder: Path) -> Stored:
    """Converts an older state to a log. The ids follow from it, so restoring an old card adds nothing new."""
    old, log = validated(fields, _State, "the door's state"), Log()
    files = Files(folder / "files")
    for manifest in filter(None, (old.previous, old.current)):
        withdrawn = state_at(log, UNNAMED).members.keys() - {each.id for each in manifest.people}
        offer = Offer(manifest, withdrawn=withdrawn)
        entries = propose(log, offer, _HERE, FileComparer(log, manifest, files.content), has_consent=True).entries
        time = parse_time(manifest.created)
        log = log.merged(
            replace(
                each, id=derived_id(manifest.id, each.topic, each.subject, getattr(each, "margins", None)), time=time
            )
            for each in entries
        )
    profile = old.current.profile if old.current else "learned"
    rest = [*_revocations(old), *thresholds(old.look_alikes, profile), *_settings(folder)]
    return Stored(log=Log(replace(each, by=BY) for each in (*log.entries, *rest)))


def revocation_id(person_id: str) -> str:
    """Of a revocation that a door had stored, before the door is named."""
    return derived_id("revoked", person_id)


def thresholds(look_alikes: Mapping[str, Mapping[str, float]], profile: str) -> Iterator[Entry]:
    for absent, scores in look_alikes.items():
        margins = {key: max(0.0, margin_of(min(score, 1.0), thresholds_of(profile))) for key, score in scores.items()}
        if margins:
            yield Resembles(id=derived_id(absent, margins), subject=absent, margins=margins)


def _revocations(old: _State) -> Iterator[Entry]:
    for key, revocation in old.revoked.items():
        yield Named(id=derived_id("name", key), subject=key, doors=_HERE, name=normal_name(revocation.name) or key)
        yield Revoked(id=revocation_id(key), subject=key, doors=_HERE, files=revocation.hashes)
    for key, order in (dict.fromkeys(old.suspended, "") | old.orders).items():
        if key in old.revoked and key not in old.suspended:
            continue
        yield (obeyed := Suspended(id=derived_id("order", key, order), subject=key, doors=_HERE, order=order))
        if key not in old.suspended:
            yield Reinstated(id=derived_id("lifted", key, order), subject=key, doors=_HERE, seen=(obeyed.id,))


def _settings(folder: Path) -> Iterator[Entry]:
    with suppress(OSError, msgspec.DecodeError):
        for key, each in msgspec.json.decode(
            (folder / OLD_PICTURE_SETTINGS).read_bytes(), type=dict[str, _Setting]
        ).items():
            entry_id = derived_id(key, each.value, each.replaces)
            yield Adjusted(id=entry_id, subject=key, doors=_HERE, value=each.value, replaces=each.replaces)
