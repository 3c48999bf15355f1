"""Joins classical detectors: each proposes, the AAM settles the box, and each then judges it."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Protocol

from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face
from doorface.vision.model.overlap import suppress_overlaps
from doorface.vision.model.profile import Detector

MIN_CONFIDENCE = 0.25


class WindowDetector(Protocol):
    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]: ...

    def check(self, image: Image, face: Face) -> float:
        """The confidence, from 0 to 1, that a face lies exactly here."""


class ClassicDetector(Detector):
    def __init__(self, detectors: Sequence[WindowDetector], aam: AamSearch) -> None:
        self._detectors, self._aam = detectors, aam

    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        return suppress_overlaps(face for each in self._detectors for face in each.scan(image, region, min_face_px))

    def confirm(self, image: Image, guess: Face) -> Face | None:
        face = self._aam.settle(image, guess)
        confidence = fmean(each.check(image, face) for each in self._detectors)
        return replace(face, confidence=confidence) if confidence >= MIN_CONFIDENCE else None
