"""`doorface-train status`, from a real broker, and from the doors where there is none."""

import json
from datetime import datetime

import pytest

from broker import Subscriber
from doorface_trainer.site.hosts_editing import editing_hosts
from drawn import ANNA, KEPT, kept
from sshd import rows
from support import succeeded


@pytest.fixture
def say(doors, port):
    """Publishes as the door `front` would."""
    doors.add("front")
    succeeded(doors.train("push", KEPT))
    doors.away = {"front"}
    with editing_hosts(doors.site) as document:
        document["mqtt"] = f"mqtt://127.0.0.1:{port}"

    def publish(availability, **status):
        with Subscriber(port) as client:
            client.publish("doorface/front/availability", availability, retain=True)
            client.publish("doorface/front/status", json.dumps({"camera": "ok"} | status), retain=True)

    return publish


def test_an_offline_door_shows_since_when_and_no_camera(doors, say):
    say("offline", time="2026-03-01T12:30:00+00:00", software="0.2")
    since = datetime.fromisoformat("2026-03-01T12:30:00+00:00").astimezone()
    assert rows(doors.train("status"))["front"].startswith(
        f"offline since {since:%Y-%m-%d %H:%M} - 0.2 - - unreachable"
    )


def test_a_suspension_is_flagged_only_while_it_stands(doors, say):
    say("online", suspended=[ANNA])
    cleared = doors.train("status")
    assert ("!" in cleared.stdout, "suspended until `reinstate` or `revoke`: anna" in cleared.stdout) == (False, True)
    doors.train("revoke", ANNA)
    assert "SUSPENDED, NOT YET ERASED: anna" in rows(doors.train("status"))["front"]
    say("online", residents=[ANNA])
    assert "REMOVAL NOT CONFIRMED: anna" in rows(doors.train("status"))["front"]
    doors.away = set()
    assert ("!" in doors.train("status").stdout, ANNA in doors.residents("front")) == (False, False)


def test_without_a_broker_the_doors_are_asked_and_a_missed_removal_is_flagged(doors):
    for name in ("front", "back"):
        doors.add(name)
    succeeded(doors.train("push", KEPT))
    doors.away = {"back"}
    doors.train("revoke", ANNA)
    status = rows(doors.train("status"))
    assert kept().id in status["front"] and status["front"].endswith("service is not running")
    assert "REMOVAL NOT CONFIRMED: anna; unreachable" in status["back"]
