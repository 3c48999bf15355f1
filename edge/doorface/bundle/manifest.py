"""What a bundle holds, by hash. See `docs/bundle.md`."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from doorface.errors import DoorfaceError
from doorface.names import printable
from doorface.vision.model.events import Person

FORMAT_VERSION = 1
MAX_PEOPLE = 1000
MAX_MODELS = 100
PERSON_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
BUNDLE_ID = re.compile(r"[0-9a-f]{12}")
_MODEL_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_TEXT = re.compile(r"[^\0\ud800-\udfff]{1,255}")


@dataclass(frozen=True)
class Listed:
    """A person, and the hash of their file."""

    name: str
    id: str
    sha256: str

    @property
    def person(self) -> Person:
        return Person(self.name, self.id)


@dataclass(frozen=True)
class Manifest:
    format_version: int
    id: str
    """The start of the hash of the bundle's own manifest, which covers every file."""
    site: str
    created: str
    profile: str
    models: Mapping[str, str]
    """Hashes, by the model's name."""
    people: tuple[Listed, ...]

    @property
    def files(self) -> dict[str, str]:
        """Hashes, by the name in the zip."""
        models = {model_file(name): digest for name, digest in self.models.items()}
        return models | {person_file(listed.id): listed.sha256 for listed in self.people}

    @property
    def time(self) -> datetime:
        return parse_time(self.created)

    def only(self, ids: Container[str]) -> "Manifest":
        return replace(self, people=tuple(listed for listed in self.people if listed.id in ids))


def model_file(name: str) -> str:
    return f"models/{name}"


def person_file(person_id: str) -> str:
    return f"people/{person_id}.npz"


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def parse_time(text: str) -> datetime:
    # Python 3.10 does not know the Z.
    time = datetime.fromisoformat(text.replace("Z", "+00:00"))
    if time.tzinfo is None:
        raise ValueError(f"its date {text!r} has no time zone")
    return time


def is_called(person: Person, word: str) -> bool:
    """By id or by name. macOS and Linux spell accents differently."""
    return word == person.id or unicodedata.normalize("NFC", word) == unicodedata.normalize("NFC", person.name)


def names(people: Iterable[Person | Listed]) -> str:
    return ", ".join(printable(person.name) for person in people) or "nobody"


def parse_manifest(content: bytes) -> Manifest:
    fields = json.loads(content)
    version = _field(fields, "format_version", int)
    if version > FORMAT_VERSION:
        raise DoorfaceError(
            f"the bundle has format version {version}, which is newer than this doorface reads ({FORMAT_VERSION});"
            " upgrade doorface"
        )
    models, people = _field(fields, "models", list), _field(fields, "people", list)
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    if not people:
        raise ValueError("it lists nobody")
    if len(people) > MAX_PEOPLE or len(models) > MAX_MODELS:
        raise ValueError(f"it lists more than the limit of {MAX_PEOPLE} people or {MAX_MODELS} models")
    hashes = _field(fields, "files", dict)

    def hash_of(file: str) -> str:
        return _valid(hashes.get(file), _SHA256, f"hash of {file}")

    def listed(entry: Any) -> Listed:
        person_id = _valid(_field(entry, "id", str), PERSON_ID, "person id")
        return Listed(_valid(entry.get("name"), _TEXT, "name"), person_id, hash_of(person_file(person_id)))

    site, created, profile = (_valid(fields.get(key), _TEXT, key) for key in ("site", "created", "profile"))
    parse_time(created)
    model_hashes = {_valid(name, _MODEL_NAME, "model name"): hash_of(model_file(name)) for name in models}
    manifest = Manifest(version, sha256(content)[:12], site, created, profile, model_hashes, tuple(map(listed, people)))
    if any(len({getattr(each, key) for each in manifest.people}) < len(people) for key in ("id", "name")):
        raise ValueError("it lists a person twice")
    return manifest


def _field(fields: Any, key: str, kind: type) -> Any:
    if type(fields) is not dict or type(fields.get(key)) is not kind:
        raise ValueError(f"its manifest has no valid {key}")
    return fields[key]


def _valid(value: Any, pattern: re.Pattern[str], what: str) -> str:
    if not isinstance(value, str) or not pattern.fullmatch(value):
        raise ValueError(f"{ascii(value)[:80]} is not a valid {what}")
    return value
