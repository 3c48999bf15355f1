"""The blueprints that greet, light, prompt and notify, in real Home Assistant."""

import hashlib
import re
import time

from door import EVENT, door, events_in, eventually
from doorface.publish.entities import person_key
from doorface.publish.topics import Topics
from doorface.vision.model.events import Person
from house import automation, house
from support import CHECKOUT, command, ffmpeg, succeeded

FIRST = hashlib.sha256(b"first").hexdigest()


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


def documented_config():
    """The picture settings that the manual gives for the stranger alert."""
    page = (CHECKOUT / "docs" / "reference" / "home-assistant.md").read_text()
    return re.search(r"(?s)### Stranger at the door.*?```toml\n(.*?)```", page)[1]


def test_the_documented_config_gives_one_alert_with_its_picture_for_a_group(tmp_path, bundle_file, stranger_visit):
    group, config = tmp_path / "group.mp4", tmp_path / "doorface.toml"
    ffmpeg("-i", stranger_visit, "-vf", "split[a][b];[a][b]hstack,tpad=stop_duration=2.5:color=gray", group)
    ffmpeg("-stream_loop", 30, "-i", group, "-c", "copy", tmp_path / "groups.mp4")
    config.write_text(documented_config())
    settings = {"config": config, "state_dir": tmp_path / "state", "source": tmp_path / "groups.mp4"}
    succeeded(command("doorface", "install", bundle_file, "--state-dir", settings["state_dir"]))
    inputs = {"door": "porch", "notify": "notify.phone", "console": "https://doors.test:8770"}
    with house(tmp_path, automation("stranger", **inputs)) as home:
        home.announce(has_snapshot=True)
        home.wait_for("image.porch_stranger", "unknown")
        with home.client("homeassistant", EVENT) as wire, door(**settings, **home.login) as porch:
            porch.wait_for_event("unknown", 4)
            first, *others = [event for event in events_in(wire.so_far()) if event["event_type"] == "unknown"]
            (notification,) = eventually(home.notifications)
            assert len(others) >= 2
            assert notification["message"] == "A stranger is at the door."
            assert notification["picture"] == first["picture"]
            data, page = notification["data"], f"https://doors.test:8770/visits/porch/{first['visit']}"
            assert (data["image"], data["url"], data["clickAction"]) == (
                "/api/image_proxy/image.porch_stranger",
                page,
                page,
            )


def test_an_alert_never_shows_an_earlier_visitor_and_says_why_it_has_no_picture(tmp_path):
    with house(tmp_path, automation("stranger", door="porch", notify="phone")) as home:
        home.event("unknown", None, starts_group=True, visit="no-snapshots", reason="too_dark")
        home.announce(has_snapshot=True)
        home.porch.publish(Topics("porch").stranger_picture, b"first")
        home.event("unknown", None, starts_group=True, visit="first", picture=FIRST)
        home.event("unknown", None, starts_group=False, visit="second")
        home.event("unknown", None, starts_group=True, visit="old", age_s=600)
        home.event("recognized", "carl")
        eventually(lambda: len(home.ask("notifications")) == 2)
        time.sleep(5)
        home.event("unknown", None, starts_group=True, visit="picture-lost", picture="0" * 64)
        eventually(lambda: len(home.ask("notifications")) > 2)
        notifications = home.notifications()
        assert [(each["data"]["tag"], each.get("picture")) for each in notifications] == [
            ("doorface-porch-no-snapshots", None),
            ("doorface-porch-first", FIRST),
            ("doorface-porch-picture-lost", None),
        ]
        assert [each["message"] for each in notifications] == [
            "Someone is at the door, but their face cannot be made out."
            " (No picture: the door's config lacks snapshot = true.)",
            "A stranger is at the door.",
            "A stranger is at the door. (No picture: it did not reach Home Assistant; run doorface check on the door.)",
        ]
        assert "url" not in notifications[0]["data"]


def test_a_door_in_an_area_keeps_its_picture_and_any_address_leads_to_the_visit(tmp_path):
    bases = {
        "https://doors.test:8770/": "https://doors.test:8770",
        " http://127.0.0.1:8770/?key=private ": "http://127.0.0.1:8770",
        "doors.test:8770": "https://doors.test:8770",
        "/app/local_doorface/": "/app/local_doorface",
    }
    with house(
        tmp_path, *(automation("stranger", door="porch", notify="phone", console=each) for each in bases)
    ) as home:
        home.announce()
        device = home.ask("registry.async_get('event.porch_visitor').device_id")
        home.ask(f"devices.async_update_device({device!r}, area_id=areas.async_create('Hall').id)")
        home.announce([Person("Olga Ö", "olga")], has_snapshot=True)
        home.wait_for("image.porch_stranger", "unknown")
        assert home.sensor_of("olga") == f"sensor.porch_olga_{person_key('porch', 'olga')}"
        # As Home Assistant has named it, if it first heard of it from a door on 0.2.
        home.ask("registry.async_update_entity('image.porch_stranger', new_entity_id='image.hall_porch_stranger')")
        home.wait_for("image.hall_porch_stranger", "unknown")
        time.sleep(1)
        home.porch.publish(Topics("porch").stranger_picture, b"first")
        home.event("unknown", None, starts_group=True, visit="9f2c41d07be3a655", picture=FIRST)
        eventually(lambda: len(home.ask("notifications")) == len(bases))
        assert sorted((each["data"]["url"], each["picture"]) for each in home.notifications()) == sorted(
            (f"{each}/visits/porch/9f2c41d07be3a655", FIRST) for each in bases.values()
        )
