"""A real door, found by real Home Assistant."""

from datetime import datetime, timezone

import msgspec

from door import AVAILABILITY, DISCOVERY, STATUS, door, eventually
from doorface.publish.status import Status
from doorface.vision.model.events import Person
from house import house
from support import command, succeeded

CARL, OLGA = "sensor.porch_carl_last_seen", "sensor.porch_olga_o_last_seen"


def entities(home):
    return set(home.ask("[each.entity_id for each in registry.entities.values() if 'doorface' in each.unique_id]"))


def test_entities_appear_outlast_restarts_and_go_with_their_person(bundle_file, bundle, visits, tmp_path):
    state = tmp_path / "state"
    succeeded(command("doorface", "install", bundle_file, "--state-dir", state))
    with house(tmp_path) as home:
        with door(state_dir=state, source=visits, snapshot=True, **home.login):
            home.wait_for("sensor.porch_last_person", "carl")
            home.wait_for("sensor.porch_camera", "ok")
            home.wait_for("sensor.porch_bundle", bundle.id)
            home.wait_for("binary_sensor.porch_motion", "on")
            for quiet in ("too_dark", "bundle_problem", "repeated_failures", "decoding_over_budget"):
                home.wait_for(f"binary_sensor.porch_{quiet}", "off")
            eventually(lambda: home.attributes("event.porch_visitor").get("event_type") == "recognized")
            assert home.attributes("event.porch_visitor")["person"] == "carl"
            for entity in ("image.porch_snapshot", "sensor.porch_cpu", "sensor.porch_frame_rate"):
                eventually(lambda entity=entity: home.state(entity)[0].isdigit(), entity)
            assert (datetime.now(timezone.utc) - datetime.fromisoformat(home.state(CARL))).total_seconds() < 60
            assert home.state(OLGA) == "unknown"

            # With nothing retained, only the door's answer to the hub's birth can bring the entities back.
            home.stop()
            home.porch.publish(DISCOVERY, "", retain=True)
            home.start()
            home.wait_for("sensor.porch_last_person", "carl")

            home.stop()
            succeeded(command("doorface", "revoke", "carl", "--state-dir", state))
            home.start()
            eventually(lambda: CARL not in entities(home), "the removal while the hub was down")
            assert OLGA in entities(home)
        home.wait_for("sensor.porch_camera", "unavailable")

        with door(state_dir=tmp_path / "empty", source=visits, **home.login):
            home.wait_for("binary_sensor.porch_bundle_problem", "on")
            eventually(lambda: "image.porch_snapshot" not in entities(home))
            assert OLGA in entities(home)

        succeeded(command("doorface", "revoke", "Olga Ö", "--state-dir", state))
        with door(state_dir=state, source=visits, **home.login):
            eventually(lambda: OLGA not in entities(home), "the removal while the door was down")
            assert "event.porch_visitor" in entities(home)


def test_any_name_stays_text_and_apart_from_a_stranger(tmp_path):
    names = {"unknown": "unknown", "None": "none", "{{ 1 / 0 }}": "a-1", "#1 + 李": "items", "007": "007"}
    with house(tmp_path) as home:
        home.announce([Person(*each) for each in names.items()])
        home.wait_for("sensor.porch_last_person", "unknown")
        for name, person_id in names.items():
            home.status(last_person=name, last_seen={person_id: "2026-01-01T00:00:00+00:00"}, awaiting_turn=[name])
            home.wait_for("sensor.porch_last_person", f"{name}." if name in ("unknown", "None") else name)
            home.wait_for("binary_sensor.porch_awaiting_head_turn", "on")
            assert home.attributes("binary_sensor.porch_awaiting_head_turn")["people"] == [name]
        # Each keeps its time, though the door restarts and has seen nobody.
        for word in ("offline", "online"):
            home.porch.publish(AVAILABILITY, word, retain=True)
        home.status()
        home.wait_for("sensor.porch_last_person", "unknown")
        times = home.ask("{each.name: each.state for each in hass.states.async_all() if 'last seen' in each.name}")
        assert times == {f"porch {name} last seen": "2026-01-01T00:00:00+00:00" for name in names}


def test_tampering_and_whatever_else_holds_authenticated_back_have_entities(tmp_path):
    names = ("tamper", "repeated_failures", "authentication_withheld", "stale_frames")
    with house(tmp_path) as home:
        home.announce()
        home.status(tamper="covered", repeated_failures=True, withheld={"Olga Ö": "tampered"}, stale=True, lag_s=2.5)
        for name in names:
            home.wait_for(f"binary_sensor.porch_{name}", "on")
        home.wait_for("sensor.porch_lag", "2.5")
        tamper = home.attributes("binary_sensor.porch_tamper")
        assert (tamper["device_class"], tamper["cause"]) == ("tamper", "covered")
        assert home.attributes("binary_sensor.porch_authentication_withheld")["reasons"] == {"Olga Ö": "tampered"}
        newer = {"time", "tamper", "repeated_failures", "withheld", "stale", "lag_s"}
        released = {key: value for key, value in msgspec.to_builtins(Status()).items() if key not in newer}
        home.porch.publish(STATUS, msgspec.json.encode(released))
        for name in names:
            home.wait_for(f"binary_sensor.porch_{name}", "off")
        home.wait_for("sensor.porch_lag", "unknown")
