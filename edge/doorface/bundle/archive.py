"""The bundle file: a zip of a manifest, models and one manifold for each resident. See `docs/reference/bundle.md`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from doorface.bundle.graph_check import check_self_contained
from doorface.bundle.manifest import Listed, Manifest, encode_manifest, model_file, parse_manifest, person_file, sha256
from doorface.bundle.person_file import from_arrays, to_arrays
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.files.names import printable
from doorface.files.npz import from_npz, to_npz
from doorface.files.zipped import Zipped, zip_of
from doorface.vision.model.arrays import Floats
from doorface.vision.model.resident import Resident

MANIFEST = "manifest.json"
MAX_UNPACKED_MB = 256
MAX_MANIFEST_MB = 2
MAX_CAUSE_LENGTH = 300


@dataclass(frozen=True, eq=False)
class Bundle:
    id: str
    """The start of the manifest's hash, which covers every file."""
    site: str
    created: str
    profile: str
    models: Mapping[str, bytes]
    residents: Sequence[Resident]
    rules: Mapping[str, Rules] = field(default_factory=dict)
    """By person id."""


def write_bundle(
    path: Path,
    site: str,
    created: str,
    profile: str,
    models: Mapping[str, bytes],
    residents: Sequence[Resident],
    rules: Mapping[str, Rules] | None = None,
    time_zone: str | None = None,
) -> None:
    """`rules` are by person id."""
    files = {model_file(name): content for name, content in models.items()}
    files |= {person_file(resident.person.id): to_npz(to_arrays(resident)) for resident in residents}
    people = [
        Listed(person.name, person.id, sha256(files[person_file(person.id)]), (rules or {}).get(person.id))
        for person in (resident.person for resident in residents)
    ]
    hashes = {name: sha256(content) for name, content in models.items()}
    content = bundle_zip(Manifest(1, "", site, created, profile, hashes, tuple(people), time_zone), files)
    path.touch(0o600)
    path.write_bytes(content)


def bundle_zip(manifest: Manifest, files: Mapping[str, bytes]) -> bytes:
    """`files` are by their names in the zip."""
    content = encode_manifest(manifest)
    try:
        parse_manifest(content)
    except ValueError as error:
        raise DoorfaceError(f"no door would take this bundle: {error}") from error
    return zip_of({MANIFEST: content, **files})


def read_bundle(path: Path) -> Bundle:
    """Checks all that can be checked without running the models; `self_test.tested_profile` does the rest."""
    return Archive.open(path).unpack()


class Archive:
    """A bundle's zip, of which only the manifest has been read."""

    def __init__(self, stream: IO[bytes], origin: str) -> None:
        self.origin = origin
        content = stream.read(MAX_UNPACKED_MB * 2**20 + 1)
        _check_size(len(content), origin)
        with refusing_damage(origin):
            self._zip = Zipped(content)
            _check_size(sum(self._zip.sizes.values()), origin)
            if self._zip.sizes.get(MANIFEST, 0) > MAX_MANIFEST_MB * 2**20:
                raise ValueError(f"its manifest is larger than the limit of {MAX_MANIFEST_MB} MB")
            self.manifest = parse_manifest(self._zip.read(MANIFEST))
            if extra := self._zip.sizes.keys() - self.manifest.files.keys() - {MANIFEST}:
                raise ValueError(f"it holds {min(extra)!r}, which its manifest does not list")

    @classmethod
    def open(cls, path: Path) -> "Archive":
        try:
            with path.open("rb") as stream:
                return cls(stream, str(path))
        except OSError as error:
            raise DoorfaceError(f"cannot read the bundle {path}: {error.strerror}") from error

    def read(self, name: str) -> bytes:
        with refusing_damage(self.origin):
            return self._zip.read(name)

    def unpack(self) -> Bundle:
        return assemble(self.manifest, {name: self.read(name) for name in self.manifest.files}, self.origin)

    def by_hash(self) -> dict[str, bytes]:
        return {digest: self.read(name) for name, digest in self.manifest.files.items()}


def assemble(manifest: Manifest, files: Mapping[str, bytes], origin: str) -> Bundle:
    """`files` has the contents for every name in `manifest.files`."""
    with refusing_damage(origin):
        for name, digest in manifest.files.items():
            if sha256(files[name]) != digest:
                raise ValueError(f"{name} does not match its hash")
    size = 0
    for name in manifest.files:
        with refusing_damage(origin, name):
            size += sum(Zipped(files[name]).sizes.values()) if name.endswith(".npz") else len(files[name])
            _check_size(size, origin)
    residents = []
    for listed in manifest.people:
        with refusing_damage(origin, person_file(listed.id)):
            residents.append(from_arrays(listed.person, _finite(from_npz(files[person_file(listed.id)]))))
    models = {name: checked_model(name, files[model_file(name)], origin) for name in manifest.models}
    return Bundle(manifest.id, manifest.site, manifest.created, manifest.profile, models, residents, manifest.rules)


def checked_model(name: str, content: bytes, origin: str) -> bytes:
    with refusing_damage(origin, model_file(name)):
        if name.endswith(".npz"):
            _check_size(sum(Zipped(content).sizes.values()), origin)
            _finite(from_npz(content))
        elif name.endswith(".onnx"):
            check_self_contained(content)
    return content


@contextmanager
def refusing_damage(origin: str, file: str | None = None) -> Iterator[None]:
    try:
        yield
    except DoorfaceError:
        raise
    except Exception as error:  # zipfile, json and numpy between them raise a dozen kinds on damaged input.
        where = f"{file}: " if file else ""
        raise DoorfaceError(
            f"the bundle {origin} is damaged or is not a bundle ({where}{cause_of(error)}); copy or build it again"
        ) from error


def cause_of(error: Exception) -> str:
    """A library's complaint, as part of one line."""
    return printable(" ".join(str(error).split())[:MAX_CAUSE_LENGTH]) or type(error).__name__


def _check_size(size: int, origin: str) -> None:
    if size > MAX_UNPACKED_MB * 2**20:
        raise DoorfaceError(f"the bundle {origin} unpacks to more than the limit of {MAX_UNPACKED_MB} MB")


def _finite(arrays: dict[str, Floats]) -> dict[str, Floats]:
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise ValueError(f"{name!r} holds values that are not finite")
    return arrays
