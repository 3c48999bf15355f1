"""The retained message that suspends a person at one door. It can do nothing else."""

import re

from doorface.bundle.manifest import PERSON_ID, sha256

_FROM_REVOCATION = re.compile(rb'\{"entry": "([0-9a-f]{16})"\}')


def suspension_topic(device_id: str, person_id: str = "+") -> str:
    return f"doorface/{device_id}/suspend/{person_id}"


def suspension_payload(entry_id: str) -> str:
    """Names the revocation, so that the suspension ends when the door gets that entry, or its reinstatement."""
    return f'{{"entry": "{entry_id}"}}'


def read_suspension(topic: str, payload: bytes) -> tuple[str, str] | None:
    """Returns the person's id and the order's. An empty payload only clears the broker's copy: the suspension stays."""
    person_id, named = topic.rpartition("/")[2], _FROM_REVOCATION.fullmatch(payload)
    order = named[1].decode() if named else sha256(payload)[:16]
    return (person_id, order) if payload and PERSON_ID.fullmatch(person_id) else None
