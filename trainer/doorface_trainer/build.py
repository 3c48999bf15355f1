"""Turns a people folder into a bundle."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from pathlib import Path

from tqdm import tqdm

from doorface.atomic import replacing
from doorface.bundle import write_bundle
from doorface.errors import DoorfaceError
from doorface.events import Reason
from doorface.profile import Profile
from doorface.profiles import load_profile
from doorface.resident import Resident
from doorface_trainer.enrol.extraction import Findings, extract
from doorface_trainer.enrol.manifold import fit_resident
from doorface_trainer.enrol.people import PersonFolder, find_people, is_photo, is_video
from doorface_trainer.enrol.subject import AmbiguousSubjectError, choose_subject

log = logging.getLogger(__name__)


def build(
    people: Path, output: Path, profile_name: str, get_models: Callable[[], Mapping[str, bytes]], site: str
) -> None:
    """Models are asked for only once the paths have proved usable, since getting them may mean a download."""
    if is_photo(output) or is_video(output):
        raise DoorfaceError(f"{output} is named like a video or photo; name the bundle something like home.doorface")
    folders = find_people(people)
    with replacing(output) as draft:
        models = get_models()
        profile = load_profile(profile_name, models)
        files = sum(len(folder.files) for folder in folders)
        with tqdm(total=files, desc="Enrolling", unit="file", disable=None, leave=False) as progress:
            enrolled = [enrol(folder, profile, progress.update) for folder in folders]
        created = datetime.now(timezone.utc).isoformat(timespec="seconds")
        write_bundle(draft, site, created, profile_name, models, [resident for resident, _ in enrolled])
    for _, notes in enrolled:
        log.info("%s", "\n  ".join(notes))
    log.info("Wrote %s", output)


def enrol(
    folder: PersonFolder, profile: Profile, file_done: Callable[[], object] = lambda: None
) -> tuple[Resident, list[str]]:
    """A resident, with lines that tell the user what was used and what was left out."""
    findings = {}
    for path in folder.files:
        findings[path] = extract(path, profile)
        file_done()
    name = folder.person.name
    appearances = [appearance for found in findings.values() for appearance in found.appearances]
    if not appearances:
        flaws = sum((found.flaws for found in findings.values()), Counter[Reason]())
        raise DoorfaceError(f"no usable face of {name} in {folder.path}: {_obstacle(flaws)}")
    try:
        subject = choose_subject(appearances, profile.thresholds.same_person_likeness)
    except AmbiguousSubjectError as error:
        raise DoorfaceError(
            f"cannot tell who {name} is: {folder.path} shows two different faces about equally, {error};"
            f" add pictures of {name} alone"
        ) from error
    resident = fit_resident(folder.person, subject)
    used = {appearance.file for appearance in subject}
    views = sum(len(appearance.samples) for appearance in subject)
    notes = [f"{name}: files {len(used)}, views {views}, poses {len(resident.manifold.means)}"]
    notes += [f"left out {path}: {_why_unused(found, name)}" for path, found in findings.items() if path not in used]
    return resident, notes


def _why_unused(found: Findings, name: str) -> str:
    return f"the face does not match {name}'s other pictures" if found.appearances else _obstacle(found.flaws)


def _obstacle(flaws: Counter[Reason]) -> str:
    return f"the face is {flaws.most_common(1)[0][0].value.replace('_', ' ')}" if flaws else "no face was found"
