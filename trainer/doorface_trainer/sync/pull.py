"""Fetches doors' sightings and clips, each only once."""

import json
import re
from pathlib import Path

from doorface.bundle.archive import MAX_UNPACKED_MB
from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.zipped import Zipped
from doorface.store.sightings import Sighting
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.remote import ask

UNGROUPED = "ungrouped"
CLIPS = "clips"
_CLIP = re.compile(r"clips/([^./\\][^/\\]*)/([^./\\][^/\\]*)")


def fetch(door: Door, output: Path, erase: bool) -> str:
    """Pictures go to UNGROUPED. A ledger remembers what came, since the user goes on to move or delete it."""
    label = re.sub(r"[^A-Za-z0-9_-]", "_", door.name)
    ledger = output / ".fetched" / f"{label}-{sha256(door.name.encode())[:8]}.json"
    have: list[str] = json.loads(ledger.read_text()) if ledger.exists() else []
    fetched: list[str] = []
    while True:
        reply, body = ask(door, {"verb": "fetch", "have": have, "erase": erase})
        batch = _open(body)
        new = [name for name in batch.sizes if name not in have]
        for name in new:
            _save(_place(name, label, output), batch.read(name))
        fetched += new
        held = set(reply["held"])
        have = [name for name in have if name in held] + new
        _save(ledger, json.dumps(have).encode())
        if not new or not (reply["more"] or erase):
            break
    clips = sum(name.startswith("clips/") for name in fetched)
    return f"new pictures: {len(fetched) - clips}, new clips: {clips}" + ("; erased on the door" if erase else "")


def make_private_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def _open(body: bytes) -> Zipped:
    try:
        batch = Zipped(body)
    except Exception as error:  # zipfile raises many kinds.
        raise DoorfaceError(f"what it sent is damaged ({error})") from error
    if sum(batch.sizes.values()) > MAX_UNPACKED_MB * 2**20:
        raise DoorfaceError(f"it holds a clip larger than the limit of {MAX_UNPACKED_MB} MB")
    return batch


def _place(name: str, label: str, output: Path) -> Path:
    """The door chose the name, so only the two known forms are given a place."""
    if clip := _CLIP.fullmatch(name):
        return output / CLIPS / clip[1] / f"{label}@{clip[2]}"
    picture = name.removeprefix("sightings/")
    Sighting.of(picture)
    return output / UNGROUPED / f"{label}@{picture}"


def _save(path: Path, content: bytes) -> None:
    make_private_folder(path.parent)
    with replacing(path) as draft:
        draft.write_bytes(content)
