"""The door as Home Assistant sees it: one device discovery document."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from doorface.publish.topics import Topics
from doorface.publish.version import software_version
from doorface.vision.model.events import EventType, Person

Component = dict[str, Any]
LAST_SEEN, PERSON_ID = "last_seen_", "person_id_"
# The starts of the keys of a resident's components.
OF_A_PERSON = (LAST_SEEN, PERSON_ID)


def person_key(device: str, person_id: str) -> str:
    """The end of the entity id of a person's ID sensor, by which the unlock blueprint knows them.

    A hash, since an entity id cannot keep `a-2` and `A_2` apart.
    """
    return "id_" + hashlib.sha256(f"{device}/{person_id}".encode()).hexdigest()[:12]


def discovery_document(topics: Topics, people: Sequence[Person], has_snapshot: bool) -> dict[str, Any]:
    def from_status(platform: str, name: str, value: str, **more: object) -> Component:
        template = f"{{{{ {value} }}}}" if platform == "sensor" else f"{{{{ 'ON' if {value} else 'OFF' }}}}"
        return {"platform": platform, "name": name, "state_topic": topics.status, "value_template": template, **more}

    def attributes(value: str) -> dict[str, str]:
        return {"json_attributes_topic": topics.status, "json_attributes_template": f"{{{{ {value} | tojson }}}}"}

    def gauge(name: str, field: str, unit: str) -> Component:
        measured = {"unit_of_measurement": unit, "state_class": "measurement"}
        return from_status("sensor", name, f"value_json.get('{field}')", **measured, **diagnostic)

    diagnostic, problem = {"entity_category": "diagnostic"}, {"device_class": "problem"}
    # After an upgrade the retained status lacks the newer keys for a moment, so those are read with `get`.
    components: dict[str, Component] = {
        "visitor": {
            "platform": "event",
            "name": "Visitor",
            "state_topic": topics.event,
            "event_types": [kind.value for kind in EventType],
            "icon": "mdi:face-recognition",
        },
        # Home Assistant reads the states 'None', 'unknown' and 'unavailable' as no value, and they may be names.
        "last_person": from_status(
            "sensor",
            "Last person",
            "value_json.last_person ~ '.' if value_json.last_person in ['None', 'unknown', 'unavailable']"
            " else value_json.last_person",
            icon="mdi:account",
        ),
        "motion": from_status("binary_sensor", "Motion", "value_json.motion", device_class="motion"),
        "too_dark": from_status("binary_sensor", "Too dark", "value_json.too_dark", icon="mdi:weather-night"),
        "awaiting_turn": from_status(
            "binary_sensor",
            "Awaiting head turn",
            "value_json.awaiting_turn",
            icon="mdi:head-sync",
            **attributes("{'people': value_json.awaiting_turn}"),
        ),
        "tamper": from_status(
            "binary_sensor",
            "Tamper",
            "value_json.get('tamper')",
            device_class="tamper",
            **attributes("{'cause': value_json.get('tamper')}"),
        ),
        "repeated_failures": from_status(
            "binary_sensor", "Repeated failures", "value_json.get('repeated_failures')", **problem
        ),
        "withheld": from_status(
            "binary_sensor",
            "Authentication withheld",
            "value_json.get('withheld')",
            icon="mdi:account-lock",
            **attributes("{'reasons': value_json.get('withheld')}"),
        ),
        "camera": from_status(
            "sensor",
            "Camera",
            "value_json.camera",
            **attributes("{'problem': value_json.camera_problem}"),
            **diagnostic,
        ),
        "bundle": from_status("sensor", "Bundle", "value_json.bundle", **diagnostic),
        "bundle_problem": from_status(
            "binary_sensor",
            "Bundle problem",
            "value_json.bundle_problem",
            **attributes("{'problem': value_json.bundle_problem}"),
            **problem,
            **diagnostic,
        ),
        "frame_rate": gauge("Frame rate", "fps", "fps"),
        "lag": gauge("Lag", "lag_s", "s"),
        "stale": from_status("binary_sensor", "Stale frames", "value_json.get('stale')", **problem, **diagnostic),
        "cpu": gauge("CPU", "cpu_percent", "%"),
        "decoding_over_budget": from_status(
            "binary_sensor", "Decoding over budget", "value_json.decoding_over_budget", **problem, **diagnostic
        ),
    }
    for person in people:
        # The sensor keeps its own time when the status has none, so that it outlasts a restart of the door.
        seen = f"value_json.last_seen.get({json.dumps(person.id)})"
        value = f"{seen} or (this.state if this.state[0].isdigit() else None)"
        name = f"{person.name} last seen"
        components[LAST_SEEN + person.id] = from_status("sensor", name, value, device_class="timestamp")
        components[PERSON_ID + person.id] = from_status(
            "sensor",
            f"{person.name} ID",
            json.dumps(person.id),
            # The blueprint's list of people shows only this class.
            device_class="enum",
            options=[person.id],
            icon="mdi:card-account-details",
            default_entity_id=f"sensor.{topics.device} {person.id} {person_key(topics.device, person.id)}",
            **diagnostic,
        )
    if has_snapshot:
        jpeg = {"platform": "image", "content_type": "image/jpeg"}
        components["snapshot"] = jpeg | {"name": "Snapshot", "image_topic": topics.snapshot}
        components["stranger"] = jpeg | {"name": "Stranger", "image_topic": topics.stranger_picture}
    for key, component in components.items():
        component["unique_id"] = f"doorface/{topics.device}/{key}"
        # Otherwise the device's area becomes part of the id. Home Assistant makes a slug of this.
        component.setdefault("default_entity_id", f"{component['platform']}.{topics.device} {component['name']}")
    return {
        "device": {
            "identifiers": [f"doorface/{topics.device}"],
            "name": topics.device,
            "manufacturer": "doorface",
            "sw_version": software_version(),
        },
        "origin": {"name": "doorface", "sw_version": software_version()},
        "availability_topic": topics.availability,
        "components": components,
    }
