"""Gives a machine that has no time zone, as a container has none, that of the site or of its owner's browser."""

import os
import time
from contextlib import suppress

from doorface.errors import DoorfaceError
from doorface.store.clock import own_time_zone
from doorface_trainer.site.folder import Site
from doorface_trainer.site.settings import change_settings, read_settings


def adopt_time_zone(site: Site, browsers: str | None = None) -> None:
    """Takes the browser's time zone, if the site has no zone and no door on another machine to take one from."""
    with suppress(DoorfaceError, OSError):
        if own_time_zone() or not site.settings_file.exists():
            return
        is_chosen = browsers and "/" in browsers and not browsers.startswith("Etc/")
        if is_chosen and not read_settings(site).time_zone and all(door.camera for door in site.hosts().listed):
            change_settings(site, {"time_zone": browsers})
        if (zone := read_settings(site).time_zone) and zone != os.environ.get("TZ") and hasattr(time, "tzset"):
            os.environ["TZ"] = zone
            time.tzset()
