"""Adds doors to a site, and makes a site of what its doors hold."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field

from doorface.access.entries import Assigned
from doorface.access.offers import manifest_of
from doorface.access.relay import acceptance
from doorface.access.state import state_at
from doorface.bundle.archive import Archive
from doorface.bundle.manifest import Listed, Manifest
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS
from doorface.store.stored import UNNAMED
from doorface.vision.model.events import Person
from doorface.vision.profiles import load_profile
from doorface_trainer.doors.configs import back_up_config
from doorface_trainer.doors.contact import Contact, Content
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.outcomes import DoorResult
from doorface_trainer.doors.visits import gather
from doorface_trainer.enrol.people import files_under
from doorface_trainer.enrol.recovered import save_recovered
from doorface_trainer.site.folder import Site
from doorface_trainer.site.following import follow_log
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.hosts_editing import add_door, set_door_people
from doorface_trainer.site.local_files import make_private_folder, save
from doorface_trainer.site.members import give_ids, read_people
from doorface_trainer.site.people import make_folder, member_with_folder
from doorface_trainer.site.settings import DEFAULT_NAME, DEFAULT_PROFILE, create_site, read_settings


@dataclass
class Adoption:
    results: list[DoorResult] = field(default_factory=list)
    recovered: list[Person] = field(default_factory=list)
    """Those who had no pictures here, and now have their face from a bundle."""
    has_recovered_strangers: bool = False


def check_device_id(site: Site, door: Door) -> None:
    """Raises unless the door answers, and goes by the id that it is listed under: suspensions are sent to that id."""
    with closing(Contact(site, door)) as contact:
        contact.open()
        if contact.report and (own := contact.report.device_id) not in (None, door.name):
            raise DoorfaceError(f"that door's device id is {own!r}, not {door.name!r}")


def list_doors(fleet: Fleet) -> None:
    """Adds the chosen doors to the hosts file by their ssh destinations, under the names that they give."""
    new = [door for door in fleet.doors if not door.is_listed]
    for door, cause in fleet.each(Contact.open, "Asking", new)[1].items():
        raise DoorfaceError(f"{door.name}: {cause}")
    for door in new:
        report = fleet.contact(door).report
        assert report
        name = report.door if report.door != UNNAMED else report.device_id or door.host
        add_door(fleet.site, re.sub("[^A-Za-z0-9_-]+", "-", name.rpartition("@")[2])[:64], door.host)


def adopt(fleet: Fleet, archive: Archive | None = None) -> Adoption:
    """Takes from the doors their log, configs and visits, and the face of whoever has no pictures here.

    It changes no door, and can be repeated. `archive` stands in for doors that are away.
    """
    site, adoption = fleet.site, Adoption()
    known = set(site.log.read().ids)
    failed, log = fleet.catch_up(), site.log.read()
    # Making a site of these doors is consent to what they hold.
    if heard := [each for each in log.entries if each.id not in known]:
        site.log.add([acceptance(heard)])
    states = [state for door in fleet.doors if (state := state_at(log, door.name)).sent]
    manifests = [*sorted(map(manifest_of, states), key=lambda each: each.time, reverse=True)]
    manifests += [archive.manifest] if archive else []
    if manifests or not failed:
        _adopt_settings(site, manifests)
    give_ids(site, is_caught_up=not failed)
    files = archive.by_hash() if archive else {}
    for manifest in manifests:
        _carry_over(site, manifest, lambda key: files.get(key) or fleet.content(key), adoption)
    _keep_lists(fleet)

    def back_up(contact: Contact) -> str:
        contact.catch_up()
        back_up_config(contact)
        gather(contact)
        state = state_at(contact.log, contact.name)
        return f"{len(state.members)} residents, {len(state.revoked)} revoked"

    adoption.results = fleet.results(back_up, "Backing up")
    follow_log(site)
    return adoption


def _adopt_settings(site: Site, manifests: Sequence[Manifest]) -> None:
    """Fills in the name and the profile, where `site.toml` has none, from the newest bundle."""
    settings = read_settings(site)
    if not settings.name and len(sites := sorted({each.site for each in manifests})) > 1:
        raise DoorfaceError(
            f"the doors belong to several sites ({', '.join(sites)}); set `name` in {site.settings_file}"
        )
    name, profile = (manifests[0].site, manifests[0].profile) if manifests else (DEFAULT_NAME, DEFAULT_PROFILE)
    create_site(site.folder, settings.name or name, settings.profile or profile)


def _keep_lists(fleet: Fleet) -> None:
    """A door that has no list in the log, and lacks people whom the others have, must not be given them."""
    log = fleet.site.log.read()
    states = {door: state_at(log, door.name) for door in fleet.doors}
    everyone = {key for state in states.values() for key in state.members}
    for door, state in states.items():
        is_undecided = door.people is None and not log.standing(Assigned, "", door.name)
        if is_undecided and state.sent and everyone - state.members.keys() - set(state.revoked):
            set_door_people(fleet.site, door.name, [each.person.name for each in state.members.values()])


def _carry_over(site: Site, manifest: Manifest, content: Content, adoption: Adoption) -> None:
    log, people = site.log.read(), read_people(site)

    def lacks_pictures(listed: Listed) -> bool:
        member = people.with_id(listed.id)
        if member:
            return not member.folder.sources
        return listed.id not in log.person_ids and not log.is_removed(listed.id)

    lacking = [each for each in manifest.people if lacks_pictures(each)]
    has_strangers = site.strangers.is_dir() and files_under(site.strangers)
    strangers = None if has_strangers else content(manifest.models.get(STRANGERS, "none"))
    if not lacking and not strangers:
        return
    if manifest.profile != (own := read_settings(site).profile):
        raise DoorfaceError(
            f"the doors' faces are of the {manifest.profile} profile, which the site's ({own}) cannot use"
        )
    models = {name: content(digest) or b"" for name, digest in manifest.models.items() if name != STRANGERS}
    if not all(models.values()):
        return
    profile = load_profile(manifest.profile, models)
    with site.editing():
        if not (site.recovered_models / manifest.profile).exists():
            for name, model in models.items():
                save(site.records / "models" / name, model)
            make_private_folder(site.recovered_models)
            (site.records / "models").rename(site.recovered_models / manifest.profile)
        for listed in lacking:
            if face := content(listed.sha256):
                if people.with_id(listed.id):
                    folder = member_with_folder(site, listed.id).folder.path
                else:
                    folder = make_folder(site, listed.person, listed.rules or Rules())
                save_recovered(folder, face, profile)
                adoption.recovered.append(listed.person)
        if strangers:
            save_recovered(site.strangers, strangers, profile)
            adoption.has_recovered_strangers = True
