"""Finds the face in each photo of a training set, without any pretrained network."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from doorface.errors import DoorfaceError
from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, bounds, grey_of
from doorface_trainer.enrol.people import files_under, is_photo
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.common import progress
from doorface_trainer.fit.labels import LABELS, read_labels

WORKING_SIDE_PX = 480
# The subject fills at least this share of the photo's shorter side.
MIN_FACE_SHARE = 0.2
# Tight portraits need room for the detector's window.
BORDER_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Portrait:
    person: str
    grey: Image
    face: Face


def photos_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise DoorfaceError(f"{folder} does not exist or is not a folder")
    photos = [path for path in files_under(folder) if is_photo(path)]
    if not photos:
        raise DoorfaceError(f"{folder} holds no photos")
    return photos


def people_in(folder: Path) -> list[tuple[Path, str]]:
    """Each photo and who it shows: by `labels.csv`, else by sub-folder, else each photo is someone new."""
    if (folder / LABELS).exists():
        return [
            (row.photo, row.text("person" if "person" in row.cells else "file"))
            for row in read_labels(folder, ["file"])
        ]
    return [(photo, photo.relative_to(folder).parts[0]) for photo in photos_in(folder)]


class FaceFinder:
    def __init__(self, models: Mapping[str, bytes]) -> None:
        self._cascade = ViolaJones(models["cascade.xml"], rolls_deg=[0])
        self.aam = AamSearch.load(models["aam.npz"])

    def nearest(self, grey: Image, expected: Box, min_face_px: float) -> Face | None:
        """The detection that best covers `expected`, settled by the AAM."""
        found = [
            face for face in self._cascade.scan(grey, bounds(grey), min_face_px) if face.box.overlap(expected) > 0.5
        ]
        if not found:
            return None
        return self.settle(grey, max(found, key=lambda face: face.confidence * face.box.iou(expected)))

    def settle(self, grey: Image, face: Face) -> Face:
        return self.aam.settle(grey, self.aam.settle(grey, face))

    def portraits(self, folders: Sequence[Path]) -> Iterator[Portrait]:
        """The central face of each photo in which one is found."""
        for photo, person in progress([pair for folder in folders for pair in people_in(folder)], "Finding faces"):
            grey = grey_of(read_photo(photo, WORKING_SIDE_PX))
            side = min(grey.shape)
            grey = np.pad(grey, round(BORDER_SHARE * side), "edge")
            middle = Box.around(*bounds(grey).centre, 0.8 * side, 0.8 * side)
            if face := self.nearest(grey, middle, MIN_FACE_SHARE * side):
                yield Portrait(person, grey, face)
