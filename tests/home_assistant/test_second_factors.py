"""Each second factor of the unlock blueprint, and why the lock stayed shut, in real Home Assistant."""

import hashlib
import json
import time

import pytest

from door import AUTHENTICATE_ALL, AVAILABILITY, DISCOVERY, EVENT, door, events_in, eventually, paused
from doorface.publish.topics import Topics
from doorface.vision.model.events import Person
from house import IDS, SECRET, automation, house, payload

EVERYONE = [Person(*each) for each in IDS.items()]
IPHONE, PIXEL = "mobile_app_olga_s_iphone", "mobile_app_pixel_9"
ROUTES = ["phone", "tag", "keypad", "ask", "stepped out"]
OUT_OF_VIEW_S = 1


def furnish(home):
    home.announce(EVERYONE)
    home.carl, home.olga, home.guest, home.bond = map(home.sensor_of, IDS.values())
    for tag_id in ("carls", "olgas"):
        home.scan(tag_id)
    for device, state in {"contact": "OFF", "reader": "idle", "bolt": "LOCKED"}.items():
        report(home, device, state)
    home.wait_for("lock.reporting", "locked")


@pytest.fixture(scope="module")
def shared_house(tmp_path_factory):
    with house(tmp_path_factory.mktemp("house"), acl=False) as home:
        furnish(home)
        yield home


@pytest.fixture
def home(shared_house):
    shared_house.announce(EVERYONE)
    report(shared_house, "bolt", "LOCKED")
    return shared_house


def report(home, device, state, retain=True):
    home.devices.publish(f"homeassistant/test/{device}", state, retain)
    time.sleep(0.2)


def enter(home, user, event_type="code"):
    report(home, "keypad", json.dumps({"event_type": event_type, "user": user}), retain=False)


def open_and_shut(home):
    report(home, "contact", "ON")
    report(home, "contact", "OFF")


def set_up(home, *routes, **inputs):
    """Gives Carl these second factors, and Olga a tag and a code of her own."""
    lines = {
        "phone": {"who": home.carl, "entity": "person.carl"},
        "tag": {"who": home.carl, "entity": "tag.carls"},
        "keypad": {"who": home.carl, "entity": "event.keypad", "attribute": "user", "value": "01"},
    }
    olgas = [
        {"who": home.olga, "entity": "tag.olgas"},
        {"who": home.olga, "entity": "event.keypad", "attribute": "user", "value": "1"},
    ]
    usual = {
        "door": "porch",
        "secret": SECRET,
        "lock": "lock.front",
        "belongings": [lines[each] for each in routes if each in lines] + olgas,
        "allowed": ["person.carl"] if "phone" in routes else [],
        "keypads": ["event.keypad"],
        "ask_for": [home.carl] if "ask" in routes else [],
        "ask_phones": home.ask("phones"),
        "may_step_out": [home.carl] if "stepped out" in routes else [],
        "contact": "binary_sensor.contact",
        "min_away_s": 1,
        "out_of_view_s": OUT_OF_VIEW_S,
    }
    home.automate(automation("unlock", **usual | inputs))


def give(home, route):
    """Carl's second factor, ahead of his face."""
    if route == "phone":
        home.phone("carl", "not_home")
        time.sleep(1.1)
        home.phone("carl", "home")
    elif route == "tag":
        home.scan("carls")
    elif route == "keypad":
        enter(home, "01")
    elif route == "stepped out":
        time.sleep(OUT_OF_VIEW_S)
        open_and_shut(home)
        time.sleep(OUT_OF_VIEW_S)


def questions(home):
    return [each for each in home.notifications() if "actions" in each["data"]]


def gets_in(home, event):
    """Whoever is asked says yes."""
    home.porch.publish(EVENT, json.dumps(event))
    if home.has_unlocked():
        return True
    if not (asked := questions(home)):
        return False
    home.press(asked[0], "Unlock")
    return home.has_unlocked()


def carl(**details):
    return payload("authenticated", "carl", **details)


@pytest.mark.parametrize("route", ROUTES)
def test_each_route_unlocks_once_and_never_for_a_bad_event(home, route):
    set_up(home, route)
    give(home, route)
    refusals = {
        "not signed with the secret": lambda: carl(secret="f" * 64),
        "the event is forged": lambda: payload("authenticated", "guest") | {"person": "carl", "person_id": "carl"},
        "s ago, so either it came late": lambda: carl(age_s=3),
        "s ahead": lambda: carl(age_s=-2),
        "for carl: they are outside their dates or hours": lambda: carl(allowed=False),
        "outside their dates": lambda: payload("recognized", "carl", allowed=False, withheld="not_allowed"),
        "for guest: they have no second factor": lambda: payload("authenticated", "guest"),
        "for carl: they have no second factor": lambda: carl(person_id="carl-2"),
    }
    for why, event in refusals.items():
        assert not gets_in(home, event()), why
        assert why in home.activity()[-1]
    assert gets_in(home, carl(visit="one"))
    assert home.activity()[-1].startswith("was told to unlock for carl: ")
    assert not gets_in(home, carl(visit="one"))


@pytest.mark.parametrize("route", ["tag", "keypad", "ask"])
def test_a_repeated_event_unlocks_nothing_even_with_a_new_second_factor(home, route):
    """A phone and an exit count only for an event that is later than they are."""
    set_up(home, route)
    give(home, route)
    event = carl()
    home.porch.publish(EVENT, json.dumps(event))
    if route == "ask":
        home.press(eventually(lambda: questions(home))[0], "Unlock")
    home.devices.until("homeassistant/test/lock", b"UNLOCK")
    home.porch.publish(EVENT, json.dumps(event | {"visit": "the signature does not cover this"}))
    give(home, route)
    assert not home.has_unlocked() and not questions(home)
    assert "the event is a repeat" in " ".join(home.activity())


def test_events_in_one_instant_spend_a_second_factor_once_and_lose_nobody(home):
    set_up(home, "tag", "keypad", "ask")
    home.ask("[await tag.async_scan_tag(hass, each, None) for each in ['carls', 'olgas'] * 3]")
    enter(home, "01")
    events = [carl(visit="one"), payload("authenticated", "Olga Ö"), carl(visit="one", age_s=0.1)] * 4
    with paused(home.process):
        for event in events:
            home.porch.publish(EVENT, json.dumps(event))
    time.sleep(1)
    assert home.commands("lock") == ["UNLOCK"] * 2
    assert not questions(home)


@pytest.mark.parametrize("route", ["tag", "keypad"])
def test_a_tag_or_code_after_the_face_unlocks_once_and_only_its_owners(home, route):
    set_up(home, route)
    assert not home.unlocks("authenticated", "carl")
    assert not home.unlocks("authenticated", "carl")
    assert "no tag or code of theirs" in home.activity()[-1]
    home.scan("olgas")
    home.scan("nobodys")
    enter(home, "1")
    enter(home, "2")
    assert not home.has_unlocked()
    assert "has not just authenticated the person whose it is" in home.activity()[-1]
    assert not home.unlocks("authenticated", "carl"), "nor does another person's count before the face"
    give(home, route)
    assert home.has_unlocked()
    give(home, route)
    assert not home.has_unlocked()


def test_a_tag_or_code_counts_only_near_the_face(home):
    set_up(home, "tag", code_s=1)
    home.scan("carls")
    time.sleep(1.1)
    assert not home.unlocks("authenticated", "carl")
    time.sleep(0.5)
    home.scan("carls")
    assert not home.has_unlocked()
    set_up(home, "tag", code_s=1)
    home.scan("carls")
    assert home.unlocks("authenticated", "carl")


def test_a_shared_tag_lets_one_in_and_only_from_the_chosen_reader(home):
    reader, other = home.ask("phones")
    set_up(home, belongings=[{"who": each, "entity": "tag.carls", "reader": reader} for each in (home.carl, home.bond)])
    home.scan("carls", other)
    assert not home.unlocks("authenticated", "007")
    home.scan("carls", reader)
    assert home.has_unlocked()
    assert "for 007: " in home.activity()[-1]
    assert not home.unlocks("authenticated", "carl")


def test_any_entity_counts_when_it_changes_to_the_value_but_not_when_it_comes_back(home):
    lines = [
        {"who": home.carl, "entity": "sensor.reader", "value": "007"},
        {"who": home.carl, "entity": "event.keypad", "value": "code", "attribute": None},
    ]
    set_up(home, belongings=lines, keypads=["sensor.reader", "event.keypad"])
    assert not home.unlocks("authenticated", "carl")
    enter(home, "01", "wrong_code")
    for state in ("7", "None", "007", "idle"):
        report(home, "reader", state)
    for state in ("unavailable", payload("left", None)["time"], "unknown", "2020-01-01T00:00:00+00:00"):
        home.ask(f"hass.states.async_set('event.keypad', {state!r}, {{'event_type': 'code'}})")
    assert not home.has_unlocked()
    report(home, "reader", "007")
    assert home.has_unlocked()
    assert not home.unlocks("authenticated", "carl")
    enter(home, "anyone")
    assert home.has_unlocked()


def test_the_doors_own_entities_are_no_second_factor(home):
    own = ["event.porch_visitor", "binary_sensor.porch_motion"]
    lines = [{"who": home.carl, "entity": each} for each in own]
    set_up(home, "stepped out", belongings=lines, keypads=own, contact=own[1])
    for motion in (True, False):
        home.status(motion=motion)
    time.sleep(OUT_OF_VIEW_S + 0.3)
    assert not home.unlocks("authenticated", "carl")


@pytest.mark.parametrize("route", ["tag", "ask"])
@pytest.mark.parametrize("change", ["hours end out of view", "hours", "revoked", "offline"])
def test_a_face_that_waits_does_not_outlast_the_persons_right_to_enter(home, route, change):
    set_up(home, route)
    assert not home.unlocks("authenticated", "carl", allowed_for_s=2 if change == "hours end out of view" else 150)
    if change == "hours end out of view":
        time.sleep(2)
    elif change == "hours":
        home.status(withheld={"carl": "not_allowed"})
        home.wait_for("binary_sensor.porch_authentication_withheld", "on")
    elif change == "revoked":
        home.announce(EVERYONE[1:], without="person_id_carl")
        home.wait_for(home.carl, None)
    else:
        home.porch.publish(AVAILABILITY, "offline", retain=True)
        home.wait_for(home.carl, "unavailable")
    if route == "ask":
        home.press(questions(home)[0], "Unlock")
    give(home, route)
    assert not home.has_unlocked()
    assert ("dates or hours" if "hours" in change else "offline, or no longer admits") in home.activity()[-1]


def test_second_factors_follow_a_renamed_person_and_not_the_next_who_has_the_name(home):
    set_up(home, "phone", "tag", "ask", "stepped out")
    home.announce([Person("Charles", "carl"), Person("carl", "carl-2"), *EVERYONE[1:]])
    assert home.sensor_of("carl-2") != home.sensor_of("carl") == home.carl
    eventually(lambda: home.attributes(home.carl)["friendly_name"] == "porch Charles ID")
    for route in ("phone", "tag", "stepped out"):
        give(home, route)
    assert not gets_in(home, carl(person_id="carl-2"))
    give(home, "phone")
    assert home.unlocks("authenticated", "Charles", person_id="carl")
    assert not home.unlocks("authenticated", "Charles", person_id="carl"), "one entry spends all three"


def test_a_redefined_sensor_gives_nobody_another_persons_tag(home):
    def another_login_makes_carls_sensor_say(person_id):
        with home.client("garage", DISCOVERY) as client:
            document = json.loads(client.retained[-1].payload)
            document["components"]["person_id_carl"] |= {"value_template": person_id, "options": ["carl", "guest"]}
            client.publish(DISCOVERY, json.dumps(document))
        eventually(lambda: home.status() or home.state(home.carl) == person_id)

    set_up(home, "tag")
    another_login_makes_carls_sensor_say("guest")
    home.scan("carls")
    assert not home.unlocks("authenticated", "guest")
    another_login_makes_carls_sensor_say("carl")


def test_both_phones_are_asked_once_and_the_first_answer_withdraws_the_question(home):
    set_up(home, "ask")
    for visit in ("one", "one", "his track broke"):
        assert not home.unlocks("authenticated", "carl", visit=visit)
    first, second = home.notifications()
    assert (first["to"], second["to"]) == (IPHONE, PIXEL)
    assert first["message"] == "carl is at the door. Unlock? (No picture: the door's config lacks snapshot = true.)"
    assert [each.get("authenticationRequired") for each in first["data"]["actions"]] == [True, None]
    home.press(second, "Unlock")
    assert home.has_unlocked()
    assert [(each["to"], each["message"], each["data"]["tag"]) for each in home.notifications()] == [
        (phone, "clear_notification", first["data"]["tag"]) for phone in (IPHONE, PIXEL)
    ]
    home.press(first, "Unlock")
    assert not home.has_unlocked()
    assert "too late, or after another" in home.activity()[-1]
    assert not home.unlocks("authenticated", "carl", visit="two")
    home.press(first, "Unlock")
    assert not home.has_unlocked(), "the button of an earlier visit"


def test_two_answers_in_one_instant_unlock_once(home):
    set_up(home, "ask")
    assert not home.unlocks("authenticated", "carl")
    action = questions(home)[0]["data"]["actions"][0]
    home.ask(f"[hass.bus.async_fire('mobile_app_notification_action', {action!r}) for _ in range(5)]")
    assert home.has_unlocked()


def test_a_late_answer_unlocks_nothing_and_whoever_still_waits_is_asked_for_again(home):
    set_up(home, "ask", ask_s=1)
    assert not home.unlocks("authenticated", "carl", visit="one")
    time.sleep(0.6)
    asked, _, *withdrawals = home.notifications()
    assert [each["message"] for each in withdrawals] == ["clear_notification"] * 2
    home.press(asked, "Unlock")
    assert not home.has_unlocked()
    assert not home.unlocks("authenticated", "carl", visit="one")
    assert len(questions(home)) == 2


@pytest.mark.parametrize("end", ["Keep locked", "tag"])
def test_a_refusal_or_another_second_factor_ends_the_question(home, end):
    set_up(home, "ask", "tag")
    assert not home.unlocks("authenticated", "carl", visit="one")
    asked = questions(home)[0]
    if end == "tag":
        home.scan("carls")
    else:
        home.press(asked, end)
    assert home.has_unlocked() == (end == "tag")
    home.press(asked, "Unlock")
    assert not home.unlocks("authenticated", "carl", visit="one")
    assert [each["message"] for each in home.notifications()] == ["clear_notification"] * 2


def test_a_question_never_shows_an_earlier_visitor(home):
    home.announce(EVERYONE, has_snapshot=True)
    home.wait_for("image.porch_snapshot", "unknown")
    set_up(home, "ask")
    home.porch.publish(Topics("porch").snapshot, b"an earlier visitor")
    time.sleep(0.5)
    home.event("authenticated", "carl", picture=hashlib.sha256(b"lost").hexdigest())
    asked = eventually(lambda: questions(home))[0]
    assert "picture" not in asked and asked["message"].endswith("(No picture: it did not reach Home Assistant.)")


def test_a_real_doors_question_has_the_name_and_that_events_picture(tmp_path, bundle_file, long_visit):
    settings = {"bundle": bundle_file, "source": long_visit, "test_authenticate_files": True, "snapshot": True}
    with house(tmp_path) as home, home.client("homeassistant", EVENT) as wire:
        home.announce(EVERYONE, has_snapshot=True)
        inputs = {"ask_for": [home.sensor_of("carl")], "ask_phones": home.ask("phones")[:1]}
        home.automate(automation("unlock", door="porch", secret=SECRET, lock="lock.front", **inputs))
        with door(AUTHENTICATE_ALL, **settings, **home.login):
            (asked,) = eventually(lambda: questions(home))
            (event,) = (each for each in events_in(wire.so_far()) if each["event_type"] == "authenticated")
            assert (asked["message"], asked["picture"]) == ("carl is at the door. Unlock?", event["picture"])
            assert asked["data"]["image"] == "/api/image_proxy/image.porch_snapshot"
            assert not home.has_unlocked()
            home.press(asked, "Unlock")
            assert home.has_unlocked()


def test_the_door_does_not_unlock_behind_someone_who_turns_round_to_lock_it(home):
    set_up(home, "stepped out", out_of_view_s=2)
    open_and_shut(home)
    home.event("recognized", "carl", visit="leaving")
    time.sleep(2.1)
    assert not home.unlocks("authenticated", "carl", visit="leaving")
    assert "not been out of view for 2 s" in home.activity()[-1]
    assert not home.unlocks("authenticated", "carl", visit="his track broke")
    time.sleep(2)
    assert home.unlocks("authenticated", "carl", visit="back")


def test_an_entry_is_no_stepping_out_but_the_next_opening_is(home):
    set_up(home, "stepped out", "tag")
    home.event("recognized", "Olga Ö")
    open_and_shut(home)
    time.sleep(OUT_OF_VIEW_S)
    assert not home.unlocks("authenticated", "carl"), "she came in with a key"
    home.scan("carls")
    assert home.has_unlocked()
    give(home, "stepped out")
    assert not home.unlocks("authenticated", "carl"), "he came in by the tag"
    give(home, "stepped out")
    assert home.unlocks("authenticated", "carl")


def test_one_exit_lets_one_person_back_for_a_short_time_and_nobody_who_was_already_out(home):
    set_up(home, "phone", may_step_out=[home.carl, home.olga, home.guest], step_out_s=4)
    home.phone("carl", "not_home")
    give(home, "stepped out")
    assert not home.unlocks("authenticated", "carl")
    assert home.unlocks("authenticated", "Olga Ö")
    assert not home.unlocks("authenticated", "guest")
    open_and_shut(home)
    give(home, "stepped out")
    time.sleep(3)
    assert not home.unlocks("authenticated", "guest")
    assert "have not just stepped out" in home.activity()[-1]


def test_without_a_contact_only_unlocking_by_hand_is_stepping_out(home):
    def unlocks_after_the_bolt_has_moved():
        for state in ("UNLOCKING", "UNLOCKED", "LOCKED"):
            report(home, "bolt", state)
        time.sleep(OUT_OF_VIEW_S)
        return home.unlocks("authenticated", "carl")

    set_up(home, "stepped out", lock="lock.reporting", contact=[])
    assert unlocks_after_the_bolt_has_moved()
    time.sleep(OUT_OF_VIEW_S)
    assert not unlocks_after_the_bolt_has_moved(), "that was the automation's own unlocking"
    time.sleep(OUT_OF_VIEW_S)
    home.ask("hass.states.async_set('lock.reporting', 'unlocked', context=core.Context(user_id='from the app'))")
    assert not unlocks_after_the_bolt_has_moved()


def test_the_activity_says_why_once_for_a_visit_and_nothing_while_the_lock_is_open(home):
    set_up(home, "phone", "keypad", "ask", lock="lock.reporting", keypads=[], ask_phones=["a deleted phone"])
    home.activity("lock.reporting")
    for _ in range(2):
        assert not home.unlocks("authenticated", "carl", visit="one")
    home.event("recognized", "{{ 1 / 0 }}")
    home.event("left", "{{ 1 / 0 }}", withheld="no_head_turn")
    assert not home.unlocks("unknown", None, starts_group=True, reason="too_dark")
    assert home.activity("lock.reporting") == [
        "stayed shut for carl: event.keypad is missing from the list of phones or keypads that count;"
        " their phone has not just come home from an absence of 1 s or more; no tag or code of theirs has come yet;"
        " no phone is chosen to be asked",
        "stayed shut for {{ 1 / 0 }}: they did not turn their head",
        "stayed shut: the door did not recognise the face (too dark)",
    ]
    set_up(home, "ask", lock="lock.reporting")
    report(home, "bolt", "UNLOCKED")
    assert not gets_in(home, carl())
    assert home.activity("lock.reporting") == []


def test_a_lock_that_is_away_or_jams_is_reported(home):
    set_up(home, "tag", lock="lock.reporting")
    home.ask("hass.states.async_set('lock.reporting', 'unavailable')")
    home.scan("carls")
    assert not home.unlocks("authenticated", "carl")
    assert home.activity("lock.reporting")[-1] == "stayed shut for carl: the lock is unavailable"
    report(home, "bolt", "JAMMED")
    assert home.unlocks("authenticated", "carl")
    eventually(lambda: "15 s later it says jammed" in " ".join(home.activity("lock.reporting")))


def test_no_route_unlocks_after_a_restart_of_the_hub(tmp_path):
    with house(tmp_path) as home:
        furnish(home)
        lines = [
            {"who": home.guest, "entity": each, "value": "code"}
            for each in ("tag.carls", "event.keypad", "sensor.reader")
        ]
        set_up(
            home,
            "ask",
            belongings=[
                *lines,
                {"who": home.guest, "entity": "person.guest"},
                {"who": home.carl, "entity": "tag.olgas"},
            ],
            allowed=["person.guest"],
            keypads=["event.keypad", "sensor.reader"],
            may_step_out=[home.guest],
            code_s=60,
            ask_s=120,
        )
        assert not home.unlocks("authenticated", "carl")
        asked = questions(home)[0]
        home.phone("guest", "not_home")
        time.sleep(1.1)
        home.phone("guest", "home")
        open_and_shut(home)
        home.scan("carls")
        report(home, "reader", "code")
        report(home, "keypad", '{"event_type": "code"}')

        home.stop()
        home.start()
        home.wait_for("sensor.reader", "code")
        home.wait_for(home.carl, "carl")
        time.sleep(OUT_OF_VIEW_S)
        home.press(asked, "Unlock")
        home.scan("olgas")
        assert not home.unlocks("authenticated", "guest")
        home.scan("carls")
        assert home.has_unlocked(), "a new scan counts"
