"""The door's folder: the log, and the files that the log points at."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from doorface.access.entries import Entry
from doorface.access.log import Log
from doorface.access.state import kept_files, state_at
from doorface.errors import DoorfaceError
from doorface.files.atomic import remove_abandoned_drafts
from doorface.files.folder_lock import locked_folder
from doorface.files.names import normal_name
from doorface.store.erasing import clip_owner, erase, remove_empty_folders, tag_clips, tagged_id
from doorface.store.files import Files
from doorface.store.state_file import StateFile
from doorface.store.stored import OLD_PICTURE_SETTINGS, Stored

SIGHTINGS = "sightings"
CLIPS = "clips"


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state_file = StateFile(folder / "state")
        self.sightings = folder / SIGHTINGS
        self.clips = folder / CLIPS
        self.files = Files(folder / "files")

    def read(self) -> Stored:
        if not self.folder.is_dir():
            return Stored()
        with locked_folder(self.folder, is_shared=True):
            return self.state_file.read()

    def take(self, entries: Iterable[Entry], files: Mapping[str, bytes] | None = None) -> dict[Path, str]:
        """Adds entries to the log, and keeps those of `files`, by hash, that the door then needs. See `change`."""
        new = list(entries)
        return self.change(lambda stored: replace(stored, log=stored.log.merged(new)), files)

    def change(self, rule: Callable[[Stored], Stored], files: Mapping[str, bytes] | None = None) -> dict[Path, str]:
        """Changes the log, and then erases what it no longer allows. Returns why anything could not be erased.

        The files come first, so that a kill or a full disk leaves the door as it was.
        """
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with locked_folder(self.folder):
            stored = before = self.state_file.read()
            if files and not self.state_file.stamp():
                self.state_file.write(before)
            tag_clips(self.clips, before.log)
            try:
                after = rule(before)
                new = self.files.lacking(kept_files(after.log, after.door).intersection(files or ()))
                for digest in new:
                    self.files.write((files or {})[digest])
                after = replace(after, changes=after.changes + bool(new))
                self.state_file.write(after)
                stored = after
            finally:
                stuck = self._sweep(stored)
        return stuck

    def new_clip(self, name: str, stem: str) -> Path:
        """Where to record a person, so that `pull` fetches the clip and revoking them erases it."""
        stored, name = self.read(), normal_name(name)
        if (person_id := clip_owner(name, stored.log)) in stored.state.revoked:
            raise DoorfaceError(f"{name!r} has been taken off this door; `doorface reinstate` lets them back")
        if not name or name.startswith(".") or not name.isprintable():
            raise DoorfaceError(f"{name!r} cannot be the name of a person's folder")
        folder = self.clips / name.replace("/", "_")
        for each in (self.folder, self.clips, folder):
            each.mkdir(0o700, parents=True, exist_ok=True)
        return folder / ".".join(filter(None, (stem, person_id, "mp4")))

    def pictures(self) -> list[Path]:
        """The sightings and the clips."""
        return sorted([*self.sightings.glob("[!.]*.jpg"), *self.clips.glob("*/[!.]*")])

    def _sweep(self, stored: Stored) -> dict[Path, str]:
        remove_abandoned_drafts(self.folder)
        pictures = [path for path in self.pictures() if is_unwanted(tagged_id(path), stored.log, stored.door)]
        stuck = erase([*self.files.unused(kept_files(stored.log, stored.door)), *pictures])
        if pictures:
            remove_empty_folders(self.clips)
        if self.state_file.stamp():
            with suppress(OSError):
                (self.folder / OLD_PICTURE_SETTINGS).unlink()
        return stuck


def is_unwanted(person_id: str | None, log: Log, door: str) -> bool:
    """Whether a door may keep no picture of this person."""
    return person_id is not None and (log.is_removed(person_id) or person_id in state_at(log, door).revoked)
