"""The coarse grid on which the frame skip and the skin filter work."""

import math

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.box import Box
from doorface.vision.model.frame import THUMBNAIL_SIZE
from doorface.vision.model.geometry import grey_of, resize

TILE_PX = 16
COLUMNS, ROWS = (side // TILE_PX for side in THUMBNAIL_SIZE)


def thumbnail(image: Image) -> Image:
    return resize(image, *THUMBNAIL_SIZE)


def split(plane: Image) -> Image:
    """One plane of a thumbnail as (ROWS, COLUMNS, pixels of a tile)."""
    return plane.reshape(ROWS, TILE_PX, COLUMNS, TILE_PX).swapaxes(1, 2).reshape(ROWS, COLUMNS, -1)


def pixels_of(mask: Image) -> Image:
    """A mask of tiles as a mask of a thumbnail's pixels."""
    return mask.repeat(TILE_PX, axis=0).repeat(TILE_PX, axis=1)


def everywhere() -> Image:
    return np.ones((ROWS, COLUMNS), bool)


def touching(zone: Box) -> Image:
    """The tiles that a box, given in shares of the frame, reaches into."""
    mask = np.zeros((ROWS, COLUMNS), bool)
    rows = slice(math.floor(zone.y * ROWS), math.ceil((zone.y + zone.h) * ROWS))
    mask[rows, math.floor(zone.x * COLUMNS) : math.ceil((zone.x + zone.w) * COLUMNS)] = True
    return mask


def mean_levels(thumbnail: Image) -> Image:
    return cv2.resize(grey_of(thumbnail), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)


def regions(mask: Image, frame: Box) -> list[Box]:
    """Disjoint boxes round the marked tiles, with a tile to spare so that a face on the border is whole."""
    grown = cv2.dilate(mask.astype(np.uint8), np.ones((3, 3), np.uint8))
    while True:
        blobs = cv2.connectedComponentsWithStats(grown)[2][1:].tolist()
        if all(w * h == area for _, _, w, h, area in blobs):
            break
        for x, y, w, h, _ in blobs:
            grown[y : y + h, x : x + w] = 1
    tile_w, tile_h = frame.w / COLUMNS, frame.h / ROWS
    return [Box(x * tile_w, y * tile_h, w * tile_w, h * tile_h) for x, y, w, h, _ in blobs]
