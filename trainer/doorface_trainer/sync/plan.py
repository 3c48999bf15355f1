"""Plans a push: what a bundle would change at each door. It changes nothing, at the doors or here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from doorface.bundle.archive import Archive, Bundle
from doorface.bundle.manifest import Manifest, is_called, names
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.store.look_alikes import thresholds_for
from doorface.store.state import LookAlikes, Revocation, State, changes
from doorface.vision.look_alikes import look_alike_thresholds
from doorface.vision.model.events import Person
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.consent import Comparison
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.remote import Progress, at_each, quiet
from doorface_trainer.sync.revocation_sources import RevocationSources, reinstatements_for
from doorface_trainer.sync.revocations import Revocations, highest, read_revocations
from doorface_trainer.sync.survey import Survey, survey


@dataclass(frozen=True)
class DoorPlan:
    found: Survey
    manifest: Manifest
    """With the people whom this door gets."""
    revocations: Mapping[str, Revocation]
    """The site's, by person id, that the door lacks."""
    reinstatements: Sequence[Person]
    look_alikes: LookAlikes
    """The thresholds that the door lacks."""
    doubts: Sequence[str]
    """The changes besides adding someone that need consent."""
    summary: str

    @property
    def lacking(self) -> list[str]:
        """The files to send, by their names in the bundle."""
        return [name for name, digest in self.manifest.files.items() if digest not in self.found.intact]

    @property
    def added(self) -> list[Person]:
        state = self.found.state
        admitted = {each.id for each in state.residents} - {each.id for each in self.reinstatements}
        return [listed.person for listed in self.manifest.people if listed.id not in admitted]

    @property
    def is_done(self) -> bool:
        work = (self.lacking, self.revocations, self.reinstatements, self.look_alikes)
        return self.manifest == self.found.state.current and not any(work)


@dataclass(frozen=True)
class Plan:
    archive: Archive
    hosts: Hosts
    force: bool
    doors: Mapping[Door, DoorPlan]
    failed: Mapping[Door, str]
    """Why each other door cannot be updated."""
    states: Mapping[Door, State] = field(default_factory=dict)
    """Of every door that answered, including those that were asked only about revocations."""
    warnings: Sequence[str] = ()

    @property
    def needs_consent(self) -> bool:
        """Whether it lets in a face that some door now turns away."""
        return any(each.added or each.doubts for each in self.doors.values())


def plan_push(
    archive: Archive, hosts: Hosts, force: bool = False, progress: Progress = quiet, record: Revocations | None = None
) -> Plan:
    """`record` stands in for the workstation's revocations, for a caller who is about to change them."""
    bundle, offered, record = archive.unpack(), archive.manifest, record or read_revocations(hosts)
    tested_profile(bundle)
    surveys, failed = at_each(hosts.doors, survey, "Asking", progress)
    states, notices, warnings = {door: found.state for door, found in surveys.items()}, {}, []
    # Only a newcomer can be someone whom the rest of the site has revoked, and a dead door is slow to ask.
    if any(not state.current or _newcomers(door, state, offered) for door, state in states.items()):
        others, _ = at_each((door for door in hosts.listed if door not in hosts.doors), survey, "Asking", progress)
        states |= {door: found.state for door, found in others.items()}
        try:
            notices = _notices(hosts)
        except DoorfaceError as error:
            warnings.append(f"The broker was not asked who is revoked: {error}")
    states = {door: state for door, state in states.items() if not state.current or state.current.site == offered.site}
    for door, state in states.items():
        record.learn(door.name, state)
    planner = _Planner(
        offered, bundle, force, record, RevocationSources(hosts, offered.site, record, states, notices), states
    )
    plans, refused = at_each(surveys, lambda door: planner.plan(door, surveys[door]), "Planning", progress)
    return Plan(archive, hosts, force, plans, failed | refused, states, warnings)


class _Planner:
    def __init__(
        self,
        offered: Manifest,
        bundle: Bundle,
        force: bool,
        record: Revocations,
        sources: RevocationSources,
        states: Mapping[Door, State],
    ) -> None:
        self._offered, self._bundle, self._force = offered, bundle, force
        self._record, self._sources, self._comparison = record, sources, Comparison(bundle)
        self._known_look_alikes = [state.look_alikes for state in states.values()]
        self._known_look_alikes.append({key: entry.look_alikes for key, entry in record.people.items()})

    def plan(self, door: Door, found: Survey) -> DoorPlan:
        offered, reinstatements = self._offered, reinstatements_for(door, self._record)
        state = reduce(State.reinstating, reinstatements, found.state)
        revocations = self._revocations(door, state)
        for key, revocation in revocations.items():
            state = state.revoking(Person(revocation.name, key), revocation.hashes)
        chosen = state.admit(offered, _people_for(door, offered, state), self._force)
        look_alikes = self._look_alikes(chosen, found.state)
        if found.is_outdated:
            _check_outdated(offered, chosen, look_alikes)
        doubts = self._comparison.doubts(door, found, chosen)
        erased = [listed for listed in found.state.residents if listed.id in revocations]
        parts = [f"erases {names(erased)}"] if erased else []
        summary = "; ".join([*parts, changes(state, offered, chosen), *doubts])
        return DoorPlan(found, chosen, revocations, reinstatements, look_alikes, doubts, summary)

    def _revocations(self, door: Door, state: State) -> dict[str, Revocation]:
        newcomers = _newcomers(door, state, self._offered)
        files = {listed.sha256 for listed in self._offered.people if listed.id in newcomers}
        renamed = {key for key, entry in self._record.people.items() if files.intersection(entry.hashes)}
        due = self._sources.revocations_for(door, state, newcomers | renamed)
        known = {listed.id: listed.name for listed in self._offered.people}
        return {key: replace(each, name=known.get(key, each.name)) for key, each in due.items()}

    def _look_alikes(self, chosen: Manifest, state: State) -> LookAlikes:
        """For those who are left off or revoked: from the bundle while it has them, and else from what was kept."""
        present = {listed.id for listed in chosen.people}
        absent = [each for each in self._bundle.residents if each.person.id not in present]
        remaining = [each for each in self._bundle.residents if each.person.id in present]
        # One comparison with all the absent finds the few who then need one with each.
        at_risk = look_alike_thresholds(self._bundle.profile, absent, remaining)
        remaining = [each for each in remaining if each.person.id in at_risk]
        sources = [thresholds_for(self._bundle.profile, absent, remaining), *self._known_look_alikes]
        lacking = {}
        for key in {key for source in sources for key in source} - present:
            held = state.look_alikes.get(key, {})
            needed = highest(*(source.get(key, {}) for source in sources))
            if new := {who: score for who, score in needed.items() if who in present and score > held.get(who, -1)}:
                lacking[key] = new
        return lacking


def _newcomers(door: Door, state: State, offered: Manifest) -> set[str]:
    known = {listed.id for listed in state.residents} | state.revoked.keys()
    return {listed.id for listed in offered.people if door.is_for(listed.person)} - known


def _notices(hosts: Hosts) -> dict[str, Notice]:
    if not hosts.mqtt:
        return {}
    with Broker(hosts.login()) as broker:
        return {name: broker.notice(name) for name in broker.device_ids}


def _people_for(door: Door, offered: Manifest, state: State) -> set[str] | None:
    if door.people is None:
        return None
    known = [listed.person for listed in offered.people] + [each for each in state.people if each.id in state.revoked]
    if strays := [word for word in door.people if not any(is_called(person, word) for person in known)]:
        raise DoorfaceError(f"the hosts file gives it {strays[0]!r}, who is not in the bundle")
    return {person.id for person in known if door.is_for(person)}


def _check_outdated(offered: Manifest, chosen: Manifest, look_alikes: LookAlikes) -> None:
    """Refuses what a door of version 0.1 cannot enforce."""
    if offered.format_version > 1:
        raise DoorfaceError("it is too old for a bundle with hours or dates; upgrade doorface on it")
    if at_risk := [each for each in chosen.people if any(each.id in scores for scores in look_alikes.values())]:
        raise DoorfaceError(
            f"it would take someone who is left off or revoked for {names(at_risk)}, who looks alike;"
            " upgrade doorface on it"
        )
