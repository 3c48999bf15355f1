"""The door against a real broker that is away, stalls, refuses, or guards its topics."""

import json
import signal
from datetime import datetime, timezone

import pytest

from broker import Subscriber, certificate, free_port, login_of, logins, mosquitto
from door import AVAILABILITY, DISCOVERY, EVENT, STATUS, door, events_in, paused, status_when
from doorface.publish.suspension import suspension_payload, suspension_topic


def test_a_broker_that_is_absent_and_then_restarts_gets_its_state_again_but_no_old_event(bundle_file, visits, tmp_path):
    port = free_port()
    with door(bundle=bundle_file, source=visits, port=port) as porch:
        for _ in ("absent at the start", "restarted"):
            missed = sum(event["event_type"] == "recognized" for event in porch.events)
            porch.wait_for_event("recognized", missed + 1)
            # Held still, so that the subscriber is there before the door reconnects.
            porch.process.send_signal(signal.SIGSTOP)
            earlier = porch.events
            with mosquitto(tmp_path, port), Subscriber(port, topics=["#"]) as hub:
                porch.process.send_signal(signal.SIGCONT)
                messages = hub.until(DISCOVERY) + hub.until(STATUS) + hub.until(EVENT)
            assert (messages[0].topic, messages[0].payload) == (AVAILABILITY, b"online")
            assert not [event for event in events_in(messages) if event in earlier]
        assert "cannot be reached" in porch.log
        assert porch.stop() < 2


def test_a_stalled_broker_stops_nothing_and_a_late_event_shows_its_age(bundle_file, visits, tmp_path):
    port = free_port()
    with (
        mosquitto(tmp_path, port) as broker,
        Subscriber(port) as hub,
        door(bundle=bundle_file, source=visits, port=port) as porch,
    ):
        messages = hub.until(EVENT)
        with paused(broker):
            porch.wait_for_log("dropped the connection")
            porch.wait_for_event("left", sum(event["event_type"] == "left" for event in porch.events) + 1)
            during, resumed = porch.events, datetime.now(timezone.utc)
        messages += hub.until(AVAILABILITY, b"online") + hub.until(EVENT)
        received = events_in(messages)
        assert during[-1] not in received
        assert len({json.dumps(event) for event in received}) == len(received)
        assert all(datetime.fromisoformat(event["time"]) < resumed for event in received if event in during)
        with paused(broker):
            assert porch.stop() < 2
        hub.until(AVAILABILITY, b"offline")


def test_a_refused_password_is_never_shown_and_is_tried_until_it_works(bundle_file, visits, tmp_path):
    port, address = free_port(), "mqtt://porch:s3cr%2Ftporch@127.0.0.1"
    with (
        mosquitto(tmp_path, port, logins(tmp_path, "hub")) as broker,
        Subscriber(port, login_of("hub")) as hub,
        door(bundle=bundle_file, source=visits, mqtt=f"{address}:{port}") as porch,
    ):
        porch.wait_for_log("refused the connection")
        porch.wait_for_event("recognized")
        assert hub.so_far() == []
        refused = porch.events
        logins(tmp_path, "porch")
        broker.send_signal(signal.SIGHUP)
        messages = hub.until(EVENT) + hub.until(STATUS)
        assert events_in(messages)[0] not in refused
        assert "s3cr" not in porch.log + "".join(message.payload.decode() for message in messages)


@pytest.mark.parametrize(
    ("host", "authority", "outcome"),
    [
        ("127.0.0.1", "server", "connected to the broker"),
        ("127.0.0.1", "other", "cannot be trusted"),
        ("localhost", "server", "Hostname mismatch"),
    ],
)
def test_tls_verifies_the_certificate_and_the_name(bundle_file, visits, tmp_path, host, authority, outcome):
    port, (_, tls), _ = free_port(), certificate(tmp_path), certificate(tmp_path, "other")
    address, ca_file = f"mqtts://{host}:{port}", tmp_path / f"{authority}.crt"
    with (
        mosquitto(tmp_path, port, tls + "allow_anonymous true"),
        door(bundle=bundle_file, source=visits, mqtt=address, mqtt_ca_file=ca_file) as porch,
    ):
        porch.wait_for_log("the broker at")
        assert outcome in porch.log


def test_under_the_acl_only_a_door_writes_its_topics(tmp_path):
    port, users = free_port(), ("porch", "garage", "homeassistant", "technician")
    topics = (EVENT, STATUS, AVAILABILITY, DISCOVERY, suspension_topic("porch", "carl"))
    with (
        mosquitto(tmp_path, port, logins(tmp_path, *users, acl=True)),
        Subscriber(port, login_of("homeassistant"), ["#"]) as hub,
        Subscriber(port, login_of("garage"), ["#"]) as other_door,
        Subscriber(port, login_of("technician"), ["#"]) as technician,
    ):
        for user in users:
            with Subscriber(port, login_of(user)) as client:
                for topic in topics:
                    client.publish(topic, user)
        assert {(message.payload.decode(), message.topic) for message in hub.so_far()} == {
            *(("porch", topic) for topic in topics[:4]),
            ("homeassistant", DISCOVERY),
            ("technician", topics[4]),
        }
        assert other_door.so_far() == []
        assert {message.topic for message in technician.so_far()} == {STATUS, AVAILABILITY, topics[4]}
        with pytest.raises(AssertionError, match="Not authorized"):
            Subscriber(port)


def test_a_door_works_under_the_acl_with_its_password_as_a_credential(bundle_file, long_visit, tmp_path):
    port, config, credentials = free_port(), tmp_path / "door.toml", tmp_path / "credentials"
    config.write_text(f"mqtt = 'mqtt://127.0.0.1:{port}'")
    credentials.mkdir()
    (credentials / "mqtt-password").write_text(login_of("porch")[1] + "\n", encoding="utf-8-sig", newline="\r\n")
    with (
        mosquitto(tmp_path, port, logins(tmp_path, "porch", "homeassistant", "technician", acl=True)),
        Subscriber(port, login_of("homeassistant"), ["#"]) as hub,
        Subscriber(port, login_of("technician")) as technician,
        door(env={"CREDENTIALS_DIRECTORY": credentials}, config=config, bundle=bundle_file, source=long_visit) as porch,
    ):
        status_when(hub, last_person="carl")
        hub.publish("homeassistant/status", "online")
        assert "last_seen_carl" in json.loads(hub.until(DISCOVERY)[-1].payload)["components"]
        technician.publish(suspension_topic("porch", "carl"), suspension_payload("0" * 16), retain=True)
        status, messages = status_when(hub, suspended=["carl"], last_person=None)
        assert [(event["event_type"], event["person"]) for event in events_in(messages)] == [("left", "carl")]
        assert status["last_seen"] == {}
        porch.stop()
        hub.until(AVAILABILITY, b"offline")
