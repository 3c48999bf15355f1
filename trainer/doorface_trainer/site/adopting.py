"""Makes a site of what already exists: folders, a hosts file, a bundle, and what the doors hold."""

import filecmp
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from slugify import slugify

from doorface.bundle.archive import Archive, Bundle, assemble
from doorface.bundle.manifest import Manifest, names
from doorface.bundle.rules import Rules, write_rules
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text
from doorface.names import name_key
from doorface.store.state import State
from doorface.vision.model.events import Person
from doorface.vision.profiles import STRANGERS
from doorface_trainer.enrol.people import files_under, keep_ids
from doorface_trainer.enrol.recovered import save_recovered
from doorface_trainer.site.confirmed import ask_doors
from doorface_trainer.site.door_configs import back_up, door_config
from doorface_trainer.site.doors import add_door
from doorface_trainer.site.folder import Site
from doorface_trainer.site.people import free_path, person_folders
from doorface_trainer.site.settings import DEFAULT_NAME, DEFAULT_PROFILE, create_site, path_in, read_settings
from doorface_trainer.site.toml_files import editing_toml
from doorface_trainer.sync.hosts import Door, read_hosts
from doorface_trainer.sync.local_files import make_private_folder, save
from doorface_trainer.sync.outcomes import DoorResult, outcomes
from doorface_trainer.sync.remote import OutdatedDoor, Progress, at_each, quiet
from doorface_trainer.sync.revocations import REVOCATIONS_FILE, read_revocations
from doorface_trainer.sync.survey import export_files, survey

_PATH_KEYS = ("mqtt_password_file", "mqtt_ca_file", "ssh_config", "config")


@dataclass
class Adoption:
    results: list[DoorResult] = field(default_factory=list)
    recovered: list[Person] = field(default_factory=list)
    """Those who had no folder, and now have one with their face from a bundle and no photos."""
    has_recovered_strangers: bool = False


def copy_in(site: Site, people: Path | None = None, strangers: Path | None = None, hosts: Path | None = None) -> None:
    """Copies what lies elsewhere into the site. The originals stay, and nothing in the site is lost."""
    folders = [(source, target) for source, target in ((people, site.people), (strangers, site.strangers)) if source]
    folders = [(source, target) for source, target in folders if source.resolve() != target.resolve()]
    for source, target in folders:
        if not source.is_dir() or site.folder.resolve().is_relative_to(source.resolve()):
            raise DoorfaceError(f"{source} is not a folder, or holds the site folder itself")
        for file in files_under(source):
            if (copy := target / file.relative_to(source)).exists() and not filecmp.cmp(file, copy):
                raise DoorfaceError(f"the site already has another {copy}; merge {source} by hand")
    with site.editing():
        if hosts and hosts.resolve() != site.hosts_file.resolve():
            _copy_hosts(site, hosts)
        for source, target in folders:
            shutil.copytree(source, target, dirs_exist_ok=True)
            target.chmod(0o700)


def list_doors(site: Site, hosts: Sequence[str], progress: Progress = quiet) -> None:
    """Adds doors to the hosts file by their ssh destinations, under the device ids that they give."""
    doors = [door for door in site.hosts(hosts).doors if not door.is_listed]
    found, failed = at_each(doors, lambda door: (door_config(door), survey(door).state), "Asking", progress)
    for door, cause in failed.items():
        raise DoorfaceError(f"{door.name}: {cause}")
    everyone = {listed.id for _, state in found.values() for listed in state.residents}
    everyone |= {folder.person.id for folder in person_folders(site)}
    for door, (config, state) in found.items():
        # A door that lacks some people must not be given them because the list was lost.
        lacks_some = state.current and everyone - {each.id for each in state.residents} - state.revoked.keys()
        people = [listed.name for listed in state.residents] if lacks_some else None
        add_door(site, config.device_id or slugify(door.host.rpartition("@")[2], max_length=64), door.host, people)


def adopt(site: Site, bundle: Path | None = None, progress: Progress = quiet) -> Adoption:
    """Takes from the doors the site's name, revocations and configs, and whoever has no folder. It can be repeated.

    `bundle` stands in for doors that are away or too old to send theirs.
    """
    hosts, archive, adoption = site.hosts(), Archive.open(bundle) if bundle else None, Adoption()
    states, failed = ask_doors(site, list(hosts.doors), progress)
    manifests = [state.current for state in states.values() if state.current] + ([archive.manifest] if archive else [])
    if manifests or not failed:
        adopt_settings(site, manifests)
    with site.editing():
        keep_ids(site.people)
    if archive:
        _carry_over(site, archive.unpack(), _lacking(site, archive.manifest, list(states.values())), adoption)
    done = {}
    for door, state in sorted(
        states.items(), key=lambda each: each[1].current.created if each[1].current else "", reverse=True
    ):
        try:
            done[door] = _adopt_door(site, door, state, list(states.values()), adoption)
        except DoorfaceError as error:
            failed[door] = str(error)
    adoption.results = outcomes(hosts.doors, done, failed)
    return adoption


def adopt_settings(site: Site, manifests: Sequence[Manifest]) -> None:
    """Fills in the name and the profile, where `site.toml` has none, from the newest bundle."""
    settings, newest = read_settings(site), max(manifests, key=lambda each: each.time, default=None)
    if not settings.name and len(sites := sorted({each.site for each in manifests})) > 1:
        raise DoorfaceError(
            f"the doors belong to several sites ({', '.join(sites)}); set `name` in {site.settings_file}"
        )
    name, profile = (newest.site, newest.profile) if newest else (DEFAULT_NAME, DEFAULT_PROFILE)
    create_site(site.folder, settings.name or name, settings.profile or profile)


def _adopt_door(site: Site, door: Door, state: State, states: Sequence[State], adoption: Adoption) -> str:
    if state.current and state.current.site != (name := read_settings(site).name):
        raise DoorfaceError(f"it belongs to the site {state.current.site!r}, not {name!r}")
    if state.current:
        lacking = _lacking(site, state.current, states)
        if lacking.people or _lacks_strangers(site, lacking):
            try:
                files = export_files(door, lacking.files.values())
            except OutdatedDoor:
                whom = names(lacking.people) if lacking.people else "the marked strangers"
                raise DoorfaceError(
                    f"the folder lacks {whom}, and the door is too old to send them; upgrade doorface on it,"
                    " or give its bundle with --bundle"
                ) from None
            named = {name: files.get(digest, b"") for name, digest in lacking.files.items()}
            _carry_over(site, assemble(lacking, named, f"on {door.name}"), lacking, adoption)
    holds = f"{len(state.residents)} residents, {len(state.revoked)} revoked"
    try:
        back_up(site, door)
    except OutdatedDoor:
        return f"{holds}; upgrade doorface on it to have its config and history copied"
    return holds


def _lacking(site: Site, manifest: Manifest, states: Sequence[State]) -> Manifest:
    """With those who have no folder, less anyone who is suspended, or revoked and at no door."""
    folders, record = [each.person for each in person_folders(site)], read_revocations(site.hosts())
    held = {listed.id for state in states for listed in state.residents}
    unwanted = {person.id for person in folders} | {key for state in states for key in state.suspended}
    unwanted |= {
        key for key, entry in record.people.items() if entry.everywhere or (entry.is_in_force and key not in held)
    }
    lacking = manifest.only({listed.id for listed in manifest.people} - unwanted)
    taken = {name_key(person.name) for person in folders}
    if clashing := [listed for listed in lacking.people if name_key(listed.name) in taken]:
        raise DoorfaceError(f"the folder of {names(clashing)} is another person's by its id; rename it, and try again")
    return lacking


def _lacks_strangers(site: Site, manifest: Manifest) -> bool:
    return STRANGERS in manifest.models and not (site.strangers.is_dir() and files_under(site.strangers))


def _carry_over(site: Site, bundle: Bundle, lacking: Manifest, adoption: Adoption) -> None:
    wanted, with_strangers = {listed.id for listed in lacking.people}, _lacks_strangers(site, lacking)
    if not wanted and not with_strangers:
        return
    if bundle.profile != (profile := read_settings(site).profile):
        raise DoorfaceError(f"its faces are of the {bundle.profile} profile, which the site's ({profile}) cannot use")
    models = {name: content for name, content in bundle.models.items() if name != STRANGERS}
    residents = [each for each in bundle.residents if each.person.id in wanted]
    part = replace(bundle, residents=residents, models=bundle.models if with_strangers else models)
    with site.editing():
        if not (site.recovered_models / bundle.profile).exists():
            for name, content in models.items():
                save(site.records / "models" / name, content)
            make_private_folder(site.recovered_models)
            (site.records / "models").rename(site.recovered_models / bundle.profile)
        # A guest must never be left in the folder without their dates, so each is completed aside and then moved in.
        with site.scratch() as aside:
            for person, folder in save_recovered(part, Path(aside), site.strangers).items():
                write_rules(folder, bundle.rules.get(person.id, Rules()))
                shutil.move(folder, free_path(site.people / folder.name))
                adoption.recovered.append(person)
    adoption.has_recovered_strangers |= with_strangers


def _copy_hosts(site: Site, source: Path) -> None:
    """With its paths still leading to the same files, and with its revocations."""
    hosts = read_hosts(source)
    if site.hosts_file.exists():
        if {door.name for door in hosts.listed} <= {door.name for door in site.hosts().listed}:
            return
        raise DoorfaceError(f"the site already has {site.hosts_file}; merge {source} by hand")
    if (revocations := hosts.beside(REVOCATIONS_FILE)).exists():
        save(site.folder / REVOCATIONS_FILE, revocations.read_bytes())
    with editing_toml(site.hosts_file, new=read_text(source, "the hosts file")) as document:
        for table in (document, *document["doors"].values()):
            for key in table.keys() & _PATH_KEYS:
                table[key] = path_in(site, source.parent / Path(table[key]).expanduser())
