"""`doorface run` as a real process, and a hub's view of it."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import jsonschema
import pytest

from broker import PATIENCE_S
from support import CHECKOUT

EVENT, AVAILABILITY, STATUS = (f"doorface/porch/{name}" for name in ("event", "availability", "status"))
DISCOVERY = "homeassistant/device/porch/config"
SYSTEM_PYTHON = Path("/usr/bin/python3")
NAMED = [("recognized", "carl"), ("left", "carl")]
# Makes every `recognized` bring an `authenticated`, whatever the head in the video does.
AUTHENTICATE_ALL = """
from dataclasses import replace
from doorface.vision.model.events import EventType
from doorface.vision.pipeline import Pipeline
step = Pipeline.step
def lenient(*arguments):
    events = step(*arguments)
    return events + [replace(each, type=EventType.AUTHENTICATED) for each in events if each.type == "recognized"]
Pipeline.step = lenient
"""


def options(**settings):
    """As a command line. `port` stands for a broker on loopback."""
    if port := settings.pop("port", None):
        settings["mqtt"] = f"mqtt://127.0.0.1:{port}"
    pairs = {key.replace("_", "-"): value for key, value in ({"device_id": "porch"} | settings).items()}
    return [f"--{key}" if value is True else f"--{key}={value}" for key, value in pairs.items()]


def eventually(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{what} never came"
        time.sleep(0.05)
    return result


class Door:
    def __init__(self, process, folder):
        self.process, self._folder = process, folder

    @property
    def log(self):
        return (self._folder / "err").read_text()

    @property
    def events(self):
        lines = (self._folder / "out").read_text().split("\n")[:-1]
        return [validated("event", json.loads(line)) for line in lines]

    def wait_for_event(self, event_type, count=1):
        eventually(lambda: sum(event["event_type"] == event_type for event in self.events) >= count, event_type)

    def wait_for_log(self, text, count=1):
        eventually(lambda: self.log.count(text) >= count, text)

    def stop(self):
        """By SIGTERM. Returns how long that took."""
        started = time.monotonic()
        self.process.terminate()
        assert self.process.wait(PATIENCE_S) == 0, self.log
        return time.monotonic() - started


@contextmanager
def door(prelude="", env=None, stdout=None, **settings):
    """`prelude` is Python that runs in the process first."""
    code = f"{prelude}\nfrom doorface.cli import main\nmain(prog_name='doorface')"
    command = [sys.executable, "-c", code, "run", *options(**settings)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (stdout or folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | (env or {}))
        running = Door(process, folder)
        try:
            yield running
        finally:
            process.kill()
            process.wait()
            print(running.log)


@cache
def schema(name):
    return json.loads((CHECKOUT / "docs" / "reference" / f"{name}.schema.json").read_text())


def validated(name, payload):
    jsonschema.Draft202012Validator(schema(name) | {"additionalProperties": False}).validate(payload)
    return payload


def events_in(messages):
    return [validated("event", json.loads(message.payload)) for message in messages if message.topic == EVENT]


def status_when(hub, **expected):
    """The first status with those values, and the messages up to it. A value may be a test."""
    messages, deadline = [], time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        messages += hub.until(STATUS)
        status = validated("status", json.loads(messages[-1].payload))
        if all(value(status[key]) if callable(value) else status[key] == value for key, value in expected.items()):
            return status, messages
    raise AssertionError(f"no status with {expected}; the last was {status}")


@contextmanager
def paused(process):
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


def rtsp_address(port, password="s3cr%2Ft"):
    return f"rtsp://admin:{password}@127.0.0.1:{port}/door"


@contextmanager
def rtsp_camera(port, video):
    """Plays the video from its start for each client."""
    command = [
        SYSTEM_PYTHON,
        "-I",
        CHECKOUT / "tests" / "helpers" / "rtsp_server.py",
        str(port),
        video,
        "admin",
        "s3cr/t",
    ]
    probe = [SYSTEM_PYTHON, "-Ic", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    if not SYSTEM_PYTHON.exists() or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs the Debian packages python3-gi, gir1.2-gst-rtsp-server-1.0 and gstreamer1.0-plugins-good")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline() == b"ready\n"
            yield server
        finally:
            server.kill()
