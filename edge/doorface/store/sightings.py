"""The best face picture of each recent visit, bounded in count and age."""

import logging
import re
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from pathlib import Path

import cv2

from doorface.errors import DoorfaceError
from doorface.files.atomic import remove_abandoned_drafts, replacing
from doorface.files.outputs import give_to_folder_owner
from doorface.store.defaults import DEFAULT_MAX_AGE_DAYS, DEFAULT_MAX_COUNT
from doorface.store.history.visit import SIGHTING_NAME
from doorface.vision.model.events import Event, Reason

_TIME = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(SIGHTING_NAME)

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
    """With a `max_count` of 0 it saves nothing, and `prune` erases what an earlier setting left."""

    def __init__(
        self, folder: Path, max_count: int = DEFAULT_MAX_COUNT, max_age_days: float = DEFAULT_MAX_AGE_DAYS
    ) -> None:
        self._folder, self._max_count, self._max_age = folder, max_count, timedelta(days=max_age_days)
        self._is_failing = False

    def save(self, event: Event, now: datetime) -> str | None:
        """Takes any event, and returns the picture's name if it kept one. A full disk must not stop the door."""
        # Such a track showed two people, or one who has just been removed.
        if event.portrait is None or event.reason is Reason.IDENTITY_CHANGED or not self._max_count:
            return None
        who = f".{event.person.id}" if event.person else ""
        name = f"{now.astimezone(timezone.utc):{_TIME}}-{event.track}{who}.jpg"
        try:
            self._folder.mkdir(0o700, exist_ok=True)
            give_to_folder_owner(self._folder)
            with replacing(self._folder / name) as draft:
                draft.write_bytes(cv2.imencode(".jpg", event.portrait)[1].tobytes())
                give_to_folder_owner(draft)
        except (OSError, DoorfaceError) as error:
            self._complain(error)
            return None
        self._is_failing = False
        return name

    def prune(self, earliest: datetime, latest: datetime, running: timedelta = timedelta()) -> None:
        """Never raises. The time lies between `earliest` and `latest`, and the door has run for `running`.

        A picture from the future was dated by a wrong clock, or is seen by one. It is the first to make room, and
        expires only when this run alone is older than the limit.
        """
        try:
            times = {path: Sighting.of(path.name).time for path in sightings_in(self._folder)}
            newest_first = sorted(times, key=lambda path: (times[path] <= latest, times[path]), reverse=True)
            for rank, path in enumerate(newest_first):
                age = running if times[path] > latest else earliest - times[path]
                if rank >= self._max_count or age > self._max_age:
                    path.unlink(missing_ok=True)
            remove_abandoned_drafts(self._folder)
        except (OSError, ValueError) as error:
            self._complain(error)

    def _complain(self, error: Exception) -> None:
        if not self._is_failing:
            log.warning("sightings are not being kept: %s", error)
        self._is_failing = True
