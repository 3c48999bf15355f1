"""What becomes of a name when someone else takes over its track, and when its owner merely looks away."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType
from doorface.vision.model.frame import Frame
from doorface.vision.model.resident import Resident
from doorface.vision.pipeline import Pipeline
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.labels import Row, read_labels
from measure.photo_visits import FPS, SCENE, from_photos
from measure.study import Study
from measure.tables import table

PEOPLE = 15
FACING_S, THEN_S = 1.5, 15
# The width of Pointing'04's loose box. The face within is somewhat narrower.
NEAR_PX, SMALL_PX = 90, 34


@dataclass(frozen=True)
class Outcome:
    named_until_s: float
    greetings: int
    raised_unknown: bool


def _head(row: Row, width_px: float, seconds: float) -> list[Image]:
    """The photo, with the head in the middle of the frame and swaying a little."""
    x, y, w, h = (row.number(key) for key in "xywh")
    scale = width_px / w
    matrix = np.array([[scale, 0, SCENE[0] / 2 - scale * (x + w / 2)], [0, scale, SCENE[1] / 2 - scale * (y + h / 2)]])
    image = cv2.warpAffine(read_photo(row.photo), matrix, SCENE, borderMode=cv2.BORDER_REPLICATE)
    return [np.roll(image, (index % 3 - 1, index % 4 - 2), (0, 1)) for index in range(round(seconds * FPS))]


def _watch(study: Study, resident: Resident, images: Sequence[Image]) -> Outcome:
    pipeline, named_until_s = Pipeline(study.profile("learned"), [resident]), 0.0
    kinds = []
    for index, image in enumerate(images):
        kinds += [event.type for event in pipeline.step(Frame(image, index / FPS))]
        if any(track.person for track in pipeline.tracks):
            named_until_s = index / FPS
    return Outcome(named_until_s, kinds.count(EventType.RECOGNIZED), EventType.UNKNOWN in kinds)


def report(study: Study) -> str:
    labels = read_labels(study.data / "pointing04", ["file", "person", "series", "tilt", "pan", *"xywh"])
    rows = {
        tuple(row.number(key) for key in ("person", "series", "pan")): row for row in labels if not row.number("tilt")
    }
    people = range(1, PEOPLE + 1)
    residents = {
        person: from_photos("ann", [rows[person, 1, pan].photo for pan in (-15, 0, 15)], study.profile("learned"))
        for person in people
    }

    def outcomes(is_stranger: bool, pan: int, width_px: int = NEAR_PX) -> list[Outcome]:
        results = []
        for person, resident in residents.items():
            assert resident
            # A sudden change of size would start a new track.
            facing = _head(rows[person, 2, 0], min(NEAR_PX, 1.4 * width_px), FACING_S)
            then = _head(rows[person % PEOPLE + 1 if is_stranger else person, 2, pan], width_px, THEN_S)
            results.append(_watch(study, resident, facing + then + ([] if is_stranger else facing)))
        return results

    cases = {
        "A stranger, at 45°": outcomes(True, 45),
        "A stranger, at 75°": outcomes(True, 75),
        "A stranger, about 30 px wide": outcomes(True, 0, SMALL_PX),
        "The resident, at 90°, and back": outcomes(False, 90),
    }
    return table(
        ["Then, for 15 s", "The name is kept for at most", "`unknown`", "Greeted twice"],
        [
            [
                title,
                f"{max(each.named_until_s for each in results) - FACING_S:.1f} s" if "stranger" in title else "-",
                f"{sum(each.raised_unknown for each in results)} of {len(results)}",
                sum(each.greetings > 1 for each in results),
            ]
            for title, results in cases.items()
        ],
    )


SECTIONS = {"takeovers": report}
