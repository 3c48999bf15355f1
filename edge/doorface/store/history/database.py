"""The history's SQLite file, and every change to it."""

import math
import secrets
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.outputs import give_to_folder_owner
from doorface.store.history.visit import Visit

HISTORY_FILE = "history.sqlite"
VERSION = 1
BUSY_TIMEOUT_S = 30.0
COLUMNS = ", ".join(Visit.__struct_fields__)
# The write-ahead log counts towards the size limit.
WAL_PAGES = 64
TRIMMED_SHARE = 0.05

_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS visits (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    visit TEXT NOT NULL UNIQUE, door TEXT NOT NULL, start_ms INTEGER NOT NULL, end_ms INTEGER NOT NULL,
    verdict TEXT NOT NULL, person TEXT, person_id TEXT, reason TEXT, withheld TEXT, score REAL, sighting TEXT,
    bundle TEXT, is_open INTEGER NOT NULL, is_clock_wrong INTEGER NOT NULL,
    logged_ms INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS by_time ON visits (start_ms);
CREATE INDEX IF NOT EXISTS by_door ON visits (door, start_ms);
CREATE INDEX IF NOT EXISTS by_verdict ON visits (verdict, start_ms);
CREATE INDEX IF NOT EXISTS by_person ON visits (person_id, start_ms) WHERE person_id IS NOT NULL;
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class DamagedHistory(DoorfaceError):
    pass


class History:
    """An open log. Each write of a row gives it a higher `seq`, so a reader can ask for what is new."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def add(self, visits: Iterable[Visit], logged_ms: int = 0) -> None:
        """Replaces rows of the same id. Their age counts from `logged_ms` if the door's clock was far off."""
        places = ", ".join("?" * len(Visit.__struct_fields__))
        self.connection.executemany(
            f"INSERT OR REPLACE INTO visits ({COLUMNS}, logged_ms) VALUES ({places}, {int(logged_ms)})",
            map(msgspec.structs.astuple, visits),
        )

    def since(self, seq: int, limit: int) -> tuple[list[Visit], int]:
        """The rows written after `seq`, and the `seq` to ask for next."""
        query = f"SELECT seq, {COLUMNS} FROM visits WHERE seq > ? ORDER BY seq LIMIT ?"
        rows = self.connection.execute(query, (seq, limit)).fetchall()
        return [visit_of(row) for row in rows], rows[-1][0] if rows else seq

    @property
    def last_seq(self) -> int:
        return int(self._value("SELECT coalesce(max(seq), 0) FROM sqlite_sequence"))

    def note(self, key: str) -> str | None:
        value: str | None = self._value("SELECT max(value) FROM notes WHERE key = ?", key)
        return value

    def set_note(self, key: str, value: str) -> None:
        self.connection.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (key, value))

    def erase(self, person_ids: Iterable[str] | None, until_ms: int | None = None) -> int:
        """These people's rows, or with None every row, leaving no trace in the file. Returns how many."""
        query = "DELETE FROM visits" + (" WHERE 1" if until_ms is None else f" WHERE start_ms <= {int(until_ms)}")
        with self.connection:
            if person_ids is None:
                erased = self.connection.execute(query)
            else:
                erased = self.connection.executemany(f"{query} AND person_id = ?", zip(person_ids))
        if erased.rowcount > 0:
            # Moving rows between pages leaves copies that `secure_delete` misses. A full disk has no room for this.
            with suppress(sqlite3.OperationalError):
                self.connection.execute("VACUUM")
        self.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return max(0, erased.rowcount)

    def erase_older(self, cutoff_ms: int) -> None:
        """Spares rows that a wrong clock has dated."""
        self.connection.execute("DELETE FROM visits WHERE start_ms < ? AND NOT is_clock_wrong", (cutoff_ms,))

    def expire(self, cutoff_ms: int, now_ms: int) -> None:
        """Erases rows logged before the cutoff, unless their own time lies between the two."""
        with self.connection:
            self.connection.execute(
                "DELETE FROM visits WHERE (start_ms < ?1 OR start_ms > ?2) AND logged_ms < ?1", (cutoff_ms, now_ms)
            )

    def trim(self, max_bytes: int) -> None:
        """Erases the rows written first, until the rest fit."""
        room = max_bytes // self._value("PRAGMA page_size") - 2 * WAL_PAGES
        while (used := self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")) > room:
            count = math.ceil(self._value("SELECT count(*) FROM visits") * (1 - room / used + TRIMMED_SHARE))
            if not count:
                break
            with self.connection:
                self.connection.execute(
                    "DELETE FROM visits WHERE seq IN (SELECT seq FROM visits ORDER BY seq LIMIT ?)", (count,)
                )
        if self._value("PRAGMA page_count") > room:
            self.connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def _value(self, query: str, *values: object) -> Any:
        return self.connection.execute(query, values).fetchone()[0]


def visit_of(row: Sequence[Any]) -> Visit:
    """From `seq` and the columns."""
    return Visit(*row[1:-2], is_open=bool(row[-2]), is_clock_wrong=bool(row[-1]))  # type: ignore[misc]


@contextmanager
def open_history(path: Path, create: bool = False, is_door: bool = False) -> Iterator[History]:
    """Commits at the end. Without `create`, a missing file reads as an empty log.

    A door writes ahead, which needs no sync for each visit. A site's log stays one file, safe to copy and to share.
    """
    try:
        if create and not path.exists():
            path.touch(0o600)
            give_to_folder_owner(path)
        with closing(sqlite3.connect(path if path.exists() else ":memory:", BUSY_TIMEOUT_S)) as connection:
            history = _prepared(connection, path, is_door)
            with connection:
                yield history
    except sqlite3.OperationalError as error:
        raise DoorfaceError(f"cannot use the history {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise DamagedHistory(f"the history {path} is damaged ({error}); move it away to start a new one") from error


def set_aside(path: Path) -> None:
    """Keeps the last damaged log for `sqlite3 .recover`, and makes way for a new one."""
    for suffix in ("-wal", ""):
        Path(f"{path}.damaged{suffix}").unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").replace(f"{path}.damaged{suffix}")
    Path(f"{path}-shm").unlink(missing_ok=True)


def erase_set_aside(path: Path) -> None:
    """Deletes the damaged history that was set aside. It cannot be edited, so erasing anybody deletes it all."""
    for damaged in path.parent.glob(f"{path.name}.damaged*"):
        damaged.unlink(missing_ok=True)


def _prepared(connection: sqlite3.Connection, path: Path, is_door: bool) -> History:
    history = History(connection)
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise DoorfaceError(f"the history {path} has version {version}, which needs a newer doorface")
    if not version:
        connection.executescript(_SCHEMA)
    if not history.note("id"):
        with connection:
            connection.execute("INSERT OR IGNORE INTO notes VALUES ('id', ?)", (secrets.token_hex(8),))
    connection.execute("PRAGMA secure_delete = ON")
    if is_door:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            f"PRAGMA wal_autocheckpoint = {WAL_PAGES}; PRAGMA journal_size_limit = {WAL_PAGES * 4096};"
        )
    return history
