"""Owns the connection to the broker."""

import logging
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from doorface.publish.login import Login, describe_failure
from doorface.publish.topics import Topics

# Short, so that a stalled connection is dropped before it can deliver a stale event.
KEEPALIVE_S = 5
MAX_RECONNECT_DELAY_S = 5
FIRST_ATTEMPT_TIMEOUT_S = 1.0
EXIT_TIMEOUT_S = 0.6
# Some brokers keep even QoS 0 for a subscriber that is away.
EXPIRY_S = 3

log = logging.getLogger(__name__)


class MqttLink:
    """Connects on entry, reconnects by itself, and publishes `offline` on exit.

    Every other message is QoS 0, since paho would resend QoS 1 after a reconnection, however old.
    """

    def __init__(self, login: Login, topics: Topics) -> None:
        self._address, self._availability = login.address, topics.availability
        self._filters: list[str] = []
        self._trouble: str | None = None
        self._attempted, self._closed = threading.Event(), threading.Event()
        self._is_caught_up = self._is_leaving = False
        self._leaving_lock = threading.Lock()
        self.connections = 0
        """How often the link has become ready. A broker that restarted may have lost what was retained."""
        self._client = client = login.client(f"doorface-{topics.device}")
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, MAX_RECONNECT_DELAY_S)
        # An exception in a callback would end the network thread unseen.
        client.suppress_exceptions = True
        client.on_socket_open = lambda _client, _data, connection: _set_socket_options(connection)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_answer(reason)
        client.on_unsubscribe = lambda *_: self._on_caught_up()
        client.on_connect_fail = lambda *_: self._report(describe_failure(sys.exc_info()[1]))
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._on_disconnect(reason)

    def listen(self, topic_filter: str, take: Callable[[str, bytes], None]) -> None:
        """Call before entry. `take` runs in the network thread, and has all retained messages once ready."""
        self._filters.append(topic_filter)
        self._client.message_callback_add(
            topic_filter, lambda _client, _data, message: take(message.topic, bytes(message.payload))
        )

    def __enter__(self) -> "MqttLink":
        self._client.connect_async(self._address.host, self._address.port, KEEPALIVE_S)
        self._client.loop_start()
        # Events are never queued, so without this wait those of someone already at the door would be lost.
        self._attempted.wait(FIRST_ATTEMPT_TIMEOUT_S)
        return self

    def __exit__(self, *_: object) -> None:
        """Publishes `offline` and disconnects. It does not wait for the network thread, which a broker can stall."""
        with self._leaving_lock:
            self._is_leaving = True
        # A clean disconnection suppresses the will, so it must wait until the broker has accepted `offline`.
        offline = self._client.publish(self._availability, "offline", qos=1, retain=True)
        with suppress(RuntimeError):
            offline.wait_for_publish(EXIT_TIMEOUT_S)
            if offline.is_published():
                self._client.disconnect()
                self._closed.wait(EXIT_TIMEOUT_S / 3)

    @property
    def is_ready(self) -> bool:
        return self._is_caught_up and self._client.is_connected()

    def send(self, topic: str, payload: str | bytes) -> None:
        """Publishes if the link is ready, and otherwise drops the message."""
        if self.is_ready:
            properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
            properties.MessageExpiryInterval = EXPIRY_S
            self._client.publish(topic, payload, properties=properties)

    def retain(self, topic: str, payload: str) -> None:
        if self.is_ready:
            self._client.publish(topic, payload, retain=True)

    def _on_answer(self, reason: ReasonCode) -> None:
        self._is_caught_up = False
        if reason.is_failure:
            self._report(f"refused the connection ({reason}); check the user name and password")
            return
        for topic_filter in self._filters:
            self._client.subscribe(topic_filter, options=SubscribeOptions(noLocal=True))
        # This changes nothing, but is answered after the retained messages, which may suspend someone.
        self._client.unsubscribe(self._availability)

    def _on_caught_up(self) -> None:
        with self._leaving_lock:
            if self._is_leaving:
                return
            self._client.publish(self._availability, "online", retain=True)
        log.info("connected to the broker at %s", self._address)
        self._trouble, self._is_caught_up = None, True
        self.connections += 1
        self._attempted.set()

    def _on_disconnect(self, reason: ReasonCode) -> None:
        self._is_caught_up = False
        if self._is_leaving:
            self._closed.set()
        elif not self._trouble:
            self._report(f"dropped the connection ({reason})")

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("the broker at %s %s. Events are only printed until it is back", self._address, trouble)
        self._trouble = trouble
        self._attempted.set()


def _set_socket_options(connection: Any) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # Otherwise the kernel keeps retransmitting an event for minutes after the network has failed.
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, KEEPALIVE_S * 1000)
