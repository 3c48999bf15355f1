"""The picture's settings that a workstation has changed. They lie in the log, since the config is root's."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import click

from doorface.access.entries import Adjusted
from doorface.errors import DoorfaceError
from doorface.files.validation import validated
from doorface.service.settings import OPTIONS, ConfigFile, Settings, convert, public_settings
from doorface.store.store import Store

# All that a workstation may change. None of them names an address or a path.
PICTURE_KEYS = ("zone", "min_face_px", "rotation_deg", "resolution", "max_fps", "noir", "pixel_aspect")


def adjust(store: Store, configured: Settings, values: Mapping[str, Any], by: str) -> None:
    """Logs a workstation's changes. `configured` are the settings of the config alone."""
    if refused := values.keys() - set(PICTURE_KEYS):
        raise DoorfaceError(f"{min(refused)!r} can be changed only in the door's own config")
    own, now, stored = public_settings(configured), public_settings(with_adjustments(configured)), store.read()
    new = public_settings(replace(configured, **{key: _picture_setting(key, value) for key, value in values.items()}))
    here = (stored.door,)
    store.take(
        Adjusted(
            by=by,
            subject=key,
            doors=here,
            seen=stored.log.seen([Adjusted], key, here),
            value=new[key],
            replaces=own[key],
        )
        for key in values
        if new[key] != now[key]
    )


def drop_outdated(store: Store, configured: Settings) -> None:
    """Ends each change whose key has since been edited in the config, or undoing that edit would bring it back."""
    with suppress(OSError, DoorfaceError):
        stored, own = store.read(), public_settings(configured)
        here = (stored.door,)
        if keys := [key for key, entry in stored.state.settings.items() if entry.replaces != own.get(key)]:
            store.take(
                Adjusted(subject=key, doors=here, seen=stored.log.seen([Adjusted], key, here), is_dropped=True)
                for key in keys
            )


def with_adjustments(settings: Settings) -> Settings:
    """Applies the picture's settings from the log. If the store cannot be read, the config's own are used."""
    with suppress(OSError, DoorfaceError):
        entries = Store(settings.state_dir).read().state.settings
        own = public_settings(settings) if entries else {}
        standing = [each for key, each in entries.items() if key in PICTURE_KEYS and each.replaces == own[key]]
        return replace(settings, **{each.subject: _picture_setting(each.subject, each.value) for each in standing})
    return settings


def _picture_setting(key: str, value: object) -> Any:
    """None stands for the default."""
    if value is None:
        return getattr(Settings, key)
    validated({key: value}, ConfigFile, "the settings")
    try:
        return convert(OPTIONS[key], value)
    except (DoorfaceError, click.BadParameter) as error:
        raise DoorfaceError(f"{key}: {error}") from None
