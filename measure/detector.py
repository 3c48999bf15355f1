"""The ICA + SVM detector beside Viola-Jones, on the CMU-MIT test photos."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

from doorface.vision.classic.ica_svm import IcaSvm
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face, bounds, rescale
from doorface.vision.model.profile import find_faces
from doorface.vision.recognize.five_point import face_from_landmarks
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.fit.labels import read_labels
from doorface_trainer.fit.photos import photos_in
from measure.study import Study
from measure.tables import table

UPRIGHT = ("test", "test-low", "newtest")
LANDMARKS = ("left_eye", "right_eye", "nose", "mouth_left", "mouth_right")
ALARMS_PER_PHOTO = (0.1, 0.25, 0.5, 1, 2)
MIN_IOU = 0.3
MIN_FACE_PX = 24
# The smallest faces are below either detector's window.
ENLARGEMENT = 1.2

Scan = Callable[[Image], list[Face]]


def labelled_faces(folder: Path) -> dict[Path, list[Face]]:
    faces = defaultdict(list)
    for row in read_labels(folder, ["file"]):
        points = np.array([[row.number(f"{name}_{axis}") for axis in "xy"] for name in LANDMARKS])
        faces[row.photo].append(face_from_landmarks(points * ENLARGEMENT))
    return faces


def detection_rates(scan: Scan, photos: list[Path], labels: dict[Path, list[Face]]) -> Floats:
    """The share of faces found at each of ALARMS_PER_PHOTO. A second box on one face is a false alarm."""
    found, alarms = [], []
    for photo in photos:
        unfound = list(labels.get(photo, []))
        for face in sorted(scan(rescale(read_photo(photo, None), ENLARGEMENT)), key=lambda face: -face.confidence):
            nearest = max(unfound, key=lambda label: label.box.iou(face.box), default=None)
            if nearest and nearest.box.iou(face.box) >= MIN_IOU:
                unfound.remove(nearest)
                found.append(face.confidence)
            else:
                alarms.append(face.confidence)
    ranked = [*sorted(alarms, reverse=True), 0.0]
    thresholds = [ranked[min(int(rate * len(photos)), len(alarms))] for rate in ALARMS_PER_PHOTO]
    return np.array([np.sum(np.array(found) > threshold) for threshold in thresholds]) / sum(
        len(labels.get(photo, [])) for photo in photos
    )


def scans(study: Study) -> dict[str, Scan]:
    models, classic = study.models("classic"), study.profile("classic").detector
    svm, upright = (
        IcaSvm(models["detector.onnx"], models["screen.npz"]),
        ViolaJones(models["cascade.xml"], rolls_deg=[0]),
    )
    return {
        "ICA + SVM": lambda image: svm.scan(image, bounds(image), MIN_FACE_PX),
        "Viola-Jones (`alt2`)": lambda image: upright.scan(image, bounds(image), MIN_FACE_PX),
        "Both, as `classic` joins them": lambda image: find_faces(classic, image, MIN_FACE_PX),
    }


def report(study: Study) -> str:
    folder = study.data / "cmu-mit"
    labels = labelled_faces(folder)
    sets = {
        "upright": [photo for name in UPRIGHT for photo in photos_in(folder / name)],
        "rotated": photos_in(folder / "rotated"),
    }
    rows = [
        [kind, name, *(f"{rate:.1%}" for rate in detection_rates(scan, photos, labels))]
        for kind, photos in sets.items()
        for name, scan in scans(study).items()
    ]
    return table(["Photos", "Detector", *(f"At {rate} false alarms a photo" for rate in ALARMS_PER_PHOTO)], rows)


SECTIONS = {"detector": report}
