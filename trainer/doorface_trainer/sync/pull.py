"""Fetches doors' sightings and clips, each only once."""

import re
from dataclasses import dataclass
from pathlib import Path

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.store.sightings import Sighting
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.local_files import NOT_PORTABLE, read_json, save, save_json
from doorface_trainer.sync.remote import ask
from doorface_trainer.sync.survey import unzipped

UNGROUPED = "ungrouped"
CLIPS = "clips"
LEDGERS = ".fetched"
_CLIP = re.compile(r"clips/([^./\\][^/\\]*)/([^./\\][^/\\]*)")


@dataclass(frozen=True)
class Fetched:
    pictures: int
    clips: int
    is_erased: bool
    damaged_ledger: Path | None = None

    def __str__(self) -> str:
        parts = [f"new pictures: {self.pictures}, new clips: {self.clips}"]
        parts += ["erased on the door"] if self.is_erased else []
        if self.damaged_ledger:
            parts.append(f"{self.damaged_ledger} on this workstation was damaged, so all were fetched again")
        return "; ".join(parts)


def fetch(door: Door, output: Path, erase: bool) -> Fetched:
    """Pictures go to UNGROUPED. A ledger remembers what came, since the user goes on to move or delete it."""
    label = re.sub(r"[^A-Za-z0-9_-]", "_", door.name)
    ledger, damaged = output / LEDGERS / f"{label}-{sha256(door.name.encode())[:8]}.json", None
    try:
        have = read_json(ledger, list[str], "") or []
    except DoorfaceError:
        have, damaged = [], ledger
    fetched: list[str] = []
    while True:
        reply, body = ask(door, {"verb": "fetch", "have": have, "erase": erase})
        batch = unzipped(body)
        new = sorted(batch.sizes.keys() - set(have))
        for name in new:
            save(_place(name, label, output), batch.read(name))
        fetched += new
        held = set(reply["held"])
        have = [name for name in have if name in held] + new
        save_json(ledger, have)
        if not new or not (reply["more"] or erase):
            break
    clips = sum(name.startswith("clips/") for name in fetched)
    return Fetched(len(fetched) - clips, clips, erase, damaged)


def _place(name: str, label: str, output: Path) -> Path:
    """The door chose the name, so only the two known forms are given a place."""
    if clip := _CLIP.fullmatch(NOT_PORTABLE.sub("_", name)):
        return output / CLIPS / clip[1] / f"{label}@{clip[2]}"
    picture = name.removeprefix("sightings/")
    Sighting.of(picture)
    return output / UNGROUPED / f"{label}@{picture}"
