"""The broker, as the workstation uses it: it reads each door's retained messages, and publishes suspensions."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime, timezone

import msgspec

from doorface.publish.login import Login
from doorface.publish.session import Session
from doorface.publish.status import Status, read_status
from doorface.publish.suspension import suspension_topic
from doorface.publish.topics import Topics

TIMEOUT_S = 20.0
_TOPICS = (Topics("+").availability, Topics("+").status, suspension_topic("+"))


@dataclass(frozen=True)
class Notice:
    """What the broker holds about one door. Its text may come from any client of the broker."""

    availability: str | None = None
    """`online`, `offline`, or None if the door has said neither."""
    status: Status | None = None
    """The last one, which stays when the door goes offline."""
    removals: frozenset[str] = frozenset()
    """The ids of those whom a workstation has revoked."""

    @property
    def is_known(self) -> bool:
        return bool(self.availability or self.status)

    @property
    def is_online(self) -> bool:
        return self.availability == "online"

    @property
    def camera(self) -> str | None:
        """The camera's state now, which is not known for a door that is offline."""
        return self.status.camera if self.is_online and self.status else None

    @property
    def offline_since(self) -> datetime | None:
        """When an offline door was last heard, in UTC by its own clock. Version 0.1 does not say."""
        if self.status and not self.is_online:
            with suppress(msgspec.ValidationError, OverflowError):
                time = msgspec.convert(self.status.time, datetime)
                return time.astimezone(timezone.utc) if time.tzinfo else None
        return None

    @property
    def problem(self) -> str | None:
        """What keeps the door from working."""
        if not self.is_online:
            return "it is offline" if self.is_known else "the broker has heard nothing from it"
        if not self.status:
            return "it has sent no status"
        return self.status.bundle_problem if self.camera == "ok" else f"its camera is {self.camera}"


class Broker:
    """Connects on entry, and then has every retained message. It follows changes for as long as it is open."""

    def __init__(self, login: Login) -> None:
        self._session = Session(login, TIMEOUT_S)
        self._messages: dict[str, bytes] = {}

    def __enter__(self) -> "Broker":
        with ExitStack() as on_failure:
            on_failure.enter_context(self._session).subscribe(_TOPICS, self._take)
            on_failure.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    @property
    def device_ids(self) -> set[str]:
        """Every door that the broker holds a message about, whichever site it belongs to."""
        return {topic.split("/")[1] for topic in self._messages.copy()}

    def notice(self, device_id: str) -> Notice:
        """Raises once the connection is lost, since the messages may then be out of date."""
        self._session.require_connection()
        messages, topics, prefix = self._messages.copy(), Topics(device_id), suspension_topic(device_id, "")
        return Notice(
            {b"online": "online", b"offline": "offline"}.get(messages.get(topics.availability, b"")),
            read_status(messages.get(topics.status, b"")),
            frozenset(topic.removeprefix(prefix) for topic in messages if topic.startswith(prefix)),
        )

    def leave(self, topics: Iterable[str], payload: str) -> None:
        """Publishes a retained message to each topic, and waits for the broker to accept it. An empty one clears."""
        for topic in topics:
            self._session.publish(topic, payload, retain=True)

    def _take(self, topic: str, payload: bytes) -> None:
        if payload:
            self._messages[topic] = payload
        else:
            self._messages.pop(topic, None)
