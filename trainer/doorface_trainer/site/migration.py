"""Reads what a workstation of release 0.2 kept beside its hosts file, as entries of the log."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from doorface.access.entries import Entry, Keyed, Named, Reinstated, Revoked, derived_id
from doorface.bundle.manifest import PersonId, Sha256
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface_trainer.site.local_files import read_json
from doorface_trainer.site.public_keys import read_keys

OLD_FILES = ("revocations.json", "keys.pub")


class _Person(msgspec.Struct):
    name: str
    everywhere: bool = False
    doors: dict[str, str] = {}
    is_expired_guest: bool = False
    hashes: tuple[Sha256, ...] = ()
    look_alikes: dict[PersonId, float] = {}


class _Revocations(msgspec.Struct):
    version: int = 1
    people: dict[PersonId, _Person] = {}


def migrated(path: Path) -> list[Entry]:
    """Every copy of the site gives these entries the same ids, so a reinstatement holds against a later upgrade."""
    # It loads the code for faces.
    from doorface.store.migration import BY, thresholds

    entries: list[Entry] = []
    if path.suffix == ".pub":
        entries += (Keyed(id=derived_id(str(key)), subject=key.fingerprint, key=str(key)) for key in read_keys(path))
    elif record := read_json(path, _Revocations, "restore it from a backup, or delete it to rely on the doors"):
        if record.version > 1:
            raise DoorfaceError(f"{path} is from a newer doorface; upgrade this workstation")
        entries += (entry for key, person in record.people.items() for entry in _revocations(key, person))
        entries += thresholds({key: each.look_alikes for key, each in record.people.items()}, _profile(path))
    return [replace(entry, by=BY) for entry in entries]


def _revocations(key: str, person: _Person) -> Iterator[Entry]:
    """A reinstatement that a door had not confirmed is dropped, since it may have been made before a removal."""
    from doorface.store.migration import revocation_id

    yield Named(id=derived_id("name", key, person.name), subject=key, name=person.name[:255] or key)
    everywhere = Revoked(id=derived_id(key, repr(person)), subject=key, files=person.hashes)
    ordered = [door for door, standing in person.doors.items() if standing in ("revoking", "revoked")]
    if person.is_expired_guest:
        # The doors know of no such cause, and new dates must lift their revocations too.
        theirs = tuple(derived_id(revocation_id(key), door) for door in ordered)
        everywhere = replace(everywhere, is_expired=True, seen=theirs)
    if person.everywhere:
        yield everywhere
    for door, standing in person.doors.items():
        own = derived_id(everywhere.id, door)
        if standing == "reinstated" and person.everywhere:
            yield Reinstated(id=own, subject=key, doors=(door,), seen=(everywhere.id,))
        elif standing != "reinstated" and not (person.everywhere and door in ordered):
            yield Revoked(id=own, subject=key, doors=(door,), files=person.hashes)


def _profile(path: Path) -> str:
    settings = path.with_name("site.toml")
    return str(read_toml(settings, "the site's settings").get("profile", "learned")) if settings.exists() else "learned"
