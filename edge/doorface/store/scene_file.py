"""Keeps the known scene across restarts, as hashes and never as a picture."""

import logging
import math
import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from doorface.errors import DoorfaceError
from doorface.files.atomic import replacing
from doorface.files.npz import from_npz, to_npz
from doorface.store.scene import take_acceptance
from doorface.vision.scene.known import KnownScene
from doorface.vision.scene.signature import COLUMNS, HASH_BITS, ROWS, Signature

SCENE = "scene"
POLL_INTERVAL_S = 1.0

log = logging.getLogger(__name__)


class SceneFile:
    """A scene that was learned at another rotation is not restored: the owner changed that, and nobody tampered."""

    def __init__(self, state_dir: Path, rotation_deg: int) -> None:
        self._state_dir, self._rotation_deg = state_dir, rotation_deg
        self._saved: set[Signature] | None = None
        self._polled_s = -math.inf
        self._tamper: str | None = None

    def keep(self, scene: KnownScene, time_s: float) -> None:
        """Call it before each frame. The first call restores the scene, and later ones save what it has learned."""
        if self._saved is None:
            self._restore(scene)
            self._saved = set(scene.signatures)
        if scene.tamper != self._tamper:
            self._tamper = scene.tamper
            log.warning("scene: %s", f"{scene.tamper}; if that is right, run accept-scene" if scene.tamper else "known")
        if time_s - self._polled_s < POLL_INTERVAL_S:
            return
        self._polled_s = time_s
        if take_acceptance(self._state_dir):
            scene.accept()
        if scene.signatures and set(scene.signatures) != self._saved:
            self._saved = set(scene.signatures)
            self._save(scene)

    def _restore(self, scene: KnownScene) -> None:
        try:
            arrays = from_npz((self._state_dir / SCENE).read_bytes())
            width, height, rotation_deg = arrays["camera"].tolist()
            bits = np.unpackbits(arrays["hashes"]).astype(bool).reshape(-1, ROWS, COLUMNS, HASH_BITS)
            textured = arrays["textured"].astype(bool).reshape(-1, ROWS, COLUMNS)
            signatures = [Signature(*each) for each in zip(bits, textured, arrays["dark"].tolist(), strict=True)]
        except FileNotFoundError:
            return
        except (OSError, BadZipFile, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
            log.warning("scene: the stored one is damaged, so it is learned again (%s)", error)
            return
        if rotation_deg == self._rotation_deg:
            scene.restore(signatures, (width, height))

    def _save(self, scene: KnownScene) -> None:
        assert scene.size
        arrays = {
            "camera": np.array([*scene.size, self._rotation_deg]),
            "hashes": np.packbits([each.bits & each.textured[..., np.newaxis] for each in scene.signatures]),
            "textured": np.array([each.textured for each in scene.signatures]),
            "dark": np.array([each.is_dark for each in scene.signatures]),
        }
        try:
            with replacing(self._state_dir / SCENE) as draft:
                draft.write_bytes(to_npz(arrays))
        except (OSError, DoorfaceError) as error:
            log.warning("scene: it is not kept for the next start: %s", error)
