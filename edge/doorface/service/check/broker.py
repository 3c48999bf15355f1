"""Tries the broker with the door's login, and with none. It never writes to a topic that a hub acts on."""

import queue
from collections.abc import Iterator
from dataclasses import replace

from paho.mqtt.reasoncodes import ReasonCode

from doorface.errors import DoorfaceError
from doorface.publish.login import Login, describe_failure
from doorface.publish.topics import Topics
from doorface.service.check.finding import Finding, Level
from doorface.service.hub import door_login
from doorface.service.settings import Settings

ANSWER_TIMEOUT_S = 8.0
# No door can have this id.
NOBODY = Topics("not.a.door")
NO_UNLOCKING = "do not unlock with it. See docs/mqtt.md"


class RefusedError(DoorfaceError):
    """The broker answered, and said no."""


class _Session:
    def __init__(self, login: Login) -> None:
        self._address = login.address
        self._answers: queue.Queue[ReasonCode | None] = queue.Queue()
        # With an id of the broker's choosing, since the door's own would push the service off.
        self._client = login.client()
        self._client.on_connect = lambda _client, _data, _flags, reason, _properties: self._answers.put(reason)
        self._client.on_publish = lambda _client, _data, _id, reason, _properties: self._answers.put(reason)
        self._client.on_disconnect = lambda *_: self._answers.put(None)

    def __enter__(self) -> "_Session":
        try:
            self._client.connect(self._address.host, self._address.port)
        except OSError as error:
            raise DoorfaceError(f"{self._address} {describe_failure(error)}") from error
        self._client.loop_start()
        answer = self._answer()
        if answer is not None and not answer.is_failure:
            return self
        self.__exit__()
        if answer is None:
            raise DoorfaceError(f"{self._address} does not answer in MQTT 5; check the port, and mqtt:// or mqtts://")
        raise RefusedError(f"{self._address} refused the connection ({answer}); check the user name and password")

    def __exit__(self, *_: object) -> None:
        self._client.disconnect()
        self._client.loop_stop()

    def may_write(self, topic: str) -> bool:
        self._client.publish(topic, qos=1)
        answer = self._answer()
        return answer is not None and not answer.is_failure

    def _answer(self) -> ReasonCode | None:
        try:
            return self._answers.get(timeout=ANSWER_TIMEOUT_S)
        except queue.Empty:
            return None


def check_broker(settings: Settings) -> Iterator[Finding]:
    if not settings.mqtt:
        yield Finding(Level.WARNING, "none is set, so events are only printed; set 'mqtt' in the config")
        return
    login = door_login(settings)
    with _Session(login) as session:
        if not session.may_write(Topics(settings.door).check):
            raise DoorfaceError(
                f"{login.address} does not let this login write under doorface/{settings.door}/;"
                " under doorface's ACL the user name must be the device id"
            )
        is_confined = not session.may_write(NOBODY.check)
    user = f"as '{login.username}'" if login.username else "with no login"
    yield Finding(Level.OK, f"{login.address}, {user}, {'over TLS' if login.tls else 'not encrypted'}")
    if not login.username or _admits_anyone(login):
        text = "it admits anyone, with no password; set `allow_anonymous false`, or"
        yield Finding(Level.WARNING, f"{text} {NO_UNLOCKING}")
    elif not is_confined:
        text = "it enforces no ACL, so any login can forge this door's events; give it doorface's ACL, or"
        yield Finding(Level.WARNING, f"{text} {NO_UNLOCKING}")
    else:
        yield Finding(Level.OK, "it turns anonymous clients away, and keeps this login out of other doors' topics")


def _admits_anyone(login: Login) -> bool:
    try:
        with _Session(replace(login, username=None, password=None)):
            return True
    except RefusedError:
        return False
