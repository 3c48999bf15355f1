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
from doorface.files.atomic import replacing
from doorface.files.npz import from_npz, to_npz
from doorface.vision.model.events import Reason
from doorface_trainer.enrol.extraction import Appearance, Findings, Sample
from doorface_trainer.enrol.poses import HeadPose

SUFFIX = ".doorface-cache"
# A draft that is older belongs to a build that was killed.
DRAFT_LIFE_S = 60
_VECTORS = ("features", "crop", "parameters")
_LIBRARIES = ("numpy", "pillow", "pillow-heif")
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

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder

    def get(self, path: Path, key: str) -> Findings | None:
        """An entry under another key is erased, since it may show someone who is no longer in the file."""
        entry = self._entry(path)
        with contextlib.suppress(*_DAMAGE):
            stored = io.BytesIO(entry.read_bytes())
            if stored.readline() + stored.readline() == _header(path, key):
                return _unpack(stored.read(), path)
        entry.unlink(missing_ok=True)
        return None

    def put(self, path: Path, key: str, findings: Findings) -> None:
        with replacing(self._entry(path)) as draft:
            draft.write_bytes(_header(path, key) + _pack(findings))

    def _entry(self, path: Path) -> Path:
        return self._folder / (hashlib.sha256(os.fsencode(_source(path))).hexdigest()[:32] + SUFFIX)


def _source(path: Path) -> str:
    """Links are not followed: removing the link to a person's folder removes the person."""
    return os.path.abspath(path)  # noqa: PTH100


def _header(path: Path, key: str) -> bytes:
    return f"{json.dumps(_source(path))}\n{key}\n".encode()


def _pack(findings: Findings) -> bytes:
    samples = [sample for appearance in findings.appearances for sample in appearance.samples]
    pictures = [findings.picture, *(sample.picture for sample in samples)]
    facts = {
        "runs": [len(appearance.samples) for appearance in findings.appearances],
        "samples": [[sample.time_s, float(sample.prominence), sample.pose] for sample in samples],
        "flaws": {flaw.value: count for flaw, count in findings.flaws.items()},
        "unusable_prominence": float(findings.unusable_prominence),
        "picture_bytes": list(map(len, pictures)),
    }
    arrays = {
        name: np.array([getattr(sample, name) for sample in samples])
        for name in _VECTORS
        if samples and getattr(samples[0], name) is not None
    }
    blobs = {"facts": json.dumps(facts).encode(), "pictures": b"".join(pictures)}
    return to_npz(arrays | {name: np.frombuffer(blob, np.uint8) for name, blob in blobs.items()})


def _unpack(content: bytes, path: Path) -> Findings:
    arrays = from_npz(content)
    facts = json.loads(arrays["facts"].tobytes())
    overview, *pictures = map(io.BytesIO(arrays["pictures"].tobytes()).read, facts["picture_bytes"])
    samples = (
        Sample(
            time_s=time_s,
            prominence=prominence,
            pose=pose and HeadPose(*pose),
            picture=pictures[index],
            **{name: arrays[name][index] for name in _VECTORS if name in arrays},
        )
        for index, (time_s, prominence, pose) in enumerate(facts["samples"])
    )
    return Findings(
        [Appearance(path, list(islice(samples, count))) for count in facts["runs"]],
        Counter({Reason(flaw): count for flaw, count in facts["flaws"].items()}),
        facts["unusable_prominence"],
        overview,
    )
