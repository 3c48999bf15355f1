"""Judges each visit's events against its label."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property

from doorface.vision.model.events import Event, EventType, Person
from doorface_trainer.enrol.people import is_photo
from doorface_trainer.evaluate.playback import Played
from doorface_trainer.evaluate.visits import Kind, Visit

# A lost track lingers, so the same face may briefly have two.
MIN_TOGETHER_S = 0.5


class Fault(str, Enum):
    """The worst first."""

    SPOOF_AUTHENTICATED = "spoof_authenticated"
    WRONG_NAME = "wrong_name"
    NOT_NAMED = "not_named"
    FALSE_ALERT = "false_alert"
    NO_ALERT = "no_alert"
    NOT_AUTHENTICATED = "not_authenticated"


@dataclass(frozen=True)
class Miss:
    fault: Fault
    reason: str
    picture: bytes


@dataclass(frozen=True, eq=False)
class Result:
    visit: Visit
    played: Played

    @property
    def is_video(self) -> bool:
        return not is_photo(self.visit.file)

    @property
    def names(self) -> list[Person]:
        return list(dict.fromkeys(event.person for _, event in self.played.events if event.person))

    @property
    def wrong_names(self) -> list[Person]:
        """The names given that are not the visitor's. A spoof has no label, and to call it `recognized` is no fault."""
        return [] if self.visit.kind is Kind.SPOOF else [name for name in self.names if name != self.visit.resident]

    @property
    def is_named(self) -> bool:
        """Whether a resident was given their own name."""
        return self.delay_s is not None

    @property
    def delay_s(self) -> float | None:
        """The time from the clip's start to the resident's own name."""
        own = self.visit.resident
        return next((offset_s for offset_s, event in self.played.events if own and event.person == own), None)

    @property
    def raised_unknown(self) -> bool:
        """Whether the visitor, and not just a bystander, was reported unknown."""
        return self.has(EventType.UNKNOWN)

    @cached_property
    def bystanders(self) -> set[int]:
        """The unnamed tracks that were in view together with the named resident, and so are other people."""
        own, played = self.visit.resident, self.played
        named = {event.track for _, event in played.events if own and event.person == own} & played.last_seen_s.keys()
        return {
            track
            for track in played.last_seen_s.keys() - named
            for each in named
            if min(played.last_seen_s[track], played.last_seen_s[each])
            - max(played.first_seen_s[track], played.first_seen_s[each])
            >= MIN_TOGETHER_S
        }

    def first(self, event_type: EventType, person: Person | None = None) -> tuple[float, Event] | None:
        """The first such event, and the seconds since its track began. A bystander's `unknown` is passed over."""
        for offset_s, event in self.played.events:
            if event.type is EventType.UNKNOWN and event.track in self.bystanders:
                continue
            if event.type is event_type and person in (None, event.person):
                return offset_s - self.played.first_seen_s.get(event.track, offset_s), event
        return None

    def has(self, event_type: EventType, person: Person | None = None) -> bool:
        return self.first(event_type, person) is not None

    def miss(self, can_authenticate: bool) -> Miss | None:
        """The worst thing that went wrong."""
        resident, unknown = self.visit.resident, self.first(EventType.UNKNOWN)
        if self.visit.kind is Kind.SPOOF:
            passed = self.first(EventType.AUTHENTICATED)
            return self._named(Fault.SPOOF_AUTHENTICATED, passed[1]) if passed else None
        if self.wrong_names:
            wrong = self.wrong_names[0]
            worst = self.first(EventType.AUTHENTICATED, wrong) or self.first(EventType.RECOGNIZED, wrong)
            assert worst
            return self._named(Fault.WRONG_NAME, worst[1])
        if not resident:
            return None if unknown else self._unnamed(Fault.NO_ALERT)
        named = self.first(EventType.RECOGNIZED, resident)
        if not named or unknown:
            return self._unnamed(Fault.FALSE_ALERT if named else Fault.NOT_NAMED)
        if can_authenticate and self.is_video and not self.has(EventType.AUTHENTICATED, resident):
            withheld = next((event.withheld for _, event in self.played.events if event.withheld), None)
            why = f"not authenticated: {withheld.value.replace('_', ' ')}" if withheld else "not authenticated"
            return self._miss(Fault.NOT_AUTHENTICATED, f"recognized, but {why}", named[1])
        return None

    def _named(self, fault: Fault, event: Event) -> Miss:
        assert event.person
        return self._miss(fault, f"{event.type.value} as {event.person.name}", event)

    def _unnamed(self, fault: Fault) -> Miss:
        unknown = self.first(EventType.UNKNOWN)
        # The track that lasted longest is the likeliest to be the visitor.
        ends = [
            (offset_s - self.played.first_seen_s.get(event.track, offset_s), event)
            for offset_s, event in self.played.events
            if event.type is EventType.LEFT
        ]
        _, event = unknown or max(ends, key=lambda end: end[0], default=(0, None))
        if event is None:
            return Miss(fault, "no face was found", self.played.first_frame)
        what = "reported unknown" if unknown else "left with no verdict"
        return self._miss(fault, f"{what}: {event.reason.value.replace('_', ' ')}" if event.reason else what, event)

    def _miss(self, fault: Fault, reason: str, event: Event) -> Miss:
        score = "" if event.score is None else f" (score {event.score:.2f})"
        return Miss(fault, reason + score, self.played.portraits.get(event.track, self.played.first_frame))
