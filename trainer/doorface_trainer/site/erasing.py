"""Deletes from the site folder all that shows a removed person's face or name, but for their visits."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from doorface.access.entries import Enrolled, Learned, anonymous
from doorface.access.log import Log
from doorface.access.state import kept_files
from doorface.errors import DoorfaceError
from doorface.store.erasing import erase, remove_empty_folders
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.enrol.people import kept_id, original_first, sort_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.learned import files_of_removed
from doorface_trainer.site.pulled import CLIPS, pulled_groups, refresh_contact_sheet
from doorface_trainer.site.recorded import SiteRecord, signature
from doorface_trainer.site.review import forget_decisions

TRASH_PREFIX = ".removed-"
# Release 0.2 kept names in these.
_OLD_RECORDS = ("builds.json", "doors.json", "site.doorface")


def erase_removed(site: Site, log: Log, record: SiteRecord) -> None:
    """Deletes the files of newly removed people. A folder that is put back later is left out, but not deleted."""
    if new := set(log.removed) - set(record.erased):
        # In one step each, so that a kill never leaves photos without their id.
        for folder in list(_folders_of(site, new)):
            folder.rename(site.people / f"{TRASH_PREFIX}{secrets.token_hex(4)}")
        made = [site.bundle, site.report, site.records / "scratch", *(site.records / name for name in _OLD_RECORDS)]
        _erase([*made, *_pulled(site, log)])
        remove_empty_folders(site.pulled / CLIPS)
        remove_empty_folders(site.pulled)
        forget_decisions(site, log)
        refresh_contact_sheet(site)
    # A link is removed, and what it points to is left: that may be a photo library.
    _erase([*site.people.glob(f"{TRASH_PREFIX}*"), *files_of_removed(site, log), *site.files.unused(site_files(log))])
    if new:
        forget_removed_files(default_folder())
        record.erased = log.removed


def site_files(log: Log) -> set[str]:
    """What any door may need, and the faces of the revoked, who keep their folders too."""
    faces = {each.file for key in log.person_ids for each in log.standing(Enrolled, key) if each.file}
    faces |= {each.file for key in log.person_ids for each in log.standing(Learned, key) if each.file}
    return faces.union(*(kept_files(log, door) for door in (None, *log.doors)))


def _folders_of(site: Site, removed: set[str]) -> Iterator[Path]:
    """Their own folder and its copies. Someone else's that began as a copy, hidden files and all, stays."""
    by_id: dict[str, list[Path]] = {}
    for folder in filter(Path.is_dir, site.people.glob("[!.]*")):
        with suppress(DoorfaceError, OSError):
            if (key := kept_id(folder)) and anonymous(key) in removed:
                by_id.setdefault(key, []).append(folder)
    for folders in by_id.values():
        own = min(folders, key=original_first)
        pictures = _pictures(own)
        yield from (each for each in folders if own.name in each.name or _pictures(each) & pictures)


def _pictures(folder: Path) -> set[str]:
    return {signature(file.parent, [file]) for file in sort_files(folder)[0]}


def _pulled(site: Site, log: Log) -> Iterator[Path]:
    """Their pulled files. A group shows one face, so all of it counts if the doors took most of it for them."""
    for group in pulled_groups(site):
        for item in group.items:
            if any(key and log.is_removed(key) for key in (item.person_id, group.taken_for)):
                yield item.path


def _erase(paths: list[Path]) -> None:
    for path, cause in erase(paths).items():
        raise DoorfaceError(f"cannot delete {path}: {cause}")
