"""What a bundle holds, by hash. See `docs/reference/bundle.md`."""

import hashlib
import json
import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.names import normal_name, printable
from doorface.files.validation import validated
from doorface.vision.model.events import Person

FORMAT_VERSION = 2
"""The newest that this release reads. A bundle has the oldest format that can hold it."""
MAX_PEOPLE = 1000
MAX_MODELS = 100
PERSON_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
BUNDLE_ID = re.compile(r"[0-9a-f]{12}")

PersonId = Annotated[str, Meta(pattern=rf"^{PERSON_ID.pattern}\Z", description="a valid person id")]
BundleId = Annotated[str, Meta(pattern=rf"^{BUNDLE_ID.pattern}\Z")]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z", description="a SHA-256 in hex")]
Text = Annotated[str, Meta(pattern=r"^[^\0\ud800-\udfff]{1,255}\Z", description="text of 1 to 255 characters")]
ModelName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-][A-Za-z0-9_.-]{0,63}\Z", description="a valid model name")]


class Listed(Struct, frozen=True, omit_defaults=True):
    """A person, the hash of their file, and their dates and hours."""

    name: str
    id: str
    sha256: str
    rules: Rules | None = None

    def __post_init__(self) -> None:
        # Earlier releases stored a name as the file system spelt it.
        msgspec.structs.force_setattr(self, "name", normal_name(self.name) or self.name)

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
    time_zone: str | None = None
    """Of the people's dates and hours."""

    @property
    def files(self) -> dict[str, str]:
        """Hashes, by the name in the zip."""
        models = {model_file(name): digest for name, digest in self.models.items()}
        return models | {person_file(listed.id): listed.sha256 for listed in self.people}

    @property
    def time(self) -> datetime:
        return parse_time(self.created)

    @property
    def rules(self) -> dict[str, Rules]:
        """By person id, for those who have any."""
        return {listed.id: listed.rules for listed in self.people if listed.rules}

    def only(self, ids: Container[str]) -> "Manifest":
        return replace(self, people=tuple(listed for listed in self.people if listed.id in ids))


class _Version(Struct):
    format_version: Annotated[int, Meta(ge=1)]


class _Entry(Struct, omit_defaults=True):
    name: Text
    id: PersonId
    rules: Rules | None = None


class _ManifestFile(_Version, omit_defaults=True):
    site: Text
    created: Text
    profile: Text
    models: list[ModelName]
    people: list[_Entry]
    files: dict[str, Sha256]
    time_zone: Text | None = None

    def check(self) -> None:
        parse_time(self.created)
        if not self.people:
            raise ValueError("it lists nobody")
        if len(self.people) > MAX_PEOPLE or len(self.models) > MAX_MODELS:
            raise ValueError(f"it lists more than the limit of {MAX_PEOPLE} people or {MAX_MODELS} models")
        if any(len({getattr(entry, key) for entry in self.people}) < len(self.people) for key in ("id", "name")):
            raise ValueError("it lists a person twice")
        if self.format_version == 1 and any(entry.rules for entry in self.people):
            raise ValueError("it has dates or hours, which format 1 cannot hold")
        needed = [*map(model_file, self.models), *(person_file(entry.id) for entry in self.people)]
        if unhashed := [name for name in needed if name not in self.files]:
            raise ValueError(f"it has no hash of {unhashed[0]}")


def encode_manifest(manifest: Manifest) -> bytes:
    """The content of `manifest.json`. It has format 2 only if someone has rules, which an older door would ignore."""
    entries = [_Entry(listed.name, listed.id, listed.rules or None) for listed in manifest.people]
    version, zone = (2, manifest.time_zone) if manifest.rules else (1, None)
    facts = (manifest.site, manifest.created, manifest.profile, sorted(manifest.models), entries, manifest.files)
    return json.dumps(msgspec.to_builtins(_ManifestFile(version, *facts, zone)), indent=2).encode()


def with_id(manifest: Manifest) -> Manifest:
    """Gives it the id that its bundle would have."""
    return replace(manifest, id=sha256(encode_manifest(manifest))[:12])


def parse_manifest(content: bytes) -> Manifest:
    """Raises ValueError if it is not valid."""
    fields = json.loads(content)
    try:
        version = validated(fields, _Version, "its manifest").format_version
        file = validated(fields, _ManifestFile, "its manifest") if version <= FORMAT_VERSION else None
    except DoorfaceError as error:
        raise ValueError(str(error)) from error
    if not file:
        raise DoorfaceError(
            f"the bundle has format version {version}, which is newer than this doorface reads ({FORMAT_VERSION});"
            " upgrade doorface"
        )
    file.check()
    models = {name: file.files[model_file(name)] for name in file.models}
    people = tuple(Listed(each.name, each.id, file.files[person_file(each.id)], each.rules) for each in file.people)
    facts = (file.site, file.created, file.profile, models, people, file.time_zone)
    return Manifest(version, sha256(content)[:12], *facts)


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


def names(people: Iterable[Person | Listed]) -> str:
    return ", ".join(printable(person.name) for person in people) or "nobody"
