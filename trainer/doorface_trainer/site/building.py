"""Builds the site's bundle with the site's own options."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from doorface.bundle.archive import Archive
from doorface.bundle.manifest import Manifest
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.vision.model.profile import Profile
from doorface.vision.profiles import load_profile
from doorface_trainer.enrol.build import Options, build, review
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.enrol.outcome import Outcome
from doorface_trainer.enrol.people import keep_ids
from doorface_trainer.profile_models import profile_models
from doorface_trainer.site.folder import Site
from doorface_trainer.site.pending import current_inputs, note_build
from doorface_trainer.site.people import members, person_folders
from doorface_trainer.site.removing import last_bundle
from doorface_trainer.site.settings import DEFAULT_NAME, DEFAULT_PROFILE, read_settings
from doorface_trainer.sync.local_files import make_private_folder
from doorface_trainer.sync.remote import Progress, quiet
from doorface_trainer.weights import WeightsUnavailableError


def build_site(site: Site, progress: Progress = quiet, renew: bool = False) -> tuple[Archive, Outcome]:
    """Unless `renew`, a bundle that would differ only in its date stays, so that doors that have it are up to date."""
    with site.applying():
        make_private_folder(site.people)
        with site.editing():
            keep_ids(site.people)
            inputs = current_inputs(site, members(site))
        name, profile = inputs.settings.name or DEFAULT_NAME, inputs.settings.profile or DEFAULT_PROFILE
        # First, so that a removed person is forgotten even by a build that fails.
        forget_removed_files(default_folder())
        outcome = build(
            site.people, site.draft_bundle, profile, lambda: site_models(site), name, _options(site, progress)
        )
        with site.editing():
            if not site.draft_bundle.exists() or inputs.people.keys() - {
                each.person.id for each in person_folders(site)
            }:
                site.draft_bundle.unlink(missing_ok=True)
                site.report.unlink(missing_ok=True)
                raise DoorfaceError("someone was removed during the build; try again")
            new, old = Archive.open(site.draft_bundle), None if renew else last_bundle(site)
            if old and _content(old.manifest) == _content(new.manifest) and _is_whole(old):
                site.draft_bundle.unlink()
                new = old
            else:
                site.draft_bundle.replace(site.bundle)
            note_build(site, new.manifest.id, inputs)
    return new, outcome


def review_enrolment(site: Site, progress: Progress = quiet) -> Outcome:
    """Which files a build would use, and which poses are lacking. No one person's problem stops it."""
    profile = read_settings(site).profile or DEFAULT_PROFILE
    return review(site.people, profile, lambda: site_models(site), _options(site, progress))


def site_models(site: Site) -> Mapping[str, bytes]:
    """Those that `site.toml` names; failing that those recovered from a door, and else the profile's own."""
    settings = read_settings(site)
    profile = settings.profile or DEFAULT_PROFILE
    weights, models = (
        site.folder / Path(each).expanduser() if each else None for each in (settings.weights, settings.models)
    )
    recovered = sorted((site.recovered_models / profile).glob("[!.]*"))
    if recovered and not weights and not models:
        return {path.name: path.read_bytes() for path in recovered}
    return profile_models(profile, weights, models)


def grouping_profile(site: Site | None, weights: Path | None = None) -> Profile:
    """The models that sort pulled pictures: the site's own, or else those of `learned`."""
    if site and not weights and (bundle := last_bundle(site)):
        return tested_profile(bundle.unpack())
    try:
        if site and not weights and site.settings_file.exists():
            return load_profile(read_settings(site).profile or DEFAULT_PROFILE, site_models(site))
        return load_profile("learned", profile_models("learned", weights))
    except WeightsUnavailableError as error:
        raise DoorfaceError(
            "cannot download the networks that group faces; pass --bundle BUNDLE to use its own"
        ) from error


def _options(site: Site, progress: Progress) -> Options:
    strangers = site.strangers if site.strangers.exists() else None
    return Options(strangers, site.report, default_folder(), progress=lambda *counts: progress("Enrolling", *counts))


def _content(manifest: Manifest) -> Manifest:
    return replace(manifest, id="", created="")


def _is_whole(archive: Archive) -> bool:
    try:
        archive.unpack()
    except DoorfaceError:
        return False
    return True
