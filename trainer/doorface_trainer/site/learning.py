"""Learns from authenticated visits, and writes the result into the log. See `docs/reference/learning.md`.

It starts from the faces that the log holds and not from the folders, so no edit that waits there is ever sent with it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path

from doorface.access.entries import Learned, derived_id
from doorface.access.log import Log
from doorface.access.state import Member, learned_for, state_at, unlearned
from doorface.bundle.manifest import sha256
from doorface.bundle.person_file import to_arrays
from doorface.files.npz import to_npz
from doorface.store.history.query import Filter
from doorface.store.history.visit import Visit
from doorface.vision.model.events import Person
from doorface_trainer.enrol.learning import Learner, Picture, has_room
from doorface_trainer.site.building import last_sent, sent_face
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import timeline
from doorface_trainer.site.household import Household
from doorface_trainer.site.learned import (
    LearnedPicture,
    LearnedRecord,
    erasures_of,
    follow_switch,
    key_of,
    learned_record,
    learned_records,
    learning_record,
    note_considered,
    save_learned_record,
    unlearn,
    unlearn_erased,
)
from doorface_trainer.site.local_files import save
from doorface_trainer.site.members import read_people
from doorface_trainer.site.review import corrections

MAX_VISITS, MAX_VISITS_PER_PERSON = 1000, 10
# Another copy of the site sends its entry before its file.
FILE_DUE_AFTER = timedelta(minutes=10)


def new_visits(site: Site) -> list[Visit]:
    """The latest authenticated visits whose sightings have not been looked at. None while learning is off."""
    if not follow_switch(site):
        return []
    doors, considered = [door.name for door in site.hosts().listed], set(learning_record(site).considered)
    by_person: defaultdict[str | None, list[Visit]] = defaultdict(list)
    for visit in timeline(site, Filter(verdicts=["authenticated"]), MAX_VISITS).visits:
        if visit.sighting and visit.door in doors:
            by_person[visit.person_id].append(visit)
    latest = (visit for visits in by_person.values() for visit in visits[:MAX_VISITS_PER_PERSON])
    return [visit for visit in latest if key_of(visit.picture) not in considered]


def learn(site: Site, sightings: Mapping[Visit, bytes | None], now: datetime | None = None) -> dict[Person, int]:
    """Takes back what may not stay, and learns from those of `new_visits` that are given. It contacts no door.

    None stands for a sighting that no longer exists. Returns how many pictures were added to each person.
    """
    is_on = follow_switch(site)
    if is_on and not sightings and not learned_records(site) and not site.log.read().of_kind(Learned):
        return {}
    corrected = {key_of(name): key for name, key in corrections(site, read_people(site).members).items()}
    _take_back(site, is_on, corrected)
    log, added = site.log.read(), dict[Person, int]()
    if not is_on or not (sent := last_sent(log)):
        return added
    site.log.require_whole()
    household, unfinished = Household(site, log, sent), set()
    for key, member in household.members.items():
        own = {
            visit: content
            for visit, content in sightings.items()
            if content and visit.person_id == key and _may_teach(log, visit, member)
            if corrected.get(key_of(visit.picture), key) == key
        }
        if (count := _Update(household, member, own, now or datetime.now(timezone.utc)).run()) is None:
            unfinished.add(key)
        elif count:
            added[member.person] = count
    if done := [key_of(visit.picture) for visit in sightings if visit.person_id not in unfinished]:
        note_considered(site, done)
    return added


def _take_back(site: Site, is_on: bool, corrected: Mapping[str, str | None]) -> None:
    """The pictures that were deleted by hand, corrected, erased with their visits, or taken back in another copy."""
    unlearn_erased(site)
    with site.editing():
        records, log = learned_records(site), site.log.read()
        for key in {*records, *(each.subject for each in log.of_kind(Learned))}.intersection(log.person_ids):
            pictures = records.get(key, LearnedRecord()).pictures
            deleted = [each.key for each in pictures if not (site.learned / key / each.name).is_file()]
            unlearn(site, key, [*deleted, *(each for each in corrected if corrected[each] != key)] if is_on else None)


def _may_teach(log: Log, visit: Visit, member: Member) -> bool:
    """Only while the visit's door admits this very face: not after a revocation there, or a rollback."""
    at_door = state_at(log, visit.door).members.get(member.person.id)
    is_admitted = at_door is not None and at_door.file == member.file and not at_door.is_suspended
    return is_admitted and key_of(visit.picture) not in unlearned(log, member.person.id)


class _Update:
    """Checks one person's learned pictures again if anything has changed, and adds to them."""

    def __init__(self, household: Household, member: Member, sightings: Mapping[Visit, bytes], now: datetime) -> None:
        self._household, self._site, self._member, self._now = household, household.site, member, now
        self._id = member.person.id
        self._jpegs = {visit.picture: content for visit, content in sightings.items()}
        self._before = learned_record(self._site, self._id)
        self._visits = {visit.picture: visit.visit for visit in sightings}
        self._visits |= {each.name: each.visit for each in self._before.pictures}
        self._logged = learned_for(household.log, self._id, member.file)

    def run(self) -> int | None:
        """Returns how many pictures were added, or None if it must be tried again."""
        household, before, logged = self._household, self._before, self._logged
        is_lost = bool(logged and logged.file and not self._site.files.has(logged.file))
        is_stale = bool(before.pictures or logged) and (is_lost or before.basis != self._basis(logged))
        if not is_stale and not (self._jpegs and has_room([each.time for each in before.pictures], self._now)):
            return 0
        if not (anchor := sent_face(self._site, self._member.person, self._member.file)) or not household.reader:
            return None
        learner = Learner(anchor, household.rivals, household.thresholds)
        has_look_alike = self._id in household.look_alikes or learner.has_look_alike()
        pictures = [] if has_look_alike else self._with_new(learner, self._rechecked(learner))
        content = to_npz(to_arrays(learner.face(pictures))) if pictures else None
        names = {key_of(name): name for name in self._visits}
        after = LearnedRecord(
            [
                LearnedPicture(name := names[each.key], self._visits[name], each.time, tuple(sorted(each.through)))
                for each in pictures
            ],
            self._member.file,
            file=sha256(content) if content else None,
            erasures=erasures_of(household.log, self._id),
            has_look_alike=has_look_alike,
        )
        return self._commit(after, content, self._needs_entry(after, learner))

    def _rechecked(self, learner: Learner) -> list[Picture]:
        record = self._before
        faces = self._household.main_faces(
            (self._site.learned / self._id / each.name for each in record.pictures), True
        )
        found = (each for each in record.pictures if each.name in faces)
        pictures = [Picture(each.key, faces[each.name], each.time, frozenset(each.through)) for each in found]
        return learner.recheck(pictures, is_new_anchor=record.face != self._member.file)

    def _with_new(self, learner: Learner, pictures: list[Picture]) -> list[Picture]:
        if not self._jpegs:
            return pictures
        with self._site.scratch() as folder:
            for name, content in self._jpegs.items():
                Path(folder, name).write_bytes(content)
            faces = self._household.main_faces(Path(folder).iterdir(), False)
        wary = replace(learner, rivals=self._household.all_rivals)
        return wary.learn(pictures, {key_of(name): face for name, face in faces.items()}, self._now)

    def _needs_entry(self, after: LearnedRecord, learner: Learner) -> bool:
        """Whether to log the result. Another copy's is replaced only by a better one, or the two would alternate."""
        logged, before = self._logged, self._before
        if (logged.file if logged else None) == after.file:
            return False
        if not logged or not logged.file or logged.file == before.file:
            return True
        if not (theirs := sent_face(self._site, self._member.person, logged.file)):
            return abs(self._now - logged.time) > FILE_DUE_AFTER
        own_count, their_count = len(after.pictures), len(logged.pictures)
        is_better = own_count > their_count or (own_count == their_count and after.pictures != before.pictures)
        return is_better or after.has_look_alike or learner.has_look_alike(theirs)

    def _commit(self, after: LearnedRecord, content: bytes | None, needs_entry: bool) -> int | None:
        """None if the person or their pictures have changed meanwhile. The record comes last, in case of a kill."""
        site, key, face = self._site, self._id, self._member.file
        new = [each.name for each in after.pictures if each not in self._before.pictures]
        with site.editing():
            log = site.log.read()
            is_changed = learned_record(site, key) != self._before or erasures_of(log, key) != after.erasures
            if is_changed or log.is_removed(key):
                return None
            for name in new:
                save(site.learned / key / name, self._jpegs[name])
            if content and (needs_entry or after.file == self._member.learned):
                site.files.write(content)
            if needs_entry:
                keys, seen = tuple(each.key for each in after.pictures), self._household.log.seen([Learned], key)
                # Two copies that learn the same make one entry.
                shared_id = derived_id(key, face, after.file, keys, seen)
                log = site.log.add(
                    [Learned(id=shared_id, subject=key, seen=seen, face=face, file=after.file, pictures=keys)]
                )
            after.basis = self._basis(learned_for(log, key, face))
            save_learned_record(site, key, after)
        return len(new)

    def _basis(self, logged: Learned | None) -> str:
        return derived_id(self._household.digest, logged and logged.id)
