"""The best face picture of each recent visit, bounded in count and age."""

import logging
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

import cv2

from doorface.bundle.manifest import PERSON_ID
from doorface.errors import DoorfaceError
from doorface.files.atomic import DRAFT_PREFIX, replacing
from doorface.store.defaults import DEFAULT_MAX_AGE_DAYS, DEFAULT_MAX_COUNT
from doorface.vision.model.events import Event, Reason

_TIME = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(rf"(\d{{8}}T\d{{6}}Z)-\d+(?:\.({PERSON_ID.pattern}))?\.jpg")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sighting:
    """What a picture's name tells: TIME-TRACK.jpg, or TIME-TRACK.PERSON_ID.jpg if the door named the visitor."""

    time: datetime
    person_id: str | None

    @classmethod
    def of(cls, name: str) -> "Sighting":
        if not (match := _NAME.fullmatch(name)):
            raise ValueError(f"{name!r} is not the name of a sighting")
        return cls(datetime.strptime(match[1], _TIME).replace(tzinfo=timezone.utc), match[2])


def sightings_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob("*.jpg") if _NAME.fullmatch(path.name)]


class Sightings:
    """With a `max_count` of 0 it saves nothing, and erases what an earlier setting left."""

    def __init__(
        self, folder: Path, max_count: int = DEFAULT_MAX_COUNT, max_age_days: float = DEFAULT_MAX_AGE_DAYS
    ) -> None:
        self._folder, self._max_count, self._max_age = folder, max_count, timedelta(days=max_age_days)
        self._trouble: str | None = None

    def save(self, event: Event, now: datetime) -> None:
        """Takes any event, and never raises: a full disk must not stop the door."""
        # Such a track showed two people, or one who has just been removed.
        if event.portrait is None or event.reason is Reason.IDENTITY_CHANGED or not self._max_count:
            return
        who = f".{event.person.id}" if event.person else ""
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            with replacing(self._folder / f"{now.astimezone(timezone.utc):{_TIME}}-{event.track}{who}.jpg") as draft:
                draft.write_bytes(cv2.imencode(".jpg", event.portrait)[1].tobytes())
            self._trouble = None
        except (OSError, DoorfaceError) as error:
            self._complain(error)
        self.prune(now)

    def prune(self, now: datetime) -> None:
        """Never raises. A picture from far in the future was dated by a wrong clock, and would otherwise stay."""
        try:
            ages = {path: abs(now - Sighting.of(path.name).time) for path in sightings_in(self._folder)}
            for rank, path in enumerate(sorted(ages, key=ages.__getitem__)):
                if rank >= self._max_count or ages[path] > self._max_age:
                    path.unlink(missing_ok=True)
            for draft in self._folder.glob(f"{DRAFT_PREFIX}*"):
                draft.unlink(missing_ok=True)
        except (OSError, ValueError) as error:
            self._complain(error)

    def _complain(self, error: Exception) -> None:
        if not self._trouble:
            log.warning("sightings are not being kept: %s", error)
        self._trouble = str(error)
