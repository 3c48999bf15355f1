"""What a door says about itself. `docs/status.schema.json` describes each field."""

import msgspec


class Status(msgspec.Struct, frozen=True, kw_only=True):
    """Every field has a default, so that a workstation can read the status of a door on another release."""

    camera: str = "starting"
    camera_problem: str | None = None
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
    site: str | None = None
    residents: tuple[str, ...] = ()
    suspended: tuple[str, ...] = ()
    revoked: tuple[str, ...] = ()
