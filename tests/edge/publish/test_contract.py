"""Holds the code, the schemas and the docs to the same keys and values."""

import json
import re
from datetime import datetime, timezone

import msgspec
import pytest

from door import schema, validated
from doorface.publish.entities import discovery_document
from doorface.publish.status import Status
from doorface.publish.topics import Topics
from doorface.vision.model.events import Event, EventType, Person, Reason, Withheld
from support import CHECKOUT

EVENT, STATUS = schema("event")["properties"], schema("status")["properties"]


def documented(page, heading):
    """The code words in the first column of the table under a heading."""
    section = re.split(r"(?m)^#+ ", (CHECKOUT / "docs" / "reference" / page).read_text().split(f"# {heading}\n")[1])[0]
    rows = section.split("|---|")[-1].splitlines()[1:]
    return {word for row in rows if row.startswith("|") for word in re.findall("`(.+?)`", row.split("|")[1])}


@pytest.mark.parametrize(
    ("enum", "in_schema", "heading"),
    [
        (EventType, EVENT["event_type"], "Events"),
        (Reason, EVENT["reason"], "Reasons"),
        (Withheld, EVENT["withheld"], "Why `authenticated` is withheld"),
        (Withheld, STATUS["withheld"]["additionalProperties"], "Why `authenticated` is withheld"),
    ],
)
def test_every_value_is_in_the_schema_and_the_docs(enum, in_schema, heading):
    assert {each.value for each in enum} == set(in_schema["enum"]) - {None} == documented("mqtt.md", heading)


def test_every_key_of_an_event_is_in_the_schema_and_the_docs():
    validated("event", Event(EventType.LEFT, 1).payload(datetime.now(timezone.utc), "porch", "bundle"))
    assert set(EVENT) == documented("mqtt.md", "Keys")


def test_every_key_of_the_status_is_in_the_schema_and_the_docs():
    assert set(Status.__struct_fields__) == set(STATUS) == documented("mqtt.md", "Status")
    status = Status(time="2027-01-01T00:00:00+00:00", cpu_budget=100, software="0")
    validated("status", json.loads(msgspec.json.encode(status)))


def test_a_persons_id_sensor_follows_their_id_whatever_their_name():
    """Automations store this entity id, so it must never change."""

    def entity_id(name, person_id):
        components = discovery_document(Topics("porch"), [Person(name, person_id)], False)["components"]
        return components[f"person_id_{person_id}"]["default_entity_id"]

    assert entity_id("Anna", "anna") == entity_id("Ann", "anna") == "sensor.porch anna id_a4edd55fffe7"
    assert len({entity_id("Anna", each)[-15:] for each in ("anna", "Anna", "anna-2", "anna_2")}) == 4


def test_entities_read_only_keys_that_the_status_has():
    document = json.dumps(discovery_document(Topics("porch"), [], True))
    assert {"tamper", "withheld"} <= set(re.findall(r"value_json\.(?:get\(')?(\w+)", document)) <= set(STATUS)
