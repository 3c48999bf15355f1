"""Drawn faces, and small bundles of them that need no download and show no real person."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from doorface.bundle.archive import read_bundle, write_bundle

KEPT = Path(__file__).parents[1] / "kept" / "format-1.doorface"
NAMES = ("anna", "Bén #2", "cleo")
ANNA, BEN, CLEO = NAMES
SIDE_PX = 96


def face(name):
    """A head on a wall. The patches on its skin tell it from the others."""
    picture = np.full((SIDE_PX, SIDE_PX), 90, np.uint8)
    cv2.ellipse(picture, (48, 48), (27, 36), 0, 0, 360, 185, -1)
    for x in (37, 59):
        cv2.ellipse(picture, (x, 40), (8, 5), 0, 0, 360, 120, -1)
        cv2.circle(picture, (x, 41), 3, 30, -1)
        cv2.line(picture, (x - 7, 34), (x + 7, 34), 70, 2)
    cv2.line(picture, (48, 38), (48, 52), 215, 3)
    cv2.ellipse(picture, (48, 56), (6, 2), 0, 0, 360, 110, -1)
    cv2.ellipse(picture, (48, 67), (10, 2), 0, 0, 360, 80, -1)
    patches = np.random.RandomState(NAMES.index(name)).uniform(0.8, 1.2, (20, 20))
    shaded = cv2.GaussianBlur(picture, (0, 0), 1.5) * cv2.resize(patches, picture.shape, interpolation=cv2.INTER_CUBIC)
    return cv2.cvtColor(shaded.clip(0, 255).astype(np.uint8), cv2.COLOR_GRAY2BGR)


@cache
def kept():
    return read_bundle(KEPT)


def make_bundle(path, *names, day=1, site="home", models=None, rules=None):
    residents = [each for each in kept().residents if each.person.name in names]
    write_bundle(
        path, site, f"2026-01-{day:02}T00:00:00+00:00", "gupta", {**kept().models, **(models or {})}, residents, rules
    )
    return path
