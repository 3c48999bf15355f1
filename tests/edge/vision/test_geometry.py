import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.vision.model.box import Box
from doorface.vision.model.geometry import (
    Face,
    crop,
    roll_of,
    similarity_transform,
    transform_points,
    upright_transform,
    warp,
)
from doorface.vision.model.overlap import suppress_overlaps
from doorface.vision.recognize.five_point import TEMPLATE, view_from_landmarks


def test_iou_and_overlap_by_hand():
    assert Box(0, 0, 2, 2).iou(Box(1, 0, 2, 2)) == pytest.approx(1 / 3)
    assert Box(0, 0, 4, 4).overlap(Box(1, 1, 1, 1)) == 1
    assert Box(0, 0, 1, 1).iou(Box(5, 5, 1, 1)) == 0


@pytest.mark.parametrize("box", [Box(-50, -50, 20, 20), Box(50, 50, 20, 20)])
def test_a_crop_outside_the_picture_is_empty(box):
    assert crop(np.ones((10, 10, 3), np.uint8), box)[0].size == 0


@given(st.floats(-170, 170), st.floats(0.1, 10))
def test_a_similarity_transform_is_recovered(roll_deg, scale):
    matrix = cv2.getRotationMatrix2D((30, 40), -roll_deg, scale)
    moved = transform_points(matrix, TEMPLATE)
    assert similarity_transform(TEMPLATE, moved) == pytest.approx(matrix, abs=1e-6)
    undone = transform_points(upright_transform(Face(Box(0, 0, 9, 9), roll_of(moved)), 50, 100), moved)
    assert roll_of(undone) == pytest.approx(0, abs=1e-6)


def test_shrinking_a_fine_pattern_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (512, 256))
    assert warp(stripes, np.array([[1 / 8, 0, -1], [0, 1 / 8, -1]]), 32) == pytest.approx(128, abs=2)


def test_a_profile_counts_as_fully_turned():
    profile = np.array([[50, 50], [52, 50], [68, 70], [51, 90], [53, 90]], float)
    image, face = np.zeros((120, 120, 3), np.uint8), Face(Box(0, 0, 99, 99))
    assert view_from_landmarks(image, face, profile).yaw_deg > 75
    assert view_from_landmarks(image, face, TEMPLATE).yaw_deg == pytest.approx(0, abs=1)


def test_the_most_confident_of_overlapping_boxes_is_kept():
    weak, strong, apart = (
        Face(Box(0, 0, 10, 10), 0, 0.6),
        Face(Box(1, 1, 10, 10), 0, 0.9),
        Face(Box(9, 0, 10, 10), 0, 0.7),
    )
    assert suppress_overlaps([weak, strong, apart]) == [strong, apart]
