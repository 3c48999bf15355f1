"""The bundle file: a zip of a manifest, models and one manifold for each resident. See `docs/bundle.md`."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from doorface.errors import DoorfaceError
from doorface.events import Person
from doorface.npz import from_npz, to_npz
from doorface.resident import Resident

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
MAX_UNPACKED_MB = 512
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError, OSError)


@dataclass(frozen=True, eq=False)
class Bundle:
    id: str
    """The start of the manifest's hash, which covers every file."""
    site: str
    created: str
    profile: str
    models: Mapping[str, bytes]
    residents: Sequence[Resident]


def write_bundle(
    path: Path, site: str, created: str, profile: str, models: Mapping[str, bytes], residents: Sequence[Resident]
) -> None:
    files = {_model_file(name): content for name, content in models.items()}
    files |= {_person_file(resident.person): to_npz(resident.to_arrays()) for resident in residents}
    manifest = {
        "format_version": FORMAT_VERSION,
        "site": site,
        "created": created,
        "profile": profile,
        "models": sorted(models),
        "people": [vars(resident.person) for resident in residents],
        "files": {name: _sha256(content) for name, content in files.items()},
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {MANIFEST: json.dumps(manifest, indent=2).encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def read_bundle(path: Path) -> Bundle:
    try:
        handle = path.open("rb")
    except OSError as error:
        raise DoorfaceError(f"cannot read the bundle {path}: {error.strerror}") from error
    try:
        with handle, zipfile.ZipFile(handle) as archive:
            return _unpack(archive, path)
    except _DAMAGE as error:
        raise DoorfaceError(
            f"the bundle {path} is damaged or is not a bundle ({error}); copy or build it again"
        ) from error


def _unpack(archive: zipfile.ZipFile, path: Path) -> Bundle:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
        raise DoorfaceError(f"the bundle {path} unpacks to more than the limit of {MAX_UNPACKED_MB} MB")
    manifest_bytes = archive.read(MANIFEST)
    manifest: dict[str, Any] = json.loads(manifest_bytes)
    if manifest["format_version"] > FORMAT_VERSION:
        raise DoorfaceError(
            f"the bundle {path} has format version {manifest['format_version']}, which is newer than"
            f" this doorface reads ({FORMAT_VERSION}); upgrade doorface"
        )

    def verified(name: str) -> bytes:
        content = archive.read(name)
        if _sha256(content) != manifest["files"][name]:
            raise ValueError(f"{name} does not match its hash")
        return content

    people = [Person(entry["name"], entry["id"]) for entry in manifest["people"]]
    if not people:
        raise ValueError("it lists nobody")
    return Bundle(
        id=_sha256(manifest_bytes)[:12],
        site=manifest["site"],
        created=manifest["created"],
        profile=manifest["profile"],
        models={name: verified(_model_file(name)) for name in manifest["models"]},
        residents=[Resident.from_arrays(person, from_npz(verified(_person_file(person)))) for person in people],
    )


def _model_file(name: str) -> str:
    return f"models/{name}"


def _person_file(person: Person) -> str:
    return f"people/{person.id}.npz"


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
