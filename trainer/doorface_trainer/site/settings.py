"""`site.toml`: the site's name, and how its bundle is built."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo

import msgspec

from doorface.files.text_files import read_toml_as
from doorface.store.defaults import DEFAULT_HISTORY_DAYS
from doorface.vision.profiles import PROFILES
from doorface_trainer.site.folder import Site
from doorface_trainer.site.local_files import make_private_folder
from doorface_trainer.site.toml_files import editing_toml, set_values

DEFAULT_NAME = "home"
DEFAULT_PROFILE = "learned"
_NEW_FILE = "# This site's name, and the options that `doorface-train apply` builds with. See docs/reference/site.md.\n"


class SiteSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A name or profile that is not set is taken from the doors when the site is first applied."""

    name: (
        Annotated[str, msgspec.Meta(min_length=1, max_length=255, description="1 to 255 characters in quotes")] | None
    ) = None
    profile: str | None = None
    weights: str | None = None
    models: str | None = None
    time_zone: str | None = None
    """Of everyone's dates and hours. If it is not set, the first `apply` takes the doors' or this computer's."""
    history_max_age_days: Annotated[int, msgspec.Meta(ge=1, le=36_500)] | None = None
    """If it is not set, the site keeps every visit."""
    pictures: bool | None = None
    """Whether the doors that the console runs keep and send pictures of visitors. They do not until it is set."""
    learning: bool = True
    """Whether the site learns from authenticated visits."""

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.time_zone) if self.time_zone else None

    def __post_init__(self) -> None:
        try:
            _ = self.zone
        except (LookupError, ValueError, OSError):
            raise ValueError('time_zone must be a name such as "Europe/Berlin"') from None
        if self.profile is not None and self.profile not in PROFILES:
            raise ValueError(f"profile must be one of {', '.join(PROFILES)}")


def create_site(
    folder: Path,
    name: str | None = None,
    profile: str | None = None,
    weights: Path | None = None,
    models: Path | None = None,
) -> Site:
    """Makes the folder a site, if it is none yet, and changes the settings that are given. Nothing in it is lost."""
    site = Site(folder.absolute())
    make_private_folder(site.people)
    make_private_folder(site.strangers)
    paths = {key: path_in(site, path) for key, path in (("weights", weights), ("models", models)) if path}
    given = {key: value for key, value in (("name", name), ("profile", profile)) if value is not None}
    is_new = not site.settings_file.exists() and not site.history.exists()
    change_settings(site, {**given, **paths, **({"history_max_age_days": DEFAULT_HISTORY_DAYS} if is_new else {})})
    return site


def change_settings(site: Site, values: Mapping[str, object]) -> None:
    with site.editing(), editing_toml(site.settings_file, _read, _NEW_FILE) as document:
        set_values(document, values)


def read_settings(site: Site) -> SiteSettings:
    return _read(site.settings_file) if site.settings_file.exists() else SiteSettings()


def path_in(site: Site, path: Path) -> str:
    """A path as the site's files spell it: relative if it lies in the folder, so that a copy works elsewhere."""
    path = path.absolute()
    return (path.relative_to(site.folder) if path.is_relative_to(site.folder) else path).as_posix()


def _read(path: Path) -> SiteSettings:
    return read_toml_as(path, "the site's settings", SiteSettings)
