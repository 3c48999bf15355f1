"""What a door says about itself. `docs/reference/status.schema.json` describes each field."""

from contextlib import suppress

import msgspec


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """Every field has a default, so that a workstation can read the status of a door on another release."""

    time: str | None = None
    """When it was published."""
    camera: str = "starting"
    camera_problem: str | None = None
    camera_advice: str | None = None
    second_camera: str | None = None
    second_camera_problem: str | None = None
    second_camera_flaw: str | None = None
    frame_size: tuple[int, int] | None = None
    frame_errors: int = 0
    lag_s: float | None = None
    stale: bool = False
    motion: bool = False
    too_dark: bool = False
    tamper: str | None = None
    repeated_failures: bool = False
    awaiting_turn: tuple[str, ...] = ()
    withheld: dict[str, str] = {}
    software: str | None = None
    last_person: str | None = None
    last_seen: dict[str, str] = {}
    fps: float | None = None
    analysed_fps: float | None = None
    cpu_budget: float | None = None
    cpu_percent: float | None = None
    decoding_percent: float | None = None
    decoding_over_budget: bool = False
    bundle: str | None = None
    bundle_created: str | None = None
    bundle_problem: str | None = None
    state: str | None = None
    """The digest of the state that the door runs. None while a fault keeps it from running what its log asks for."""
    site: str | None = None
    residents: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    revoked: tuple[str, ...] = ()


def read_status(payload: bytes) -> Status | None:
    """Decodes a status from the broker, or returns None if it is no JSON object.

    Any client may have written it. A key that is unknown or of the wrong type is left out, and the others still count.
    """
    try:
        given = msgspec.json.decode(payload, type=dict[str, msgspec.Raw])
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    values = {}
    for field in _FIELDS:
        with suppress(KeyError, msgspec.DecodeError, UnicodeError):
            values[field.name] = msgspec.json.decode(given[field.name], type=field.type)
    return Status(**values)


_FIELDS = msgspec.structs.fields(Status)
