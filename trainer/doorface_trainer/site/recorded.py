"""What this copy's folders said when they last agreed with the log. An edit is whatever differs from that.

A person's record lies in their own folder, so that an old copy of the folder cannot pass for a new decision.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from doorface.access.entries import derived_id
from doorface.bundle.rules import Rules
from doorface_trainer.site.folder import Site
from doorface_trainer.site.local_files import read_note, save_json

RECORD_FILE = ".recorded"
SAMPLE_BYTES = 2**16
NO_FILES = derived_id([])
"""The `signature` of none."""


class PersonRecord(msgspec.Struct, omit_defaults=True):
    id: str | None = None
    name: str | None = None
    rules: Rules | None = None
    pictures: str | None = None
    """The `signature` of their files."""
    face: str | None = None
    """The hash of what those gave."""


class ListRecord(msgspec.Struct, omit_defaults=True):
    people: frozenset[str] | None = None
    words: dict[str, str] = {}
    """The id that each word in the hosts file meant when it was first read."""


class SiteRecord(msgspec.Struct, omit_defaults=True):
    profile: str | None = None
    time_zone: str | None = None
    models: str | None = None
    """The id of the models that the settings gave."""
    options: str | None = None
    """A hash of those settings."""
    strangers: str | None = None
    """The `signature` of their files."""
    marked: str | None = None
    """The hash of what those gave."""
    lists: dict[str, ListRecord] = {}
    had_folder: list[str] = []
    """Anonymous ids. Such a person's folder is not made again after someone deletes it."""
    erased: list[str] = []
    """The anonymous ids of the removed whose files have been deleted here."""


def person_record(folder: Path, person_id: str) -> PersonRecord:
    """Empty for a folder that was copied from someone else's."""
    record = read_note(folder / RECORD_FILE, PersonRecord)
    return record if record.id == person_id else PersonRecord(person_id)


def save_person_record(folder: Path, record: PersonRecord) -> None:
    save_json(folder / RECORD_FILE, record)


def site_record(site: Site) -> SiteRecord:
    return read_note(site.folder / RECORD_FILE, SiteRecord)


@contextmanager
def changing_site_record(site: Site) -> Iterator[SiteRecord]:
    with site.editing():
        yield (record := site_record(site))
        if record != site_record(site):
            save_json(site.folder / RECORD_FILE, record)


def signature(folder: Path, files: Iterable[Path]) -> str:
    """Changes when a file is added, deleted, moved or rewritten, and not when the site is copied."""
    facts = []
    for file in files:
        with suppress(OSError):
            found = file.stat()
            sample = _sample(file, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
            facts.append((len(file.parts) - len(folder.parts), found.st_size, sample))
    return derived_id(sorted(facts))


@lru_cache(maxsize=100_000)
def _sample(file: Path, size: int, *_times: int) -> str:
    """Samples both ends of a file, since reading whole videos for every page would be slow."""
    with file.open("rb") as stream:
        start = stream.read(SAMPLE_BYTES)
        stream.seek(max(0, size - SAMPLE_BYTES))
        return hashlib.sha256(start + stream.read()).hexdigest()
