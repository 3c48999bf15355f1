"""The AAM's convergence test (Kumar 3.4) and its start by segmentation (3.6)."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from doorface.vision.classic.aam.search import MAX_ITERATIONS, AamSearch
from doorface.vision.classic.aam.segmentation import segment_face
from doorface.vision.classic.viola_jones import ViolaJones
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, bounds, grey_of
from doorface_trainer.networks.profile_models import profile_models

SKIN_TONES = [(170, 190, 235), (45, 65, 105)]


@pytest.fixture(scope="module")
def aam():
    return AamSearch.load(profile_models("classic")["aam.npz"])


@pytest.fixture(scope="module")
def carl(aam, carphone):
    """A picture, and the face in it."""
    cascade = ViolaJones(profile_models("classic")["cascade.xml"])
    return carphone[0], aam.settle(carphone[0], cascade.scan(carphone[0], bounds(carphone[0]), 48)[0])


def drawn_head(skin):
    """A head 80 px wide at (150, 90), with eyes and a neck, and a hand beside it."""
    image = np.full((200, 240, 3), (120, 90, 70), np.uint8)
    cv2.circle(image, (150, 90), 40, skin, cv2.FILLED)
    cv2.rectangle(image, (135, 120), (165, 200), skin, cv2.FILLED)
    cv2.circle(image, (40, 160), 18, skin, cv2.FILLED)
    for x in (135, 165):
        cv2.circle(image, (x, 80), 7, (20, 20, 20), cv2.FILLED)
    return image


def displaced(face, across, down):
    box = face.box
    return Face(replace(box, x=box.x + across * box.w, y=box.y + down * box.h), face.roll_deg)


def error(fit, face):
    return np.linalg.norm(fit.landmarks - face.landmarks, axis=1).mean() / face.box.size


@pytest.mark.parametrize("image", [*map(drawn_head, SKIN_TONES), grey_of(drawn_head(SKIN_TONES[0]))])
@pytest.mark.parametrize("region", [Box(0, 0, 240, 200), Box(80, 20, 300, 300)])
def test_segmentation_finds_the_head_and_not_the_neck_or_the_hand(image, region):
    assert segment_face(image, region).iou(Box.around(150, 90, 80, 80)) > 0.7


@pytest.mark.parametrize("region", [Box(0, 0, 50, 50), Box(300, 300, 50, 50), Box(150, 0, 1, 1)])
def test_segmentation_finds_nothing_on_a_wall_or_outside_the_picture(region):
    assert segment_face(drawn_head(SKIN_TONES[0]), region) is None


def test_the_search_can_start_from_the_segmentation(aam, carl):
    image, face = carl
    head = cv2.circle(np.zeros(image.shape[:2], np.uint8), np.int32(face.box.centre), int(face.box.w / 2), 1, -1)
    image = np.where(head[..., np.newaxis], image, np.uint8([200, 120, 40]))
    start = displaced(face, 0.5, 0)
    segmented = replace(aam, segmented_start=True).fit(image, start)
    assert error(segmented, face) < 0.05 < error(aam.fit(image, start), face)


def test_a_search_that_has_converged_stops(aam, carl):
    assert aam.fit(*carl).iterations <= len(aam.regressions) + 2


def test_a_search_from_afar_goes_on_until_it_converges(aam, carl):
    image, face = carl
    starts = [displaced(face, 0.25 * np.cos(angle), 0.25 * np.sin(angle)) for angle in np.arange(12) * np.pi / 6]
    converged, fixed = (
        [search.fit(image, start) for start in starts] for search in (aam, replace(aam, until_converged=False))
    )
    assert sum(error(fit, face) for fit in converged) < 0.95 * sum(error(fit, face) for fit in fixed)
    assert len(aam.regressions) + 2 < max(fit.iterations for fit in converged) <= MAX_ITERATIONS
