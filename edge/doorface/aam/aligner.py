"""Alignment by the AAM's points."""

from dataclasses import replace

from doorface.aam.search import AamSearch
from doorface.arrays import Image
from doorface.geometry import Face
from doorface.recognize.five_point import view_from_landmarks
from doorface.recognize.view import View


class AamAligner:
    def __init__(self, search: AamSearch) -> None:
        self._search = search

    def align(self, image: Image, face: Face) -> View:
        fit = self._search.fit(image, face)
        return replace(view_from_landmarks(image, face, fit.landmarks), parameters=fit.parameters)
