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
from doorface_trainer.site.hosts import Hosts

TIMEOUT_S = 20.0
_TOPICS = (Topics("+").availability, Topics("+").status)


@dataclass(frozen=True)
class Notice:
    """What the broker holds about one door. Its text may come from any client of the broker."""

    availability: str | None = None
    """`online`, `offline`, or None if the door has said neither."""
    status: Status | None = None
    """The last one, which stays when the door goes offline."""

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
        """When an offline door was last heard, in UTC by its own clock."""
        if self.status and not self.is_online:
            with suppress(msgspec.ValidationError, OverflowError):
                time = msgspec.convert(self.status.time, datetime)
                return time.astimezone(timezone.utc) if time.tzinfo else None
        return None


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

    def notice(self, device_id: str) -> Notice:
        """Raises once the connection is lost, since the messages may then be out of date."""
        self._session.require_connection()
        messages, topics = self._messages.copy(), Topics(device_id)
        return Notice(
            {b"online": "online", b"offline": "offline"}.get(messages.get(topics.availability, b"")),
            read_status(messages.get(topics.status, b"")),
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


def leave_suspensions(hosts: Hosts, person_id: str, payload: str) -> dict[str, Notice]:
    """For the chosen doors whose device id is known. An empty payload clears them. Returns each door's notice."""
    names = [door.name for door in hosts.doors if door.is_listed]
    with Broker(hosts.login()) as broker:
        broker.leave((suspension_topic(name, person_id) for name in names), payload)
        return {name: broker.notice(name) for name in names}
