"""The TOML config, in which any option of `doorface run` can stand."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from doorface.cameras.source import Kind, Source
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface.files.validation import validated
from doorface.service.installed import InstalledDoor
from doorface.service.picture_settings import with_adjustments
from doorface.service.settings import OPTIONS, ConfigFile, Settings, convert

SERVICE_CONFIG = InstalledDoor().config
PASSWORD_FILE = "mqtt-password"
SECRET_FILE = "event-secret"


def load_settings(config: Path | None, given: Mapping[str, Any]) -> Settings:
    """The settings in force: `configured_settings`, with the changes that a workstation has made to the picture's."""
    settings = configured_settings(config, given)
    return with_adjustments(settings) if config or not settings.bundle else settings


def configured_settings(config: Path | None, given: Mapping[str, Any]) -> Settings:
    """The command line wins over the config. In `given`, None stands for an option that was left out."""
    defaults: dict[str, Any] = InstalledDoor.of_folder(config.parent).default_settings if config else {}
    values = defaults | _read_config(config) if config else {}
    settings = Settings(**values | {key: value for key, value in given.items() if value is not None})
    if not config:
        return settings
    return replace(
        settings,
        mqtt_password_file=settings.mqtt_password_file or _credential(PASSWORD_FILE, config),
        event_secret_file=settings.event_secret_file or _credential(SECRET_FILE, config),
    )


def _credential(name: str, config: Path) -> Path | None:
    """Finds a secret's file. The service cannot read the one beside the config, so systemd gives it a copy."""
    folders = (os.environ.get("CREDENTIALS_DIRECTORY", config.parent), config.parent)
    return next((path for folder in folders if (path := Path(folder, name)).is_file()), None)


def _read_config(path: Path) -> dict[str, Any]:
    table = read_toml(path, "the config")
    if sections := [key for key, value in table.items() if isinstance(value, dict)]:
        raise DoorfaceError(f"the config {path} has a section [{sections[0]}], but its keys stand at the top level")
    validated(table, ConfigFile, f"the config {path}")
    values = {}
    for key, value in table.items():
        try:
            values[key] = _anchored(convert(OPTIONS[key], value), path.parent)
        except (DoorfaceError, click.BadParameter) as error:
            raise DoorfaceError(f"in the config {path}, {key}: {error}") from None
    return values


def _anchored(value: Any, folder: Path) -> Any:
    """Resolves a relative path from the config's folder, since a service has no useful working folder."""
    if isinstance(value, Source) and value.kind is Kind.FILE:
        return Source.parse(str(folder.absolute() / value.location))
    return folder / value if isinstance(value, Path) else value
