"""Works out whom a door must not be given, from all who know of a revocation: workstation, broker and doors."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from doorface.store.state import Revocation, State
from doorface.vision.model.events import Person
from doorface_trainer.sync.broker import Notice
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.revocations import LIFTED, ORDERED, Revocations, RevocationState


@dataclass
class _DoorFacts:
    """All that is known of one door."""

    door: Door | None
    """None if the hosts file no longer lists it."""
    revoked: set[str] = field(default_factory=set)
    residents: set[str] = field(default_factory=set)


class RevocationSources:
    def __init__(
        self, hosts: Hosts, site: str, record: Revocations, states: Mapping[Door, State], notices: Mapping[str, Notice]
    ) -> None:
        """`record` has already learnt from `states`. Doors of another site than `site` are ignored."""
        self._record = record
        doors = {door.name: door for door in (*hosts.listed, *hosts.doors)}
        names = {*doors, *notices, *(name for entry in record.people.values() for name in entry.doors)}
        self._doors = {name: _DoorFacts(doors.get(name)) for name in names}
        for name, facts in self._doors.items():
            state = states.get(facts.door) if facts.door else None
            _gather(facts, site, state, notices.get(name, Notice()))
            for key, entry in record.people.items():
                if entry.doors.get(name) in LIFTED:
                    facts.revoked.discard(key)
                elif name in entry.doors or (entry.everywhere and facts.door):
                    facts.revoked.add(key)

    def revocations_for(self, door: Door, state: State, newcomers: set[str]) -> dict[str, Revocation]:
        """Those that the door lacks. `newcomers` are the ids that it would be given and does not hold.

        Only this workstation's own orders erase a resident. What others report keeps a person from being added.
        """
        due = {key for key, entry in self._record.people.items() if entry.is_ordered_at(door.name)}
        reported = {key for facts in self._doors.values() for key in facts.revoked}
        # A new door gets them all, so that an older bundle on a stick brings nobody back. A person whose pictures
        # come under a new name is a newcomer too.
        due |= {key for key in reported if (key in newcomers or not state.current) and self._reaches(key, door)}
        return {key: self._revocation(key) for key in sorted(due - state.revoked.keys())}

    def _reaches(self, key: str, door: Door) -> bool:
        """Whether a reported revocation holds for this door.

        Someone may be revoked at one door only because its list of people changed. It is a removal from the site if
        no door has them any more, or if they are revoked at a door that is meant to have them.
        """
        entry = self._record.people.get(key)
        standings = entry.doors if entry else {}
        if standings.get(door.name) in LIFTED:
            return False
        if key in self._doors[door.name].revoked:
            return True
        if not any(key in facts.residents - facts.revoked for facts in self._doors.values()):
            return True
        person = Person(self._revocation(key).name, key)
        return any(
            key in facts.revoked and facts.door and facts.door.is_for(person)
            for name, facts in self._doors.items()
            if standings.get(name) not in ORDERED
        )

    def _revocation(self, key: str) -> Revocation:
        """The broker knows only ids."""
        return self._record.people[key].revocation if key in self._record.people else Revocation(key)


def _gather(facts: _DoorFacts, site: str, state: State | None, notice: Notice) -> None:
    """A door's own answer is newer than its status on the broker, unless it is a replacement with no bundle yet."""
    status = notice.status
    if state and state.current:
        if state.current.site == site:
            # A suspension that was obeyed and is no longer in force was lifted at the door.
            facts.revoked = {*state.revoked, *state.suspended, *(notice.removals - state.orders.keys())}
            facts.residents = {listed.id for listed in state.residents}
    elif facts.door and (not status or status.site in (site, None)):
        facts.revoked = {*notice.removals, *(status.revoked if status else ()), *(state.revoked if state else ())}
        facts.residents = set(status.residents) if status and not state else set()
    elif status and status.site == site:
        facts.revoked = {*notice.removals, *status.revoked}


def reinstatements_for(door: Door, record: Revocations) -> list[Person]:
    """Those ordered from this folder that the door has not confirmed."""
    waiting = {
        key: entry for key, entry in record.people.items() if entry.doors.get(door.name) is RevocationState.REINSTATING
    }
    return [Person(entry.name, key) for key, entry in waiting.items()]
