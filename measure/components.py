"""Roll, the AAM and Weber-faces, each alone, on people whom no model was fitted to."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple, replace

import cv2
import numpy as np

from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.classic.aam.segmentation import segment_face
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.classic.weber import weber_features
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import Face, bounds, grey_of
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import find_faces
from doorface.vision.track.tracker import Tracker
from doorface_trainer.enrol.photo import read_grey, read_photo
from doorface_trainer.fit.aam import LabelledPhoto, point_error, read_labelled
from doorface_trainer.fit.common import is_held_out, jitter
from measure.study import Study
from measure.tables import table

MAX_ROLL_DEG = 45
ROLL_STEP_DEG = 3
MIN_FACE_PX = 48
FRONTAL_LIGHT = "A+000E+00"
DEFAULT_START = "The detector's box"
# Standard deviations, about twice those that the search was fitted to.
BAD_START = {"shift": 0.12, "scale": 0.15, "roll_deg": 15.0}


def unseen_people(study: Study) -> list[LabelledPhoto]:
    return [each for each in read_labelled([study.data / "muct"]) if is_held_out(each.person)]


def roll_errors(study: Study, people: int = 20) -> dict[str, list[float]]:
    """Each person's frontal photo is rolled from upright to 45 degrees, one way or the other. A miss counts as 90."""
    frontal = list({each.person: each for each in unseen_people(study) if each.photo.stem[5] == "a"}.values())[:people]
    errors: dict[str, list[float]] = {"Algorithm 2, following the face": [], "`classic`, on a single picture": []}
    following, single = errors.values()
    for index, labelled in enumerate(frontal):
        photo, tracker = read_photo(labelled.photo), Tracker(study.profile("gupta"), MIN_FACE_PX)
        for frame, size in enumerate(range(0, MAX_ROLL_DEG + 1, ROLL_STEP_DEG)):
            roll_deg = size if index % 2 else -size
            matrix = cv2.getRotationMatrix2D(labelled.face.box.centre, labelled.face.roll_deg - roll_deg, 1)
            image = cv2.warpAffine(photo, matrix, photo.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
            tracker.update(Frame(image, frame / 15), wanted=tracker.tracks)
            stills = find_faces(study.profile("classic").detector, image, MIN_FACE_PX)
            for found, faces in ((following, [track.face for track in tracker.tracks]), (single, stills)):
                on_face = [face for face in faces if face.box.iou(labelled.face.box) > 0.3]
                found.append(abs(on_face[0].roll_deg - roll_deg) if on_face else 90)
    return errors


def roll_report(study: Study) -> str:
    rows = [
        [name, len(errors), *(f"{value:.1f}°" for value in np.percentile(errors, [50, 90]))]
        for name, errors in roll_errors(study).items()
    ]
    return table(["Roll over ±45°", "Pictures", "Median error", "90th percentile"], rows)


def aam_fits(study: Study, every: int = 1) -> dict[tuple[str, bool], list[tuple[float, int]]]:
    """Each photo's point error and iterations, by how the search starts and whether it runs until it converges."""
    models, rng = study.models("classic"), np.random.default_rng(0)
    aam, cascade = AamSearch.load(models["aam.npz"]), ViolaJones(models["cascade.xml"])
    training = [each.face.box for each in read_labelled([study.data / "muct"]) if not is_held_out(each.person)]
    usual = Box(*np.mean([astuple(box) for box in training], axis=0).tolist())
    searches = {
        (segmented, converging): replace(aam, segmented_start=segmented, until_converged=converging)
        for segmented in (False, True)
        for converging in (False, True)
    }
    fits = defaultdict(list)
    for labelled in unseen_people(study)[::every]:
        photo = read_photo(labelled.photo)
        grey = grey_of(photo)
        detection = next(iter(cascade.scan(grey, bounds(grey), MIN_FACE_PX)), Face(usual))
        starts = {
            DEFAULT_START: (detection, False),
            "Segmentation round that box": (detection, True),
            "Segmentation of the photo (3.6)": (Face(segment_face(photo, bounds(photo)) or usual), False),
            "The same, in grey": (Face(segment_face(grey, bounds(grey)) or usual), False),
            "The mean pose": (Face(usual), False),
            "A badly displaced box": (jitter(labelled.face, rng, **BAD_START), False),
        }
        for name, (start, segmented) in starts.items():
            for converging in (False, True):
                fit = searches[segmented, converging].fit(photo, start)
                fits[name, converging].append((point_error(fit.points, labelled), fit.iterations))
    return fits


def aam_report(study: Study) -> str:
    rows: defaultdict[str, list[str]] = defaultdict(list)
    for (name, converging), fits in aam_fits(study).items():
        errors, iterations = np.transpose(fits)
        rows[name] += [f"{np.median(errors):.1%}", f"{np.mean(errors < 0.1):.1%}"]
        rows[name] += [f"{iterations.mean():.1f}"] if converging else []
    header = ["Five iterations: median error", "Within 10%", "Until converged: median error", "Within 10%"]
    return table(["The AAM starts from", *header, "Iterations"], [[name, *cells] for name, cells in rows.items()])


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
