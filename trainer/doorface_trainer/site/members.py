"""The site's people, as their folders and the log describe them together."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone, tzinfo
from functools import cached_property, reduce
from itertools import chain, count
from pathlib import Path
from zoneinfo import ZoneInfo

from doorface.access.entries import Enrolled, Revoked
from doorface.access.log import Log, called, find
from doorface.access.state import rules_at, state_at
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import (
    CHOSEN_FILE,
    ID_FILE,
    PersonFolder,
    folder_name,
    person_id,
    scan_people,
    write_id,
)
from doorface_trainer.site.folder import Site
from doorface_trainer.site.recorded import PersonRecord, person_record, signature


@dataclass(frozen=True)
class Member:
    folder: PersonFolder
    """For someone whom only the log has, a folder that does not exist."""
    record: PersonRecord
    logged_rules: Rules | None = None
    """None if no door has been given the person."""
    revocations: Sequence[Revoked] = ()
    """Those that hold for the whole site."""
    zone: tzinfo | None = None
    has_folder: bool = True

    @property
    def person(self) -> Person:
        return self.folder.person

    @cached_property
    def rules_problem(self) -> str | None:
        try:
            # For a person whom the doors have, a blank file asks to lift the rules, which needs consent instead.
            blank = self.folder.blank_rules
            return blank if self.logged_rules is None else None
        except DoorfaceError as error:
            return str(error)

    @property
    def rules(self) -> Rules:
        """As the folder gives them, which the doors may not have yet."""
        return self.folder.rules if self.has_folder and not self.rules_problem else self.logged_rules or Rules()

    @cached_property
    def pictures(self) -> str:
        return signature(self.folder.path, [*self.folder.sources, self.folder.path / CHOSEN_FILE])

    @property
    def is_revoked(self) -> bool:
        return bool(self.revocations)

    @property
    def is_erased_guest(self) -> bool:
        """Revoked only because their dates ran out. New dates bring them back."""
        return self.is_revoked and all(each.is_expired for each in self.revocations)

    @property
    def has_expired(self) -> bool:
        return self.rules.has_expired(datetime.now(timezone.utc), self.zone)


@dataclass(frozen=True)
class People:
    members: list[Member]
    faults: dict[Path, str] = field(default_factory=dict)
    """What is wrong with each folder that is nobody's."""

    def with_id(self, key: str) -> Member | None:
        return next((each for each in self.members if each.person.id == key), None)


def read_people(site: Site, log: Log | None = None) -> People:
    """Reads only. A folder with no id yet has the one that `give_ids` is likely to give it."""
    log = log or site.log.read()
    folders, faults = scan_people(site.people) if site.people.is_dir() and not site.bare_hosts else ([], {})
    for folder in [each for each in folders if each.has_id and log.is_removed(each.person.id)]:
        folders.remove(folder)
        faults[folder.path] = (
            f"{folder.path} is a copy of someone who was removed; delete it,"
            f" or only its hidden file {ID_FILE} to add them afresh"
        )
    folders = _with_ids(folders, log)
    homeless = sorted(set(log.person_ids) - {each.person.id for each in folders})
    absent = [log.person(key) for key in homeless if is_at_a_door(log, key)]
    zone = time_zone_of(log)

    def member(folder: PersonFolder, has_folder: bool) -> Member:
        key = folder.person.id
        record = person_record(folder.path, key) if has_folder else PersonRecord(key)
        return Member(folder, record, logged_rules(log, key), log.standing(Revoked, key), zone, has_folder)

    virtual = [PersonFolder(person, site.people / folder_name(person.name), []) for person in absent]
    return People([*(member(each, True) for each in folders), *(member(each, False) for each in virtual)], faults)


def give_ids(site: Site, is_caught_up: bool) -> None:
    """Writes an id into each folder that has none.

    A copy that could not hear every door adds something random, since a colleague may have given that id.
    """
    with site.editing():
        log = site.log.read()
        is_sure = is_caught_up or not state_at(log, None).sent
        for member in read_people(site, log).members:
            if not member.folder.has_id:
                key = member.person.id
                write_id(member.folder.path, key if is_sure or key in log.person_ids else new_id(member.person.name))


def new_id(name: str) -> str:
    return f"{person_id(name)}-{secrets.token_hex(3)}"


def find_person(site: Site, word: str, *others: Sequence[Person]) -> Person:
    """Whoever has that name now, or that id. Failing that, someone who is revoked and has no folder, or `others`."""
    log, people = site.log.read(), [each.person for each in read_people(site).members]
    person = find(word, people, log.people(), *others)
    # A folder that was renamed by hand leaves its old name at the doors until the next rollout.
    at_doors = [log.person(each.id) for each in people if each.id in log.person_ids and is_at_a_door(log, each.id)]
    if word != person.id and (namesakes := [each for each in called(word, at_doors) if each.id != person.id]):
        return find(word, [Person(word, person.id), Person(word, namesakes[0].id)])
    return person


def logged_rules(log: Log, key: str) -> Rules | None:
    """The site's rules for a person or, until it has given any, the narrowest that a door has."""
    if (rules := rules_at(log, key, None)) is not None:
        return rules
    found = [each for door in log.doors if (each := rules_at(log, key, door)) is not None]
    return reduce(Rules.intersection, found) if found else None


def logged_faces(log: Log, key: str) -> list[Enrolled]:
    """The site's files for a person or, until it has given any, those of the doors. The latest is the last."""
    found = log.standing(Enrolled, key) or [each for door in log.doors for each in log.standing(Enrolled, key, door)]
    return sorted((each for each in found if each.file), key=lambda each: each.time)


def is_at_a_door(log: Log, key: str) -> bool:
    states = [state_at(log, door) for door in (None, *log.doors)]
    return any(key in state.members or key in state.disputed for state in states)


def _with_ids(folders: list[PersonFolder], log: Log) -> list[PersonFolder]:
    """A folder without an id is taken for someone of that name who has no folder, and else is a new person."""
    claimed, taken = {each.person.id for each in folders if each.has_id}, set(log.person_ids)
    found = []
    for folder in folders:
        if not folder.has_id:
            name = folder.person.name
            # Where the log knows only an id, as from a suspension, that stands for the name.
            known = [
                each.id for each in log.people() if each.name in (name, person_id(name)) and each.id not in claimed
            ]
            fresh = chain([person_id(name)], (f"{person_id(name)}-{number}" for number in count(2)))
            key = next(
                chain(known, (each for each in fresh if each not in claimed | taken and not log.is_removed(each)))
            )
            claimed.add(key)
            folder = replace(folder, person=Person(name, key))
        found.append(folder)
    return found


def time_zone_of(log: Log) -> tzinfo | None:
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name) if (name := state_at(log, None).time_zone) else None
    return None
