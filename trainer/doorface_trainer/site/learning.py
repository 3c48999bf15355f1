"""Learns from authenticated visits, and writes the result into the log. See `docs/learning.md`.

It starts from the faces that the log holds and not from the folders, so no edit that waits there is ever sent with it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import cached_property
from pathlib import Path

from doorface.access.entries import Learned, Resembles, Sent, derived_id
from doorface.access.log import Log
from doorface.access.state import Member, learned_for, state_at, unlearned
from doorface.bundle.manifest import sha256
from doorface.bundle.person_file import to_arrays
from doorface.files.npz import from_npz, to_npz
from doorface.store.history.query import Filter
from doorface.store.history.visit import Visit
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.profiles import thresholds_of
from doorface_trainer.enrol.cache import Cache, default_folder, recipe
from doorface_trainer.enrol.learning import Learner, Picture, Rivals
from doorface_trainer.enrol.people import files_under, sort_files
from doorface_trainer.enrol.reading import Reader
from doorface_trainer.site.building import last_sent, sent_face, sent_faces, sent_models
from doorface_trainer.site.edits import strangers_signature
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import timeline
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
    sighting_name,
    unlearn,
    unlearn_erased,
)
from doorface_trainer.site.local_files import save
from doorface_trainer.site.members import read_people
from doorface_trainer.site.recorded import NO_FILES, site_record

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
    return [visit for visit in latest if key_of(sighting_name(visit)) not in considered]


def learn(site: Site, sightings: Mapping[Visit, bytes | None], now: datetime | None = None) -> dict[Person, int]:
    """Takes back what may not stay, and learns from those of `new_visits` that are given. It contacts no door.

    None stands for a sighting that no longer exists. Returns how many pictures were added to each person.
    """
    is_on = follow_switch(site)
    if is_on and not sightings and not learned_records(site) and not site.log.read().of_kind(Learned):
        return {}
    corrected = _corrections(site)
    _take_back(site, is_on, corrected)
    log, added = site.log.read(), dict[Person, int]()
    if not is_on or not (sent := last_sent(log)):
        return added
    site.log.require_whole()
    household = _Household(site, log, sent, now or datetime.now(timezone.utc))
    unfinished = set()
    for key, member in household.members.items():
        own = {
            visit: content
            for visit, content in sightings.items()
            if content and visit.person_id == key and household.may_teach(visit, member)
            if corrected.get(key_of(sighting_name(visit)), key) == key
        }
        if (count := household.update(member, own)) is None:
            unfinished.add(key)
        elif count:
            added[member.person] = count
    if done := [key_of(sighting_name(visit)) for visit in sightings if visit.person_id not in unfinished]:
        note_considered(site, done)
    return added


def _corrections(site: Site) -> dict[str, str | None]:
    """Whom the owner has filed each sighting under, by key: a person's id, or None for a stranger."""
    members = read_people(site).members
    found: dict[str, str | None] = {
        key_of(file.name): each.person.id for each in members for file in each.folder.sources if "@" in file.name
    }
    return found | {
        key_of(file.name): None for file in (files_under(site.strangers) if site.strangers.is_dir() else ())
    }


def _take_back(site: Site, is_on: bool, corrected: Mapping[str, str | None]) -> None:
    """The pictures that were deleted by hand, corrected, erased with their visits, or taken back in another copy."""
    unlearn_erased(site)
    with site.editing():
        records, log = learned_records(site), site.log.read()
        for key in {*records, *(each.subject for each in log.of_kind(Learned))}.intersection(log.person_ids):
            pictures = records.get(key, LearnedRecord()).pictures
            deleted = [each.key for each in pictures if not (site.learned / key / each.name).is_file()]
            unlearn(site, key, [*deleted, *(each for each in corrected if corrected[each] != key)] if is_on else None)


@dataclass
class _Household:
    """The faces at the doors, read only as far as some person's update needs them."""

    site: Site
    log: Log
    sent: Sent
    now: datetime

    @cached_property
    def members(self) -> dict[str, Member]:
        """As the whole site has them or, failing that, as a door does."""
        states = [state_at(self.log, door) for door in (*self.log.doors, None)]
        found = {key: member for state in states for key, member in state.members.items()}
        return {key: member for key, member in found.items() if member.models == self.sent.models_id}

    def may_teach(self, visit: Visit, member: Member) -> bool:
        """Only while the visit's door admits this very face: not after a revocation there, or a rollback."""
        at_door = state_at(self.log, visit.door).members.get(member.person.id)
        is_admitted = at_door is not None and at_door.file == member.file and not at_door.is_suspended
        return is_admitted and key_of(sighting_name(visit)) not in unlearned(self.log, member.person.id)

    def update(self, member: Member, sightings: Mapping[Visit, bytes]) -> int | None:
        """Returns how many pictures were added, or None if it must be tried again."""
        key, before = member.person.id, learned_record(self.site, member.person.id)
        logged = learned_for(self.log, key, member.file)
        is_lost = bool(logged and logged.file and not self.site.files.has(logged.file))
        is_stale = bool(before.pictures or logged) and (is_lost or before.basis != self._basis(logged))
        if not (sightings or is_stale):
            return 0
        if not (anchor := sent_face(self.site, member.person, member.file)) or not self._reader:
            return None
        learner = Learner(anchor, self._rivals, self._thresholds)
        if not is_stale and not learner.has_room([each.time for each in before.pictures], self.now):
            return 0
        has_look_alike = learner.has_look_alike() or self._had_look_alike(key)
        pictures = [] if has_look_alike else self._pictures(learner, before, member, sightings)
        content = to_npz(to_arrays(learner.face(pictures))) if pictures else None
        known = {each.key: (each.name, each.visit) for each in before.pictures}
        known |= {key_of(sighting_name(visit)): (sighting_name(visit), visit.visit) for visit in sightings}
        after = LearnedRecord(
            [LearnedPicture(*known[each.key], each.time, tuple(sorted(each.through))) for each in pictures],
            member.file,
            file=sha256(content) if content else None,
            erasures=erasures_of(self.log, key),
            has_look_alike=has_look_alike,
        )
        new = {sighting_name(visit): jpeg for visit, jpeg in sightings.items()}
        new = {each.name: new[each.name] for each in after.pictures if each.name in new and each not in before.pictures}
        is_news = self._replaces(logged, before, after, learner)
        return len(new) if self._commit(member, before, after, new, content, is_news) else None

    def _pictures(
        self, learner: Learner, record: LearnedRecord, member: Member, sightings: Mapping[Visit, bytes]
    ) -> list[Picture]:
        paths = {each.key: self.site.learned / member.person.id / each.name for each in record.pictures}
        faces = self._main_faces(paths, self._cache)
        kept = [
            Picture(each.key, faces[each.key], each.time, frozenset(each.through))
            for each in record.pictures
            if each.key in faces
        ]
        kept = learner.recheck(kept, is_new_anchor=record.face != member.file)
        if not sightings:
            return kept
        with self.site.scratch() as folder:
            for visit, content in sightings.items():
                Path(folder, sighting_name(visit)).write_bytes(content)
            faces = self._main_faces({key_of(path.name): path for path in sorted(Path(folder).iterdir())}, None)
        return Learner(learner.anchor, self._rivals_with_waiting, self._thresholds).learn(kept, faces, self.now)

    def _replaces(self, logged: Learned | None, before: LearnedRecord, after: LearnedRecord, learner: Learner) -> bool:
        """Whether the log needs a new entry. Two copies of a site must not answer each other's for ever."""
        if (logged.file if logged else None) == after.file:
            return False
        if not logged or not logged.file or logged.file == before.file:
            return True
        if not (theirs := sent_face(self.site, learner.anchor.person, logged.file)):
            return abs(self.now - logged.time) > FILE_DUE_AFTER
        is_richer = len(after.pictures) + (after.file != before.file) > len(logged.pictures)
        return is_richer or after.has_look_alike or learner.has_look_alike(theirs)

    def _commit(
        self,
        member: Member,
        before: LearnedRecord,
        after: LearnedRecord,
        new: Mapping[str, bytes],
        content: bytes | None,
        is_news: bool,
    ) -> bool:
        """False if the person or their pictures have changed meanwhile. The record comes last, in case of a kill."""
        site, key = self.site, member.person.id
        with site.editing():
            log = site.log.read()
            if log.is_removed(key) or learned_record(site, key) != before or erasures_of(log, key) != after.erasures:
                return False
            for name, jpeg in new.items():
                save(site.learned / key / name, jpeg)
            if content and (is_news or after.file == member.learned):
                site.files.write(content)
            if is_news:
                keys, seen = tuple(each.key for each in after.pictures), self.log.seen([Learned], key)
                # Two copies that learn the same make one entry.
                own_id = derived_id(key, member.file, after.file, keys, seen)
                entry = Learned(id=own_id, subject=key, seen=seen, face=member.file, file=after.file, pictures=keys)
                log = site.log.add([entry])
            after.basis = self._basis(learned_for(log, key, member.file))
            save_learned_record(site, key, after)
        return True

    def _basis(self, logged: Learned | None) -> str:
        return derived_id(self._faces_id, logged and logged.id)

    def _had_look_alike(self, person_id: str) -> bool:
        """The log remembers those who were removed, too."""
        entries = (
            each for key in (*self.log.person_ids, *self.log.removed) for each in self.log.standing(Resembles, key)
        )
        return any(each.margins and person_id in (each.subject, *each.margins) for each in entries)

    def _main_faces(self, paths: Mapping[str, Path], cache: Cache | None) -> dict[str, Floats]:
        assert self._reader
        findings = self._reader.read(list(paths.values()), cache, 1, None)
        return {key: face.features for key, path in paths.items() if (face := findings[path].main_face)}

    @cached_property
    def _thresholds(self) -> Thresholds:
        return thresholds_of(self.sent.profile)

    @cached_property
    def _waiting_marks(self) -> list[Path]:
        is_edited = strangers_signature(self.site) != (site_record(self.site).strangers or NO_FILES)
        return sort_files(self.site.strangers)[0] if is_edited and self.site.strangers.is_dir() else []

    @cached_property
    def _reader(self) -> Reader | None:
        models = sent_models(self.site, self.sent)
        return Reader(self.sent.profile, models, set(self._waiting_marks)) if models else None

    @cached_property
    def _cache(self) -> Cache:
        assert self._reader
        return Cache(default_folder(), recipe(self.sent.profile, self._reader.models))

    @cached_property
    def _marked_files(self) -> list[str]:
        states = (state_at(self.log, door) for door in (None, *self.log.doors))
        fitting = (each for each in states if each.sent and each.sent.models_id == self.sent.models_id)
        return sorted({file for state in fitting for file in state.strangers})

    @cached_property
    def _faces_id(self) -> str:
        return derived_id(sorted(each.file for each in self.members.values()), self._marked_files)

    @cached_property
    def _others(self) -> tuple[list[Resident], Sequence[Floats]]:
        """Everyone's face, also the revoked's, and the marked strangers'."""
        contents = filter(None, map(self.site.files.content, self._marked_files))
        marked = [face for content in contents for face in from_npz(content)["features"]]
        return list(sent_faces(self.site, self.log, self.sent.models_id, with_learned=True).values()), marked

    @cached_property
    def _rivals(self) -> Rivals:
        return Rivals(*self._others, self._thresholds)

    @cached_property
    def _rivals_with_waiting(self) -> Rivals:
        """A stranger who is marked but not sent yet stops new pictures, and takes back none."""
        if not self._reader or not self._waiting_marks:
            return self._rivals
        residents, marked = self._others
        findings = self._reader.read(self._waiting_marks, self._cache, 1, None).values()
        waiting = [face.features for found in findings for face in found.appearances]
        return Rivals(residents, [*marked, *waiting], self._thresholds)
