import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from doorface.vision.gate import tiles
from doorface.vision.gate.flicker import Flicker
from doorface.vision.gate.frame_skip import FrameSkip, shared_information
from doorface.vision.gate.planner import SearchPlanner
from doorface.vision.gate.skin import skin_mask
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import bounds

SKIN, BLUE = (120, 150, 210), (220, 120, 40)
PATCH = Box(300, 200, 40, 40)


def wall(seed=0, noise=0):
    texture = cv2.resize(np.random.default_rng(0).uniform(40, 160, (24, 32)), (640, 480), interpolation=cv2.INTER_CUBIC)
    image = texture[..., np.newaxis] * [1.0, 0.9, 0.6] + np.random.default_rng(seed).normal(0, noise, (480, 640, 3))
    return image.clip(0, 255).astype(np.uint8)


def with_patch(colour):
    return cv2.rectangle(wall(), (300, 200), (340, 240), colour, cv2.FILLED)


def test_shared_information_is_one_for_a_relabelling_and_zero_for_independence():
    first = np.array([[0, 0, 200, 200]] * 2)
    assert shared_information(first, np.array([[90, 90, 10, 10], [0, 200, 0, 200]])) == pytest.approx([1, 0], abs=1e-6)


def test_sensor_noise_is_no_change():
    skip = FrameSkip()
    assert skip.changed_tiles(tiles.thumbnail(wall(1, noise=4))).all()
    assert not skip.changed_tiles(tiles.thumbnail(wall(2, noise=4))).any()


def test_a_flat_tile_that_brightens_has_changed():
    skip = FrameSkip()
    skip.changed_tiles(tiles.thumbnail(np.full((480, 640, 3), 20, np.uint8)))
    assert skip.changed_tiles(tiles.thumbnail(np.full((480, 640, 3), 60, np.uint8))).all()


def test_creeping_adds_up_to_a_change():
    skip = FrameSkip()
    skip.changed_tiles(tiles.thumbnail(wall()))
    fades = [cv2.addWeighted(wall(), 1 - share, with_patch(SKIN), share, 0) for share in np.linspace(0, 1, 100)]
    changes = [skip.changed_tiles(tiles.thumbnail(image)).any() for image in fades]
    assert not changes[1]
    assert any(changes)


def test_skin_is_told_from_other_colours():
    assert skin_mask(np.array([[SKIN, (30, 45, 70), BLUE, (128, 128, 128)]], np.uint8)).tolist() == [
        [True, True, False, False]
    ]


def test_the_skin_filter_steps_aside_without_colour():
    assert skin_mask(np.full((8, 8, 3), 90, np.uint8)).all()


@pytest.mark.parametrize(("colour", "first_searched_s"), [(SKIN, 0.2), (BLUE, 0.6)])
def test_skin_is_searched_first_and_any_other_change_soon_after(colour, first_searched_s):
    planner = SearchPlanner()
    planner.regions(Frame(wall(), 0))
    searched = {time_s: planner.regions(Frame(with_patch(colour), time_s)) for time_s in (0.2, 0.4, 0.6)}
    assert [time_s for time_s, regions in searched.items() if regions] == [first_searched_s]
    (region,) = searched[first_searched_s]
    assert region.overlap(PATCH) == pytest.approx(1)
    assert region.area < 640 * 480 / 4


def test_a_still_scene_is_swept_whole_only_rarely():
    planner = SearchPlanner()
    searched = {time_s: planner.regions(Frame(wall(time_s, noise=4), time_s)) for time_s in range(0, 80, 2)}
    assert [regions for regions in searched.values() if regions] == [[bounds(wall())]] * 2


def test_a_change_of_exposure_is_no_movement_and_hides_none():
    planner = SearchPlanner()
    planner.regions(Frame(wall(), 0))
    assert planner.regions(Frame(cv2.convertScaleAbs(wall(), alpha=1.15), 2)) == [] and not planner.motion
    (region,) = planner.regions(Frame(cv2.convertScaleAbs(with_patch(SKIN), alpha=0.9), 4))
    assert region.overlap(PATCH) == pytest.approx(1) and region.area < 640 * 480 / 4


@pytest.mark.parametrize(("light", "step"), [(1, 25), (0.2, 8)])
def test_the_smallest_face_in_a_large_frame_is_swept_although_the_frame_skip_misses_it(light, step):
    empty = (cv2.resize(wall(), (1920, 1080)) * light).astype(np.uint8)
    visited, planner = empty.copy(), SearchPlanner()
    visited[505:529, 905:925] += step
    planner.regions(Frame(empty, 0))
    assert planner.regions(Frame(visited, 1)) == []
    (region,) = planner.regions(Frame(visited, 2))
    assert region.overlap(Box(905, 505, 20, 24)) == pytest.approx(1)


@pytest.mark.parametrize("period", [2, 3, 6, 12])
@pytest.mark.parametrize("unlit", [lambda image: image // 8, lambda image: image // 8 + 224], ids=["dark", "white"])
def test_only_the_lit_frames_of_a_flicker_pass_once_it_has_shown_itself(period, unlit):
    flicker, lit = Flicker(), wall()
    frames = [Frame(lit if index % period == 1 else unlit(lit), index / 30) for index in range(60)]
    passed = [index for index, frame in enumerate(frames) if not flicker.is_dark(frame)]
    assert [index for index in passed if index > period] == list(range(period + 1, 60, period))


def test_a_light_that_goes_out_or_comes_on_is_no_flicker():
    flicker, lit = Flicker(), wall()
    assert not any(flicker.is_dark(Frame(lit // 8 if 30 <= index < 60 else lit, index / 30)) for index in range(90))


@given(arrays(bool, (tiles.ROWS, tiles.COLUMNS), elements=st.booleans()))
def test_each_marked_tile_lies_in_exactly_one_region(mask):
    regions = tiles.regions(mask, Box(0, 0, tiles.COLUMNS, tiles.ROWS))
    for row, column in np.argwhere(mask):
        assert sum(region.overlap(Box(column, row, 1, 1)) for region in regions) == 1
