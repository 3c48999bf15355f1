"""The broker, as the workstation uses it: doors' retained status to read, and suspensions to leave."""

import json
import queue
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from paho.mqtt.client import MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from doorface.errors import DoorfaceError
from doorface.publish.login import Login, describe_failure
from doorface.publish.suspension import suspension_topic
from doorface.publish.topics import Topics

TIMEOUT_S = 20.0
_TOPICS = (Topics("+").availability, Topics("+").status, suspension_topic("+"))


@dataclass(frozen=True)
class Notice:
    """What the broker holds about one door."""

    availability: str | None
    status: Mapping[str, Any]
    removals: frozenset[str]
    """The ids of those whom a workstation has revoked."""

    @property
    def is_known(self) -> bool:
        return bool(self.availability or self.status)

    def ids(self, key: str) -> set[str]:
        listed = self.status.get(key)
        return set(map(str, listed)) if isinstance(listed, list) else set()

    @property
    def illness(self) -> str | None:
        if self.availability != "online":
            return "it is offline" if self.is_known else "the broker has heard nothing from it"
        if self.status.get("camera") != "ok":
            return f"its camera is {self.status.get('camera')}"
        return str(problem) if (problem := self.status.get("bundle_problem")) else None


class Broker:
    """Connects on entry, and then has every retained message. It follows changes for as long as it is open."""

    def __init__(self, login: Login) -> None:
        self._broker = login.address
        self._messages: dict[str, bytes] = {}
        self._answers: queue.Queue[list[ReasonCode]] = queue.Queue()
        self._is_lost = False
        self._client = login.client()
        self._client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answers.put([reason])
        self._client.on_subscribe = lambda _client, _data, _id, reasons, _properties: self._answers.put(reasons)
        self._client.on_publish = lambda _client, _data, _id, reason, _properties: self._answers.put([reason])
        self._client.on_disconnect = lambda *_: self._on_loss()
        self._client.on_message = lambda _client, _data, message: self._on_message(message)

    def __enter__(self) -> "Broker":
        try:
            self._client.connect(self._broker.host, self._broker.port)
        except OSError as error:
            raise DoorfaceError(f"the broker at {self._broker} {describe_failure(error)}") from error
        self._client.loop_start()
        try:
            self._await("the connection")
            self._client.subscribe([(topic, 0) for topic in _TOPICS])
            self._await("a subscription")
            # Nothing marks the end of the retained messages, but they come before the answer to a later request.
            self._client.subscribe(suspension_topic("-", "-"))
            self._await("a subscription")
        except DoorfaceError:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def notice(self, device_id: str) -> Notice:
        if self._is_lost:
            raise DoorfaceError(f"the broker at {self._broker} dropped the connection")
        messages = self._messages.copy()
        try:
            status = json.loads(messages.get(Topics(device_id).status, b"{}"))
        except (ValueError, RecursionError):
            status = {}
        prefix = suspension_topic(device_id, "")
        return Notice(
            messages.get(Topics(device_id).availability, b"").decode(errors="replace") or None,
            status if isinstance(status, dict) else {},
            frozenset(topic.removeprefix(prefix) for topic in messages if topic.startswith(prefix)),
        )

    def leave(self, topics: Iterable[str], payload: str) -> None:
        """Returns once the broker has accepted each. An empty payload clears the topic."""
        for topic in topics:
            self._client.publish(topic, payload, qos=1, retain=True)
            self._await(f"a message to {topic}")

    def _await(self, what: str) -> None:
        try:
            reasons = self._answers.get(timeout=TIMEOUT_S)
        except queue.Empty:
            raise DoorfaceError(f"the broker at {self._broker} did not answer {what}") from None
        if not reasons:
            raise DoorfaceError(f"the broker at {self._broker} dropped the connection")
        if refusals := [reason for reason in reasons if reason.is_failure]:
            raise DoorfaceError(f"the broker at {self._broker} refused {what} ({refusals[0]})")

    def _on_message(self, message: MQTTMessage) -> None:
        if message.payload:
            self._messages[message.topic] = bytes(message.payload)
        else:
            self._messages.pop(message.topic, None)

    def _on_loss(self) -> None:
        self._is_lost = True
        self._answers.put([])
