"""Enrols people from photos, and makes a visit of one photo."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.events import Person
from doorface.vision.model.geometry import rescale
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface_trainer.enrol.build import enrol
from doorface_trainer.enrol.people import PersonFolder
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.evaluate.playback import play_images
from doorface_trainer.evaluate.results import Result
from measure.visits import labelled

FPS, VIEWS = 10, 16
SCENE = (256, 192)
PORTRAIT_PX = 128
ENROLLED_PHOTOS = 3


def photos_by_person(folder: Path) -> dict[str, list[Path]]:
    """The photos in each folder below this one, in order, by that folder's relative path."""
    people: dict[str, list[Path]] = {}
    for photo in sorted(folder.rglob("*.jpg")):
        people.setdefault(photo.parent.relative_to(folder).as_posix(), []).append(photo)
    return people


def from_photos(name: str, photos: Sequence[Path], profile: Profile) -> Resident | None:
    """None for someone whose photos would stop a build."""
    try:
        return enrol(PersonFolder(Person(name, name), photos[0].parent, list(photos)), profile)[0]
    except DoorfaceError:
        return None


def walk_up(photo: Path, portrait_px: int = PORTRAIT_PX) -> Iterator[Image]:
    """The portrait drifts across a plain wall, sways and comes a little nearer."""
    portrait = read_photo(photo)
    portrait = rescale(portrait, portrait_px / min(portrait.shape[:2]))
    middle = np.array(portrait.shape[1::-1]) / 2
    for progress in np.linspace(-1, 1, VIEWS):
        matrix = cv2.getRotationMatrix2D(middle.tolist(), 4 * progress, 1 + 0.1 * progress)
        matrix[:, 2] += np.array(SCENE) / 2 - middle + [20 * progress, 0]
        yield cv2.warpAffine(portrait, matrix, SCENE, borderValue=(110, 110, 110))


def photo_visit(
    profile: Profile, household: Sequence[Resident], photo: Path, visitor: str = "", portrait_px: int = PORTRAIT_PX
) -> Result:
    """Replays one photo of `visitor`, who is a stranger unless a resident has that name."""
    played = play_images(profile, household, walk_up(photo, portrait_px), FPS)
    return Result(labelled(photo, visitor, household), played)
