"""Plans a rollout: the entries that it would add, and what they would change at each door. No door is changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from functools import cached_property

from doorface.access import changes
from doorface.access.entries import Assigned, Entry, Reinstated, Revoked, Sent
from doorface.access.log import Log
from doorface.access.offers import check_bundle, rollback_offer
from doorface.access.proposal import Offer, Proposal, propose
from doorface.access.relay import acceptance, held_back, is_settled_by, without
from doorface.access.state import State, earlier_state, rules_at, state_at
from doorface.bundle.archive import Archive
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.files.names import printable
from doorface.store.clock import own_time_zone
from doorface.store.comparing import FileComparer
from doorface.vision.model.events import Person
from doorface_trainer.doors.decisions import in_words
from doorface_trainer.doors.fleet import Failures, Fleet
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.lists import read_list
from doorface_trainer.site.members import give_ids, time_zone_of
from doorface_trainer.site.offer import SiteOffer
from doorface_trainer.site.settings import change_settings, create_site, read_settings


@dataclass(frozen=True)
class DoorPlan:
    before: State
    """What the door holds now."""
    after: State
    summary: str
    is_done: bool


@dataclass
class Plan:
    fleet: Fleet
    log: Log
    """What the plan has seen. Whatever reaches the log later, and lets fewer in, still wins."""
    offers: Mapping[str, Offer]
    """By the name of the door."""
    failed: Failures
    """Why each other door cannot be updated now."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By hash."""
    site_offer: SiteOffer | None = None
    is_site_wide: bool = False
    has_consent: bool = True
    """Without it, whatever is in doubt stays as it is."""
    held_back: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    """By the name of a door, the entries from other doors that it gets only with consent."""
    settled: Mapping[str, Sequence[Entry]] = field(default_factory=dict)
    """Likewise, those that are accepted unasked, since the offer decides their facts anew."""

    @cached_property
    def proposal(self) -> Proposal:
        return self.propose(self.log)

    @cached_property
    def doors(self) -> dict[Door, DoorPlan]:
        log, plans = self.log.merged(self.proposal.entries), {}
        for door in (each for each in self.fleet.doors if each not in self.failed):
            contact = self.fleet.contact(door)
            if not contact.report:
                # The console has lost its link since it caught up, and is making another.
                self.failed[door] = "its link was lost; it gets the changes when it is next linked"
                continue
            passed = without(log, held_back(log, contact.log, contact.name))
            offer, after = self.offers.get(contact.name), state_at(passed, contact.name)
            before = state_at(contact.log, contact.name).without(contact.report.lacking)
            summary = changes.describe(log, before, after, offer.manifest if offer else None)
            summary = "leaves its site, and all its people; " * contact.leaves_site + summary
            plans[door] = DoorPlan(before, after, summary, contact.report.state == after.digest)
        return plans

    @property
    def added(self) -> list[Person]:
        """Those whom some door turns away now, and would let in. A door that is away counts too."""
        log = self.log.merged(self.proposal.entries)
        pairs = [(state_at(self.log, name), state_at(log, name)) for name in self.offers]
        pairs += [(each.before, each.after) for each in self.doors.values()]
        return list({each.person.id: each.person for pair in pairs for each in changes.added(*pair)}.values())

    def propose(self, log: Log, only: str | None = None) -> Proposal:
        """For every door of the plan, or `only` for one."""
        groups: dict[int, tuple[Offer, list[str]]] = {}
        for name, offer in self.offers.items():
            if only in (None, name):
                groups.setdefault(id(offer), (offer, []))[1].append(name)
        whole, is_site_wide = Proposal(), self.is_site_wide and not only
        if self.site_offer and is_site_wide and not groups:
            groups[0] = self.site_offer.offer, []
        for offer, names in groups.values():
            comparer = FileComparer(log, offer.manifest, lambda key: self.files.get(key) or self.fleet.content(key))
            part = propose(log, offer, names, comparer, self.has_consent, is_site_wide)
            whole.entries += part.entries
            whole.doubts += [each for each in part.doubts if each not in whole.doubts]
            if self.site_offer:
                whole.entries += _returning(log.merged(part.entries), () if is_site_wide else tuple(names))
        if held := {name: entries for name, entries in self.held_back.items() if only in (None, name)}:
            entries = [entry for each in held.values() for entry in each]
            sources = ", ".join(sorted({entry.heard_from or "" for entry in entries}))
            what = "; ".join(in_words(log, entries)) or "a change"
            whole.doubts.append(printable(f"PASSES ON to {', '.join(held)} what came from {sources}: {what}"))
        for name, accepted in (*held.items(), *self.settled.items()) if self.has_consent else ():
            whole.entries += [acceptance(accepted, [name])] if accepted and only in (None, name) else []
        return whole


def plan_push(fleet: Fleet, archive: Archive, force: bool = False) -> Plan:
    """Plans to install a bundle on the chosen doors. Its entries apply to those doors alone."""
    tested_profile(archive.unpack())
    failed = fleet.catch_up()
    if any(_gains_someone(fleet, door, archive) for door in fleet.doors if door not in failed):
        # Any other door may know that the newcomer is revoked.
        fleet.catch_up(doors=fleet.all_doors)
    fleet.site.log.require_whole()
    log, manifest, offers = fleet.site.log.read(), archive.manifest, dict[str, Offer]()
    for door in (each for each in fleet.doors if each not in failed):
        contact = fleet.contact(door)
        assert contact.report
        state, own = state_at(log, contact.name), read_list(door, log, [each.person for each in manifest.people])
        try:
            if own.strays:
                raise DoorfaceError(f"the hosts file gives it {own.strays[0]!r}, who is not in the bundle")
            # Someone who has been taken off its list need not be in the bundle.
            listed = state.without(
                {each.file for key, each in state.members.items() if own.people is not None and key not in own.people}
            )
            gone = check_bundle(listed, manifest, contact.report.lacking, datetime.now(timezone.utc), force)
        except DoorfaceError as error:
            failed[door] = str(error)
            continue
        has_list = door.is_listed and (own.people is not None or log.standing(Assigned, "", contact.name))
        zone = None if contact.report.time_zone else manifest.time_zone or (own_time_zone() if manifest.rules else None)
        offer = Offer(replace(manifest, time_zone=zone), {contact.name: own.people} if has_list else {}, gone)
        # Doors that get the same offer share its entries.
        offers[contact.name] = next((each for each in offers.values() if each == offer), offer)
    failed = {door: failed[door] for door in fleet.doors if door in failed}
    held, settled = dict[str, list[Entry]](), dict[str, list[Entry]]()
    for name, entries in _held_back(fleet, failed).items():
        settled[name] = [each for each in entries if is_settled_by(offers[name].manifest, each)]
        rest = [each for each in entries if each not in settled[name]]
        # A push asks only about what would change whom the door admits.
        if state_at(without(log, rest), name).digest != state_at(log, name).digest:
            held[name] = rest
    return Plan(fleet, log, offers, failed, archive.by_hash(), held_back=held, settled=settled)


def plan_site(fleet: Fleet, force: bool = False) -> Plan:
    """Catches up, enrols the folders, and plans for the whole site or for the chosen doors."""
    site = fleet.site
    with site.building():
        failed = fleet.catch_up(doors=fleet.all_doors)
        site.log.require_whole()
        create_site(site.folder)
        give_ids(site, is_caught_up=not failed)
        contacts = [fleet.contact(door) for door in fleet.doors]
        zones = {each.report.time_zone for each in contacts if each.report} - {None} or {own_time_zone()}
        if not read_settings(site).time_zone and len(zones) == 1:
            change_settings(site, {"time_zone": zones.pop()})
        built = SiteOffer(site, [each.name for each in contacts if each.door not in failed], force, fleet.progress)
    is_site_wide, offers = fleet.hosts.is_whole_site, {}
    for contact in contacts:
        is_joined = contact.name in built.offer.lists or built.log.standing(Assigned, "", contact.name)
        if is_joined or (not contact.door.is_listed and contact.door not in failed):
            offers[contact.name] = built.offer
        else:
            failed.setdefault(contact.door, "its list of people names someone who is not here")
    failed = {door: failed[door] for door in fleet.doors if door in failed}
    return Plan(fleet, built.log, offers, failed, built.files, built, is_site_wide, held_back=_held_back(fleet, failed))


def plan_rollback(fleet: Fleet, bundle_id: str | None = None) -> Plan:
    """For the doors that run that bundle, by default the last one. It counts also for those that are away."""
    failed = fleet.catch_up()
    fleet.site.log.require_whole()
    log, names = fleet.site.log.read(), [fleet.contact(door).name for door in fleet.doors]
    bundle_id = bundle_id or last_rollout(log, names)
    running = [name for name in names if (sent := state_at(log, name).sent) and sent.bundle == bundle_id]
    offers = {name: rollback_offer(log, name) for name in running if earlier_state(log, name)}
    if not offers and not failed:
        raise DoorfaceError(
            f"no door that runs {bundle_id} has an earlier bundle" if running else f"no door runs {bundle_id}"
        )
    alike = list(offers.values())
    return Plan(fleet, log, {name: alike[alike.index(offer)] for name, offer in offers.items()}, failed)


def last_rollout(log: Log, doors: Sequence[str]) -> str:
    """The id of the bundle that was last sent to any of these doors. A second rollback then finds none that runs it."""
    sent = [each for each in log.of_kind(Sent) if not each.is_rollback and (not each.doors or {*doors} & {*each.doors})]
    if not sent:
        raise DoorfaceError("no bundle has been sent to these doors")
    return sent[-1].bundle


def _held_back(fleet: Fleet, failed: Failures) -> dict[str, list[Entry]]:
    contacts = (fleet.contact(door) for door in fleet.doors if door not in failed)
    return {contact.name: entries for contact in contacts if (entries := contact.held_back())}


def _gains_someone(fleet: Fleet, door: Door, archive: Archive) -> bool:
    state = state_at(fleet.site.log.read(), fleet.contact(door).name)
    return any(each.id not in state.members and each.id not in state.revoked for each in archive.manifest.people)


def _returning(log: Log, doors: tuple[str, ...]) -> Iterator[Entry]:
    """Lifts the revocations of guests who were erased when their stay ended, and who have new dates."""
    now, zone, place = datetime.now(timezone.utc), time_zone_of(log), next(iter(doors), None)
    for key in log.person_ids:
        ended, rules = (
            [each.id for each in log.standing(Revoked, key, place) if each.is_expired],
            rules_at(log, key, place),
        )
        if ended and rules is not None and not rules.has_expired(now, zone):
            yield Reinstated(subject=key, doors=doors, seen=tuple(ended))
