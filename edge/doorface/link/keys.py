"""Keeps the door's authorized_keys in step with the log. An added key can run only `doorface sync`."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from doorface.access.entries import Keyed
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.link.public_key import KEY, PublicKey
from doorface.service.installed import KEYS_FILE, PROGRAM, key_line
from doorface.store.store import Store
from doorface.store.stored import Stored

MAX_KEYS = 200
_PROGRAM = re.compile(r'restrict,command="([^"]+) sync" ')


def listed(config: Path | None) -> list[str]:
    if not (path := _keys_file(config)):
        raise DoorfaceError("this door keeps no keys of its own; give it one with `scripts/install.sh --ssh-key`")
    return [str(key) for key in map(_key_of, _read(path)) if key]


def carry_out(store: Store, config: Path | None) -> None:
    """Applies the log's new key entries, each once, so that the installer can restore a key. Removals win."""

    def change(stored: Stored) -> Stored:
        fingerprints = {each.subject for each in stored.log.of_kind(Keyed)}
        standing = [each for key in sorted(fingerprints) for each in stored.log.standing(Keyed, key, stored.door)]
        new, removed = (
            [each for each in standing if each.id not in stored.keyed],
            {each.subject for each in standing if not each.key},
        )
        if path and new:
            added = [PublicKey.parse(each.key) for each in new if each.key and each.subject not in removed]
            _write(path, _changed(_read(path), added, {each.subject for each in new if not each.key}))
        return replace(stored, keyed=tuple(each.id for each in standing))

    if (path := _keys_file(config)) and store.read().log.of_kind(Keyed):
        store.change(change)


def _changed(lines: list[str], added: list[PublicKey], removed: set[str]) -> list[str]:
    held = {key.fingerprint for key in map(_key_of, lines) if key}
    # A new line names the program that the door's other lines do.
    program = next((match[1] for line in lines if (match := _PROGRAM.match(line))), PROGRAM)
    new = {key.fingerprint: key for key in added if key.fingerprint not in held}
    if new and len(held) + len(new) > MAX_KEYS:
        raise DoorfaceError(f"the door would hold more than the limit of {MAX_KEYS} keys")
    if held and not new and held <= removed:
        raise DoorfaceError("its last key was not removed, since nobody could then reach the door")
    kept = [line for line in lines if not (key := _key_of(line)) or key.fingerprint not in removed]
    return kept + [key_line(str(key), program) for key in new.values()]


def _keys_file(config: Path | None) -> Path | None:
    return config.parent / KEYS_FILE if config and (config.parent / KEYS_FILE).exists() else None


def _key_of(line: str) -> PublicKey | None:
    if not line.lstrip().startswith("#") and (match := KEY.search(line)):
        with suppress(DoorfaceError):
            return PublicKey.parse(f"{match[1]} {match[2]} {''.join(filter(str.isprintable, match[3] or ''))}")
    return None


def _read(path: Path) -> list[str]:
    return path.read_text("utf-8", "surrogateescape").splitlines()


def _write(path: Path, lines: list[str]) -> None:
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), "utf-8", "surrogateescape")
