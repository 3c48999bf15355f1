"""The feedback pin in real processes, on a double of gpiod's chips."""

import errno
import logging
import os
import re
import signal
import subprocess
import sys
from contextlib import closing
from itertools import groupby, pairwise
from types import SimpleNamespace

import pytest

from door import AUTHENTICATE_ALL, door, eventually
from doorface.errors import DoorfaceError
from doorface.service.check import pin as check
from doorface.service.check.report import run_checks
from doorface.service.feedback import pin as pin_module
from doorface.service.feedback.patterns import SEEN
from doorface.service.feedback.pin import Pin
from doorface.service.settings import Settings
from doorface_trainer.demo.samples import write_video
from drawn import ANNA, KEPT, face
from support import CHECKOUT, succeeded

ON_FOR_GOOD = (600.0,)
# A face is always in view, and only the driver's answer to the daemon's end can switch the pin off.
SEEN_STAYS_ON = f"""
import os
from doorface.service.feedback import patterns
from doorface.vision.pipeline import Pipeline, TrackState
Pipeline.tracks = [TrackState(1, None, None, False)]
patterns.SEEN = {ON_FOR_GOOD}
os.setsid()
"""


class Board:
    def __init__(self, folder):
        self.folder = folder

    @property
    def writes(self):
        path = self.folder / "levels"
        rows = [line.split() for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return [SimpleNamespace(time_s=float(a), pid=int(b), line=c, level=int(d)) for a, b, c, d in rows]

    @property
    def levels(self):
        return [level for level, _ in groupby(each.level for each in self.writes)]

    @property
    def importers(self):
        return {int(each.name.rpartition("-")[2]) for each in self.folder.glob("imported-by-*")}

    def wait_for(self, *levels):
        eventually(lambda: self.levels == list(levels), f"the levels {levels}")


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT / "tests" / "helpers" / "gpio_double"))
    monkeypatch.setenv("GPIO_DOUBLE", str(tmp_path))
    return Board(tmp_path)


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    return {"bundle": KEPT, "source": write_video(tmp_path_factory.mktemp("visit") / "anna.mp4", [face(ANNA)] * 900)}


def test_a_door_signals_an_accepted_face_and_only_its_driver_imports_gpiod(board, bundle_file, long_visit):
    with door(AUTHENTICATE_ALL, feedback_pin=17, bundle=bundle_file, source=long_visit) as porch:
        porch.wait_for_event("authenticated")
        eventually(lambda: any(on.level and off.time_s - on.time_s >= 1.5 for on, off in pairwise(board.writes)))
        porch.stop()
        assert board.importers and porch.process.pid not in board.importers
    assert {each.line for each in board.writes} == {"/dev/gpiochip4:17"} and board.levels[-1] == 0


def test_a_door_without_a_pin_never_imports_gpiod(board, visit):
    with door(**visit) as porch:
        porch.wait_for_log("camera: ok")
    assert not board.importers


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_pin_goes_off_however_the_daemon_ends(board, visit, number):
    with door(SEEN_STAYS_ON, feedback_pin="GPIO17", **visit) as porch:
        board.wait_for(0, 1)
        os.killpg(porch.process.pid, number)
        board.wait_for(0, 1, 0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_pin_goes_off_and_works_again_when_its_driver_is_killed(board, number):
    with closing(Pin(Settings(feedback_pin="17"))) as pin:
        pin.play(ON_FOR_GOOD)
        board.wait_for(0, 1)
        os.kill(board.writes[-1].pid, number)
        eventually(lambda: len({each.pid for each in board.writes}) == 2)
        assert board.levels == [0, 1, 0]
        pin.play(SEEN)
        board.wait_for(0, 1, 0, 1, 0)


def test_a_driver_that_keeps_crashing_is_not_started_without_end(board, caplog, tmp_path, monkeypatch):
    (tmp_path / "gpiod.py").write_text("import os; os.kill(os.getpid(), 9)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(Pin(Settings(feedback_pin="17"))):
        eventually(lambda: "killed again" in caplog.text)


def test_the_units_last_step_switches_off_a_pin_that_was_left_on(board, tmp_path, monkeypatch):
    # systemd has closed that folder by then. Not even root can look into one with so long a name.
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", "/" + "x" * 300)
    (step,) = re.findall(
        r"(?m)^ExecStopPost=-\S+ (.*) /etc/%N/doorface.toml", (CHECKOUT / "systemd/doorface.service").read_text()
    )
    for config, levels in [("", []), ("feedback_pin = 17\nfeedback_active_low = true", [1])]:
        (tmp_path / "doorface.toml").write_text(config)
        succeeded(subprocess.run([sys.executable, *step.split(), tmp_path / "doorface.toml"], capture_output=True))
        assert board.levels == levels


def test_a_pin_that_fails_is_logged_and_tried_again_later(board, caplog, monkeypatch):
    (board.folder / "fault").write_text(str(errno.EACCES))
    with closing(Pin(Settings(feedback_pin="17"))) as pin:
        eventually(lambda: "needs read and write access" in caplog.text)
        pin.play(SEEN)
        assert len(board.importers) == 1
        (board.folder / "fault").unlink()
        monkeypatch.setattr(pin_module, "RETRY_INTERVAL_S", 0)
        pin.play(SEEN)
        board.wait_for(0, 1, 0)


def test_check_plays_the_three_patterns_while_the_service_runs(board, monkeypatch, caplog):
    # So that the level which `run_checks` sets is put back.
    caplog.set_level(logging.WARNING, "doorface")
    monkeypatch.setattr(check, "PAUSE_S", 0.5)
    with closing(Pin(Settings(feedback_pin="17"))):
        board.wait_for(0)
        findings = dict(run_checks(None, {"feedback_pin": "17", "device_id": "porch", "bundle": KEPT}, None))
    assert findings["pin"].text.startswith("17 on /dev/gpiochip4: sent one short pulse")
    assert board.levels == [0, *[1, 0] * 4]


@pytest.mark.parametrize(
    ("pin", "fault", "cause"),
    [
        ("GPIO99", None, "no such line"),
        ("37", None, "GPIO number, 0 to 27"),
        ("17", errno.EBUSY, "another program or driver is using it"),
        ("17", errno.EIO, "Input/output error"),
    ],
)
def test_check_says_why_a_pin_cannot_be_driven(board, pin, fault, cause):
    if fault:
        (board.folder / "fault").write_text(str(fault))
    with pytest.raises(DoorfaceError, match=cause):
        list(check.check_pin(Settings(feedback_pin=pin)))
    assert board.levels == []
