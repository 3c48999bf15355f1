"""What a door holds: its state, and the files of its bundle."""

from collections.abc import Collection
from dataclasses import dataclass

from doorface.bundle.archive import MAX_UNPACKED_MB
from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.files.zipped import Zipped
from doorface.store.state import State
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.remote import ask


@dataclass(frozen=True)
class Survey:
    state: State
    intact: frozenset[str]
    """The hashes of the files that the door holds undamaged."""
    software: str | None = None
    """Version 0.1 does not say."""

    @property
    def is_outdated(self) -> bool:
        """It knows nothing of hours, look-alikes' thresholds, or any request added since."""
        return self.software is None


def survey(door: Door) -> Survey:
    reply, _ = ask(door, {"verb": "describe"})
    return Survey(State.from_json(reply["state"]), frozenset(reply["intact"]), reply.get("software"))


def export_files(door: Door, hashes: Collection[str]) -> dict[str, bytes]:
    """By hash. A file that the door has lost is left out."""
    sent = unzipped(ask(door, {"verb": "export", "hashes": sorted(hashes)})[1])
    return {sha256(content): content for content in map(sent.read, sent.sizes)}


def unzipped(body: bytes) -> Zipped:
    """The files in a door's reply."""
    try:
        files = Zipped(body)
    except Exception as error:  # zipfile raises many kinds.
        raise DoorfaceError(f"what it sent is damaged ({error})") from error
    if sum(files.sizes.values()) > MAX_UNPACKED_MB * 2**20:
        raise DoorfaceError(f"it holds a file larger than the limit of {MAX_UNPACKED_MB} MB")
    return files
