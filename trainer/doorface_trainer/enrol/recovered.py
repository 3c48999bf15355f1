"""Residents and marked strangers taken from a bundle when their photos are lost. See `docs/reference/enrolment.md`."""

from pathlib import Path

import cv2
import numpy as np

from doorface.bundle.archive import cause_of
from doorface.bundle.person_file import from_arrays
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.npz import from_npz, to_npz
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import unit
from doorface.vision.model.profile import Profile
from doorface.vision.recognize.five_point import TEMPLATE, face_from_landmarks
from doorface_trainer.enrol.findings import Appearance, ExtractedView, Findings
from doorface_trainer.enrol.people import RECOVERED

FINGERPRINT = "fingerprint"
MIN_FINGERPRINT_LIKENESS = 0.98


def save_recovered(folder: Path, content: bytes, profile: Profile) -> None:
    """Writes a bundle's file of a resident, or of the marked strangers, into a folder of pictures."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(folder / RECOVERED) as draft:
        draft.write_bytes(to_npz(from_npz(content) | {FINGERPRINT: _fingerprint(profile)}))


def read_recovered(path: Path, person: Person | None, profile: Profile) -> Findings:
    """A resident's poses as one appearance or, without `person`, an appearance for each marked stranger."""
    try:
        arrays = from_npz(path.read_bytes())
        stored, own = arrays.pop(FINGERPRINT), _fingerprint(profile)
        if stored.shape != own.shape or not stored @ own >= MIN_FINGERPRINT_LIKENESS:
            raise DoorfaceError(
                f"{path} was made with another profile or other models; build with those, or replace it with photos"
            )
        resident = from_arrays(person, arrays) if person else None
        rows = resident.manifold.means if resident else arrays["features"]
        if not np.isfinite(rows @ own).all():
            raise ValueError("it holds values that are not finite")
    except DoorfaceError as error:
        return Findings(failure=str(error))
    except Exception as error:  # zipfile and numpy between them raise a dozen kinds on damaged input.
        return Findings(failure=f"{path} is damaged ({cause_of(error)}); recover it again, or replace it with photos")
    views = [ExtractedView(row, float(index), 1.0) for index, row in enumerate(unit(rows))]
    groups = [views] if resident else [[view] for view in views]
    return Findings([Appearance(path, group) for group in groups], recovered=resident)


def _fingerprint(profile: Profile) -> Floats:
    """The features of a fixed pattern. Two sets of models that agree on it give features that can be compared."""
    coarse = (40 + np.arange(12 * 12 * 3) ** 2 % 181).astype(np.uint8).reshape(12, 12, 3)
    pattern = cv2.resize(coarse, (128, 128), interpolation=cv2.INTER_CUBIC)
    return profile.extractor.extract(profile.aligner.align(pattern, face_from_landmarks(TEMPLATE + 8)))
