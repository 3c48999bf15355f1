"""The picture's settings that a workstation has changed. They lie in the store, since the config is root's."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import click
import msgspec

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.validation import validated
from doorface.service.settings import OPTIONS, ConfigFile, Settings, convert, public_settings

CHANGES_FILE = "picture-settings.json"
# All that a workstation may change. None of them names an address or a path.
PICTURE_KEYS = ("zone", "min_face_px", "rotation_deg", "resolution", "max_fps", "noir", "pixel_aspect")


class _Change(msgspec.Struct):
    value: Any
    replaces: Any
    """What the config said. Once that is edited, the config wins again."""


def save_changes(settings: Settings, values: Mapping[str, Any]) -> bool:
    """Keeps a workstation's changes in the store, for the next start. Returns whether anything differs."""
    if refused := values.keys() - set(PICTURE_KEYS):
        raise DoorfaceError(f"{min(refused)!r} can be changed only in the door's own config")
    old = public_settings(settings)
    new = public_settings(replace(settings, **{key: _picture_setting(key, value) for key, value in values.items()}))
    changes = {key: change for key, change in _read_changes(settings).items() if change.value == old[key]}
    for key in values:
        changes[key] = _Change(new[key], changes[key].replaces if key in changes else old[key])
    with replacing(settings.state_dir / CHANGES_FILE) as draft:
        draft.write_bytes(msgspec.json.encode(changes))
    return new != old


def with_changes(settings: Settings) -> Settings:
    changes = _read_changes(settings)
    own = public_settings(settings) if changes else {}
    standing = {key: change.value for key, change in changes.items() if change.replaces == own[key]}
    return replace(settings, **{key: _picture_setting(key, value) for key, value in standing.items()})


def _read_changes(settings: Settings) -> dict[str, _Change]:
    """A file that is absent, another user's or damaged must not stop the door."""
    with suppress(OSError, msgspec.DecodeError, DoorfaceError):
        changes = msgspec.json.decode((settings.state_dir / CHANGES_FILE).read_bytes(), type=dict[str, _Change])
        for key in changes.keys() & PICTURE_KEYS:
            _picture_setting(key, changes[key].value)
        return {key: changes[key] for key in PICTURE_KEYS if key in changes}
    return {}


def _picture_setting(key: str, value: object) -> Any:
    """None stands for the default."""
    if value is None:
        return getattr(Settings, key)
    validated({key: value}, ConfigFile, "the settings")
    try:
        return convert(OPTIONS[key], value)
    except (DoorfaceError, click.BadParameter) as error:
        raise DoorfaceError(f"{key}: {error}") from None
