"""The unlock blueprint in real Home Assistant, with a phone matched by name as in 0.2."""

import json
import signal
import time
from itertools import product
from pathlib import Path

import pytest
import yaml

from door import AUTHENTICATE_ALL, AVAILABILITY, EVENT, door, eventually, paused
from house import SECRET, automation, house, payload

MIN_AWAY_S = 1


def unlock(**inputs):
    inputs = {
        "allowed": ["person.carl", "person.olga"],
        "folders": {"person.olga": "Olga Ö"},
        "secret": SECRET,
    } | inputs
    return automation("unlock", door="porch", lock="lock.front", min_away_s=MIN_AWAY_S, **inputs)


def come_home(home, *names):
    for name in names:
        home.phone(name, "not_home")
    time.sleep(MIN_AWAY_S + 0.1)
    for name in names:
        home.phone(name, "home")
    time.sleep(0.5)


@pytest.fixture(scope="module")
def shared_house(tmp_path_factory):
    kept = yaml.safe_load((Path(__file__).parent / "kept" / "unlock-automation-0.2.yaml").read_text())
    with house(tmp_path_factory.mktemp("house"), *kept, acl=False) as home:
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
    assert not home.unlocks("authenticated", "carl")
    come_home(home, "carl", "guest")
    assert not home.unlocks("recognized", "carl")
    assert not home.unlocks("unknown", None)
    assert not home.unlocks("authenticated", "carl", age_s=3)
    assert not home.unlocks("authenticated", "carl", age_s=-1)
    assert not home.unlocks("authenticated", "carl", time="soon")
    assert not home.unlocks("authenticated", "Carl")
    assert not home.unlocks("authenticated", "Olga Ö"), "another person's phone"
    assert not home.unlocks("authenticated", "guest"), "not on the list"
    assert not home.unlocks("authenticated", "carl", allowed=False)
    assert home.unlocks("authenticated", "carl", age_s=1)
    assert not home.unlocks("authenticated", "carl")


def another_login_unlocks(home, event):
    with home.client("garage", EVENT) as client:
        client.publish(EVENT, json.dumps(event))
        assert client.so_far(), "the broker passes it on"
    return home.commands("lock") == ["UNLOCK"]


def test_a_forged_event_unlocks_nothing_and_does_not_end_the_wait(home):
    come_home(home, "carl")
    for secret in (None, "f" * 64, SECRET[:-1]):
        assert not another_login_unlocks(home, payload("authenticated", "carl", secret=secret))
    for signature in ("", None, True, 0, [], {}, "{{ true }}"):
        assert not another_login_unlocks(home, payload("authenticated", "carl") | {"signature": signature})
    assert not another_login_unlocks(home, {"event_type": "authenticated", "person": "carl"})
    assert another_login_unlocks(home, payload("authenticated", "carl")), "only the signature was missing"


def test_an_altered_event_unlocks_nothing(home):
    come_home(home, "carl")
    assert not another_login_unlocks(home, payload("authenticated", "guest") | {"person": "carl"})
    assert not another_login_unlocks(home, payload("authenticated", "carl") | {"person_id": "guest"})
    old = payload("authenticated", "carl", age_s=60)
    for when in (payload("left", None)["time"], None, [], "0001-01-01T00:00:00+23:00"):
        assert not another_login_unlocks(home, old | {"time": when})
    for device in ("garage", "porch"):
        assert not another_login_unlocks(home, payload("authenticated", "carl", device="garage") | {"device": device})
    assert another_login_unlocks(home, payload("authenticated", "carl"))


def test_nonsense_loses_no_arrival(home):
    come_home(home, "carl")
    for text in ("", "{", "[]", "null", "7", '"authenticated"', "{}"):
        home.porch.publish(EVENT, text)
    for kind in ("authenticated", "left"):
        event = payload(kind, "carl", secret=None, allowed=True, withheld=None, starts_group=True, signature="")
        for key, value in product(event, (None, 7, [1], {"a": 1})):
            home.porch.publish(EVENT, json.dumps(event | {key: value}))
            time.sleep(0.05)
    home.ask("hass.bus.async_fire('mobile_app_notification_action', {})")
    home.ask("hass.services.async_call('automation', 'trigger', {'entity_id': 'all'})")
    assert not home.has_unlocked()
    assert home.unlocks("authenticated", "carl")


def test_a_repeated_event_unlocks_nothing_even_while_it_is_fresh(home):
    come_home(home, "carl")
    event, started_s = payload("authenticated", "carl"), time.monotonic()
    home.porch.publish(EVENT, json.dumps(event))
    home.devices.until("homeassistant/test/lock", b"UNLOCK")
    home.porch.publish(EVENT, json.dumps(event))
    come_home(home, "carl")
    home.porch.publish(EVENT, json.dumps(event))
    age_s = time.monotonic() - started_s
    assert home.commands("lock") == []
    assert home.unlocks("authenticated", "carl"), "the second arrival was waiting"
    if age_s > 2.8:
        pytest.skip("the machine was too slow to repeat the event while it was fresh")


def test_the_released_blueprint_still_unlocks_and_the_new_one_never_without_a_secret(tmp_path):
    inputs = {"door": "porch", "lock": "lock.front", "min_away_s": MIN_AWAY_S, "allowed": ["person.guest"]}
    with house(tmp_path, automation("unlock-0.1", **inputs), unlock(secret="short")) as home:
        come_home(home, "carl", "guest")
        assert not home.unlocks("authenticated", "carl", secret="short")
        with home.client("garage", "none") as other_door:
            assert not home.unlocks("authenticated", "guest", client=other_door), "the ACL"
        assert home.unlocks("authenticated", "guest")


def test_two_who_come_together_each_count_under_their_folders_name(home):
    come_home(home, "carl", "olga")
    assert not home.unlocks("authenticated", "olga")
    home.event("authenticated", "Olga Ö")
    home.event("authenticated", "carl")
    assert home.commands("lock") == ["UNLOCK"] * 2


def test_a_phone_does_not_count_for_the_next_who_has_the_name(home):
    come_home(home, "carl")
    assert not home.unlocks("authenticated", "carl", person_id="carl-2", name_reused=True)
    assert "someone else has had their name" in home.activity()[-1]
    assert home.unlocks("authenticated", "carl", name_reused=False)


def test_a_phone_that_flickers_or_leaves_again_has_not_come_home(home):
    come_home(home, "carl")
    home.phone("carl", "not_home")
    assert not home.unlocks("authenticated", "carl")
    home.phone("carl", "work")
    home.phone("carl", "home")
    assert not home.unlocks("authenticated", "carl")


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
    nobody = automation("unlock", door="porch", secret=SECRET, lock="lock.front", min_away_s=MIN_AWAY_S)
    with house(tmp_path, nobody, unlock(allowed=["person.olga"], window_s=2)) as home:
        come_home(home, "carl", "olga")
        assert not home.unlocks("authenticated", "carl")
        time.sleep(1.5)
        assert not home.unlocks("authenticated", "Olga Ö"), "she is already home"


def test_no_reconnection_or_restart_unlocks(tmp_path):
    with house(tmp_path, unlock(secret=f" {SECRET}\n")) as home:
        home.announce()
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
        assert not home.unlocks("authenticated", "carl")
        come_home(home, "carl")
        assert home.commands("lock") == []
        assert home.unlocks("authenticated", "carl")
