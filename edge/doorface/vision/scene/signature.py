"""Recognises a scene by a hash of each cell's texture. The hashes hold neither brightness nor contrast."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import THUMBNAIL_SIZE, Frame

CELL_PX = 8
COLUMNS, ROWS = (side // CELL_PX for side in THUMBNAIL_SIZE)
EVERYWHERE = np.ones((ROWS, COLUMNS), bool)
GRAIN_SIGMA_PX, LIGHT_WINDOW_PX = 1.0, (9, 9)
# Grey levels: a cell's standard deviation, and a picture's mean.
MIN_TEXTURE, DARK_BELOW = 1.5, 16
# Each bit is the side of a random plane on which the cell lies, so the share of bits that differ measures the angle
# between two cells (Charikar 2002). This many of 32 is a correlation of about 0.77.
HASH_BITS, MAX_DIFFERING_BITS = 32, 7
# Fewer textured cells than this tell nothing.
MIN_CELLS = 12
# A blank scene has been replaced once this share of it shows texture.
MAX_TEXTURED_SHARE_OF_BLANK = 0.4
# In face sizes, round the face's centre.
HEAD_SIZES, BODY_WIDTH_SIZES, NECK_SIZES, SURROUNDINGS_SIZES = 1.9, 3.4, 0.5, 5.0

# Stored signatures depend on these planes. RandomState's stream is the same in every version of numpy.
_PLANES = np.random.RandomState(0).standard_normal((CELL_PX**2, HASH_BITS)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Signature:
    bits: Image
    """(ROWS, COLUMNS, HASH_BITS), boolean."""
    textured: Image
    """(ROWS, COLUMNS), boolean."""
    is_dark: bool

    @classmethod
    def of(cls, thumbnail: Image) -> "Signature":
        grey = cv2.GaussianBlur(thumbnail.astype(np.float32), (0, 0), GRAIN_SIGMA_PX)
        detail = grey - cv2.blur(grey, LIGHT_WINDOW_PX, borderType=cv2.BORDER_REPLICATE)
        cells = detail.reshape(ROWS, CELL_PX, COLUMNS, CELL_PX).swapaxes(1, 2).reshape(ROWS * COLUMNS, -1)
        cells -= cells.mean(axis=1, keepdims=True)
        textured = np.einsum("ij,ij->i", cells, cells) >= (MIN_TEXTURE * CELL_PX) ** 2
        bits = (cells @ _PLANES > 0).reshape(ROWS, COLUMNS, HASH_BITS)
        return cls(bits, textured.reshape(ROWS, COLUMNS), cv2.mean(thumbnail)[0] < DARK_BELOW)

    @property
    def is_blank(self) -> bool:
        return int(self.textured.sum()) < MIN_CELLS

    def only(self, cells: Image) -> "Signature":
        return Signature(self.bits & cells[..., np.newaxis], self.textured & cells, self.is_dark)

    def share_in(self, now: "Signature", cells: Image) -> float | None:
        """How much of this scene shows in `now`, within a mask of cells. None if they are too few to tell."""
        if self.is_blank:
            if cells.sum() < MIN_CELLS:
                return None
            textured = float(now.textured[cells].mean())
            return max(0.0, 1 - textured / MAX_TEXTURED_SHARE_OF_BLANK) if now.is_dark == self.is_dark else 0.0
        known = self.textured & cells
        if known.sum() < MIN_CELLS:
            return None
        return 1 - float(self.contradicted_in(now)[known].mean())

    def contradicted_in(self, now: "Signature") -> Image:
        """The textured cells that look different in `now`."""
        return np.asarray(self.textured & ((self.bits != now.bits).sum(axis=2) > MAX_DIFFERING_BITS))


@dataclass(frozen=True)
class Grid:
    """Lays the cells over a frame. Hashes cannot be rotated, so a frame is rotated to meet them, clockwise."""

    rotation_deg: int = 0

    def signature(self, frame: Frame) -> Signature:
        return Signature.of(frame.rotated(self.rotation_deg).thumbnail)

    def upright(self, cells: Image) -> Image:
        """A mask of cells, as it lies on the frame."""
        return np.rot90(cells, self.rotation_deg // 90)

    def clear_of(self, faces: Iterable[Box], size: tuple[int, int]) -> Image:
        """The cells that the heads and bodies of these faces leave free, in a frame of that size."""
        covered = []
        for face in faces:
            (x, y), side = face.centre, face.size
            body = Box(x - BODY_WIDTH_SIZES * side / 2, y + NECK_SIZES * side, BODY_WIDTH_SIZES * side, size[1])
            covered += [Box.around(x, y, side, side).scaled(HEAD_SIZES), body]
        return ~self._cells_in(covered, size)

    def around(self, face: Box, size: tuple[int, int]) -> Image:
        return self._cells_in([face.scaled(SURROUNDINGS_SIZES)], size)

    def _cells_in(self, boxes: Iterable[Box], size: tuple[int, int]) -> Image:
        """Those whose centre lies in any of the boxes."""
        inside = np.zeros_like(self.upright(EVERYWHERE))
        rows, columns = inside.shape
        x, y = (np.arange(columns) + 0.5) * size[0] / columns, (np.arange(rows) + 0.5) * size[1] / rows
        for box in boxes:
            (left, right), (top, bottom) = (
                x.searchsorted((box.x, box.x + box.w)),
                y.searchsorted((box.y, box.y + box.h)),
            )
            inside[top:bottom, left:right] = True
        return np.rot90(inside, -self.rotation_deg // 90)
