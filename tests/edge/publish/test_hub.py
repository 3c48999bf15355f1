"""What reaches a real broker for scripted events."""

import hashlib
import json
import logging
from contextlib import contextmanager
from datetime import datetime, timezone
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from broker import Subscriber, free_port, login_of, logins, mosquitto
from door import EVENT, STATUS, events_in, eventually
from doorface.cameras.source import Source
from doorface.files.address import parse_broker
from doorface.publish.signature import Signer
from doorface.publish.status import Status
from doorface.publish.topics import Topics
from doorface.service import hub as hub_module
from doorface.service.hub import Hub
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader
from doorface.vision.model.box import Box
from doorface.vision.model.events import Event, EventType
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import TrackState
from drawn import KEPT, kept

SECRET, TOPICS, FACE = "0123456789abcdef" * 4, Topics("porch"), Box(800, 200, 200, 200)


@pytest.fixture
def connected(tmp_path):
    """Gives a door's `Hub` under the shipped ACL, and a function that returns what it has published since."""

    @contextmanager
    def connect(**settings):
        port, loader = free_port(), BundleLoader.of_file(KEPT)
        loader.poll()
        address = parse_broker(f"mqtt://porch:s3cr%2Ftporch@127.0.0.1:{port}")
        hub = Hub(Settings(source=Source.parse("picamera"), device_id="porch", mqtt=address, **settings), loader)
        with (
            mosquitto(tmp_path, port, logins(tmp_path, "porch", "homeassistant", acl=True)),
            hub.link,
            Subscriber(port, login_of("homeassistant"), ["#"]) as wire,
        ):

            def published():
                hub.link.send(TOPICS.check, "")
                return wire.until(TOPICS.check)[:-1]

            eventually(lambda: hub.link.is_ready)
            published()
            yield hub, published

    return connect


def publish(hub, event, frame=None):
    payload = event.payload(datetime.now(timezone.utc), "porch", "bundle")
    hub.publish_event(event, payload, frame)
    return payload


def frame(grey):
    return Frame(np.full((720, 1280, 3), grey, np.uint8), 0.0)


def assert_boxes_the_face(jpeg, grey):
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)
    rows, columns = np.nonzero(picture[..., 2] - picture[..., 0] > 100)
    assert picture.shape == (360, 640, 3)
    assert [columns.min(), rows.min(), columns.max(), rows.max()] == pytest.approx([380, 80, 520, 220], abs=4)
    assert np.abs(picture[100:200, 400:500] - grey).max() <= 3, "the face is uncovered"


def test_only_authenticated_is_signed_and_the_secret_goes_nowhere(connected, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    (tmp_path / "secret").write_text(SECRET)
    person = kept().residents[0].person
    with connected(event_secret_file=tmp_path / "secret") as (hub, published):
        payloads = [publish(hub, Event(kind, 1, person)) for kind in (EventType.RECOGNIZED, EventType.AUTHENTICATED)]
        hub.update(Status(), [person])
        messages = published()
    assert events_in(messages) == [payloads[0], payloads[1] | {"signature": Signer(SECRET).sign(payloads[1])}]
    assert "signature" not in payloads[1], "the journal gets the same payload"
    assert SECRET not in caplog.text + "".join(message.payload.decode() for message in messages)


def test_a_config_without_a_secret_still_publishes_authenticated_and_warns(connected, caplog):
    with connected() as (hub, published):
        payload = publish(hub, Event(EventType.AUTHENTICATED, 1, kept().residents[0].person))
        assert events_in(published()) == [payload]
    assert "no event secret" in caplog.text


def test_a_groups_picture_boxes_its_first_stranger_and_comes_before_the_event(connected):
    first_frame = frame(100)
    with connected(snapshot=True) as (hub, published):
        publish(hub, Event(EventType.UNKNOWN, 1, box=FACE), first_frame)
        publish(hub, Event(EventType.UNKNOWN, 2, box=FACE), frame(150))
        publish(hub, Event(EventType.RECOGNIZED, 3, kept().residents[0].person, box=FACE), frame(200))
        messages = published()
    assert [message.topic for message in messages] == [TOPICS.stranger_picture, *[EVENT, TOPICS.snapshot] * 3]
    assert [event.get("starts_group") for event in events_in(messages)] == [True, False, None]
    hashes = [hashlib.sha256(message.payload).hexdigest() for message in messages[::2]]
    assert [event["picture"] for event in events_in(messages)] == hashes[1:] and hashes[0] == hashes[1]
    assert_boxes_the_face(messages[0].payload, 100)
    assert (first_frame.image == 100).all()


def test_authenticated_is_followed_by_its_own_picture(connected):
    with connected(snapshot=True) as (hub, published):
        publish(hub, Event(EventType.AUTHENTICATED, 1, kept().residents[0].person, box=FACE), frame(100))
        event, picture = published()
    assert (event.topic, picture.topic) == (EVENT, TOPICS.snapshot)
    assert json.loads(event.payload)["picture"] == hashlib.sha256(picture.payload).hexdigest()


def test_a_passer_by_is_shown_where_their_face_was_last_read(connected):
    with connected(snapshot=True) as (hub, published):
        for grey, box, scores in [(50, Box(0, 0, 90, 90), [0.1]), (100, FACE, [0.1]), (150, Box(0, 0, 90, 90), None)]:
            hub.note_tracks([TrackState(1, SimpleNamespace(box=box), None, False, scores=scores)], frame(grey))
        publish(hub, Event(EventType.UNKNOWN, 1), frame(200))
        assert_boxes_the_face(published()[0].payload, 100)


def test_no_picture_leaves_a_door_that_was_asked_only_to_keep_them(connected):
    with connected(sightings=True, live_picture=True) as (hub, published):
        publish(hub, Event(EventType.UNKNOWN, 1, box=FACE), frame(100))
        (message,) = published()
    assert json.loads(message.payload)["starts_group"] and b"picture" not in message.payload


def test_the_status_is_sent_on_a_change_and_at_intervals_but_not_for_each_frames_lag(connected, monkeypatch):
    with connected() as (hub, published):
        monkeypatch.setattr(hub_module, "STATUS_INTERVAL_S", 1000)
        for status in (Status(lag_s=0.1), Status(lag_s=0.2), Status(lag_s=0.3, tamper="covered")):
            hub.update(status, [])
        monkeypatch.setattr(hub_module, "STATUS_INTERVAL_S", 0)
        hub.update(Status(lag_s=0.4, tamper="covered"), [])
        sent = [json.loads(message.payload) for message in published() if message.topic == STATUS]
    assert [status["lag_s"] for status in sent] == [0.1, 0.3, 0.4]
    assert abs((datetime.now(timezone.utc) - datetime.fromisoformat(sent[-1]["time"])).total_seconds()) < 60
