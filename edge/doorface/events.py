"""What the door reports."""

import json
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum

from doorface.arrays import Image


class EventType(str, Enum):
    RECOGNIZED = "recognized"
    AUTHENTICATED = "authenticated"
    UNKNOWN = "unknown"
    LEFT = "left"


class Reason(str, Enum):
    """Why a track has no verdict, or why it was ended."""

    TOO_SMALL = "too_small"
    TOO_DARK = "too_dark"
    TURNED_AWAY = "turned_away"
    BLURRED = "blurred"
    OBSCURED = "obscured"
    CUT_OFF = "cut_off"
    TOO_BRIEF = "too_brief"
    UNCERTAIN = "uncertain"
    IDENTITY_CHANGED = "identity_changed"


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
    portrait: Image | None = field(default=None, compare=False, repr=False)
    """On `left`, if asked for: the track's best picture. It is never published."""

    def to_json(self, time: datetime, device: str, bundle: str, **extra: object) -> str:
        payload = {
            "event_type": self.type.value,
            "person": self.person.name if self.person else None,
            "person_id": self.person.id if self.person else None,
            "track": self.track,
            "score": None if self.score is None else round(self.score, 3),
            "reason": self.reason.value if self.reason else None,
            "time": time.isoformat(timespec="milliseconds"),
            "device": device,
            "bundle": bundle,
        }
        return json.dumps(payload | extra)
