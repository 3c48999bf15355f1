"""What the door sees besides the faces that it follows."""

from dataclasses import dataclass

from doorface.vision.model.events import Reason
from doorface.vision.model.geometry import Face


@dataclass(frozen=True)
class Scene:
    motion: bool = False
    too_dark: bool = False
    face_brightness: float | None = None
    """Of the largest face's last view, from 0 to 255."""
    tamper: str | None = None
    """How the view differs from the known one, while it does."""
    repeated_failures: bool = False
    """Whether recent failed liveness checks have raised what is asked."""
    ignored: tuple[tuple[Face, Reason], ...] = ()
    """The faces that the last search found outside the zone or too small for a track."""
