"""The search of a key frame, by which the pipeline tells the decoder whether to wake."""

from dataclasses import replace

import numpy as np
import pytest

from doorface.cameras.camera import Camera
from doorface.service.analyser import Analyser
from doorface.service.lending import LendingCamera
from doorface.service.reporter import Reporter
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.shortcuts import Shortcuts
from doorface.vision.model.watch import Watch
from doorface.vision.pipeline import Pipeline
from drawn import ANNA, KEPT, face
from scripted import WALL, ScriptedCamera, Shown
from support import directions

CHANGED = np.random.default_rng(0).integers(0, 255, WALL.shape, np.uint8)
VISITOR = Shown(directions(1)[0])


class CountingCamera(ScriptedCamera):
    scans = 0

    def scan(self, *arguments):
        self.scans += 1
        return super().scan(*arguments)


def watching(**watch):
    """A pipeline that has searched the empty wall."""
    camera = CountingCamera()
    pipeline = Pipeline(replace(camera.profile(), shortcuts=Shortcuts()), [], Watch(**watch))
    pipeline.step(Frame(WALL, 0))
    camera.scans = 0
    return camera, pipeline


def test_a_key_frame_without_a_face_is_searched_only_once():
    camera, pipeline = watching()
    assert not pipeline.finds_face(Frame(CHANGED, 2))
    scans = camera.scans
    pipeline.step(Frame(CHANGED, 2))
    assert camera.scans == scans > 0


def test_a_face_in_a_key_frame_is_still_found_in_the_frames_before_it():
    camera, pipeline = watching()
    camera.shown = [VISITOR]
    assert pipeline.finds_face(Frame(CHANGED, 2)) and not pipeline.tracks
    pipeline.step(Frame(CHANGED, 1))
    assert len(pipeline.tracks) == 1


@pytest.mark.parametrize(
    ("watch", "reason"), [({"min_face_px": 45}, "too_small"), ({"zone": Box(0.5, 0, 0.5, 1)}, "outside_zone")]
)
def test_a_face_that_is_ignored_wakes_nothing_and_is_still_reported(watch, reason):
    camera, pipeline = watching(**watch)
    camera.shown = [VISITOR]
    assert not pipeline.finds_face(Frame(CHANGED, 2))
    assert {why for _, why in pipeline.scene.ignored} == {reason}


def test_the_door_gives_its_camera_the_search_and_a_search_that_fails_wakes_it(monkeypatch):
    class Skipping(Camera):
        def set_face_search(self, finds_face):
            self.finds_face = finds_face

    camera, loader = Skipping(), BundleLoader.of_file(KEPT)
    Analyser(Settings(bundle=KEPT, cpu_budget=10_000), LendingCamera(camera), loader, Reporter("porch", loader, []))
    wall = np.full_like(face(ANNA), 120)
    assert not camera.finds_face(Frame(wall, 0)) and camera.finds_face(Frame(face(ANNA), 2))
    monkeypatch.setattr(Pipeline, "finds_face", lambda *_: 1 / 0)
    assert camera.finds_face(Frame(wall, 4))


@pytest.mark.parametrize(("size_px", "wakes"), [(18, True), (12, False)])
def test_a_face_that_will_soon_be_large_enough_wakes_the_decoder_and_gets_no_track_yet(size_px, wakes):
    camera, pipeline = watching()
    camera.shown = [replace(VISITOR, size_px=size_px)]
    assert pipeline.finds_face(Frame(CHANGED, 2)) == wakes
    pipeline.step(Frame(CHANGED, 2))
    assert not pipeline.tracks
