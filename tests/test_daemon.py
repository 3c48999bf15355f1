"""The daemon's parts, on scripted clocks and a double for the camera's driver."""

import json
import queue
import threading

import pytest

from doorface.budget import CpuBudget
from doorface.cameras.paced_file import PacedFile
from doorface.cameras.v4l2 import V4L2Camera
from doorface.cameras.video_file import Frame
from doorface.daemon import Daemon
from doorface.pipeline import Pipeline


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s

    def sleep(self, seconds):
        self.now_s += seconds


class Driver:
    """Like cv2.VideoCapture, `read` blocks for a frame, and fails once the camera is unplugged (None)."""

    def __init__(self):
        self.frames, self.opened = queue.Queue(), 0
        self._reading = False

    def open(self, _device):
        self.opened += 1
        return self

    def isOpened(self):
        return True

    def read(self):
        if self._reading:
            self.frames.task_done()
        self._reading = True
        image = self.frames.get()
        return image is not None, image

    def release(self):
        pass

    def deliver(self, *images):
        for image in images:
            self.frames.put(image)
        self.frames.join()


def test_v4l2_gives_only_the_newest_frame_and_reopens_after_a_failure():
    driver = Driver()
    camera = V4L2Camera("/dev/video0", driver.open)
    driver.deliver("old", "new")
    assert camera.read(0).image == "new"
    assert camera.read(0) is None
    driver.deliver(None, "replugged")
    assert (camera.read(0).image, driver.opened) == ("replugged", 2)
    camera.close()


def test_a_file_plays_at_its_own_pace_and_a_slow_reader_misses_frames(carl_visit):
    clock = Clock()
    camera = PacedFile(carl_visit, clock, clock.sleep)
    assert [camera.read(1).time_s for _ in range(3)] == pytest.approx([0, 1 / 30, 2 / 30])
    assert clock() == pytest.approx(2 / 30)
    assert camera.read(0.001) is None
    clock.now_s = 1.01
    assert camera.read(1).time_s == pytest.approx(1)
    clock.now_s = 9
    assert camera.read(1).time_s == pytest.approx(59 / 30)
    with pytest.raises(EOFError):
        camera.read(1)


@pytest.mark.parametrize("percent", [15, 50])
def test_a_greedy_loop_is_held_to_its_budget(percent):
    clock, cpu = Clock(), Clock()
    budget = CpuBudget(percent, clock, cpu)
    clock.sleep(3600)
    while clock() < 3610:
        cpu.sleep(0.03 if budget.effort() else 0.001)
        clock.sleep(1 / 30)
    assert cpu() / 10 == pytest.approx(percent / 100, rel=0.1)


def test_tracks_end_and_the_status_says_so_when_the_camera_goes_silent(learned, bundle, carphone):
    stop, record = threading.Event(), []
    frames = [Frame(image, index / 10) for index, image in enumerate(carphone[60:66])]
    script = [*frames[:3], *[None] * 20, *frames[3:]]

    class Camera:
        def read(self, _timeout_s):
            if len(script) == 1:
                stop.set()
            return script.pop(0)

    class Recorder:
        def publish_event(self, line):
            record.append((json.loads(line)["event_type"], json.loads(line)["track"]))

        def publish_status(self, status):
            record.append(status["camera"])

    budget = CpuBudget(100, Clock(), Clock())
    Daemon(Pipeline(learned, bundle.residents), [Recorder()], budget, "porch", bundle.id).watch(Camera(), stop)
    assert record == ["ok", ("recognized", 1), "no_frames", ("left", 1), "ok", ("recognized", 2), ("left", 2)]
