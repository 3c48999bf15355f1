"""What the console can do as a Home Assistant app: find the hub's broker, and install the blueprints."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
import requests

from doorface_trainer.doors.own_doors import Broker
from doorface_trainer.site.local_files import save

TIMEOUT_S = 10
_PACKAGED = Path(__file__).parents[1] / "hubs"
# A checkout that is installed for editing has them at its root.
BLUEPRINTS = (_PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[3] / "hubs") / "home-assistant"


class _Service(msgspec.Struct):
    host: str
    port: int
    ssl: bool = False
    username: str | None = None
    password: str | None = None


def is_app() -> bool:
    return bool(os.environ.get("SUPERVISOR_TOKEN"))


def hubs_broker() -> Broker | None:
    """None unless the hub's broker is an app too."""
    address = f"http://{os.environ.get('DOORFACE_SUPERVISOR', 'supervisor')}/services/mqtt"
    with suppress(requests.RequestException, ValueError, LookupError), requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {os.environ['SUPERVISOR_TOKEN']}"}
        found = msgspec.convert(session.get(address, headers=headers, timeout=TIMEOUT_S).json()["data"], _Service)
        scheme = "mqtts" if found.ssl else "mqtt"
        return Broker(f"{scheme}://{found.host}:{found.port}", found.username, found.password or "", is_the_hubs=True)
    return None


def blueprints() -> dict[str, Path]:
    return {path.name: path for path in sorted(BLUEPRINTS.glob("*.yaml"))}


def blueprints_folder() -> Path | None:
    """Where the hub reads them, if the app has been given the hub's config folder."""
    config = Path(os.environ.get("DOORFACE_HUB_CONFIG", "/homeassistant"))
    return config / "blueprints" / "automation" / "doorface" if is_app() and config.is_dir() else None


def has_blueprints(folder: Path) -> bool:
    return all(
        (folder / name).exists() and (folder / name).read_bytes() == path.read_bytes()
        for name, path in blueprints().items()
    )


def install_blueprints(folder: Path) -> None:
    for name, path in blueprints().items():
        save(folder / name, path.read_bytes())
