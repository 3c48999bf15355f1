"""What the fitting of every model shares."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np
from tqdm import tqdm

from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, resize

T = TypeVar("T")
HELD_OUT_ONE_IN = 5


@dataclass(frozen=True)
class Fitted:
    files: dict[str, bytes]
    findings: list[str]
    """Sentences for the model's card: what it was fitted to, and how it did on people held out."""


def is_held_out(person: str) -> bool:
    """By the name alone, so that every model and measurement holds out the same people.

    A spreadsheet turns 007 into 7, which must stay the same person.
    """
    return zlib.crc32(person.lstrip("0").encode()) % HELD_OUT_ONE_IN == 0


def require(count: int, least: int, what: str) -> None:
    if count < least:
        raise DoorfaceError(f"too little data: {count} {what}, and at least {least} are needed")


def progress(items: Iterable[T], task: str) -> Iterable[T]:
    return tqdm(items, desc=task, disable=None, leave=False)


def principal_modes(rows: Floats, count: int) -> Floats:
    """(count, columns), or fewer if the data has fewer."""
    from sklearn.decomposition import PCA  # Slow to import, and every command loads this module.

    return np.asarray(PCA(min(count, len(rows) - 1, rows.shape[1]), random_state=0).fit(rows).components_, np.float32)


def within_class(rows: Floats, people: Sequence[str]) -> tuple[Floats, Floats]:
    """Each row less its person's mean, and those means."""
    labels = np.unique(people, return_inverse=True)[1]
    means = np.array([rows[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    return rows - means[labels], means


def jitter(face: Face, rng: np.random.Generator, shift: float, scale: float, roll_deg: float) -> Face:
    """A face moved at random, by these standard deviations. `shift` and `scale` are shares of its size."""
    x, y = (face.box.centre + rng.normal(0, shift, 2) * face.box.size).tolist()
    side = face.box.size * float(np.exp(rng.normal(0, scale)))
    return Face(Box.around(x, y, side, side), face.roll_deg + rng.normal(0, roll_deg))


def degrade(grey: Image, rng: np.random.Generator, min_resolution: float = 0.3) -> Image:
    """The picture as a doorway camera might see it: unevenly lit, small and noisy."""
    height, width = grey.shape
    light = cv2.resize(rng.normal(0, rng.uniform(0, 0.6), (3, 4)), (width, height), interpolation=cv2.INTER_CUBIC)
    lit = 255 * (grey / 255) ** np.exp(rng.normal(0, 0.25)) * np.exp(light + rng.normal(-0.1, 0.25))
    share = rng.uniform(min_resolution, 1)
    small = resize(lit.astype(np.float32), max(1, round(width * share)), max(1, round(height * share)))
    noisy = (small + rng.normal(0, rng.uniform(0, 4), small.shape)).clip(0, 255).astype(np.uint8)
    return cv2.resize(noisy, (width, height))
