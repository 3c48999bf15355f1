"""A workstation's copy of the log: one entry a line."""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec

from doorface.access.entries import AnyEntry, Entry, Reinstated, Resembles, Revoked
from doorface.access.log import Log
from doorface.errors import DoorfaceError
from doorface_trainer.site.local_files import save
from doorface_trainer.site.migration import OLD_FILES, migrated

LOG_FILE = "log.jsonl"
VERSION = 1


class _Header(msgspec.Struct):
    version: int


class LogFile:
    """Neither a damaged file nor a full disk raises, since nothing may hold up a revocation. See `fault`.

    Without a hosts file, one folder may serve doors of many households. It then keeps only whom each door has
    revoked and whom those resemble, and the rest lasts as long as the command.
    """

    def __init__(
        self, place: Callable[[str], Path], lock: Callable[[], AbstractContextManager[object]], is_kept_whole: bool
    ) -> None:
        self.path, self._place, self._lock, self._is_kept_whole = place(LOG_FILE), place, lock, is_kept_whole
        self._reading = threading.RLock()
        self._stamp: object = None
        self._log, self._unsaved = Log(), list[Entry]()
        self._damage: str | None = None
        self._unwritten: str | None = None

    @property
    def fault(self) -> str | None:
        """Why the file may lack entries."""
        return self._damage or self._unwritten

    def require_whole(self) -> None:
        """Call it before letting anyone in: the line that cannot be read may be a revocation."""
        self.read()
        if self._damage:
            raise DoorfaceError(self._damage)

    def read(self) -> Log:
        with self._reading:
            sources = self._sources()
            if (stamp := _stamp(sources)) != self._stamp:
                self._damage, self._stamp = None, stamp
                self._log = Log([*(entry for path in sources for entry in self._entries(path)), *self._unsaved])
            return self._log

    def add(self, entries: Iterable[Entry]) -> Log:
        new = list(entries)
        with self._reading:
            if self.read().merged(new) is self._log and not self._unwritten and self._sources() in ([], [self.path]):
                return self._log
        try:
            with self._lock(), self._reading:
                self._hold(new)
                self._save()
        except (DoorfaceError, OSError) as error:
            with self._reading:
                self._hold(new)
                self._unwritten = str(error)
        return self._log

    def _hold(self, entries: list[Entry]) -> None:
        self._unsaved += [each for each in entries if each.id not in self.read().ids]
        self._log = self.read().merged(entries)

    def _save(self) -> None:
        kept = [each for each in self._log.entries if self._is_kept(each)]
        if self._damage or not (kept or self._sources()):
            return
        others = [path for path in self._sources() if path != self.path]
        save(self.path, msgspec.json.Encoder().encode_lines([_Header(VERSION), *kept]))
        for path in others:
            path.unlink(missing_ok=True)
        self._unsaved = [each for each in self._unsaved if not self._is_kept(each)]
        self._unwritten, self._stamp = None, _stamp([self.path])

    def _is_kept(self, entry: Entry) -> bool:
        is_one_doors = bool(entry.doors) and isinstance(entry, Revoked | Reinstated)
        return self._is_kept_whole or is_one_doors or isinstance(entry, Resembles)

    def _sources(self) -> list[Path]:
        """The file itself, the copies that a synced disk makes when two people write at once, and those of 0.2."""
        copies = [path for path in self.path.parent.glob("*.jsonl") if path.name.startswith(self.path.stem)]
        conflicted = sorted(path for path in copies if "conflict" in path.name.lower())
        return [path for path in (self.path, *conflicted, *map(self._place, OLD_FILES)) if path.is_file()]

    def _entries(self, path: Path) -> list[Entry]:
        entries: list[Entry] = []
        try:
            if path.suffix != ".jsonl":
                return migrated(path)
            header, *lines = path.read_text("utf-8-sig").strip().split("\n")
            if msgspec.json.decode(header, type=_Header).version > VERSION:
                raise DoorfaceError(f"{path} is from a newer doorface; upgrade this workstation")
            entries += (_DECODER.decode(line) for line in lines if line.strip())
        except DoorfaceError as error:
            self._damage = str(error)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            self._damage = f"{path} is damaged ({error}); restore it, or move it away to take the doors' copy"
        return entries


_DECODER: msgspec.json.Decoder[Entry] = msgspec.json.Decoder(AnyEntry)


def _stamp(paths: Iterable[Path]) -> object:
    with suppress(OSError):
        return [(path, (found := path.stat()).st_ino, found.st_mtime_ns, found.st_size) for path in paths]
    return object()
