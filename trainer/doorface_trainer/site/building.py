"""Enrols the site's people with the site's own options."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from doorface.access.entries import Sent, models_id
from doorface.access.log import Log
from doorface.access.state import learned_for, state_at
from doorface.bundle.manifest import sha256
from doorface.bundle.person_file import from_arrays
from doorface.errors import DoorfaceError
from doorface.files.npz import from_npz
from doorface.vision.model.events import Person
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol import background
from doorface_trainer.enrol.build import Options, review
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.enrol.outcome import Outcome
from doorface_trainer.networks.profile_models import profile_models
from doorface_trainer.networks.weights import WeightsUnavailableError
from doorface_trainer.site.folder import Site
from doorface_trainer.site.members import Member, logged_faces
from doorface_trainer.site.progress import Progress, quiet
from doorface_trainer.site.settings import DEFAULT_PROFILE, read_settings


def enrol_site(
    site: Site, members: Sequence[Member], profile: str, models: Mapping[str, bytes], progress: Progress = quiet
) -> Outcome:
    """What the people's files give. No one person's problem stops it."""
    return background.call(_enrol_site, site.folder, members, profile, models, progress=progress)


def _enrol_site(
    folder: Path, members: Sequence[Member], profile: str, models: Mapping[str, bytes], progress: Progress
) -> Outcome:
    site = Site(folder)
    strangers = site.strangers if site.strangers.exists() else None
    anchors = sent_faces(site, site.log.read(), id_of_models(profile, models))
    options = Options(strangers, None, default_folder(), None, lambda *counts: progress("Enrolling", *counts), anchors)
    try:
        return review(site.people, [each.folder for each in members if each.has_folder], profile, models, options)
    finally:
        # Someone may have been removed meanwhile.
        forget_removed_files(default_folder())


def id_of_models(profile: str, models: Mapping[str, bytes]) -> str:
    return models_id(profile, {name: sha256(content) for name, content in models.items()})


def site_profile(site: Site) -> str:
    """The one that `site.toml` names, or else the doors' own."""
    sent = last_sent(site.log.read())
    return read_settings(site).profile or (sent.profile if sent else DEFAULT_PROFILE)


def last_sent(log: Log) -> Sent | None:
    """The site's last rollout or, until it has had one, the newest that a door runs."""
    running = [sent for door in log.doors if (sent := state_at(log, door).sent)]
    return state_at(log, None).sent or max(running, key=lambda each: each.time, default=None)


def site_models(site: Site) -> Mapping[str, bytes]:
    """Those that `site.toml` names; failing that those recovered from a door, and else the profile's own."""
    settings, profile = read_settings(site), site_profile(site)
    weights, models = (
        site.folder / Path(each).expanduser() if each else None for each in (settings.weights, settings.models)
    )
    recovered = sorted((site.recovered_models / profile).glob("[!.]*"))
    if recovered and not weights and not models:
        return {path.name: path.read_bytes() for path in recovered}
    return profile_models(profile, weights, models)


def sent_models(site: Site, sent: Sent) -> dict[str, bytes] | None:
    """None unless the site has all of them."""
    found = {name: content for name, digest in sent.models.items() if (content := site.files.content(digest))}
    return found if len(found) == len(sent.models) else None


def sent_face(site: Site, person: Person, file: str) -> Resident | None:
    """None unless the site has the file."""
    return from_arrays(person, from_npz(content)) if (content := site.files.content(file)) else None


def sent_faces(site: Site, log: Log, models: str, with_learned: bool = False) -> dict[str, Resident]:
    """By id, the faces that were last sent for these models. The revoked are among them."""
    faces = {}
    for key in log.person_ids:
        for file in [each.file for each in logged_faces(log, key) if each.file and each.models == models][-1:]:
            learned = learned_for(log, key, file) if with_learned else None
            face = sent_face(site, log.person(key), learned.file) if learned and learned.file else None
            if face := face or sent_face(site, log.person(key), file):
                faces[key] = face
    return faces


def grouping_profile(site: Site, weights: Path | None = None) -> Profile:
    """The models that sort pulled pictures: those at the doors, or the site's own, or else those of `learned`."""
    if not weights and (sent := last_sent(site.log.read())) and (models := sent_models(site, sent)):
        return load_profile(sent.profile, models)
    try:
        if not weights and not site.bare_hosts:
            return load_profile(site_profile(site), site_models(site))
        return load_profile("learned", profile_models("learned", weights))
    except WeightsUnavailableError as error:
        raise DoorfaceError(
            "cannot download the networks that group faces; pass --bundle BUNDLE to use its own"
        ) from error
