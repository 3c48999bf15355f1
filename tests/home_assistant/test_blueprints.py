"""The three blueprints, in real Home Assistant."""

import json
import signal
import time

import pytest

from door import AUTHENTICATE_ALL, AVAILABILITY, DISCOVERY, EVENT, STATUS, door, eventually, paused
from doorface.publish.entities import discovery_document
from doorface.publish.topics import Topics
from house import automation, house

MIN_AWAY_S = 1


def unlock(**inputs):
    inputs = {"allowed": ["person.carl", "person.olga"], "folders": {"person.olga": "Olga Ö"}} | inputs
    return automation("unlock", door="porch", lock="lock.front", min_away_s=MIN_AWAY_S, **inputs)


def come_home(home, *names):
    for name in names:
        home.phone(name, "not_home")
    time.sleep(MIN_AWAY_S + 0.1)
    for name in names:
        home.phone(name, "home")
    time.sleep(0.5)


def unlocks(home, *event, **details):
    home.event(*event, **details)
    return home.commands("lock") == ["UNLOCK"]


@pytest.fixture(scope="module")
def shared_house(tmp_path_factory):
    with house(tmp_path_factory.mktemp("house"), unlock()) as home:
        yield home


@pytest.fixture
def home(shared_house):
    """Everyone is out, and no run is waiting."""
    for name in ("carl", "olga", "guest"):
        shared_house.phone(name, "not_home")
    for action in ("turn_off", "turn_on"):
        shared_house.ask(f"hass.services.async_call('automation', '{action}', {{'entity_id': 'all'}}, True)")
    shared_house.commands("lock")
    return shared_house


def test_only_a_fresh_authenticated_of_whoever_came_home_unlocks_and_only_once(home):
    assert not unlocks(home, "authenticated", "carl")
    come_home(home, "carl", "guest")
    assert not unlocks(home, "recognized", "carl")
    assert not unlocks(home, "unknown", None)
    assert not unlocks(home, "authenticated", "carl", age_s=3)
    assert not unlocks(home, "authenticated", "carl", age_s=-1)
    assert not unlocks(home, "authenticated", "carl", time="soon")
    assert not unlocks(home, "authenticated", "Carl")
    assert not unlocks(home, "authenticated", "Olga Ö"), "another person's phone"
    assert not unlocks(home, "authenticated", "guest"), "not on the list"
    with home.client("garage", "none") as other_door:
        assert not unlocks(home, "authenticated", "carl", client=other_door)
    assert unlocks(home, "authenticated", "carl", age_s=1)
    assert not unlocks(home, "authenticated", "carl")


def test_two_who_come_together_each_count_under_their_folders_name(home):
    come_home(home, "carl", "olga")
    assert not unlocks(home, "authenticated", "olga")
    home.event("authenticated", "Olga Ö")
    home.event("authenticated", "carl")
    assert home.commands("lock") == ["UNLOCK"] * 2


def test_a_phone_that_flickers_or_leaves_again_has_not_come_home(home):
    come_home(home, "carl")
    home.phone("carl", "not_home")
    assert not unlocks(home, "authenticated", "carl")
    home.phone("carl", "work")
    home.phone("carl", "home")
    assert not unlocks(home, "authenticated", "carl")


def test_a_late_delivery_unlocks_nothing(home, bundle_file, visits):
    come_home(home, "carl")
    settings = {"bundle": bundle_file, "source": visits, "test_authenticate_files": True, **home.login}
    with home.client("homeassistant", EVENT) as wire, door(AUTHENTICATE_ALL, **settings) as porch:
        porch.wait_for_event("left")
        assert home.commands("lock") == ["UNLOCK"], "the real door opens the lock"
        porch.process.send_signal(signal.SIGSTOP)
        come_home(home, "carl")
        wire.so_far()
        count = sum(event["event_type"] == "authenticated" for event in porch.events)
        with paused(home.broker):
            porch.process.send_signal(signal.SIGCONT)
            porch.wait_for_event("authenticated", count + 1)
            porch.process.send_signal(signal.SIGSTOP)
            time.sleep(3)
        eventually(lambda: b"authenticated" in wire.until(EVENT)[-1].payload)
        assert home.commands("lock") == []


def test_the_allow_list_starts_empty_and_the_window_closes(tmp_path):
    nobody = automation("unlock", door="porch", lock="lock.front", min_away_s=MIN_AWAY_S)
    with house(tmp_path, nobody, unlock(allowed=["person.olga"], window_s=2)) as home:
        come_home(home, "carl", "olga")
        assert not unlocks(home, "authenticated", "carl")
        time.sleep(1.5)
        assert not unlocks(home, "authenticated", "Olga Ö"), "she is already home"


def test_no_reconnection_or_restart_unlocks(tmp_path):
    with house(tmp_path, unlock()) as home:
        home.porch.publish(DISCOVERY, json.dumps(discovery_document(Topics("porch"), [], False)), retain=True)
        home.porch.publish(AVAILABILITY, "online", retain=True)
        home.wait_for("event.porch_visitor", "unknown")
        home.event("authenticated", "carl")
        come_home(home, "carl")
        for word in ("offline", "online"):
            home.porch.publish(AVAILABILITY, word, retain=True)
            assert home.commands("lock") == []
        assert home.attributes("event.porch_visitor")["event_type"] == "authenticated"

        # A restart makes Carl's `last_changed` new. The door never retains an event, but a bridge might.
        home.stop()
        home.event("authenticated", "carl", retain=True)
        home.start()
        home.wait_for("person.carl", "home")
        assert not unlocks(home, "authenticated", "carl")
        come_home(home, "carl")
        assert home.commands("lock") == []
        assert unlocks(home, "authenticated", "carl")


def test_each_person_is_greeted_once_in_a_cooldown(tmp_path, bundle_file, visits):
    say = [{"action": "mqtt.publish", "data": {"topic": "homeassistant/test/say", "payload": "Hello {{ person }}"}}]
    with house(tmp_path, automation("greet", door="porch", greeting=say)) as home:
        with door(bundle=bundle_file, source=visits, **home.login) as porch:
            porch.wait_for_event("recognized", 2)
            porch.stop()
        home.event("recognized", "Olga Ö", since_last_s=None)
        home.event("recognized", "Olga Ö", since_last_s=599)
        home.event("recognized", "{{ 1 / 0 }}", since_last_s=601)
        home.event("recognized", "late", age_s=60, since_last_s=None)
        home.event("unknown", None)
        assert home.commands("say") == ["Hello carl", "Hello Olga Ö", "Hello {{ 1 / 0 }}"]


def test_the_porch_is_lit_on_motion_in_the_dark_and_does_not_light_itself(tmp_path):
    sensors = {"motion": "binary_sensor.porch_motion", "too_dark": "binary_sensor.porch_too_dark"}
    document = discovery_document(Topics("porch"), [], False)
    document["components"] = {key: document["components"][key] for key in sensors}
    with house(tmp_path, automation("porch_light", light="light.porch", hold_s=2, settle_s=3, **sensors)) as home:

        def light_after(motion, too_dark):
            home.porch.publish(STATUS, json.dumps({"motion": motion, "too_dark": too_dark}), retain=True)
            return home.commands("light")

        home.porch.publish(DISCOVERY, json.dumps(document), retain=True)
        home.porch.publish(AVAILABILITY, "online", retain=True)
        home.wait_for(sensors["motion"], "unknown")
        assert light_after(motion=True, too_dark=False) == []
        assert light_after(motion=False, too_dark=True) == []
        assert light_after(motion=True, too_dark=True) == ["ON"]
        assert light_after(motion=False, too_dark=False) == []
        home.devices.until("homeassistant/test/light", b"OFF")
        assert light_after(motion=True, too_dark=True) == []
        assert light_after(motion=False, too_dark=True) == []
        time.sleep(2)
        assert light_after(motion=True, too_dark=True) == ["ON"]
