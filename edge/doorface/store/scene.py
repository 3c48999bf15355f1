"""Carries the owner's acceptance of a new scene to the running door."""

from pathlib import Path

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing

ACCEPTED = "scene-accepted"


def accept_scene(state_dir: Path) -> str:
    """Returns a line that says what was done."""
    if not state_dir.is_dir():
        raise DoorfaceError(f"{state_dir} is not a door's state folder")
    with replacing(state_dir / ACCEPTED):
        return "the door takes what its camera shows next for the doorway"


def take_acceptance(state_dir: Path) -> bool:
    """Whether the owner has accepted the scene since the last call. A flag that cannot be removed does not count."""
    try:
        (state_dir / ACCEPTED).unlink()
    except OSError:
        return False
    return True
