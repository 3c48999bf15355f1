"""Keeps the known scene across restarts: on disk as hashes, and never as a picture."""

import logging
import math
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.npz import from_npz, to_npz
from doorface.store.scene import take_acceptance
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import THUMBNAIL_SIZE
from doorface.vision.scene.appearances import Appearance
from doorface.vision.scene.background import Background
from doorface.vision.scene.known import KnownScene
from doorface.vision.scene.signature import COLUMNS, HASH_BITS, ROWS, Signature

SCENE, HANDED_OVER = "scene", "scene-pictures"
POLL_INTERVAL_S = 1.0

log = logging.getLogger(__name__)


class SceneFile:
    """Signatures stay at the rotation that the first of them was taken at, whatever the setting becomes.

    The runtime folder is in memory. The pictures lie there only during a restart that a change of settings causes.
    """

    def __init__(self, state_dir: Path, rotation_deg: int, runtime_dir: Path | None = None) -> None:
        self._state_dir, self._runtime_dir = state_dir, runtime_dir
        self._rotation_deg = self._first_rotation_deg = rotation_deg
        self._saved: set[Signature] | None = None
        self._polled_s = -math.inf
        self._tamper: str | None = None

    def keep(self, scene: KnownScene, time_s: float) -> None:
        """Call it before each frame. The first call restores the scene, and later ones save what it has learned."""
        if self._saved is None:
            self._restore(scene)
            self._saved = {each.signature for each in scene.appearances}
        if scene.tamper != self._tamper:
            self._tamper = scene.tamper
            log.warning("scene: %s", f"{scene.tamper}; if that is right, run accept-scene" if scene.tamper else "known")
        if time_s - self._polled_s < POLL_INTERVAL_S:
            return
        self._polled_s = time_s
        if take_acceptance(self._state_dir):
            scene.accept()
        if (signatures := {each.signature for each in scene.appearances}) != self._saved:
            self._saved = signatures
            _write(self._state_dir / SCENE, self._hashes(scene))

    def hand_over(self, scene: KnownScene) -> None:
        """Leaves the pictures too for the next process, so that it need not wait for an empty view."""
        if not (self._runtime_dir and scene.appearances):
            return
        arrays = self._hashes(scene)
        _write(self._state_dir / SCENE, arrays)
        for index, each in enumerate(scene.appearances):
            if each.background:
                background = each.background.rotated(self._turn_back_deg)
                arrays |= {f"{name}{index}": picture for name, picture in vars(background).items()}
        _write(self._runtime_dir / HANDED_OVER, arrays)

    @property
    def _turn_back_deg(self) -> int:
        return (self._first_rotation_deg - self._rotation_deg) % 360

    def _hashes(self, scene: KnownScene) -> dict[str, Image]:
        signatures = [each.signature for each in scene.appearances]
        return {
            "camera": np.array([*THUMBNAIL_SIZE, self._first_rotation_deg]),
            "hashes": np.packbits([each.bits & each.textured[..., np.newaxis] for each in signatures]),
            "textured": np.array([each.textured for each in signatures]),
            "dark": np.array([each.is_dark for each in signatures]),
        }

    def _restore(self, scene: KnownScene) -> None:
        self._read(self._state_dir / SCENE, scene)
        if self._runtime_dir:
            self._read(self._runtime_dir / HANDED_OVER, scene)
            with suppress(OSError):
                (self._runtime_dir / HANDED_OVER).unlink()

    def _read(self, path: Path, scene: KnownScene) -> None:
        try:
            arrays = from_npz(path.read_bytes())
            rotation_deg = int(arrays["camera"][2]) // 90 * 90
            appearances = _appearances(arrays, (self._rotation_deg - rotation_deg) % 360)
        except FileNotFoundError:
            return
        except (OSError, BadZipFile, zlib.error, EOFError, ValueError, LookupError, TypeError) as error:
            log.warning("scene: %s is damaged, so it is not used (%s)", path, error)
            return
        self._first_rotation_deg = rotation_deg
        scene.restore(appearances, self._turn_back_deg)


def _appearances(arrays: Mapping[str, Image], rotation_deg: int) -> list[Appearance]:
    """`rotation_deg` turns any pictures to how frames are now."""
    bits = np.unpackbits(arrays["hashes"]).astype(bool).reshape(-1, ROWS, COLUMNS, HASH_BITS)
    textured = arrays["textured"].astype(bool).reshape(-1, ROWS, COLUMNS)
    appearances = [Appearance(Signature(*each)) for each in zip(bits, textured, arrays["dark"].tolist(), strict=True)]
    for index, each in enumerate(appearances):
        if f"grey{index}" in arrays:
            pictures = (arrays[f"{field.name}{index}"] for field in fields(Background))
            each.background = Background(*pictures).rotated(rotation_deg)
    return appearances


def _write(path: Path, arrays: Mapping[str, Image]) -> None:
    try:
        with replacing(path) as draft:
            draft.write_bytes(to_npz(arrays))
    except (OSError, DoorfaceError) as error:
        log.warning("scene: it is not kept for the next start: %s", error)
