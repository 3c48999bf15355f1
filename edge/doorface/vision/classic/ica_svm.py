"""Face detection by a kernel SVM in a space reduced by ICA (Kumar 2)."""

import math
from collections.abc import Iterator

import numpy as np

from doorface.files.npz import from_npz
from doorface.vision.classic.prefilter import Prefilter, window_means
from doorface.vision.classic.windows import WINDOW_PX, WINDOW_SHARE_OF_BOX, equalise, window_of
from doorface.vision.gate.skin import skin_mask
from doorface.vision.model.arrays import Floats, Image
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face, crop, grey_of, rescale, resize
from doorface.vision.model.overlap import suppress_overlaps
from doorface.vision.network import Network

SCALE_STEP = 1.2
MIN_SKIN_SHARE = 0.2
# A true face excites many neighbouring windows, so each one that is near the boundary or past it votes.
VOTING_MARGIN = -0.5
NEIGHBOUR_IOU = 0.5
MIN_VOTES = 1.0
HALF_CONFIDENCE_VOTES = 3.0
BATCH = 1024


class IcaSvm:
    def __init__(self, graph: bytes, prefilter: bytes, skin_only: bool = False) -> None:
        self._network = Network(graph)
        self._prefilter = Prefilter(**from_npz(prefilter))
        self._skin_only = skin_only

    def margins(self, windows: Image) -> Floats:
        """f(x) of (3) for (n, 400) windows: positive for a face."""
        batches = [
            self._network.run(equalise(windows[at : at + BATCH]))[0][:, 0] for at in range(0, len(windows), BATCH)
        ]
        return np.concatenate([np.empty(0), *batches])

    def check(self, image: Image, face: Face) -> float:
        """The confidence that a face lies exactly here: a half on the SVM's boundary."""
        return 1 / (1 + math.exp(-2 * self.margins(window_of(image, face)[np.newaxis])[0]))

    def scan(self, image: Image, region: Box, min_face_px: float) -> list[Face]:
        pixels, region = crop(image, region)
        if not pixels.size:
            return []
        levels = list(pyramid(grey_of(pixels), min_face_px))
        skin = (
            skin_mask(resize(pixels, *levels[0].shape[::-1])).astype(np.float32) if levels and self._skin_only else None
        )
        hits: list[tuple[float, Box]] = []
        for level in levels:
            height, width = level.shape
            allowed = None if skin is None else window_means(resize(skin, width, height)) >= MIN_SKIN_SHARE
            corners, windows = self._prefilter.survivors(level, allowed)
            centres = (corners + WINDOW_PX / 2) * [region.w / width, region.h / height] + [region.x, region.y]
            side = WINDOW_PX / WINDOW_SHARE_OF_BOX * region.w / width
            for (x, y), margin in zip(centres.tolist(), self.margins(windows).tolist(), strict=True):
                if margin > VOTING_MARGIN:
                    hits.append((margin - VOTING_MARGIN, Box.around(x, y, side, side)))
        return suppress_overlaps(_pool(hits))


def pyramid(grey: Image, min_face_px: float) -> Iterator[Image]:
    """Ever smaller copies, in the first of which the smallest face fills a window."""
    factor = WINDOW_PX / WINDOW_SHARE_OF_BOX / min_face_px
    while min(grey.shape) * factor >= WINDOW_PX:
        yield rescale(grey, factor)
        factor /= SCALE_STEP


def _pool(hits: list[tuple[float, Box]]) -> Iterator[Face]:
    """Merges the windows round each strongest one."""
    hits = sorted(hits, key=lambda hit: -hit[0])
    while hits:
        strongest = hits[0][1]
        group = [(votes, *box.centre, box.w) for votes, box in hits if box.iou(strongest) >= NEIGHBOUR_IOU]
        hits = [hit for hit in hits if hit[1].iou(strongest) < NEIGHBOUR_IOU]
        table = np.array(group)
        votes = float(table[:, 0].sum())
        if votes >= MIN_VOTES:
            x, y, side = (table[:, 0] @ table[:, 1:] / votes).tolist()
            yield Face(Box.around(x, y, side, side), 0.0, votes / (votes + HALF_CONFIDENCE_VOTES))
