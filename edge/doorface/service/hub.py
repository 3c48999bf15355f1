"""What the door tells the hub, and when."""

import json
import logging
from collections.abc import Mapping, Sequence

import cv2
import msgspec

from doorface.cameras.source import Kind
from doorface.publish.discovery import Discovery
from doorface.publish.login import Login
from doorface.publish.mqtt import MqttLink
from doorface.publish.status import Status
from doorface.publish.suspension import read_suspension, suspension_topic
from doorface.publish.topics import Topics
from doorface.service.reporter import is_barred
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader
from doorface.vision.model.events import Event, EventType, Person
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import rescale

SNAPSHOT_SIDE_PX = 640

log = logging.getLogger(__name__)


def door_login(settings: Settings) -> Login:
    assert settings.mqtt
    return Login.of(
        settings.mqtt, settings.mqtt_username, settings.mqtt_password_file, settings.mqtt_ca_file, settings.door
    )


class Hub:
    """Enter `link` to connect."""

    def __init__(self, settings: Settings, loader: BundleLoader) -> None:
        self._topics, self._loader = Topics(settings.door), loader
        self._sends_snapshots = settings.snapshot
        self._may_authenticate = settings.required_source().kind is not Kind.FILE or settings.test_authenticate_files
        self.link = MqttLink(door_login(settings), self._topics)
        self.link.listen(suspension_topic(settings.door), self._suspend)
        self._discovery = None
        if settings.discovery:
            self._discovery = Discovery(self.link, self._topics, settings.discovery_prefix, settings.snapshot)
        self._audience = (0, 0)
        self._people: Sequence[Person] | None = None
        self._status: Status | None = None

    def publish_event(self, event: Event, payload: Mapping[str, object], frame: Frame | None) -> None:
        if event.type is EventType.AUTHENTICATED and not self._may_authenticate:
            log.info("`authenticated` is not published, since a recording must never open a door")
            return
        # In this order: a link that has only just become ready may have brought a suspension.
        if not self.link.is_ready or is_barred(event, self._loader):
            return
        self.link.send(self._topics.event, json.dumps(payload))
        if self._sends_snapshots and frame and event.type in (EventType.RECOGNIZED, EventType.UNKNOWN):
            picture = rescale(frame.image, min(1.0, SNAPSHOT_SIDE_PX / max(frame.size)))
            self.link.send(self._topics.snapshot, cv2.imencode(".jpg", picture)[1].tobytes())

    def update(self, status: Status, people: Sequence[Person] | None) -> None:
        """Sends what has changed, and everything to a broker or hub that has restarted.

        `people` is None while there is no bundle, which must not cost the residents their entities.
        """
        if not self.link.is_ready:
            return
        audience = (self.link.connections, self._discovery.hub_starts if self._discovery else 0)
        is_new_audience, self._audience = audience != self._audience, audience
        if self._discovery and (is_new_audience or people != self._people):
            self._discovery.announce(people)
        if is_new_audience or status != self._status:
            self.link.retain(self._topics.status, msgspec.json.encode(status).decode())
        self._status, self._people = status, people

    def _suspend(self, topic: str, payload: bytes) -> None:
        if order := read_suspension(topic, payload):
            self._loader.suspend(*order)
