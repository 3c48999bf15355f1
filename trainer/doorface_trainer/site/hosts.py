"""The hosts file: a site's doors, how to reach each, and whom each gets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.files.names import parse_device_id
from doorface.files.text_files import read_toml_as
from doorface.publish.login import Login
from doorface.service.installed import InstalledDoor, installed_doors
from doorface_trainer.site.box import box_folder

HOSTS_FILE = "doors.toml"
DEFAULT_HOSTS = Path(HOSTS_FILE)
DEFAULT_USERNAME = "technician"
MAX_DOORS = 1000
# ssh would take a leading dash for an option, and may hand the name to a ProxyCommand's shell.
_HOST = re.compile(r"\w[\w.@:%/\[\]-]*")


@dataclass(frozen=True)
class Door:
    name: str
    """Its device id, if it is in the hosts file; otherwise the host as typed."""
    host: str
    """An ssh destination. For a door on this machine, only a description."""
    people: tuple[str, ...] | None = field(default=None, compare=False)
    """Names or ids. None is everyone. With another list, it is still the same door."""
    is_listed: bool = True
    ssh_config: Path | None = None
    local_config: Path | None = None
    """The config of a door that the user or the console runs on this machine."""
    camera: str | None = field(default=None, compare=False)
    """For a door that the console runs, its camera's address without the login and the path."""
    installed: InstalledDoor | None = None
    """A door that the installer put on this machine."""

    @property
    def is_local(self) -> bool:
        return bool(self.local_config or self.installed)


@dataclass(frozen=True)
class Hosts:
    doors: Sequence[Door]
    """Those that a command is to act on."""
    listed: Sequence[Door] = ()
    """All that the file lists."""
    file: Path = DEFAULT_HOSTS
    """It need not exist."""
    mqtt: str | None = field(default=None, repr=False)
    mqtt_username: str | None = None
    mqtt_password_file: Path | None = None
    mqtt_ca_file: Path | None = None
    box: Path | None = None
    """The folder, outside the site, of the doors that the console runs."""

    @property
    def is_whole_site(self) -> bool:
        return set(self.listed) <= set(self.doors) and bool(self.listed or not self.doors)

    def login(self) -> Login:
        """Made only when needed, so that a missing password file holds up nothing that ssh can do."""
        if not self.mqtt:
            raise DoorfaceError("no broker is set in the hosts file")
        address = parse_broker(self.mqtt.strip())
        return Login.of(address, self.mqtt_username, self.mqtt_password_file, self.mqtt_ca_file, DEFAULT_USERNAME)


class _DoorTable(msgspec.Struct, forbid_unknown_fields=True):
    host: str | None = None
    people: Annotated[tuple[str, ...], msgspec.Meta(description='a list, such as ["Anna", "Ben"]')] | None = None
    local: bool = False
    config: str | None = None
    camera: str | None = None


class _HostsFile(msgspec.Struct, forbid_unknown_fields=True):
    mqtt: str | None = None
    mqtt_username: str | None = None
    mqtt_password_file: str | None = None
    mqtt_ca_file: str | None = None
    ssh_config: str | None = None
    box: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-z]{1,32}\Z", description="as `add-door` wrote it")] | None = None
    doors: dict[str, Annotated[_DoorTable, msgspec.Meta(description="a table, such as [doors.porch]")]] = {}


def read_hosts(file: Path | None, chosen: Sequence[str] = (), may_be_empty: bool = False) -> Hosts:
    """`chosen` are doors of the file, by id or host, or any other ssh destinations. With none, it is every door."""
    path = file or DEFAULT_HOSTS
    is_absent = (may_be_empty or not file) and not path.exists()
    if is_absent and not chosen and not may_be_empty:
        raise DoorfaceError(f"there is no {HOSTS_FILE} here; give the hosts file with --hosts FILE")
    content = _HostsFile() if is_absent else read_toml_as(path, "the hosts file", _HostsFile)
    ssh_config = _place(content.ssh_config, path)
    box = box_folder() / content.box if content.box else None
    listed = _doors(content, path, ssh_config, box)
    doors = list(dict.fromkeys(_choose(word, listed, ssh_config) for word in chosen)) or listed
    if not doors and not may_be_empty:
        raise DoorfaceError(f"the hosts file {path} lists no doors; add a table such as [doors.porch] for each")
    files = (_place(content.mqtt_password_file, path), _place(content.mqtt_ca_file, path))
    return Hosts(doors, listed, path, content.mqtt, content.mqtt_username, *files, box)


def valid_host(host: str) -> str:
    if not _HOST.fullmatch(host):
        raise DoorfaceError(
            f"{host!r} is not a host; write [USER@]HOST, ssh://USER@HOST:PORT, or a name from ssh's config"
        )
    return host


def _doors(content: _HostsFile, path: Path, ssh_config: Path | None, box: Path | None) -> list[Door]:
    if len(content.doors) > MAX_DOORS:
        raise DoorfaceError(f"the hosts file {path} lists more than the limit of {MAX_DOORS} doors")
    by_host: dict[str, Door] = {}
    for name, table in content.doors.items():
        try:
            door = _door(parse_device_id(name), table, path, ssh_config, box)
            if (first := by_host.setdefault(door.host, door)) is not door:
                raise DoorfaceError(f"it has the same host as the door {first.name!r}")
        except DoorfaceError as error:
            raise DoorfaceError(f"in the hosts file {path}, the door {name!r}: {error}") from None
    return list(by_host.values())


def _door(name: str, table: _DoorTable, path: Path, ssh_config: Path | None, box: Path | None) -> Door:
    if table.camera is not None:
        if not box or not table.camera or table.host or table.local or table.config:
            raise DoorfaceError("a door with a `camera` is made by `doorface-train add-door ID --camera SOURCE`")
        own = box / "doors" / name / "doorface.toml"
        return Door(name, f"this machine ({own})", table.people, local_config=own, camera=table.camera)
    if not table.local and table.config is None:
        return Door(
            name, valid_host((name if table.host is None else table.host).strip()), table.people, True, ssh_config
        )
    if table.host is not None:
        raise DoorfaceError("a door with `local` or `config` is on this machine, and has no `host`")
    if config := _place(table.config, path):
        return Door(name, f"this machine ({config})", table.people, local_config=config.absolute())
    installed = InstalledDoor(name) if InstalledDoor(name) in installed_doors() else InstalledDoor()
    return Door(name, f"this machine ({installed.service})", table.people, installed=installed)


def _choose(word: str, listed: Sequence[Door], ssh_config: Path | None) -> Door:
    """Finds the listed door that a word means, by any spelling, so that its list of people still applies."""
    named = [door for door in listed if door.name == word] or [door for door in listed if door.host == word]
    found = named or [door for door in listed if _is_same_login(door.host, word)]
    if len(found) > 1:
        raise DoorfaceError(f"{word} has several doors; name one of {', '.join(door.name for door in found)}")
    return found[0] if found else Door(word, valid_host(word), None, False, ssh_config)


def _is_same_login(host: str, other: str) -> bool:
    """Each door of a machine has a user of its own. Any other user reaches the first door."""
    (user, _, machine), (other_user, _, other_machine) = host.rpartition("@"), other.rpartition("@")
    is_same_door = not other_user or InstalledDoor.of_service(user) == InstalledDoor.of_service(other_user)
    return machine.lower() == other_machine.lower() and is_same_door


def _place(text: str | None, hosts_file: Path) -> Path | None:
    return None if text is None else hosts_file.parent / Path(text).expanduser()
