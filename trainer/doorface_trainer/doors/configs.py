"""Keeps a copy of each door's config in the site, and gives a replacement the settings of the door that died."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import tomlkit

from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface.link.messages import DoorConfig, GetConfig
from doorface.service.picture_settings import PICTURE_KEYS
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.ssh import checked, run, ssh_command
from doorface_trainer.doors.standing import read_standing, save_standing
from doorface_trainer.site.hosts import Door, valid_host
from doorface_trainer.site.toml_files import editing_toml, set_values

_NEW_FILE = """\
# A copy of this door's config, which `apply` renews and `replace` restores. To change a setting, change the door.
# An address that may hold a password (source, second_source, mqtt) is not copied. If you add it here, it stays.
"""


@dataclass(frozen=True)
class Restored:
    restored: list[str]
    differing: list[str]
    """The keys that still differ from the saved config."""
    problem: str | None = None


def back_up_config(contact: Contact) -> None:
    """The copy of a door that has been replaced is left alone until the new door has its settings."""
    site, config = contact.site, _config(contact)
    with site.editing():
        standing = read_standing(site, contact.name)
        standing.awaits_settings = standing.awaits_settings and bool(_differing(_saved(contact), config))
        save_standing(site, contact.name, standing)
        if (device_id := config.in_force.get("device_id")) and not standing.awaits_settings:
            with editing_toml(site.door_config(contact.name), new=_NEW_FILE) as document:
                kept = {key for key in config.withheld if "://" in str(document.get(key))}
                gone = dict.fromkeys(document.keys() - kept)
                set_values(document, gone | {"device_id": device_id} | config.values)


def restore_settings(contact: Contact, admin: str | None = None) -> Restored:
    """The restricted key can restore only the picture's settings. `admin` is a login there that may use sudo."""
    site, saved = contact.site, _saved(contact)
    if not saved:
        return Restored([], [], f"the site has no copy of its config ({site.door_config(contact.name)})")
    before, problem = _differing(saved, _config(contact)), None
    contact.send()
    standing = read_standing(site, contact.name)
    standing.awaits_settings = True
    save_standing(site, contact.name, standing)
    try:
        if admin:
            _configure(contact, admin, saved)
        if picture := {key: saved.get(key) for key in _differing(saved, _config(contact)) if key in PICTURE_KEYS}:
            contact.adjust(picture)
    except DoorfaceError as error:
        problem = str(error)
    after = _differing(saved, _config(contact))
    back_up_config(contact)
    return Restored([key for key in before if key not in after], after, problem)


def _config(contact: Contact) -> DoorConfig:
    return contact.ask(GetConfig())[0]


def _configure(contact: Contact, admin: str, saved: Mapping[str, Any]) -> None:
    """Lays the saved settings over the new door's, which keeps an address that the copy lacks."""
    login = Door(admin, valid_host(admin), ssh_config=contact.door.ssh_config)
    command = f"sudo -n doorface configure --service {_config(contact).service}"
    document = tomlkit.parse(checked(login, run(ssh_command(login, f"{command} --show"))).decode("utf-8-sig"))
    set_values(document, dict.fromkeys(PICTURE_KEYS) | dict(saved))
    checked(login, run(ssh_command(login, command), tomlkit.dumps(document).encode()))


def _saved(contact: Contact) -> dict[str, Any]:
    path = contact.site.door_config(contact.name)
    return read_toml(path, "the door's saved config") if path.exists() else {}


def _differing(saved: Mapping[str, Any], config: DoorConfig) -> list[str]:
    """An address that the door withholds can be compared only by its host."""

    def is_same(key: str) -> bool:
        if key in config.withheld:
            return urlsplit(config.withheld[key]).hostname == urlsplit(str(saved[key])).hostname
        return saved[key] in (config.values.get(key), config.in_force.get(key))

    added = [key for key in PICTURE_KEYS if saved and key in config.values and key not in saved]
    return [*(key for key in saved if not is_same(key)), *added]
