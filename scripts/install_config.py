"""Prints the config that install.sh is to give a door, once it is sure that every door of the machine can run.

It runs on the newly installed program, before anything is switched over to that.
"""

import importlib
import json
import re
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from doorface.cameras.picamera import require_picamera2
from doorface.cameras.source import Kind
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_text, read_toml
from doorface.service.config import load_settings
from doorface.service.installed import InstalledDoor, installed_doors
from doorface.service.settings import Settings
from doorface.vision.network import load_onnxruntime

TEMPLATE = Path(__file__).parents[1] / "config" / "doorface.toml"
# What an added door takes from the first. Its login is its own, and so is every choice about pictures.
INHERITED = ("mqtt", "mqtt_ca_file", "discovery", "discovery_prefix")
WIRED_CAMERAS = (Kind.PICAMERA, Kind.JETSON, Kind.V4L2)


def with_value(text: str, key: str, value: object) -> str:
    """Sets a key on its own line, or in place of its commented default, and keeps the rest of the file."""
    line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
    for start in (r"[ \t]*", "#"):
        if old := re.search(rf"""(?m)^{start}["']?{key}["']?[ \t]*=[^\r\n]*""", text):
            return text[: old.start()] + line + text[old.end() :]
    return f"{text.rstrip()}\n{line}\n"


def new_config(door: InstalledDoor, given: Path | None, changes: Mapping[str, Any], first_camera: str) -> str:
    base = given or (door.config if door.config.exists() else TEMPLATE)
    values = {key: value for key, value in changes.items() if value is not None}
    if base == TEMPLATE and door.name:
        if "source" not in values:
            raise DoorfaceError(f"the new door {door.name!r} needs a camera; give --source or --config")
        values = _inherited() | {"device_id": door.name} | values
    elif base == TEMPLATE:
        values = {"source": first_camera} | values
    load_settings(base, {})  # Here a fault is blamed on the user's own file.
    text = read_text(base, "the config")
    for key, value in values.items():
        text = with_value(text, key, value)
    return text


def _inherited() -> dict[str, Any]:
    first = InstalledDoor().config
    values = {key: value for key, value in read_toml(first, "the config").items() if key in INHERITED}
    if "mqtt_ca_file" in values:
        values["mqtt_ca_file"] = str(first.parent / values["mqtt_ca_file"])
    return values


def settings_of(door: InstalledDoor, text: str) -> Settings:
    """As the door will read them, once the text is in place."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "doorface.toml")
        draft.write_text(text, "utf-8")
        written: dict[str, Any] = read_toml(draft, "the config")
        try:
            settings = load_settings(draft, {})
        except DoorfaceError as error:
            raise DoorfaceError(str(error).replace(str(draft), f"for {door.service}")) from None
    unwritten: dict[str, Any] = {key: value for key, value in door.default_settings.items() if key not in written}
    return replace(settings, **unwritten)


def require_apart(doors: Mapping[InstalledDoor, Settings]) -> None:
    holders: dict[tuple[str, object], InstalledDoor] = {}
    for door, settings in doors.items():
        settings.required_source()
        claims = [(f"the id {settings.door!r}", None), (f"the store {settings.state_dir}", None)]
        wired = [("one camera", source.device) for source in settings.sources if source.kind in WIRED_CAMERAS]
        for claim in (*claims, *wired):
            if (holder := holders.setdefault(claim, door)) != door:
                raise DoorfaceError(f"{holder.service} and {door.service} would share {claim[0]}; give each its own")


def require_libraries(doors: Mapping[InstalledDoor, Settings]) -> None:
    for module in ("av", "doorface.service.run", "doorface.service.hub"):
        importlib.import_module(module)
    load_onnxruntime()
    if any(source.kind is Kind.PICAMERA for settings in doors.values() for source in settings.sources):
        require_picamera2()


@click.command()
@click.option("--door", "name", default="")
@click.option("--config", type=Path)
@click.option("--first-camera", default="/dev/video0")
@click.option("--source")
@click.option("--device-id")
@click.option("--live-picture/--no-live-picture", default=None)
@click.option("--pictures", is_flag=True)
def main(name: str, config: Path | None, first_camera: str, pictures: bool, **changes: Any) -> None:
    door = InstalledDoor(name)
    changes |= dict.fromkeys(("live_picture", "sightings", "snapshot") if pictures else (), True)
    try:
        text = new_config(door, config, changes, first_camera)
        doors = {other: load_settings(other.config, {}) for other in installed_doors() if other != door}
        doors[door] = settings_of(door, text)
        require_apart(doors)
        require_libraries(doors)
    except DoorfaceError as error:
        raise click.ClickException(str(error)) from error
    sys.stdout.buffer.write(text.encode())


if __name__ == "__main__":
    main()
