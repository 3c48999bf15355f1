"""Alignment by the AAM's points."""

from dataclasses import dataclass

from doorface.vision.classic.aam.search import AamSearch
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.geometry import Face
from doorface.vision.model.view import View
from doorface.vision.recognize.five_point import view_from_landmarks


@dataclass(frozen=True, eq=False)
class AamView(View):
    parameters: Floats


def parameters_of(view: View) -> Floats:
    assert isinstance(view, AamView), "this needs the AAM aligner"
    return view.parameters


class AamAligner:
    def __init__(self, search: AamSearch) -> None:
        self._search = search

    def align(self, image: Image, face: Face) -> View:
        fit = self._search.fit(image, face)
        return AamView(**vars(view_from_landmarks(image, face, fit.landmarks)), parameters=fit.parameters)
