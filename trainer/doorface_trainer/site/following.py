"""Rewrites the folders to follow the log, after it has taken entries from elsewhere. Edits that wait are kept."""

from collections.abc import Collection

from doorface.access.entries import Assigned, Named, Scheduled, anonymous
from doorface.access.log import Log, called
from doorface.access.state import assigned_to, state_at
from doorface.bundle.rules import Rules
from doorface.store.erasing import tag_clips
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import folder_name, write_id
from doorface_trainer.site.erasing import erase_removed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import erase_visits
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.hosts_editing import set_door_people
from doorface_trainer.site.lists import living, read_list
from doorface_trainer.site.members import Member, read_people
from doorface_trainer.site.people import (
    free_name,
    make_folder,
    member_with_folder,
    rename_folder,
    rules_path,
    write_rules,
)
from doorface_trainer.site.pulled import CLIPS
from doorface_trainer.site.recorded import ListRecord, SiteRecord, changing_site_record, save_person_record
from doorface_trainer.site.settings import change_settings, read_settings


def follow_log(site: Site) -> Log:
    """Returns the log that the folders now follow. It can be repeated, and finishes what a kill has cut short."""
    if site.bare_hosts:
        erase_visits(site)
        return site.log.read()
    with changing_site_record(site) as record:
        log = site.log.add([])
        tag_clips(site.pulled / CLIPS, log)
        erase_removed(site, log, record)
        erase_visits(site)
        people = read_people(site, log).members
        # The lists first: they must know whom their words mean before any folder changes its name.
        for door in site.hosts().listed:
            _note_words(door, log, people, record)
        for member in people:
            if member.has_folder and member.person.id in log.person_ids:
                _follow_person(log, member)
        people = read_people(site, log).members
        _make_folders(site, log, people, record)
        for door in site.hosts().listed:
            _follow_list(site, door, log, people, record)
        _follow_settings(site, log, record)
    return log


def rename(site: Site, person_id: str, name: str) -> Person:
    """Renames a person. They keep their id, and with it their visits, revocations, doors and hub entities."""
    with site.editing():
        member_with_folder(site, person_id)
        # First, so that the doors' lists know whom the old name means.
        log, name = follow_log(site), free_name(site, name, person_id)
        if log.about(Named, person_id) and log.person(person_id).name != name:
            site.log.add([Named(subject=person_id, seen=log.seen([Named], person_id), name=name)])
        rename_folder(member_with_folder(site, person_id).folder.path, name)
        follow_log(site)
    return Person(name, person_id)


def set_list(site: Site, door: str, people: frozenset[str] | None) -> None:
    """Sets a door's list, by ids. Whoever is taken off goes at once; whoever is added waits for the next rollout."""
    with site.editing():
        everyone = [member_with_folder(site, key).person for key in sorted(people or ())]
        log = follow_log(site)
        with changing_site_record(site) as record:
            noted, logged = record.lists.setdefault(door, ListRecord()), assigned_to(log, door)
            if people is not None and log.standing(Assigned, "", door) and (logged is None or logged - people):
                noted.people = people if logged is None else logged & people
                seen = log.seen([Assigned], "", [door])
                site.log.add([Assigned(doors=(door,), seen=seen, people=tuple(sorted(noted.people)))])
            noted.words = {_spelling(each, everyone): each.id for each in everyone}
            set_door_people(site, door, None if people is None else list(noted.words))


def _spelling(person: Person, everyone: Collection[Person], prefers_id: bool = False) -> str:
    """Their name or their id, whichever is nobody else's name or id."""
    others = [each for each in everyone if each.id != person.id]
    words = (person.id, person.name) if prefers_id else (person.name, person.id)
    return next((word for word in words if not called(word, others)), person.id)


def _follow_person(log: Log, member: Member) -> None:
    folder, record, key = member.folder.path, member.record, member.person.id
    if not member.folder.has_id:
        write_id(folder, key)
    # Only the site's own entries are followed. What one door holds may be a trial, or a rollback.
    if not member.rules_problem and (logged := member.logged_rules) is not None:
        if member.rules == logged:
            record.rules = logged
        elif record.rules not in (None, logged) and log.standing(Scheduled, key):
            _follow_rules(member, logged)
            record.rules = logged
    name = log.person(key).name
    if name != member.person.name == record.name and log.standing(Named, key):
        folder, record.name = rename_folder(folder, name), name
    elif name == member.person.name:
        record.name = name
        # The name was another folder's when this one took it.
        if folder.name != folder_name(name) and folder.name.startswith(f"{folder_name(name)}-"):
            folder = rename_folder(folder, name) if not folder.with_name(folder_name(name)).exists() else folder
    save_person_record(folder, record)


def _follow_rules(member: Member, logged: Rules) -> None:
    if member.rules == member.record.rules:
        write_rules(rules_path(member), logged)
    elif (both := logged.intersection(member.rules)) != member.rules:
        remark = f"Narrowed to what another copy of the site allows too. This file said: {member.rules.describe()}"
        write_rules(rules_path(member), both, remark)


def _make_folders(site: Site, log: Log, people: list[Member], record: SiteRecord) -> None:
    """Makes a folder, without pictures, for each person whom a colleague has added."""
    for member in people:
        key = anonymous(member.person.id)
        if key not in record.had_folder and member.person.id in state_at(log, None).members:
            if not member.has_folder:
                make_folder(site, member.person, member.rules)
            record.had_folder.append(key)


def _note_words(door: Door, log: Log, people: list[Member], record: SiteRecord) -> None:
    if door.people is not None:
        noted = record.lists.setdefault(door.name, ListRecord())
        settled = [each.person for each in people if each.folder.has_id or each.person.id in log.person_ids]
        noted.words = read_list(door, log, settled, noted).words


def _follow_list(site: Site, door: Door, log: Log, people: list[Member], record: SiteRecord) -> None:
    noted, persons = record.lists.setdefault(door.name, ListRecord()), {each.person.id: each.person for each in people}
    own = read_list(door, log, [], noted)
    wanted, noted.people = own.people, living(log, noted.people)
    if log.standing(Assigned, "", door.name) and (logged := assigned_to(log, door.name)) != noted.people:
        if wanted is None or wanted == noted.people:
            wanted = logged
        elif logged is not None:
            wanted &= logged
        noted.people = logged

    listed = [persons.get(key) or log.person(key) for key in sorted(wanted or ())]
    noted.words = {_spelling(each, persons.values(), own.words.get(each.id) == each.id): each.id for each in listed}
    words = None if wanted is None else [*noted.words, *own.strays]
    if (words is None, set(words or ())) != (door.people is None, set(door.people or ())):
        set_door_people(site, door.name, words)


def _follow_settings(site: Site, log: Log, record: SiteRecord) -> None:
    state, settings = state_at(log, None), read_settings(site)
    if not state.sent:
        return
    logged = {"profile": state.sent.profile, "time_zone": state.time_zone}
    unedited = {key: value for key, value in logged.items() if getattr(settings, key) in (None, getattr(record, key))}
    change_settings(
        site, {key: value for key, value in unedited.items() if value} | {"name": settings.name or state.sent.site}
    )
    record.profile, record.time_zone = state.sent.profile, state.time_zone
