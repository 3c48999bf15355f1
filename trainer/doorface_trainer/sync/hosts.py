"""The hosts file: a site's doors, how to reach each, and whom each gets."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from doorface.address import parse_broker
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface.publish.login import Login

HOSTS_FILE = "doors.toml"
DEFAULT_HOSTS = Path(HOSTS_FILE)
DEFAULT_USERNAME = "technician"
MAX_DOORS = 1000
_DEVICE_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
# ssh would take a leading dash for an option, and may hand the name to a ProxyCommand's shell.
_HOST = re.compile(r"\w[\w.@:%/\[\]-]*")
_FILE_KEYS = ("mqtt_password_file", "mqtt_ca_file", "ssh_config")
_SITE_KEYS = {"mqtt": str, "mqtt_username": str, **dict.fromkeys(_FILE_KEYS, str), "doors": dict}
_DOOR_KEYS = {"host": str, "people": list}
_KINDS: dict[type, str] = {
    str: "text in quotes",
    list: 'a list, such as ["Anna", "Ben"]',
    dict: "a table, such as [doors.porch]",
}


@dataclass(frozen=True)
class Door:
    name: str
    """Its device id, if it is in the hosts file; otherwise the host as typed."""
    host: str
    people: tuple[str, ...] | None = None
    """Names or ids. None is everyone."""
    is_listed: bool = True
    ssh_config: Path | None = None


@dataclass(frozen=True)
class Hosts:
    doors: Sequence[Door]
    mqtt: str | None = field(default=None, repr=False)
    mqtt_username: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None

    def login(self) -> Login:
        """Made only when needed, so that a missing password file holds up nothing that ssh can do."""
        if not self.mqtt:
            raise DoorfaceError("no broker is set; add `mqtt` to the hosts file")
        address = parse_broker(self.mqtt.strip())
        return Login.of(address, self.mqtt_username, self.mqtt_password_file, self.mqtt_ca_file, DEFAULT_USERNAME)


def read_hosts(hosts: Path | None, chosen: Sequence[str], may_be_empty: bool = False) -> Hosts:
    """`chosen` are doors of the file, by id or host, or any other ssh destinations. With none, it is every door."""
    path = hosts or DEFAULT_HOSTS
    if may_be_empty and not path.exists():
        return Hosts([])
    if not hosts and not path.exists():
        if not chosen:
            raise DoorfaceError(f"there is no {DEFAULT_HOSTS} here; give the hosts file with --hosts FILE")
        return Hosts([_unlisted(host, None) for host in dict.fromkeys(chosen)])
    settings = _checked(read_toml(path, "the hosts file"), _SITE_KEYS, f"the hosts file {path}")
    files = {key: path.parent / Path(settings[key]).expanduser() for key in _FILE_KEYS if key in settings}
    doors = _doors(settings.get("doors", {}), path, files.get("ssh_config"))
    if chosen:
        # However a listed door is spelt, its list of people must still apply.
        known = {_machine(door.host): door for door in doors} | {door.host: door for door in doors}
        known |= {door.name: door for door in doors}
        found = (
            known.get(word) or known.get(_machine(word)) or _unlisted(word, files.get("ssh_config")) for word in chosen
        )
        doors = list(dict.fromkeys(found))
    if not doors and not may_be_empty:
        raise DoorfaceError(f"the hosts file {path} lists no doors; add a table such as [doors.porch] for each")
    return Hosts(
        doors,
        settings.get("mqtt"),
        settings.get("mqtt_username"),
        files.get("mqtt_password_file"),
        files.get("mqtt_ca_file"),
    )


def _doors(tables: Mapping[str, Any], path: Path, ssh_config: Path | None) -> list[Door]:
    if len(tables) > MAX_DOORS:
        raise DoorfaceError(f"the hosts file {path} lists more than the limit of {MAX_DOORS} doors")
    doors: dict[str, Door] = {}
    for name, table in tables.items():
        where = f"the door {name!r} in {path}"
        if not _DEVICE_ID.fullmatch(name):
            raise DoorfaceError(f"{where} must be named by its device id: ASCII letters, digits, '_' or '-'")
        if not isinstance(table, dict):
            raise DoorfaceError(f"{where} must be a table: [doors.{name}], with its host on the next line")
        people = _checked(table, _DOOR_KEYS, where).get("people")
        if not all(isinstance(word, str) for word in people or ()):
            raise DoorfaceError(f"in {where}, each of the people must be a name in quotes")
        host = _valid_host(table.get("host", name).strip())
        if host in doors:
            raise DoorfaceError(f"{where} has the same host as the door {doors[host].name!r}")
        doors[host] = Door(name, host, None if people is None else tuple(people), True, ssh_config)
    return list(doors.values())


def _checked(table: dict[str, Any], kinds: Mapping[str, type], where: str) -> dict[str, Any]:
    for key, value in table.items():
        if key not in kinds:
            raise DoorfaceError(f"{where} has an unknown key {key!r}; the keys are {', '.join(kinds)}")
        if not isinstance(value, kinds[key]):
            raise DoorfaceError(f"in {where}, {key} must be {_KINDS[kinds[key]]}")
    return table


def _unlisted(host: str, ssh_config: Path | None) -> Door:
    return Door(host, _valid_host(host), None, False, ssh_config)


def _machine(host: str) -> str:
    return host.rpartition("@")[2].lower()


def _valid_host(host: str) -> str:
    if not _HOST.fullmatch(host):
        raise DoorfaceError(
            f"{host!r} is not a host; write [USER@]HOST, ssh://USER@HOST:PORT, or a name from ssh's config"
        )
    return host
