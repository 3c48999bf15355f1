"""One row of the history."""

from datetime import datetime, timedelta, timezone
from typing import Annotated

import msgspec
from msgspec import Meta

from doorface.bundle.manifest import PERSON_ID, PersonId, Text
from doorface.store.history.reasons import explain

SIGHTING_NAME = rf"([0-9]{{8}}T[0-9]{{6}}Z)-[0-9]+(?:\.({PERSON_ID.pattern}))?\.jpg"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_YEAR_3000_MS = 32_503_680_000_000

_Word = Annotated[str, Meta(pattern=r"^[a-z0-9_]{1,64}\Z")]
_Milliseconds = Annotated[int, Meta(ge=0, le=_YEAR_3000_MS)]


class Visit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The fields are the table's columns. Their types are checked when a workstation takes rows from a door."""

    visit: _Word
    """As in the visit's events."""
    door: Text
    start_ms: _Milliseconds
    """Since 1970, by the door's clock."""
    end_ms: _Milliseconds
    verdict: _Word
    """One of `reasons.VERDICTS`."""
    person: Text | None = None
    person_id: PersonId | None = None
    reason: _Word | None = None
    """A key of `reasons.REASONS`: why there was no name, or why the track was ended."""
    withheld: _Word | None = None
    """A key of `reasons.WITHHELD`: why a recognised person was not authenticated."""
    score: float | None = None
    sighting: Annotated[str, Meta(pattern=rf"^{SIGHTING_NAME}\Z")] | None = None
    """The picture's file name. It may have been erased since."""
    bundle: _Word | None = None
    is_open: bool = False
    """The visit was still going on when this was written, and stays so if the door was killed."""
    is_clock_wrong: bool = False

    @property
    def start(self) -> datetime:
        return _EPOCH + timedelta(milliseconds=self.start_ms)

    @property
    def end(self) -> datetime:
        return _EPOCH + timedelta(milliseconds=self.end_ms)

    @property
    def picture(self) -> str:
        """The name that a site gives to its sighting: DOOR@SIGHTING."""
        return f"{self.door}@{self.sighting}"

    @property
    def why(self) -> str:
        """What the door concluded and why, in plain words."""
        return explain(self.verdict, self.reason, self.withheld, self.is_clock_wrong)


def milliseconds(time: datetime) -> int:
    return min(max(0, round(time.timestamp() * 1000)), _YEAR_3000_MS)
