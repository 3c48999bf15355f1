"""The retained message that suspends a person at one door. It can do nothing else."""

import json
import secrets

from doorface.bundle.manifest import PERSON_ID, sha256


def suspension_topic(device_id: str, person_id: str = "+") -> str:
    return f"doorface/{device_id}/suspend/{person_id}"


def suspension_payload() -> str:
    """A random order id, so that a door can tell a new order from the repeat of one that it has obeyed."""
    return json.dumps({"order": secrets.token_hex(8)})


def read_suspension(topic: str, payload: bytes) -> tuple[str, str] | None:
    """Returns the person's id and the order's. An empty payload only clears the broker's copy: the suspension stays."""
    person_id = topic.rpartition("/")[2]
    return (person_id, sha256(payload)[:16]) if payload and PERSON_ID.fullmatch(person_id) else None
