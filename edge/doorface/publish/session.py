"""A connection to the broker on which each request waits for its answer, for `check` and the workstation."""

import queue
from collections.abc import Callable, Iterable

from paho.mqtt.reasoncodes import ReasonCode

from doorface.errors import DoorfaceError
from doorface.publish.login import Login, describe_failure

# "Bad user name or password" and "Not authorized". Other failures, such as "Server busy", say nothing about rights.
ACCESS_DENIED = (0x86, 0x87)


class AccessDeniedError(DoorfaceError):
    """The broker answered that this login may not do that."""


class Session:
    """Connects on entry. Every failure is a `DoorfaceError`. Make one request at a time."""

    def __init__(self, login: Login, timeout_s: float) -> None:
        self._address, self._timeout_s = login.address, timeout_s
        self._answers: queue.Queue[list[ReasonCode]] = queue.Queue()
        self._trouble: str | None = None
        # The broker chooses the client id, since a door's own would disconnect its service.
        self._client = client = login.client()
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answers.put([reason])
        client.on_subscribe = lambda _client, _data, _id, reasons, _properties: self._answers.put(reasons)
        client.on_unsubscribe = lambda *_: self._answers.put([])
        client.on_publish = lambda _client, _data, _id, reason, _properties: self._answers.put([reason])
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._on_disconnect(reason)

    def __enter__(self) -> "Session":
        try:
            self._client.connect(self._address.host, self._address.port)
        except OSError as error:
            raise DoorfaceError(self._describe(describe_failure(error))) from error
        self._client.loop_start()
        try:
            self._await("the connection")
        except DoorfaceError as error:
            self.close()
            is_denied = isinstance(error, AccessDeniedError)
            hint = "the user name and password" if is_denied else "the port, mqtt:// or mqtts://, and MQTT 5 support"
            raise type(error)(f"{error}; check {hint}") from None
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def require_connection(self) -> None:
        if self._trouble:
            raise DoorfaceError(self._describe(self._trouble))

    def publish(self, topic: str, payload: str = "", retain: bool = False) -> None:
        """Returns once the broker has accepted the message."""
        self.require_connection()
        self._client.publish(topic, payload, qos=1, retain=retain)
        self._await(f"a message to {topic}")

    def subscribe(self, topic_filters: Iterable[str], take: Callable[[str, bytes], None]) -> None:
        """Returns once `take`, which runs in the network thread, has had every retained message."""
        self.require_connection()
        self._client.on_message = lambda _client, _data, message: take(message.topic, bytes(message.payload))
        self._client.subscribe([(topic_filter, 0) for topic_filter in topic_filters])
        self._await("a subscription")
        # Nothing marks the end of the retained messages, but they come before the answer to a later request.
        self._client.unsubscribe("doorface")
        self._await("a subscription")

    def _await(self, request: str) -> None:
        try:
            reasons = self._answers.get(timeout=self._timeout_s)
        except queue.Empty:
            # The session is over, since a late answer would be taken for that of the next request.
            self._trouble, reasons = f"did not answer {request}", []
        for reason in reasons:
            if reason.is_failure:
                kind = AccessDeniedError if reason.value in ACCESS_DENIED else DoorfaceError
                raise kind(self._describe(f"refused {request} ({reason})"))
        if not reasons:
            self.require_connection()

    def _on_disconnect(self, reason: ReasonCode) -> None:
        self._trouble = self._trouble or "dropped the connection"
        # Some brokers deny a request by disconnecting.
        self._answers.put([reason] if reason.value in ACCESS_DENIED else [])

    def _describe(self, trouble: str) -> str:
        return f"the broker at {self._address} {trouble}"
