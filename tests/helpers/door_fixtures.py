"""Fixtures for the tests that run a door."""

import pytest

from broker import free_port, mosquitto
from support import ffmpeg


@pytest.fixture
def port(tmp_path):
    """Of a broker that admits anyone."""
    port = free_port()
    with mosquitto(tmp_path, port):
        yield port


@pytest.fixture(scope="session")
def long_visit(tmp_path_factory, carl_visit):
    """Carl stays for three minutes."""
    folder = tmp_path_factory.mktemp("long")
    there_and_back = "fps=10,split[a][b];[b]reverse[r];[a][r]concat"
    ffmpeg("-i", carl_visit, "-filter_complex", there_and_back, "-bf", 0, "-g", 10, folder / "once.mp4")
    ffmpeg("-stream_loop", 44, "-i", folder / "once.mp4", "-c", "copy", folder / "long.mp4")
    return folder / "long.mp4"


@pytest.fixture(scope="session")
def visits(tmp_path_factory, carl_visit):
    """Carl comes for 1.5 s in every 4, for three minutes."""
    folder = tmp_path_factory.mktemp("visits")
    ffmpeg("-t", 1.5, "-i", carl_visit, "-vf", "fps=10,tpad=stop_duration=2.5:color=gray", folder / "once.mp4")
    ffmpeg("-stream_loop", 44, "-i", folder / "once.mp4", "-c", "copy", folder / "visits.mp4")
    return folder / "visits.mp4"
