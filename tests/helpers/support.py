"""Helpers that the tests share."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from doorface.vision.model.events import Person
from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface_trainer.enrol.findings import Appearance, ExtractedView
from doorface_trainer.enrol.manifold import fit_manifold

CHECKOUT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("DOORFACE_SHARED", CHECKOUT.parent / "shared"))
BIN = Path(sys.executable).parent


def shared(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"needs the folder '{name}' in ../shared or $DOORFACE_SHARED, which the project cannot ship")
    return SHARED / name


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if not path:
        pytest.skip(f"needs the program {name}, from the Debian package of that name")
    return path


def command(name, *arguments, folder=BIN, **options):
    return subprocess.run([folder / name, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def succeeded(result):
    assert result.returncode == 0, result.stderr
    return result


def events_of(result):
    return [json.loads(line) for line in succeeded(result).stdout.splitlines()]


def story(events):
    """Every event's type and person."""
    return [(event["event_type"], event["person"]) for event in events]


def assert_refused(result, *causes):
    assert result.returncode == 1
    assert result.stdout == ""
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for cause in causes:
        assert str(cause) in result.stderr


def ffmpeg(*arguments):
    subprocess.run([program("ffmpeg"), "-v", "error", "-y", *map(str, arguments)], check=True)


def directions(count, seed=0):
    """Random unit vectors, which stand for different people's features."""
    return unit(np.random.default_rng(seed).standard_normal((count, 128)))


def near(centre, count, spread=0.04, seed=0):
    return unit(centre + spread * np.random.default_rng([1, seed]).standard_normal((count, len(centre))))


def appearance(features, file="clip.mp4", step_s=0.1, prominence=1.0):
    return Appearance(
        Path(file), [ExtractedView(each, index * step_s, prominence) for index, each in enumerate(features)]
    )


def resident(name, features):
    return Resident(Person(name, name), fit_manifold([appearance(features)]))
