"""Groups sightings by likeness: as data, and as folders with a contact sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np

from doorface.errors import DoorfaceError
from doorface.store.sightings import Sighting
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import Profile, find_faces
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.enrol.likeness import group_by_likeness, hint_likeness
from doorface_trainer.enrol.pages import render, write_text
from doorface_trainer.enrol.people import folder_name
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.site.local_files import make_private_folder

UNGROUPED = "ungrouped"
UNCLEAR = "unclear"
SEEN_ONCE = "seen-once"
CONTACT_SHEET = "index.html"
MAX_NAME_IN_FOLDER = 50
_GROUP = re.compile(r"group-(\d+)")


@dataclass(frozen=True)
class FaceGroup:
    """Pictures that probably show one person."""

    pictures: list[Path]
    """The most typical first."""
    person_id: str | None
    """Whom the doors named in most of them."""
    resembles: Person | None
    """The resident whom the face is most like, if any is near."""


def face_in(picture: Path, profile: Profile) -> Floats | None:
    """The features of a sighting's visitor, or None if the face cannot be read."""
    try:
        image = read_photo(picture)
    except DoorfaceError:
        return None
    limits = profile.thresholds.readable
    centre = np.array(image.shape[1::-1]) / 2
    # The visitor is in the middle; a companion may be at the edge.
    faces = find_faces(profile.detector, image, max(limits.min_size_px, min(image.shape[:2]) / 4))
    if not faces:
        return None
    view = profile.aligner.align(image, min(faces, key=lambda face: np.linalg.norm(face.box.centre - centre)))
    return None if limits.flaw(view) else profile.extractor.extract(view)


def group_faces(
    faces: Mapping[Path, Floats | None], thresholds: Thresholds, residents: Sequence[Resident] = ()
) -> list[FaceGroup]:
    """Groups what `face_in` gave for each picture, the largest group first. Unreadable faces are in none.

    Groups that the doors gave one name are joined.
    """
    readable = {path: features for path, features in faces.items() if features is not None}
    paths = list(readable)
    joined: defaultdict[str | int, list[Path]] = defaultdict(list)
    for number, members in enumerate(group_by_likeness(list(readable.values()), hint_likeness(thresholds))):
        pictures = [paths[index] for index in members]
        joined[_named_as(pictures) or number] += pictures
    groups = []
    for pictures in sorted(joined.values(), key=len, reverse=True):
        features = np.array([readable[path] for path in pictures])
        centre = unit(features.mean(axis=0))
        typical = [pictures[index] for index in np.argsort(-features @ centre, kind="stable")]
        groups.append(FaceGroup(typical, _named_as(pictures), _resembles(centre, residents, thresholds)))
    return groups


def group_pictures(output: Path, profile: Profile, names: Mapping[str, str] | None = None) -> dict[Path, int]:
    """Moves the UNGROUPED pictures into folders, writes the contact sheet, and gives each folder's new pictures.

    Earlier groups are the user's, and stay as they are. `names` has the people's names, by id.
    """
    faces = {path: face_in(path, profile) for path in sorted((output / UNGROUPED).glob("*@*.jpg"))}
    number = max((int(match[1]) for path in output.iterdir() if (match := _GROUP.match(path.name))), default=0)
    folders: defaultdict[Path, list[Path]] = defaultdict(list)
    for group in group_faces(faces, profile.thresholds):
        if len(group.pictures) == 1 and not group.person_id:
            folders[output / SEEN_ONCE] += group.pictures
            continue
        number += 1
        name = f"-{_name_of(group.person_id, names)[:MAX_NAME_IN_FOLDER].strip()}" if group.person_id else ""
        folders[output / folder_name(f"group-{number:03}{name}")] = group.pictures
    if unclear := [path for path, features in faces.items() if features is None]:
        folders[output / UNCLEAR] = unclear
    for folder, pictures in folders.items():
        make_private_folder(folder)
        for path in pictures:
            path.replace(folder / path.name)
    with suppress(OSError):
        (output / UNGROUPED).rmdir()
    write_contact_sheet(output, names)
    return {folder: len(pictures) for folder, pictures in sorted(folders.items())}


def write_contact_sheet(output: Path, names: Mapping[str, str] | None) -> None:
    """Writes the page of all groups. It only links to the pictures, so that deleting a picture erases the face."""
    folders = defaultdict(list)
    for path in sorted(output.glob("*/*@*.jpg")):
        if sighting := _sighting(path):
            address = quote(path.relative_to(output).as_posix(), errors="surrogateescape")
            name = sighting.person_id and _name_of(sighting.person_id, names)
            folders[path.parent.name].append((sighting.time.astimezone(), path.name.partition("@")[0], name, address))
    page = render("contact_sheet.html", folders=folders, seen_once=SEEN_ONCE, unclear=UNCLEAR)
    write_text(output / CONTACT_SHEET, page)


def _name_of(person_id: str, names: Mapping[str, str] | None) -> str:
    return (names or {}).get(person_id, person_id)


def _sighting(picture: Path) -> Sighting | None:
    try:
        return Sighting.of(picture.name.rpartition("@")[2])
    except ValueError:
        return None


def _named_as(pictures: Sequence[Path]) -> str | None:
    named = Counter(sighting.person_id if sighting else None for sighting in map(_sighting, pictures))
    person_id, count = named.most_common(1)[0]
    return person_id if count > len(pictures) / 2 else None


def _resembles(face: Floats, residents: Sequence[Resident], thresholds: Thresholds) -> Person | None:
    likeness = {each.person: float((unit(each.manifold.means) @ face).max()) for each in residents}
    nearest = max(likeness, key=likeness.__getitem__, default=None)
    return nearest if nearest and likeness[nearest] >= hint_likeness(thresholds) else None
