"""Network cameras against mediamtx, which the door joins in mid-stream."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from door import eventually
from doorface.cameras.faults import Cause
from doorface.cameras.network.key_frames import INTRA_REFRESH, TOO_RARE
from doorface.cameras.opening import open_camera
from doorface.cameras.settings import CameraSettings
from doorface.cameras.source import Source
from doorface.service.check.probe import probe_camera
from mediamtx import mediamtx
from streams import FPS, SIZE, encode, numbered
from support import command

VIDEOS = {
    "h264": {},
    "h265": {"codec": "libx265"},
    "b-frames": {"bf": "2"},
    "sparse": {"key_interval_s": 12},
    "refresh": {"key_interval_s": 1, "intra-refresh": "1"},
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mediamtx")
    for name, options in VIDEOS.items():
        encode(folder / f"{name}.mp4", map(numbered, range(24 * FPS)), **options)
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with mediamtx(folder) as server, ExitStack() as publishers:
        for name in VIDEOS:
            publishers.enter_context(server.publishing(name, folder / f"{name}.mp4"))
        yield server


@pytest.fixture(scope="module")
def found(server):
    """Each takes several seconds of waiting, so all run at once."""
    addresses = {name: server.address(name) for name in VIDEOS} | {"rtsps": server.address("h264", "rtsps")}
    addresses |= {"wrong password": server.address("h264", password="s3cr"), "wrong path": server.address("s3cr")}
    addresses |= {"wrong scheme": server.address("h264", "rtsps").replace("rtsps:", "rtsp:")}
    with ThreadPoolExecutor(len(addresses)) as pool:
        return dict(zip(addresses, pool.map(probe_camera, addresses.values()), strict=True))


@pytest.mark.parametrize("name", [*VIDEOS, "rtsps"])
def test_a_stream_gives_pictures_after_a_digest_login_and_a_costly_setting_is_named(found, name):
    assert (found[name].problem, found[name].frame.size) == (None, SIZE)
    advice = [each for each in found[name].warnings if "I-frame interval" in each]
    assert advice == {"sparse": [TOO_RARE], "refresh": [INTRA_REFRESH]}.get(name, [])


@pytest.mark.parametrize(
    ("name", "cause"),
    [("wrong password", Cause.LOGIN), ("wrong path", Cause.PATH), ("wrong scheme", Cause.UNREACHABLE)],
)
def test_each_mistake_in_an_address_has_its_own_cause(found, name, cause):
    assert (found[name].cause, found[name].frame) == (cause, None) and "s3cr" not in found[name].problem


def test_check_names_the_setting_that_costs_cpu(server, tmp_path):
    result = command("doorface", "check", "--source", server.address("refresh"), "--state-dir", tmp_path)
    assert any(line.startswith("warn") and INTRA_REFRESH in line for line in result.stdout.splitlines())


def test_a_restreamer_whose_camera_goes_down_is_named_and_outlasted(server, folder):
    with closing(open_camera(Source.parse(server.address("porch")), CameraSettings())) as camera:
        for _ in range(2):
            assert (
                "own camera is down"
                in eventually(lambda: camera.health().cause is Cause.PATH and camera.health()).problem
            )
            with server.publishing("porch", folder / "h264.mp4"):
                eventually(lambda: (frame := camera.read(1)) and frame.is_fresh)
                assert camera.health().state == "ok"
