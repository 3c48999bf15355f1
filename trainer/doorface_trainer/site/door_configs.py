"""Keeps a copy of each door's config in the site, and gives a replacement the settings of the door that died."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
import tomlkit

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface.service.picture_settings import PICTURE_KEYS
from doorface.service.sync.protocol import typed
from doorface_trainer.site.confirmed import Confirmed, ask_doors, changing_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import gather
from doorface_trainer.site.toml_files import editing_toml, set_values
from doorface_trainer.sync.control import change_settings
from doorface_trainer.sync.hosts import Door, valid_host
from doorface_trainer.sync.remote import OutdatedDoor, ask, checked, run, ssh_command

_NEW_FILE = """\
# A copy of this door's config, which `apply` renews and `replace` restores. To change a setting, change the door.
# An address that may hold a password (source, mqtt) is not copied. If you add it here, it stays.
"""


class DoorConfig(msgspec.Struct, frozen=True):
    values: dict[str, Any]
    """The config's own keys, with the picture's settings as they are in force."""
    in_force: dict[str, Any]
    """Every setting that is no secret, defaults included."""
    withheld: dict[str, str]
    """Addresses that may hold a password, cut to their host and port."""
    device_id: str | None
    """None for a door that runs without a config."""
    machine: str | None
    service: Annotated[str, msgspec.Meta(pattern=r"^doorface[a-z0-9_-]*\Z")]
    """The name of its unit. The pattern matters: it goes into a command that runs as root."""


@dataclass(frozen=True)
class Restored:
    restored: list[str]
    differing: list[str]
    """The keys that still differ from the saved config."""
    problem: str | None = None


def door_config(door: Door) -> DoorConfig:
    return typed(ask(door, {"verb": "config"})[0], DoorConfig)


def check_device_id(door: Door) -> None:
    """Raises unless the door answers, and goes by the id that it is listed under: suspensions are sent to that id."""
    with suppress(OutdatedDoor):
        if (own := door_config(door).device_id) not in (None, door.name):
            raise DoorfaceError(f"that door's device id is {own!r}, not {door.name!r}")


def back_up(site: Site, door: Door) -> None:
    """Copies into the site what would otherwise die with the door: its config and its history."""
    back_up_config(site, door)
    gather(site, door)


def back_up_config(site: Site, door: Door) -> None:
    """The copy of a door that has been replaced is left alone until the new door has its settings."""
    config, path = door_config(door), site.door_config(door.name)
    with changing_confirmed(site) as record:
        noted = record.setdefault(door.name, Confirmed())
        noted.awaits_settings |= noted.machine not in (None, config.machine)
        noted.machine = config.machine
        noted.awaits_settings = noted.awaits_settings and bool(_differing(_saved(site, door), config))
        if config.device_id and not noted.awaits_settings:
            with editing_toml(path, new=_NEW_FILE) as document:
                kept = {key for key in config.withheld if "://" in str(document.get(key))}
                gone = dict.fromkeys(document.keys() - kept)
                set_values(document, gone | {"device_id": config.device_id} | config.values)


def set_picture_settings(site: Site, door: Door, values: Mapping[str, object]) -> bool:
    """`change_settings`, which also renews the site's copy."""
    is_restarting = change_settings(door, values)
    back_up_config(site, door)
    return is_restarting


def restore_settings(site: Site, door: Door, admin: str | None = None) -> Restored:
    """The restricted key can restore only the picture's settings. `admin` is a login there that may use sudo."""
    saved = _saved(site, door)
    if not saved:
        return Restored([], [], f"the site has no copy of its config ({site.door_config(door.name)})")
    ask_doors(site, [door])
    with changing_confirmed(site) as record:
        record.setdefault(door.name, Confirmed()).awaits_settings = True
    before, problem = _differing(saved, door_config(door)), None
    try:
        if admin:
            _configure(door, admin, saved)
        if picture := {key: saved.get(key) for key in _differing(saved, door_config(door)) if key in PICTURE_KEYS}:
            change_settings(door, picture)
    except DoorfaceError as error:
        problem = str(error)
    after = _differing(saved, door_config(door))
    back_up_config(site, door)
    return Restored([key for key in before if key not in after], after, problem)


def _configure(door: Door, admin: str, saved: Mapping[str, Any]) -> None:
    """Lays the saved settings over the new door's, which keeps an address that the copy lacks."""
    login = Door(admin, valid_host(admin), ssh_config=door.ssh_config)
    command = f"sudo -n doorface configure --service {door_config(door).service}"
    document = tomlkit.parse(checked(login, run(ssh_command(login, f"{command} --show"))).decode("utf-8-sig"))
    set_values(document, dict.fromkeys(PICTURE_KEYS) | dict(saved))
    checked(login, run(ssh_command(login, command), tomlkit.dumps(document).encode()))


def _saved(site: Site, door: Door) -> dict[str, Any]:
    path = site.door_config(door.name)
    return read_toml(path, "the door's saved config") if path.exists() else {}


def _differing(saved: Mapping[str, Any], config: DoorConfig) -> list[str]:
    """An address that the door withholds can be compared only by its host."""

    def is_same(key: str) -> bool:
        if key in config.withheld:
            return urlsplit(config.withheld[key]).hostname == urlsplit(str(saved[key])).hostname
        return saved[key] in (config.values.get(key), config.in_force.get(key))

    added = [key for key in PICTURE_KEYS if saved and key in config.values and key not in saved]
    return [*(key for key in saved if not is_same(key)), *added]
