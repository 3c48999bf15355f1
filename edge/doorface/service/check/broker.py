"""Tries the broker with the door's login and with none, and reads the event secret.

It never writes to a topic that a hub acts on.
"""

from collections.abc import Iterator
from dataclasses import replace

from doorface.errors import DoorfaceError
from doorface.publish.login import Login
from doorface.publish.session import AccessDeniedError, Session
from doorface.publish.signature import load_signer
from doorface.publish.topics import Topics
from doorface.service.check.finding import Finding, Level
from doorface.service.hub import NO_SECRET, door_login
from doorface.service.settings import Settings

ANSWER_TIMEOUT_S = 8.0
# No door can have this id.
OTHER_DOOR = Topics("not.a.door")
CHECK_SIGNATURES = "unlock only with an automation that checks the signature. See docs/reference/mqtt.md"


def check_broker(settings: Settings) -> Iterator[Finding]:
    if not settings.mqtt:
        yield Finding(Level.WARNING, "none is set, so events are only printed; set 'mqtt' in the config")
        return
    login, topics = door_login(settings), Topics(settings.door)
    with Session(login, ANSWER_TIMEOUT_S) as session:
        if not _may_write(session, topics.check):
            raise DoorfaceError(
                f"{login.address} does not let this login write under doorface/{settings.door}/;"
                " under doorface's ACL the user name must be the device id"
            )
        user = f"as '{login.username}'" if login.username else "with no login"
        yield Finding(Level.OK, f"{login.address}, {user}, {'over TLS' if login.tls else 'not encrypted'}")
        if settings.snapshot and not _may_write(session, topics.stranger_check):
            yield Finding(Level.WARNING, "its ACL blocks strangers' pictures; install the current hubs/mosquitto.acl")
        yield _check_access(session, login)
    if load_signer(settings.event_secret_file):
        yield Finding(Level.OK, f"`authenticated` is signed with the secret in {settings.event_secret_file}")
    else:
        yield Finding(Level.WARNING, NO_SECRET)


def _check_access(session: Session, login: Login) -> Finding:
    """Checks whether others could publish as the door. Only a refusal counts as protection, and a timeout does not."""
    try:
        if not login.username or _admits_anyone(login):
            text = "it admits anyone, with no password; set `allow_anonymous false`, and"
        elif _may_write(session, OTHER_DOOR.check):
            text = "it enforces no ACL, so any login can write this door's topics;"
        else:
            return Finding(Level.OK, "it turns anonymous clients away, and keeps this login out of other doors' topics")
    except DoorfaceError as error:
        text = f"cannot tell who may write this door's topics, since {error};"
    return Finding(Level.WARNING, f"{text} {CHECK_SIGNATURES}")


def _may_write(session: Session, topic: str) -> bool:
    try:
        session.publish(topic)
    except AccessDeniedError:
        return False
    return True


def _admits_anyone(login: Login) -> bool:
    try:
        with Session(replace(login, username=None, password=None), ANSWER_TIMEOUT_S):
            return True
    except AccessDeniedError:
        return False
