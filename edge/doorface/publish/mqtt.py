"""Owns the connection to the broker."""

import json
import logging
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from doorface.errors import DoorfaceError

DEFAULT_PORT = 1883
# Short, so that a stalled connection is dropped before it can deliver a stale event.
KEEPALIVE_S = 5
MAX_RECONNECT_DELAY_S = 5
FIRST_ATTEMPT_TIMEOUT_S = 3.0
GOODBYE_TIMEOUT_S = 1.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    username: str | None = None
    password: str | None = field(default=None, repr=False)

    @classmethod
    def from_address(cls, address: str) -> "Broker":
        # The address is not repeated, since it may hold a password.
        refusal = DoorfaceError(
            "the broker's address must have the form mqtt://[USER:PASSWORD@]HOST[:PORT],"
            " with any of / ? # in the password percent-encoded"
        )
        try:
            parts = urlsplit(address)
            port = parts.port
        except ValueError:
            raise refusal from None
        if (
            parts.scheme != "mqtt"
            or not parts.hostname
            or port == 0
            or parts.path.strip("/")
            or parts.query
            or parts.fragment
        ):
            raise refusal
        username, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(parts.hostname, port or DEFAULT_PORT, username, password)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class MqttPublisher:
    """Connects on entry, reconnects by itself, and says goodbye on exit."""

    def __init__(self, broker: Broker, device_id: str) -> None:
        self._broker = broker
        self._topic = f"doorface/{device_id}"
        self._status: str | None = None
        self._trouble: str | None = None
        self._attempted = threading.Event()
        self._client = Client(CallbackAPIVersion.VERSION2, f"doorface-{device_id}", protocol=MQTTv5)
        if broker.username:
            self._client.username_pw_set(broker.username, broker.password)
        self._client.will_set(f"{self._topic}/availability", "offline", qos=1, retain=True)
        self._client.reconnect_delay_set(1, MAX_RECONNECT_DELAY_S)
        self._client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_answer(reason)
        self._client.on_connect_fail = lambda _client, _data: self._report("cannot be reached")
        self._client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._on_disconnect(reason)

    def __enter__(self) -> "MqttPublisher":
        self._client.connect_async(self._broker.host, self._broker.port, KEEPALIVE_S)
        self._client.loop_start()
        # Events are never queued, so someone already at the door would be lost to a connection a moment away.
        self._attempted.wait(FIRST_ATTEMPT_TIMEOUT_S)
        return self

    def __exit__(self, *_: object) -> None:
        connected = self._client.is_connected()
        if connected:
            # A clean disconnection suppresses the will.
            goodbye = self._client.publish(f"{self._topic}/availability", "offline", qos=1, retain=True)
            if not goodbye.rc:
                goodbye.wait_for_publish(GOODBYE_TIMEOUT_S)
        self._client.disconnect()
        # Otherwise the thread may be stuck in a connection attempt; it is a daemon thread and ends with the process.
        if connected:
            self._client.loop_stop()

    def publish_event(self, line: str) -> None:
        # An old event must never open a door, and paho would resend one of QoS 1 after a reconnection.
        if self._client.is_connected():
            self._client.publish(f"{self._topic}/event", line, qos=0, retain=False)

    def publish_status(self, status: Mapping[str, object]) -> None:
        self._status = json.dumps(status)
        self._send_status()

    def _send_status(self) -> None:
        if self._status and self._client.is_connected():
            self._client.publish(f"{self._topic}/status", self._status, retain=True)

    def _on_answer(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._report(f"refused the connection ({reason})")
            return
        log.info("connected to the broker at %s", self._broker)
        self._trouble = None
        self._client.publish(f"{self._topic}/availability", "online", retain=True)
        self._send_status()
        self._attempted.set()

    def _on_disconnect(self, reason: ReasonCode) -> None:
        if reason.is_failure and not self._trouble:
            self._report(f"dropped the connection ({reason})")

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("the broker at %s %s; events are only printed until it is back", self._broker, trouble)
        self._trouble = trouble
        self._attempted.set()
