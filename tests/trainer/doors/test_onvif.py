"""Finding a camera by ONVIF, and asking it for its streams. The camera is a stand-in."""

import json
import os
import subprocess
import sys

import pytest

import onvif_camera as stand_in
from broker import free_port
from doorface.errors import DoorfaceError
from doorface_trainer.doors.cameras.onvif import streams_of
from support import program, succeeded

ADDRESS = "192.0.2.7"


def test_a_search_finds_a_camera_in_a_network_of_its_own():
    """The probe is a multicast, and must not leave this namespace, whose only link is its loopback."""
    apart, ip = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])], program("ip")
    if subprocess.run([*apart, "true"], capture_output=True).returncode:
        pytest.skip("needs a private network namespace, which this machine does not allow")
    links = f"{ip} link set lo up multicast on && {ip} address add {ADDRESS}/24 dev lo && {ip} route add default dev lo"
    command = [*apart, "sh", "-c", f'{links} && exec "$@"', "-", sys.executable, stand_in.__file__, ADDRESS]
    found = json.loads(succeeded(subprocess.run(command, capture_output=True, text=True)).stdout)
    assert found == [[f"{ADDRESS}:8000", "Porch camera C1"]]


def test_a_camera_lists_its_streams_the_smallest_first_and_its_refusals_are_told_apart():
    with stand_in.onvif_camera() as host:
        streams = [each.location for each in streams_of(host, "admin", stand_in.PASSWORD)]
        assert streams == [f"rtsp://admin:s3cr%40t@127.0.0.1:554/{path}" for path in ("sub", "main")]
        with pytest.raises(DoorfaceError, match="refuses the login"):
            streams_of(host, "admin", "wrong")
    with pytest.raises(DoorfaceError, match="does not answer by ONVIF"):
        streams_of(f"127.0.0.1:{free_port()}", "admin", stand_in.PASSWORD)
