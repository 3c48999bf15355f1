"""`doorface run` as a real process, against a real broker."""

import json
import signal
import subprocess
from contextlib import contextmanager
from datetime import datetime, timezone

import pytest

from broker import Subscriber, free_port, mosquitto
from doorface.errors import DoorfaceError
from doorface.publish.mqtt import Broker
from doorface_trainer import samples
from support import BIN, assert_refused, command, events_of, program, story

EVENT, AVAILABILITY, STATUS = (f"doorface/porch/{name}" for name in ("event", "availability", "status"))
NAMED = [("recognized", "carl"), ("left", "carl")]


@pytest.fixture
def port(tmp_path):
    port = free_port()
    with mosquitto(tmp_path, port):
        yield port


@pytest.fixture(scope="module")
def long_visit(tmp_path_factory, carphone):
    return samples.write_video(tmp_path_factory.mktemp("long") / "long.mp4", [carphone[70]] * 600, fps=5)


def arguments(bundle_file, source, port, login=""):
    return [
        "run",
        "--bundle",
        bundle_file,
        "--source",
        source,
        "--mqtt",
        f"mqtt://{login}127.0.0.1:{port}",
        "--device-id",
        "porch",
    ]


@contextmanager
def daemon(*parts):
    with subprocess.Popen([BIN / "doorface", *arguments(*parts)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def events_in(messages):
    return [json.loads(message.payload) for message in messages if message.topic == EVENT]


def test_a_subscriber_gets_the_events_and_a_later_one_gets_none(bundle_file, bundle, carl_visit, port):
    started = datetime.now(timezone.utc)
    with Subscriber(port) as early:
        printed = events_of(command("doorface", *arguments(bundle_file, carl_visit, port)))
        messages = early.until(AVAILABILITY, b"offline")
    assert story(printed) == NAMED
    assert events_in(messages) == printed
    assert (messages[0].topic, messages[0].payload) == (AVAILABILITY, b"online")
    assert {message.qos for message in messages if message.topic == EVENT} == {0}
    assert printed[0]["device"] == "porch"
    assert started < datetime.fromisoformat(printed[0]["time"]) < datetime.now(timezone.utc)
    with Subscriber(port) as late:
        retained = {message.topic: message.payload for message in late.retained}
    assert retained.keys() == {AVAILABILITY, STATUS}
    assert retained[AVAILABILITY] == b"offline"
    assert json.loads(retained[STATUS])["bundle"] == bundle.id


@pytest.mark.parametrize(("number", "farewell", "status"), [(signal.SIGTERM, NAMED[1:], 0), (signal.SIGKILL, [], -9)])
def test_the_door_goes_offline_however_it_is_stopped(bundle_file, long_visit, port, number, farewell, status):
    with Subscriber(port) as hub, daemon(bundle_file, long_visit, port) as process:
        hub.until(EVENT)
        process.send_signal(number)
        assert story(events_in(hub.until(AVAILABILITY, b"offline"))) == farewell
        assert process.wait(60) == status


def test_an_event_from_while_the_broker_was_away_is_printed_and_never_sent(bundle_file, long_visit, tmp_path):
    port = free_port()
    with daemon(bundle_file, long_visit, port) as process:
        assert json.loads(process.stdout.readline())["event_type"] == "recognized"
        # Held still, so that the subscriber is there before the door reconnects.
        process.send_signal(signal.SIGSTOP)
        with mosquitto(tmp_path, port), Subscriber(port) as hub:
            process.send_signal(signal.SIGCONT)
            messages = hub.until(STATUS)
            process.terminate()
            assert story(events_in(messages + hub.until(AVAILABILITY, b"offline"))) == NAMED[1:]


def test_a_password_is_used_and_never_shown(bundle_file, carl_visit, tmp_path):
    port, passwords = free_port(), tmp_path / "passwords"
    subprocess.run([program("mosquitto_passwd"), "-b", "-c", passwords, "door", "s3cr/t"], check=True)
    with mosquitto(tmp_path, port, f"password_file {passwords}"), Subscriber(port, ("door", "s3cr/t")) as hub:
        refused = command("doorface", *arguments(bundle_file, carl_visit, port, "door:s3cr-wrong@"))
        assert story(events_of(refused)) == NAMED
        assert "refused" in refused.stderr
        assert hub.so_far() == []
        accepted = command("doorface", *arguments(bundle_file, carl_visit, port, "door:s3cr%2Ft@"))
        assert story(events_in(hub.until(AVAILABILITY, b"offline"))) == NAMED
    assert "s3cr" not in refused.stderr + accepted.stderr


@pytest.mark.parametrize(
    "address",
    [
        "hub",
        "http://hub",
        "mqtt://",
        "mqtt://hub:0",
        "mqtt://hub:99999",
        "mqtt://u:s3cr/t@hub",
        "mqtt://u:12#s3cr@hub",
        "mqtt://[s3cr",
    ],
)
def test_a_malformed_address_is_refused_without_being_repeated(address):
    with pytest.raises(DoorfaceError, match="must have the form") as refusal:
        Broker.from_address(address)
    assert "s3cr" not in str(refusal.value)


def test_a_config_saved_on_windows_works_and_the_command_line_wins(bundle_file, carl_visit, tmp_path):
    config = tmp_path / "door.toml"
    text = f"bundle = '{bundle_file}'\nsource = '{carl_visit}'\ndevice_id = 'front'\ncpu_budget = 80\n"
    config.write_text(text, encoding="utf-8-sig", newline="\r\n")
    events = events_of(command("doorface", "run", "--device-id", "back", "--config", config))
    assert story(events) == NAMED
    assert events[0]["device"] == "back"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"sorce = 'x'", "'sorce'"),
        (b"source = ", "not valid TOML"),
        (b"source = [1]", "source must be"),
        ("a=1".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_config_gets_one_line(tmp_path, content, cause):
    (tmp_path / "door.toml").write_bytes(content)
    assert_refused(command("doorface", "run", "--config", tmp_path / "door.toml"), cause)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--source", "absent.mp4"], "absent.mp4"),
        (["--source", "/dev/video987"], "cannot open the camera"),
        (["--source", "x", "--device-id", "a/#"], "device id"),
    ],
)
def test_a_bad_option_gets_one_line(bundle_file, options, cause):
    assert_refused(command("doorface", "run", "--bundle", bundle_file, *options), cause)
