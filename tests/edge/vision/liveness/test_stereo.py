"""A door with two cameras, on rendered heads: who gets in, and for each rule an attack that gets in without it."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from doorface.vision.liveness.rules import Rule
from doorface.vision.liveness.second_view import Flaw, SecondView
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import Pipeline
from measure import scenes
from measure.rule_ablation import OF_TWO_CAMERAS, without
from rendered import ANN, CENTRE, STRANGER, RenderedCamera, flat, head, on_screen, room, solid
from scripted import like
from support import near, resident

FPS = 10
NAMED, LET_IN = ["recognized"], ["recognized", "authenticated"]


class TwoCameras(RenderedCamera):
    """Knows each picture by its noise."""

    def __init__(self):
        super().__init__()
        self.pictures = {}

    def scan(self, image, region, min_face_px):
        return [each.face for each in self._shown_in(image)]

    def _shown_in(self, image):
        return self.pictures[image[0].tobytes()]

    def film(self, shown, scene, time_s):
        image = scenes.with_noise(scenes.over(scene, shown and shown.layer), len(self.pictures))
        self.pictures[image[0].tobytes()] = [shown] if shown else []
        return Frame(image, time_s)


class StereoDoor:
    def __init__(self, has_seen_scene=True):
        self.camera, self.second, self.story, self.time_s = TwoCameras(), SecondView(), [], 0.0
        profile = replace(self.camera.profile(), liveness=True)
        self.pipeline = Pipeline(profile, [resident("ann", near(ANN, 8))], second=self.second)
        self.show(nobody, nobody, 0.3 * has_seen_scene)

    def show(self, first, second, seconds=1.6, is_fresh=True):
        """Each is a function of the time since the start of this call. A `second` of None gives no frames."""
        for step in range(round(seconds * FPS)):
            if second:
                frame = self.camera.film(second(step / FPS), room(1), self.time_s)
                self.second.add(replace(frame, is_fresh=is_fresh))
            events = self.pipeline.step(self.camera.film(first(step / FPS), room(), self.time_s))
            self.story += [event.type.value for event in events]
            self.time_s += 1 / FPS
            if "authenticated" in self.story[len(self.story) - len(events) :]:
                break
        return self

    @property
    def outcome(self):
        (track,) = self.pipeline.tracks
        return self.story, track.withheld and track.withheld.value


def nobody(_time_s):
    return None


def sway(time_s):
    return 3 * np.sin(3 * time_s), 2 * np.sin(4.4 * time_s + 1)


def other_sway(time_s):
    return 3 * np.sin(2.2 * time_s + 2), 2 * np.sin(3.7 * time_s)


def rounded(x, y):
    return solid(x, y) - x**2 / 60


@cache
def seen(yaw_deg, depth=rounded):
    return head(yaw_deg, depth)


def moving(shown, path=sway, late_s=0):
    def at(time_s):
        x, y = path(time_s - late_s)
        return (shown(time_s - late_s) if callable(shown) else shown).moved([[1, 0, x], [0, 1, y]])

    return at


def visit(depth=rounded, apart_deg=8, seconds=1.6, late_s=0, door=None):
    return (door or StereoDoor()).show(moving(seen(0, depth)), moving(seen(apart_deg, depth), late_s=late_s), seconds)


@pytest.mark.parametrize("apart_deg", [-8, 8])
@pytest.mark.parametrize("has_seen_scene", [False, True])
def test_someone_who_holds_still_is_let_in_within_a_second_whichever_side_the_camera_is_on(apart_deg, has_seen_scene):
    assert visit(apart_deg=apart_deg, seconds=1.2, door=StereoDoor(has_seen_scene)).outcome == (LET_IN, None)


def test_so_is_someone_who_leans_in_and_glances_about():
    def camera(yaw_deg, aside_px):
        def at(time_s):
            zoom, (x, y) = 1 + 0.03 * np.sin(2 * time_s), sway(time_s)
            left, top = CENTRE * (1 - zoom) + [x + aside_px * (zoom - 1), y]
            return head(yaw_deg + 2 * np.sin(2.6 * time_s), rounded).moved([[zoom, 0, left], [0, zoom, top]])

        return at

    assert StereoDoor().show(camera(0, 0), camera(10, 110), 2).story == LET_IN


def test_cameras_that_are_a_little_out_of_step_work_and_the_lag_is_remembered():
    door = visit(late_s=0.1, seconds=3)
    assert door.story == LET_IN
    assert door.second.lag_s == pytest.approx(0.1, abs=0.02)


def test_a_turn_of_the_head_is_no_longer_enough():
    def turning(time_s):
        return seen(round(18 * time_s - 18), solid)

    door = StereoDoor().show(turning, nobody, 2)
    assert (*door.outcome, door.second.flaw) == (NAMED, "not_in_second_view", Flaw.NO_FACE)
    assert not door.pipeline.tracks[0].awaiting_turn


def test_frames_are_wanted_only_while_a_resident_is_named():
    door = StereoDoor().show(moving(head(features=STRANGER)), None, 0.6)
    assert not door.second.is_wanted(door.time_s)
    door.show(nobody, None, 1.5).show(moving(seen(0)), None, 0.5)
    assert door.second.is_wanted(door.time_s)
    assert not door.show(nobody, None, 2.5).second.is_wanted(door.time_s)


def test_old_frames_from_the_second_camera_count_for_nothing():
    door = StereoDoor().show(moving(seen(0)), moving(seen(8)), is_fresh=False)
    assert (*door.outcome, door.second.flaw) == (NAMED, "second_camera_failed", Flaw.LATE)


def test_nobody_is_let_in_while_the_second_camera_is_faulty():
    door = StereoDoor()
    door.second.is_faulty = True
    assert visit(door=door).outcome == (NAMED, "second_camera_failed")


def test_a_stranger_before_the_second_camera_is_no_proof():
    stranger = replace(seen(8), features=like(ANN, 0.2))
    assert StereoDoor().show(moving(seen(0)), moving(stranger)).outcome == (NAMED, "not_in_second_view")


def test_nor_is_one_who_takes_the_place_of_the_residents_photo_there():
    def swapped(time_s):
        return seen(8) if time_s < 0.15 else replace(seen(8), features=like(ANN, 0.2))

    with without(Rule.ONE_FACE):
        assert StereoDoor().show(moving(seen(0)), moving(swapped)).story == NAMED


def test_a_screen_before_each_lens_hides_the_scene():
    first, second = (on_screen(seen(yaw_deg), 90, 20, 310, 300) for yaw_deg in (0, 8))
    assert StereoDoor().show(moving(first), moving(second)).outcome == (NAMED, "screen_suspected")


def test_pairs_count_only_in_a_row():
    """The screen shows the second camera the first one's pose now and then."""

    def second(time_s):
        return seen(0 if round(time_s * FPS) % 8 in (6, 7) else 8)

    with without(Rule.IN_STEP):
        assert StereoDoor().show(moving(seen(0)), moving(second), 3).story == NAMED


def flickering(*yaws_deg):
    return moving(lambda time_s: seen(yaws_deg[round(time_s * FPS) % len(yaws_deg)]))


def test_a_video_is_refused_although_the_cameras_never_catch_the_same_pose():
    with without(Rule.IN_STEP):
        assert StereoDoor().show(flickering(-10, 6), flickering(-4, 12)).story == NAMED


def test_and_although_its_nose_seems_to_move_the_wrong_way_as_reflections_in_glasses_can_make_it():
    def sunken(x, y):
        return -solid(x, y) / 2 - x**2 / 30

    def screen(late_s):
        return moving(lambda time_s: seen(8 * (round((time_s + late_s) * FPS) // 2 % 2), sunken))

    with without(Rule.IN_STEP, Rule.CREASES, Rule.HEAD_SHAPE, Rule.CROSS):
        assert StereoDoor().show(screen(0), screen(0.2)).story == NAMED


@pytest.mark.parametrize(
    ("shown", "withheld", "flaw"),
    [
        ({"depth": flat}, "flat_face", Flaw.TOO_CLOSE),
        ({"apart_deg": 1}, "flat_face", Flaw.TOO_CLOSE),
        ({"late_s": 0.4}, "views_disagree", Flaw.OUT_OF_STEP),
    ],
)
def test_the_door_says_what_is_wrong_with_the_cameras_until_somebody_is_let_in(shown, withheld, flaw):
    door = visit(**shown, seconds=2)
    assert (*door.outcome, door.second.flaw) == (NAMED, withheld, flaw)
    door.show(nobody, nobody, 2)
    assert door.second.flaw is flaw
    assert visit(door=door).story[-1] == "authenticated" and not door.second.flaw


def test_cameras_that_are_too_far_apart_are_named_so():
    assert StereoDoor().show(moving(seen(-30)), moving(seen(30)), 2).second.flaw is Flaw.TOO_FAR_APART


def embossed_photo():
    return visit(lambda x, y: rounded(x, y) / 4)


def flickering_video():
    def poses(time_s):
        return seen(8 * (round(time_s * FPS) // 2 % 2))

    return StereoDoor().show(moving(poses), moving(lambda time_s: poses(time_s + 0.2)))


def bent_photo_with_a_small_nose():
    return visit(lambda x, y: rounded(x, y) / 3.5 - x**2 / 30)


def crumpled_photo():
    return visit(lambda x, y: rounded(x, y) / 2 + 14 * np.sin(x / 8) * np.sin(y / 7 + 1))


def two_ridges_that_cross():
    return visit(lambda x, y: 14 * np.exp(-(x**2) / 200) - 0.3 * np.abs(x) + 12 * np.exp(-((y - 10) ** 2) / 160))


def look_alike_who_takes_a_photos_place():
    look_alike = replace(seen(8), features=like(ANN, 0.6))
    return StereoDoor().show(moving(seen(0)), moving(lambda time_s: seen(8) if time_s < 0.15 else look_alike))


def photos_that_agree_for_a_moment():
    def parting(time_s):
        return np.add(sway(time_s), 20 * max(0, time_s - 0.9))

    return StereoDoor().show(moving(seen(0)), moving(seen(8), parting))


def photos_on_stands():
    return StereoDoor().show(lambda _: seen(0), lambda _: seen(8))


def photos_in_two_hands():
    return StereoDoor().show(moving(seen(0)), moving(seen(8), other_sway))


# Each attack, and the other rules that stop it too.
ATTACKS = {
    Rule.DISPARITY: (embossed_photo, Rule.OTHER_MOMENTS),
    Rule.OTHER_MOMENTS: (flickering_video, Rule.IN_STEP),
    Rule.CREASES: (bent_photo_with_a_small_nose,),
    Rule.HEAD_SHAPE: (crumpled_photo,),
    Rule.CROSS: (two_ridges_that_cross,),
    Rule.ONE_FACE: (look_alike_who_takes_a_photos_place,),
    Rule.WATCHED: (photos_that_agree_for_a_moment,),
    Rule.SWAY: (photos_on_stands, Rule.IN_STEP),
    Rule.IN_STEP: (photos_in_two_hands,),
}


@pytest.mark.parametrize("rule", [rule for rule in Rule if rule in OF_TWO_CAMERAS], ids=lambda rule: rule.name.lower())
def test_each_rule_stops_an_attack_that_gets_in_without_it(rule):
    attack, *overlapping = ATTACKS[rule]
    with without(*overlapping):
        assert attack().story == NAMED
    with without(rule, *overlapping):
        assert attack().story == LET_IN
