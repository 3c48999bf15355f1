"""Publishes the door's events, pictures and status to the hub."""

import hashlib
import json
import logging
import time
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone

import msgspec
from msgspec.structs import replace

from doorface.cameras.source import Kind
from doorface.publish.discovery import Discovery
from doorface.publish.groups import StrangerGroups
from doorface.publish.login import Login
from doorface.publish.mqtt import MqttLink
from doorface.publish.signature import load_signer
from doorface.publish.snapshots import Snapshots
from doorface.publish.status import Status
from doorface.publish.suspension import read_suspension, suspension_topic
from doorface.publish.topics import Topics
from doorface.service.reporter import is_barred
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader
from doorface.vision.model.events import Event, EventType, Person
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import TrackState

# An unchanged status is sent again, so that its time tells since when a door has been offline.
STATUS_INTERVAL_S = 10.0
NO_SECRET = (
    "no event secret is set, so `authenticated` is not signed and the unlock blueprint refuses it;"
    " run the installer again, or set event_secret_file"
)

log = logging.getLogger(__name__)


def door_login(settings: Settings) -> Login:
    assert settings.mqtt
    return Login.of(
        settings.mqtt, settings.mqtt_username, settings.mqtt_password_file, settings.mqtt_ca_file, settings.door
    )


class Hub:
    """The door's side of the MQTT contract. Enter `link` to connect."""

    def __init__(self, settings: Settings, loader: BundleLoader) -> None:
        self._topics, self._loader = Topics(settings.door), loader
        self._snapshots = Snapshots() if settings.snapshot else None
        self._groups = StrangerGroups()
        has_file = any(source.kind is Kind.FILE for source in (settings.required_source(), *settings.sources))
        self._may_authenticate = not has_file or settings.test_authenticate_files
        self._signer = load_signer(settings.event_secret_file)
        if self._may_authenticate and not self._signer:
            log.warning(NO_SECRET)
        self.link = MqttLink(door_login(settings), self._topics)
        self.link.listen(suspension_topic(settings.door), self._suspend)
        self._discovery = None
        if settings.discovery:
            self._discovery = Discovery(self.link, self._topics, settings.discovery_prefix, settings.snapshot)
        self._restarts = (0, 0)
        self._people: Sequence[Person] | None = None
        self._status: Status | None = None
        self._status_sent_s = 0.0

    def note_tracks(self, tracks: Sequence[TrackState], frame: Frame | None) -> None:
        """Call at every step, after its events."""
        if self._snapshots and frame:
            self._snapshots.note_tracks(tracks, frame)

    def publish_event(self, event: Event, payload: Mapping[str, object], frame: Frame | None) -> None:
        if event.type is EventType.AUTHENTICATED and not self._may_authenticate:
            log.info("`authenticated` is not published, since a recording must never open a door")
            return
        # In this order: a link that has only just become ready may have brought a suspension.
        if not self.link.is_ready or is_barred(event, self._loader):
            return
        message = dict(payload)
        if event.type is EventType.AUTHENTICATED and self._signer:
            message["signature"] = self._signer.sign(payload)
        starts_group = self._groups.starts_group(event, time.monotonic())
        if event.type is EventType.UNKNOWN:
            message["starts_group"] = starts_group
        picture = None
        if self._snapshots and event.type is not EventType.LEFT:
            picture = self._snapshots.picture(event, frame)
        if picture:
            message["picture"] = hashlib.sha256(picture).hexdigest()
            # Before the event, so that the hub has it when it notifies. Nothing replaces it until the next group.
            if starts_group:
                self.link.send(self._topics.stranger_picture, picture)
        self.link.send(self._topics.event, json.dumps(message))
        if picture:
            self.link.send(self._topics.snapshot, picture)

    def update(self, status: Status, people: Sequence[Person] | None) -> None:
        """Sends what has changed, and everything to a broker or hub that has restarted.

        `people` is None while there is no bundle, and the residents then keep their entities.
        """
        if not self.link.is_ready:
            return
        restarts = (self.link.connections, self._discovery.hub_starts if self._discovery else 0)
        has_restarted, self._restarts = restarts != self._restarts, restarts
        if self._discovery and (has_restarted or people != self._people):
            self._discovery.announce(people)
        # The lag differs at every frame, so it waits for the next message.
        steady, now_s = replace(status, lag_s=None), time.monotonic()
        if has_restarted or steady != self._status or now_s - self._status_sent_s >= STATUS_INTERVAL_S:
            dated = replace(status, time=datetime.now(timezone.utc).isoformat(timespec="seconds"))
            self.link.retain(self._topics.status, msgspec.json.encode(dated).decode())
            self._status_sent_s = now_s
        self._status, self._people = steady, people

    def _suspend(self, topic: str, payload: bytes) -> None:
        if order := read_suspension(topic, payload):
            self._loader.suspend(*order)
