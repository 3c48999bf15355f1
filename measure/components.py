"""Roll, the AAM and Weber-faces, each alone, on people whom no model was fitted to."""

from collections.abc import Callable

import cv2
import numpy as np

from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.classic.weber import weber_features
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import find_faces
from doorface.vision.track.tracker import Tracker
from doorface_trainer.fit.aam import Marked, point_error, read_marked
from doorface_trainer.fit.common import is_held_out
from doorface_trainer.photo import read_grey, read_photo
from measure.study import Study
from measure.tables import table

MAX_ROLL_DEG = 45
ROLL_STEP_DEG = 3
MIN_FACE_PX = 48
FRONTAL_LIGHT = "A+000E+00"


def unseen_people(study: Study) -> list[Marked]:
    return [each for each in read_marked([study.data / "muct"]) if is_held_out(each.person)]


def roll_errors(study: Study, people: int = 20) -> dict[str, list[float]]:
    """Each person's frontal photo is rolled from upright to 45 degrees, one way or the other. A miss counts as 90."""
    frontal = list({each.person: each for each in unseen_people(study) if each.photo.stem[5] == "a"}.values())[:people]
    errors: dict[str, list[float]] = {"Algorithm 2, following the face": [], "`classic`, on a single picture": []}
    following, single = errors.values()
    for index, marked in enumerate(frontal):
        photo, tracker = read_photo(marked.photo), Tracker(study.profile("gupta"), MIN_FACE_PX)
        for frame, size in enumerate(range(0, MAX_ROLL_DEG + 1, ROLL_STEP_DEG)):
            roll_deg = size if index % 2 else -size
            matrix = cv2.getRotationMatrix2D(marked.face.box.centre, marked.face.roll_deg - roll_deg, 1)
            image = cv2.warpAffine(photo, matrix, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
            tracker.update(Frame(image, frame / 15), wanted=tracker.tracks)
            stills = find_faces(study.profile("classic").detector, image, MIN_FACE_PX)
            for found, faces in ((following, [track.face for track in tracker.tracks]), (single, stills)):
                on_face = [face for face in faces if face.box.iou(marked.face.box) > 0.3]
                found.append(abs(on_face[0].roll_deg - roll_deg) if on_face else 90)
    return errors


def roll_report(study: Study) -> str:
    rows = [
        [name, len(errors), *(f"{value:.1f}°" for value in np.percentile(errors, [50, 90]))]
        for name, errors in roll_errors(study).items()
    ]
    return table(["Roll over ±45°", "Pictures", "Median error", "90th percentile"], rows)


def aam_errors(study: Study, every: int = 1) -> dict[str, list[float]]:
    models = study.models("classic")
    aam, cascade = AamSearch.load(models["aam.npz"]), ViolaJones(models["cascade.xml"])
    training = [each.face.box for each in read_marked([study.data / "muct"]) if not is_held_out(each.person)]
    usual = Face(Box(*np.mean([list(vars(box).values()) for box in training], axis=0).tolist()))
    errors: dict[str, list[float]] = {"From the detector's face estimate (3.6)": [], "From the mean pose": []}
    for marked in unseen_people(study)[::every]:
        grey = read_grey(marked.photo)
        estimate = next(iter(cascade.scan(grey, bounds(grey), MIN_FACE_PX)), usual)
        for found, start in zip(errors.values(), (estimate, usual), strict=True):
            found.append(point_error(aam.fit(grey, start).points, marked))
    return errors


def aam_report(study: Study) -> str:
    rows = [
        [name, len(errors), f"{np.median(errors):.1%}", f"{np.mean(np.array(errors) < 0.1):.1%}"]
        for name, errors in aam_errors(study).items()
    ]
    return table(["AAM search", "Photos", "Median point error, in eye distances", "Photos within 10%"], rows)


def yale_accuracy(study: Study, describe: Callable[[Image], Floats]) -> float:
    """One frontal light is enrolled for each person, and every other light is named by its nearest."""
    photos = sorted((study.data / "yaleb").glob("*/*.png"))
    enrolled = [photo for photo in photos if FRONTAL_LIGHT in photo.name]
    gallery = np.array([describe(read_grey(photo)) for photo in enrolled])
    probes = [photo for photo in photos if photo not in enrolled]
    return float(
        np.mean([enrolled[(gallery @ describe(read_grey(photo))).argmax()].parent == photo.parent for photo in probes])
    )


def weber_report(study: Study) -> str:
    kinds: dict[str, Callable[[Image], Floats]] = {
        "Weber-faces": weber_features,
        "Raw pixels": lambda grey: unit((grey - grey.mean()).ravel()),
    }
    return table(
        ["Yale B, one light enrolled", "Named rightly"],
        [[name, f"{yale_accuracy(study, describe):.1%}"] for name, describe in kinds.items()],
    )


SECTIONS = {"roll": roll_report, "aam": aam_report, "weber": weber_report}
