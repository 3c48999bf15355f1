"""Keeps each file's findings between builds, for as long as the file itself is there."""

import contextlib
import hashlib
import io
import json
import os
import platform
import time
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from importlib import metadata
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

import doorface
import doorface_trainer
from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.npz import from_npz, to_npz
from doorface_trainer.enrol.findings import Appearance, ExtractedView, Findings
from doorface_trainer.enrol.poses import HeadPose

SUFFIX = ".doorface-cache"
# A draft that is older belongs to a build that was killed.
DRAFT_LIFE_S = 60
_LIBRARIES = ("av", "numpy", "pillow", "pillow-heif")
_DAMAGE = (OSError, zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "doorface"


def forget_removed_files(folder: Path) -> None:
    """Erases the faces of every file that has gone, whichever build put them here."""
    for entry in folder.glob(f"*{SUFFIX}"):
        # Another build may be doing the same.
        with contextlib.suppress(FileNotFoundError):
            if entry.name.startswith("."):
                is_stale = time.time() - entry.stat().st_mtime > DRAFT_LIFE_S
            else:
                is_stale = not _has_source(entry)
            if is_stale:
                entry.unlink()


def _has_source(entry: Path) -> bool:
    try:
        with entry.open("rb") as file:
            return Path(json.loads(file.readline())).is_file()
    except (OSError, ValueError, TypeError):
        return False


def recipe(profile_name: str, models: Mapping[str, bytes]) -> str:
    """A hash of all that shapes the findings besides the file. Thresholds and settings are part of the code."""
    import onnxruntime

    packages = (Path(doorface.__file__).parent, Path(doorface_trainer.__file__).parent)
    sources = [path.read_bytes() for package in packages for path in sorted(package.rglob("*.py"))]
    versions = [cv2.__version__, onnxruntime.__version__, *map(metadata.version, _LIBRARIES), platform.machine()]
    parts = [repr([profile_name, sorted(models), versions]).encode(), *sources, *map(models.get, sorted(models))]
    return hashlib.sha256(b"".join(hashlib.sha256(part or b"").digest() for part in parts)).hexdigest()


def content_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


class Cache:
    """One entry for each source file: a line with its path, a line with the key, and an npz of the findings."""

    def __init__(self, folder: Path, recipe: str) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise DoorfaceError(
                f"cannot make the cache {folder}: {error.strerror}; use --cache DIR or --no-cache"
            ) from error
        self._folder, self._recipe = folder, recipe

    def get(self, path: Path, key: str) -> Findings | None:
        """Returns the cached findings. An outdated entry is erased, since it may show someone who has gone."""
        entry = self._entry(path)
        with contextlib.suppress(*_DAMAGE):
            stored = io.BytesIO(entry.read_bytes())
            if stored.readline() + stored.readline() == self._header(path, key):
                return _unpack(stored.read(), path)
        entry.unlink(missing_ok=True)
        return None

    def put(self, path: Path, key: str, findings: Findings) -> None:
        with replacing(self._entry(path)) as draft:
            draft.write_bytes(self._header(path, key) + _pack(findings))

    def _header(self, path: Path, key: str) -> bytes:
        return f"{json.dumps(_source(path))}\n{self._recipe} {key}\n".encode()

    def _entry(self, path: Path) -> Path:
        return self._folder / (hashlib.sha256(os.fsencode(_source(path))).hexdigest()[:32] + SUFFIX)


def _source(path: Path) -> str:
    """Links are not followed: removing the link to a person's folder removes the person."""
    return os.path.abspath(path)  # noqa: PTH100


def _pack(findings: Findings) -> bytes:
    views = [view for appearance in findings.appearances for view in appearance.views]
    pictures = [findings.picture, *(view.picture for view in views)]
    facts = {
        "runs": [len(appearance.views) for appearance in findings.appearances],
        "views": [[view.time_s, float(view.prominence), view.pose, view.weakness] for view in views],
        "flaws": findings.flaws,
        "unusable_prominence": float(findings.unusable_prominence),
        "picture_bytes": list(map(len, pictures)),
    }
    arrays = {name: np.array([view.extras[name] for view in views]) for name in (views[0].extras if views else ())}
    arrays["features"] = np.array([view.features for view in views])
    blobs = {"facts": json.dumps(facts).encode(), "pictures": b"".join(pictures)}
    return to_npz(arrays | {name: np.frombuffer(blob, np.uint8) for name, blob in blobs.items()})


def _unpack(content: bytes, path: Path) -> Findings:
    arrays = from_npz(content)
    facts = json.loads(arrays.pop("facts").tobytes())
    overview, *pictures = map(io.BytesIO(arrays.pop("pictures").tobytes()).read, facts["picture_bytes"])
    features = arrays.pop("features")
    views = (
        ExtractedView(
            features=features[index],
            time_s=time_s,
            prominence=prominence,
            pose=pose and HeadPose(*pose),
            picture=pictures[index],
            extras={name: rows[index] for name, rows in arrays.items()},
            weakness=weakness,
        )
        for index, (time_s, prominence, pose, weakness) in enumerate(facts["views"])
    )
    return Findings(
        [Appearance(path, list(islice(views, count))) for count in facts["runs"]],
        Counter(facts["flaws"]),
        facts["unusable_prominence"],
        overview,
    )
