"""What the door reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box


class EventType(str, Enum):
    RECOGNIZED = "recognized"
    AUTHENTICATED = "authenticated"
    UNKNOWN = "unknown"
    LEFT = "left"


class Reason(str, Enum):
    """Why a face has no verdict, or why its track was ended."""

    TOO_SMALL = "too_small"
    TOO_DARK = "too_dark"
    TURNED_AWAY = "turned_away"
    BLURRED = "blurred"
    OBSCURED = "obscured"
    CUT_OFF = "cut_off"
    TOO_BRIEF = "too_brief"
    UNCERTAIN = "uncertain"
    IDENTITY_CHANGED = "identity_changed"
    OUTSIDE_ZONE = "outside_zone"
    NO_FACE = "no_face"


class Withheld(str, Enum):
    """Why a recognised person was not authenticated."""

    NO_HEAD_TURN = "no_head_turn"
    FLAT_FACE = "flat_face"
    SCREEN_SUSPECTED = "screen_suspected"
    TAMPERED = "tampered"
    AWAITING_EMPTY_VIEW = "awaiting_empty_view"
    REPEATED_FAILURES = "repeated_failures"
    NAME_UNCONFIRMED = "name_unconfirmed"
    STALE_FRAMES = "stale_frames"
    NOT_ALLOWED = "not_allowed"
    WRONG_CLOCK = "wrong_clock"
    NO_LIVENESS_CHECK = "no_liveness_check"
    SECOND_CAMERA_FAILED = "second_camera_failed"
    NOT_IN_SECOND_VIEW = "not_in_second_view"
    VIEWS_DISAGREE = "views_disagree"


@dataclass(frozen=True)
class Person:
    name: str
    id: str


@dataclass(frozen=True)
class Event:
    type: EventType
    track: int
    person: Person | None = None
    score: float | None = None
    reason: Reason | None = None
    withheld: Withheld | None = None
    """On a resident's `left`, if the track was never authenticated."""
    margins: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    """On a resident's `left`: the margin of each liveness rule, when the track came nearest to meeting them all."""
    box: Box | None = field(default=None, compare=False, repr=False)
    """Where the face is in the frame that caused the event."""
    portrait: Image | None = field(default=None, compare=False, repr=False)
    """On `left`, if asked for: the track's best picture. It is never published."""

    def payload(self, time: datetime, device: str, bundle: str) -> dict[str, object]:
        return {
            "event_type": self.type.value,
            "person": self.person.name if self.person else None,
            "person_id": self.person.id if self.person else None,
            "track": self.track,
            "score": None if self.score is None else round(self.score, 3),
            "reason": self.reason.value if self.reason else None,
            "withheld": self.withheld.value if self.withheld else None,
            "time": time.isoformat(timespec="milliseconds"),
            "device": device,
            "bundle": bundle,
        }
