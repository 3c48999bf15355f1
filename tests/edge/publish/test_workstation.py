"""What the workstation reads from a real broker."""

import json
from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker import Subscriber, free_port, mosquitto
from door import AVAILABILITY, STATUS, eventually
from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.publish.login import Login
from doorface.publish.status import Status, read_status
from doorface_trainer.doors.broker import Broker, Notice

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda each: st.lists(each) | st.dictionaries(st.text(), each),
)


@pytest.mark.parametrize("payload", [b"", b"junk", b"[]", b"null", b"\xff", b'{"a":' + b"[" * 100_000])
def test_what_is_no_json_object_is_no_status(payload):
    assert read_status(payload) is None


@given(st.sampled_from(["camera", "residents", "withheld", "frame_size", "fps", "later_key"]), JSON)
def test_one_bad_key_loses_no_other(key, value):
    status = read_status(json.dumps({key: value, "suspended": ["carl"], "cpu_budget": 25}).encode())
    assert (status.suspended, status.cpu_budget) == (("carl",), 25)
    assert isinstance(status.camera, str) and all(isinstance(each, str) for each in status.residents)


@pytest.mark.parametrize("time", [None, "soon", "2027-01-01T00:00:00", "0001-01-01T00:00:00+23:00"])
def test_a_status_of_version_0_1_or_with_a_bad_time_does_not_say_since_when(time):
    assert Notice("offline", Status(time=time)).offline_since is None


def test_an_offline_door_has_no_camera_state_and_says_since_when(tmp_path, capfd):
    port = free_port()
    with mosquitto(tmp_path, port) as process, Subscriber(port) as porch:
        porch.publish(STATUS, json.dumps({"camera": "ok", "time": "2027-01-01T08:00:00+00:00"}), retain=True)
        porch.publish(AVAILABILITY, "online", retain=True)
        porch.publish("doorface/garage/suspend/carl", "order", retain=True)
        with Broker(Login.of(parse_broker(f"mqtt://127.0.0.1:{port}"))) as broker:
            notice, garage = broker.notice("porch"), broker.notice("garage")
            assert (notice.camera, notice.offline_since) == ("ok", None)
            assert not garage.is_known
            porch.publish(AVAILABILITY, "offline", retain=True)
            eventually(lambda: not broker.notice("porch").is_online)
            notice = broker.notice("porch")
            assert notice.camera is None
            assert notice.offline_since == datetime(2027, 1, 1, 8, tzinfo=timezone.utc)
            process.kill()
            with pytest.raises(DoorfaceError, match="dropped the connection"):
                eventually(lambda: not broker.notice("porch"))
    assert capfd.readouterr().out == ""
