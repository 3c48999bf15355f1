"""What differs between the folders and this copy's record of them. It contacts nobody, and enrols nobody."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from doorface.access.entries import Assigned, derived_id
from doorface.access.state import state_at
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import files_under
from doorface_trainer.site.folder import Site
from doorface_trainer.site.lists import living, read_list
from doorface_trainer.site.members import Member
from doorface_trainer.site.recorded import NO_FILES, ListRecord, signature, site_record
from doorface_trainer.site.settings import SiteSettings, read_settings

Kind = Literal["add", "pictures", "rules", "rename", "return", "strangers", "models", "settings", "list", "door"]
_WORDS: dict[Kind, str] = {
    "add": "Add {}",
    "pictures": "Update the pictures of {}",
    "rules": "Change the dates and hours of {}",
    "rename": "Rename someone to {}",
    "return": "Bring back {}",
    "strangers": "Update the marked strangers",
    "models": "Change the face models",
    "settings": "Use the site's new name or time zone",
    "list": "Change who may use {}",
    "door": "Bring {} into line with this site",
}


@dataclass(frozen=True)
class Edit:
    kind: Kind
    person: Person | None = None
    door: str | None = None

    def __str__(self) -> str:
        return _WORDS[self.kind].format(self.person.name if self.person else self.door)


def edits(site: Site, members: Sequence[Member]) -> list[Edit]:
    """What the next rollout would put into the log."""
    log, record, settings = site.log.read(), site_record(site), read_settings(site)
    found = [Edit(kind, member.person) for member in members if member.has_folder for kind in _of_person(member)]
    if not (sent := state_at(log, None).sent):
        return found
    if strangers_signature(site) != (record.strangers or NO_FILES):
        found.append(Edit("strangers"))
    if record.options not in (None, options_id(settings)) or settings.profile != record.profile:
        found.append(Edit("models"))
    if settings.time_zone != record.time_zone or settings.name not in (None, sent.site):
        found.append(Edit("settings"))
    for door in site.hosts().listed:
        noted, own = record.lists.get(door.name, ListRecord()), state_at(log, door.name).sent
        if not log.standing(Assigned, "", door.name) or not own or own.bundle != sent.bundle:
            found.append(Edit("door", door=door.name))
        elif read_list(door, log, [each.person for each in members], noted).people != living(log, noted.people):
            found.append(Edit("list", door=door.name))
    return found


def strangers_signature(site: Site) -> str:
    return signature(site.strangers, files_under(site.strangers) if site.strangers.is_dir() else [])


def options_id(settings: SiteSettings) -> str:
    return derived_id(settings.weights, settings.models)


def _of_person(member: Member) -> Iterator[Kind]:
    record = member.record
    if member.logged_rules is None:
        if member.folder.sources:
            yield "add"
        return
    differences: dict[Kind, bool] = {
        "pictures": bool(member.folder.sources) and member.pictures != record.pictures,
        "rules": member.rules != record.rules and not member.rules_problem,
        "rename": member.person.name != record.name,
        "return": member.is_erased_guest and not member.has_expired,
    }
    yield from (kind for kind, differs in differences.items() if differs)
