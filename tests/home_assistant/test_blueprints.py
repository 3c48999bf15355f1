"""The blueprints that greet, light, prompt and notify, in real Home Assistant."""

import hashlib
import time

from door import EVENT, door, events_in, eventually
from doorface.publish.topics import Topics
from house import automation, house
from support import ffmpeg


def say(text):
    return [{"action": "mqtt.publish", "data": {"topic": "homeassistant/test/say", "payload": text}}]


def test_each_person_is_greeted_once_in_a_cooldown(tmp_path, bundle_file, visits):
    with house(tmp_path, automation("greet", door="porch", greeting=say("Hello {{ person }}"))) as home:
        with door(bundle=bundle_file, source=visits, **home.login) as porch:
            porch.wait_for_event("recognized", 2)
            porch.stop()
        home.event("recognized", "Olga Ö", since_last_s=None)
        home.event("recognized", "Olga Ö", since_last_s=599)
        home.event("recognized", "{{ 1 / 0 }}", since_last_s=601)
        home.event("recognized", "late", age_s=60, since_last_s=None)
        home.event("recognized", "guest", allowed=False, since_last_s=None)
        home.event("unknown", None)
        assert home.commands("say") == ["Hello carl", "Hello Olga Ö", "Hello {{ 1 / 0 }}"]


def test_the_porch_is_lit_on_motion_in_the_dark_and_does_not_light_itself(tmp_path):
    sensors = {"motion": "binary_sensor.porch_motion", "too_dark": "binary_sensor.porch_too_dark"}
    with house(tmp_path, automation("porch_light", light="light.porch", hold_s=2, settle_s=3, **sensors)) as home:

        def light_after(motion, too_dark):
            home.status(motion=motion, too_dark=too_dark)
            return home.commands("light")

        home.announce()
        assert light_after(motion=True, too_dark=False) == []
        assert light_after(motion=False, too_dark=True) == []
        assert light_after(motion=True, too_dark=True) == ["ON"]
        assert light_after(motion=False, too_dark=False) == []
        home.devices.until("homeassistant/test/light", b"OFF")
        assert light_after(motion=True, too_dark=True) == []
        assert light_after(motion=False, too_dark=True) == []
        time.sleep(2)
        assert light_after(motion=True, too_dark=True) == ["ON"]


def test_someone_who_has_yet_to_turn_is_prompted_three_times_at_most(tmp_path):
    inputs = {"awaiting_turn": "binary_sensor.porch_awaiting_head_turn", "delay_s": 1.5, "repeat_s": 1}
    with house(tmp_path, automation("prompt", prompt=say("Turn, {{ people | join(' and ') }}"), **inputs)) as home:
        home.announce()
        home.status(awaiting_turn=["carl"])
        home.status(withheld={"guest": "not_allowed"})
        time.sleep(1.5)
        assert home.commands("say") == [], "he turned by himself, and a turn would not help the guest"
        home.status(awaiting_turn=["Olga Ö", "carl"])
        for _ in range(3):
            assert home.devices.until("homeassistant/test/say")[-1].payload.decode() == "Turn, Olga Ö and carl"
        time.sleep(1)
        assert home.commands("say") == []


def test_a_group_of_strangers_brings_one_notification_with_its_events_picture(tmp_path, bundle_file, stranger_visit):
    group = tmp_path / "group.mp4"
    ffmpeg("-i", stranger_visit, "-vf", "split[a][b];[a][b]hstack,tpad=stop_duration=2.5:color=gray", group)
    ffmpeg("-stream_loop", 30, "-i", group, "-c", "copy", tmp_path / "groups.mp4")
    with house(tmp_path, automation("stranger", door="porch", notify="notify.phone")) as home:
        home.announce(has_snapshot=True)
        home.wait_for("image.porch_stranger", "unknown")
        with (
            home.client("homeassistant", EVENT) as wire,
            door(bundle=bundle_file, source=tmp_path / "groups.mp4", snapshot=True, **home.login) as porch,
        ):
            porch.wait_for_event("unknown", 4)
            first, *others = [event for event in events_in(wire.so_far()) if event["event_type"] == "unknown"]
            (notification,) = eventually(lambda: home.ask("notifications"))
            assert len(others) >= 2
            assert notification["message"] == "A stranger is at the door."
            assert notification["data"]["image"] == f"/api/image_proxy/image.porch_stranger?visit={first['visit']}"
            assert notification["picture"] == first["picture"]


def test_a_notification_never_shows_an_earlier_visitor(tmp_path):
    with house(tmp_path, automation("stranger", door="porch", notify="phone")) as home:
        home.event("unknown", None, starts_group=True, visit="no-snapshots", reason="too_dark")
        home.announce(has_snapshot=True)
        home.porch.publish(Topics("porch").stranger_picture, b"first")
        picture = hashlib.sha256(b"first").hexdigest()
        home.event("unknown", None, starts_group=True, visit="first", picture=picture)
        home.event("unknown", None, starts_group=False, visit="second")
        home.event("unknown", None, starts_group=True, visit="old", age_s=600)
        home.event("recognized", "carl")
        eventually(lambda: len(home.ask("notifications")) == 2)
        time.sleep(5)
        home.event("unknown", None, starts_group=True, visit="picture-lost", picture="0" * 64)
        eventually(lambda: len(home.ask("notifications")) > 2)
        notifications = home.ask("notifications")
        assert [(each["data"]["tag"], each.get("picture")) for each in notifications] == [
            ("doorface-porch-no-snapshots", None),
            ("doorface-porch-first", picture),
            ("doorface-porch-picture-lost", None),
        ]
        assert "cannot be made out" in notifications[0]["message"]
