"""The pictures that this copy of the site has learned from, and taking them back. Nothing here needs the models."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec

from doorface.access.entries import Cleared, Forgotten, Learned, Learning, Unlearned, anonymous, derived_id
from doorface.access.log import Log
from doorface.access.state import unlearned
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.local_files import read_note, save_json
from doorface_trainer.site.settings import change_settings, read_settings

# Far more than the sightings that are looked at in one go.
MAX_CONSIDERED = 4000


class LearnedPicture(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    """Of its file, as in `pulled`: DOOR@SIGHTING."""
    visit: str
    time: datetime
    """When it was learned."""
    through: tuple[str, ...] = ()
    """The keys of the earlier pictures without which it would not have been learned."""

    @property
    def key(self) -> str:
        return key_of(self.name)

    @property
    def door(self) -> str:
        return self.name.rpartition("@")[0]


class LearnedRecord(msgspec.Struct, omit_defaults=True):
    """What has been learned of one person."""

    pictures: list[LearnedPicture] = []
    """The oldest first."""
    face: str | None = None
    """The hash of the enrolled face that they were last checked against."""
    basis: str | None = None
    """A hash of all else that they were checked against."""
    file: str | None = None
    """The hash of the face with these pictures added."""
    erasures: list[str] = []
    """The ids of the erasures of visits that came before these pictures."""
    has_look_alike: bool = False


class LearningRecord(msgspec.Struct, omit_defaults=True):
    is_on: bool = True
    """What `site.toml` said when it last agreed with the log."""
    considered: list[str] = []
    """The keys of the newest sightings that have been dealt with."""


def key_of(name: str) -> str:
    """Stands for a sighting in the log, which must hold nobody's name. `name` is DOOR@SIGHTING."""
    return derived_id(name.partition(".")[0])


def learned_record(site: Site, person_id: str) -> LearnedRecord:
    return read_note(_records(site) / f"{person_id}.json", LearnedRecord)


def learned_records(site: Site) -> dict[str, LearnedRecord]:
    """By id, for everyone who has one."""
    return {path.stem: learned_record(site, path.stem) for path in sorted(_records(site).glob("[!.]*.json"))}


def save_learned_record(site: Site, person_id: str, record: LearnedRecord) -> None:
    """Deletes the pictures that it no longer lists, and their cached faces."""
    save_json(_records(site) / f"{person_id}.json", record)
    names = {each.name for each in record.pictures}
    if gone := [path for path in (site.learned / person_id).glob("*@*.jpg") if path.name not in names]:
        for path in gone:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            (site.learned / person_id).rmdir()
        forget_removed_files(default_folder())


def files_of_removed(site: Site, log: Log) -> list[Path]:
    return [path for path in (*site.learned.glob("*"), *_records(site).glob("*.json")) if log.is_removed(path.stem)]


def learning_record(site: Site) -> LearningRecord:
    return read_note(site.records / "learning.json", LearningRecord)


def note_considered(site: Site, keys: Iterable[str]) -> None:
    """These sightings will not be looked at again."""
    with site.editing():
        record = learning_record(site)
        record.considered = list(dict.fromkeys([*record.considered, *keys]))[-MAX_CONSIDERED:]
        save_json(site.records / "learning.json", record)


def follow_switch(site: Site) -> bool:
    """Whether the site learns. A change to `site.toml` goes into the log, and another copy's change comes from it."""
    with site.editing():
        log, record, own = site.log.read(), learning_record(site), read_settings(site).learning
        logged = all(each.is_on for each in log.standing(Learning))
        is_on = logged if own == record.is_on else own
        if is_on != logged:
            site.log.add([Learning(is_on=is_on, seen=log.seen([Learning], ""))])
        if is_on != own:
            change_settings(site, {"learning": is_on})
        if is_on != record.is_on:
            save_json(site.records / "learning.json", msgspec.structs.replace(record, is_on=is_on))
    return is_on


def logged_pictures(log: Log, person_id: str) -> set[str]:
    """The keys of the pictures that any copy of the site has sent for this person, and has not replaced."""
    return {key for each in log.standing(Learned, person_id) for key in each.pictures}


def unlearn(site: Site, person_id: str, keys: Collection[str] | None = None) -> int:
    """Takes back these pictures, or with None all, and those learned through them. Returns how many were here.

    The doors need only the entry: they go back to the enrolled face until the other pictures are sent again.
    """
    with site.editing():
        log, record = site.log.read(), learned_record(site, person_id)
        barred = unlearned(log, person_id)
        gone = barred | (
            {*logged_pictures(log, person_id), *(each.key for each in record.pictures)} if keys is None else {*keys}
        )
        dropped = [each for each in record.pictures if not gone.isdisjoint([each.key, *each.through])]
        ever_sent = {key for each in log.about(Learned, person_id) for key in each.pictures}
        if new := (gone | {each.key for each in dropped}) & ever_sent - barred:
            site.log.add([Unlearned(subject=person_id, pictures=tuple(sorted(new)))])
        if dropped:
            record.pictures, record.basis = [each for each in record.pictures if each not in dropped], None
            save_learned_record(site, person_id, record)
    return len(dropped)


def erasures_of(log: Log, person_id: str) -> list[str]:
    """The ids of the entries that have erased this person's visits."""
    forgotten = (each for key in (person_id, anonymous(person_id)) for each in log.about(Forgotten, key))
    return sorted(each.id for each in (*forgotten, *log.about(Cleared)))


def unlearn_erased(site: Site) -> None:
    """Takes back what was learned from visits that have since been erased, since each picture records its visit."""
    for person_id, record in learned_records(site).items():
        if record.pictures and set(erasures_of(site.log.read(), person_id)) - set(record.erasures):
            unlearn(site, person_id, [each.key for each in record.pictures])


def _records(site: Site) -> Path:
    return site.records / "learned"
