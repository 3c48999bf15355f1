"""The doors' pictures in the site folder: fetching them, finding them, and letting them expire."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface_trainer.site.folder import Site
from doorface_trainer.site.grouping import UNGROUPED
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.members import Member
from doorface_trainer.site.pulled import Item, items_in, pulled_groups
from doorface_trainer.site.review import filed_pictures


@dataclass(frozen=True)
class Pulled:
    """What waits in `pulled`, by token."""

    items: dict[str, Item]
    recorded_as: dict[str, str]
    """For each clip, the name that it was recorded under."""
    learned: dict[str, Path]
    """The pictures that were learned from. They outlast their copies in `pulled`, and can still be corrected."""

    @classmethod
    def read(cls, site: Site) -> "Pulled":
        found = [(token_of(item.path.name), item, group) for group in pulled_groups(site) for item in group.items]
        clips = {token: group.recorded_as for token, _, group in found if group.recorded_as}
        learned = {token_of(path.name): path for path in site.learned.glob("*/*@*.jpg")}
        return cls({token: item for token, item, _ in found}, clips, learned)

    @property
    def unnamed(self) -> list[str]:
        return [token for token, item in self.items.items() if not item.person_id and token not in self.recorded_as]

    def paths(self, tokens: list[str]) -> list[Path]:
        if not tokens:
            raise DoorfaceError("choose at least one picture first")
        if len(paths := [path for token in tokens if (path := self.path(token))]) < len(tokens):
            raise DoorfaceError("some of these pictures have been dealt with already, perhaps in another window")
        return paths

    def path(self, token: str) -> Path | None:
        return self.items[token].path if token in self.items else self.learned.get(token)


def token_of(name: str) -> str:
    """Stands for a file in a page, so that no path ever comes from the browser."""
    return sha256(os.fsencode(name))[:20]


def filed_by_token(site: Site, everyone: list[Member]) -> dict[str, Path]:
    return {token_of(file.name): file for file in filed_pictures(site, everyone)}


def drop_expired(site: Site, door: Door, settings: Mapping[str, Any]) -> int:
    """Holds the copies that nobody asked for to the door's own limits, so that faces do not pile up here."""
    if "sightings" not in settings:
        return 0
    keep = settings["sightings_max_count"] if settings["sightings"] else 0
    oldest = time.time() - settings["sightings_max_age_days"] * 86_400
    own, count = [item.path for item in items_in(site.pulled / UNGROUPED) if item.door == door.name], 0
    for rank, path in enumerate(reversed(own)):
        # By when it was fetched, since the door's clock may have been wrong.
        with suppress(FileNotFoundError):
            if rank >= keep or path.stat().st_mtime < oldest:
                path.unlink()
                count += 1
    return count
