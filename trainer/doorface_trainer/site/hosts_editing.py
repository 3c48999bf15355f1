"""Adds doors to the site's hosts file, changes whom they get, and takes them out."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit

from doorface.errors import DoorfaceError
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door, read_hosts
from doorface_trainer.site.settings import path_in
from doorface_trainer.site.toml_files import editing_toml, set_values

_NEW_FILE = """\
# The site's doors, and its broker if it has one. See docs/reference/site.md.
# mqtt = "mqtts://hub.example"
# mqtt_password_file = "broker-password"
"""


def find_door(site: Site, device_id: str) -> Door:
    doors = {door.name: door for door in site.hosts().listed}
    if device_id not in doors:
        raise DoorfaceError(f"{site.hosts_file} has no door {device_id!r}; it has {', '.join(doors) or 'none'}")
    return doors[device_id]


def add_door(
    site: Site,
    device_id: str,
    host: str | None = None,
    people: Sequence[str] | None = None,
    config: Path | None = None,
    camera: str | None = None,
) -> Door:
    """Lists a door, without contacting it. With no `host` it is on this machine."""
    with editing_hosts(site) as document:
        doors = document.setdefault("doors", tomlkit.table(is_super_table=True))
        if device_id in doors:
            raise DoorfaceError(f"the site already has a door called {device_id!r}")
        place = {"host": host} if host is not None else {"config": path_in(site, config)} if config else {"local": True}
        place = {"camera": camera} if camera else place
        # A [table] among dotted keys would swallow those that follow it.
        is_dotted = re.search(r"^\s*doors\s*\.", document.as_string(), re.MULTILINE)
        table = tomlkit.inline_table() if is_dotted else {}
        table.update(place | ({} if people is None else {"people": list(people)}))
        doors[device_id] = table
    return find_door(site, device_id)


def set_door_people(site: Site, device_id: str, people: Sequence[str] | None) -> None:
    """Names or ids; None is everyone. The list's comments and layout stay."""
    with editing_hosts(site) as document:
        table = document["doors"][find_door(site, device_id).name]
        if people is None or "people" not in table:
            set_values(table, {"people": None if people is None else list(people)})
            return
        listed = table["people"]
        for index in reversed(range(len(listed))):
            if listed[index] not in people:
                del listed[index]
        listed.extend([word for word in people if word not in listed])


def forget_door(site: Site, device_id: str) -> None:
    """Takes a door out of the hosts file. It keeps what it holds, and hears of no later revocation."""
    with editing_hosts(site) as document:
        del document["doors"][find_door(site, device_id).name]


@contextmanager
def editing_hosts(site: Site) -> Iterator[Any]:
    """Yields the hosts file as a tomlkit document. A change that would make it invalid is refused."""
    with site.editing():
        site.hosts()
        with editing_toml(site.hosts_file, lambda draft: read_hosts(draft, may_be_empty=True), _NEW_FILE) as document:
            yield document
