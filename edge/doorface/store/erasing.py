"""Finds and deletes what a store holds of revoked people."""

import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

from doorface.store.files import Files
from doorface.store.sightings import Sighting, sightings_in
from doorface.store.state import State

SIGHTINGS = "sightings"
CLIPS = "clips"


def traces(folder: Path, state: State, ids: Collection[str]) -> list[Path]:
    """The files, sightings and folders of clips that show these revoked people."""
    if not ids:
        return []
    hashes = {digest for key in ids for digest in state.revoked[key].hashes}
    return [
        *(path for path in Files(folder).unused(state) if path.name in hashes),
        *(path for path in sightings_in(folder / SIGHTINGS) if Sighting.of(path.name).person_id in ids),
        *(path for path in (folder / CLIPS).glob("*") if (who := state.person_for_clip(path.name)) and who.id in ids),
    ]


def erase(paths: Iterable[Path]) -> dict[Path, str]:
    """Deletes all that it can, and returns why each of the rest stays."""
    stuck = {}
    for path in paths:
        try:
            if path.is_dir() and not path.is_symlink():
                # The first pass goes on past an entry that cannot be deleted; the second reports it.
                shutil.rmtree(path, ignore_errors=True)
                if path.exists():
                    shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
        except OSError as error:
            stuck[path] = error.strerror or str(error)
    return stuck
