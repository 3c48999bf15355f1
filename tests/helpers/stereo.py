"""One of MUCT's people before two cameras, as videos, and on a Pi's two ports."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pytest

import picamera_double
from doorface.bundle.archive import write_bundle
from measure import stereo_visits as made
from measure.photo_visits import from_photos
from measure.second_camera import Sitter
from measure.weather import encode
from support import shared

PERSON, LOOP_S = "i003", 4


def swaying(time_s):
    return np.array([3 * math.sin(math.pi * time_s), 2 * math.sin(1.5 * math.pi * time_s + 1)])


@dataclass(frozen=True)
class Pair:
    folder: Path

    def __getitem__(self, name):
        return self.folder / f"{name}.mp4"

    @property
    def bundle(self):
        return self.folder / "home.doorface"


@pytest.fixture(scope="session")
def pair(study, tmp_path_factory):
    """`first`, and for the second camera `live`, `flat` and `late`."""
    pair, profile = Pair(tmp_path_factory.mktemp("pair")), study.profile("learned")
    photos = {photo.name[5]: photo for photo in (shared("data") / "muct").glob(f"{PERSON}q*")}
    resident = from_photos("Ada", list((shared("data") / "muct").glob(f"{PERSON}ra*")), profile)
    write_bundle(pair.bundle, "home", "2026-01-01T00:00:00+00:00", "learned", study.models("learned"), [resident])
    sitter = Sitter(profile, resident, photos, {})
    stills = {"first": sitter["a"], "live": sitter["b"]}
    stills["flat"] = sitter.side_view(np.random.default_rng(0))(sitter["a"])
    shown = {name: made.moving(still, swaying) for name, still in stills.items()}
    shown["late"] = made.moving(sitter["b"], swaying, 0.4)
    for name, still in stills.items():
        cv2.imwrite(str(pair[name].with_suffix(".png")), still)
    for name, each in shown.items():
        frames = made.Filming(each, each, seconds=LOOP_S).frames()
        encode(pair[name], (images[name != "first"] for _, *images in frames), made.FPS, {"crf": "20", "g": "15"})
    return pair


def two_ports(first, second, loose=()):
    """Puts the Pi's double in this process, with those stills swaying before its cameras."""

    def filming(path):
        shown = made.moving(cv2.resize(cv2.imread(path)[40:], (240, 280)), swaying)
        return lambda time_s: cv2.copyMakeBorder(shown(time_s), 0, 0, 66, 66, cv2.BORDER_REPLICATE)

    picamera_double.install(pytest.MonkeyPatch(), "imx219", filming(first), filming(second)).loose.update(loose)
