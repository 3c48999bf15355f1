"""The request for a copy of the door's config, from which a dead door is replaced."""

from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import urlsplit

from doorface.bundle.manifest import sha256
from doorface.files.text_files import read_toml
from doorface.service.installed import InstalledDoor
from doorface.service.picture_settings import PICTURE_KEYS
from doorface.service.settings import Settings, public_settings
from doorface.service.sync.protocol import encode
from doorface.service.sync.this_door import Handler, Request, ThisDoor

MACHINE_ID = Path("/etc/machine-id")


def config(door: ThisDoor, _request: Request, _body: IO[bytes]) -> bytes:
    """Addresses that may hold a password are withheld: with a camera's, a key could watch the door."""
    settings = door.settings()
    values = read_toml(door.config, "the config") if door.config else {}
    withheld = {}
    if settings.source and settings.source.name != settings.source.location and "://" in settings.source.name:
        withheld["source"] = settings.source.name
    if settings.mqtt and urlsplit(values["mqtt"].strip()).password is not None:
        withheld["mqtt"] = f"{settings.mqtt.scheme}://{settings.mqtt}"
    in_force, defaults = public_settings(settings), public_settings(Settings())
    shown = {key: value for key, value in values.items() if key not in withheld and key not in PICTURE_KEYS}
    shown |= {key: in_force[key] for key in PICTURE_KEYS if in_force[key] != defaults[key]}
    device_id = settings.door if door.config else None
    facts = {
        "device_id": device_id,
        "machine": _machine(),
        "service": InstalledDoor.of_folder(door.store.folder).service,
    }
    return encode({"values": shown, "in_force": in_force | {"device_id": device_id}, "withheld": withheld, **facts})


def _machine() -> str | None:
    """Changes when the card or the board is replaced. Hashed, as systemd asks of those who use the id."""
    with suppress(OSError):
        return sha256(b"doorface" + MACHINE_ID.read_bytes())[:16]
    return None


VERBS: dict[str, Handler] = {"config": config}
