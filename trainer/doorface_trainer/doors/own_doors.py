"""The doors that the console runs on this machine: their cameras, their broker, and whether they keep pictures."""

import secrets
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from doorface.cameras.source import Kind, Source
from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.files.folder_lock import locked_folder
from doorface.files.names import parse_device_id
from doorface.files.text_files import read_text
from doorface.publish.login import Login
from doorface.service.config import PASSWORD_FILE, SECRET_FILE, configured_settings
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.hosts_editing import add_door, editing_hosts, find_door, forget_door
from doorface_trainer.site.local_files import read_json, save, save_json
from doorface_trainer.site.settings import change_settings, create_site, read_settings
from doorface_trainer.site.toml_files import editing_toml, set_values

_NEW_CONFIG = """\
# The console runs this door, and starts it again when this file changes.
# Any key of docs/reference/config.md may be added.
# The console itself sets source, second_source, sightings, snapshot, mqtt and mqtt_username.
state_dir = "state"
live_picture = true
"""


class Broker(msgspec.Struct, frozen=True):
    """The broker of this machine's doors. Without an address, the owner has chosen to have none."""

    address: str | None = None
    username: str | None = None
    password: str = ""
    is_the_hubs: bool = False
    """Home Assistant has given it to its app."""

    def login(self, device_id: str) -> Login:
        username = self.username or (device_id if self.password else None)
        return replace(Login.of(parse_broker(self.address or ""), username), password=self.password or None)


def own_doors(site: Site) -> list[Door]:
    """Those that were given a camera on this machine. A copy of the site on another machine has none."""
    return [door for door in site.hosts().listed if door.camera and config_of(door).exists()]


def config_of(door: Door) -> Path:
    assert door.local_config
    return door.local_config


def set_camera(site: Site, device_id: str, source: Source) -> Door:
    """Adds a door on this machine, or gives one another camera."""
    source = _anchored(source)
    with site.editing():
        listed = {door.name: door for door in site.hosts().listed}
        if parse_device_id(device_id) in listed and not listed[device_id].camera:
            raise DoorfaceError(f"the site already has a door called {device_id!r}")
        create_site(site.folder)
        # The config comes first, so that a kill leaves no listed door without one.
        config = _box_of(site) / "doors" / device_id / "doorface.toml"
        if not config.with_name(SECRET_FILE).exists():
            save(config.with_name(SECRET_FILE), f"{secrets.token_hex(32)}\n".encode())
        _configure(site, config, {"device_id": device_id, "source": _as_typed(source)})
        if device_id not in listed:
            return add_door(site, device_id, camera=source.name)
        with editing_hosts(site) as document:
            document["doors"][device_id]["camera"] = source.name
        return find_door(site, device_id)


def set_second_camera(site: Site, device_id: str, source: Source | None) -> None:
    """Gives a door on this machine a second camera, or with None takes it away."""
    with site.editing():
        if not (door := next((each for each in own_doors(site) if each.name == device_id), None)):
            raise DoorfaceError(f"this computer runs no door called {device_id!r}")
        _configure(site, config_of(door), {"second_source": source and _as_typed(_anchored(source))})


def second_camera_of(door: Door) -> str | None:
    """Its name, without any login. None too for a door that this machine does not run, or whose config is broken."""
    with suppress(DoorfaceError):
        if door.camera and (source := configured_settings(config_of(door), {}).second_source):
            return source.name
    return None


def delete_door(site: Site, door: Door) -> None:
    """Takes the door off the list, and deletes its store, faces and passwords.

    It waits for the door's process and for its links to end, since any of them would write there again.
    """
    forget_door(site, door.name)
    if (folder := config_of(door).parent).exists():
        with locked_folder(folder):
            shutil.rmtree(folder)


def set_pictures(site: Site, are_kept: bool) -> None:
    """Whether this machine's doors keep a picture of each visit, and send it to the hub."""
    create_site(site.folder)
    change_settings(site, {"pictures": are_kept})
    configure_doors(site)


def read_broker(site: Site) -> Broker | None:
    """None until the owner has chosen."""
    box = site.hosts().box
    return read_json(box / "broker.json", Broker, "delete it, and connect the broker again") if box else None


def set_broker(site: Site, broker: Broker) -> None:
    with site.editing():
        save_json(_box_of(site) / "broker.json", broker)
        configure_doors(site)


def event_secret(door: Door) -> str:
    return read_text(config_of(door).with_name(SECRET_FILE), "the door's secret").strip()


def configure_doors(site: Site) -> None:
    """Writes the owner's choices into each door's config."""
    with site.editing():
        for door in own_doors(site):
            _configure(site, config_of(door), {})


def _configure(site: Site, config: Path, values: dict[str, object]) -> None:
    if (pictures := read_settings(site).pictures) is not None:
        values |= {"sightings": pictures, "snapshot": pictures}
    if broker := read_broker(site):
        values |= {"mqtt": broker.address, "mqtt_username": broker.username}
        password = config.with_name(PASSWORD_FILE)
        if not password.exists() or password.read_bytes() != broker.password.encode():
            save(password, broker.password.encode())
    with editing_toml(config, lambda draft: configured_settings(draft, {}), _NEW_CONFIG) as document:
        set_values(document, values)


def _anchored(source: Source) -> Source:
    if source.kind is not Kind.FILE:
        return source
    if not Path(source.location).is_file():
        raise DoorfaceError(
            f"there is no video {source.name}; a camera is picamera, jetson, /dev/video0 or rtsp://HOST/PATH"
        )
    return Source.parse(str(Path(source.location).absolute()))


def _as_typed(source: Source) -> str:
    return source.location if source.kind in (Kind.RTSP, Kind.HTTP) else source.name


def _box_of(site: Site) -> Path:
    """The site's part of this machine's own folder. The hosts file names it, so the site may be moved."""
    if not site.hosts().box:
        with editing_hosts(site) as document:
            document["box"] = secrets.token_hex(4)
    box = site.hosts().box
    assert box
    return box
