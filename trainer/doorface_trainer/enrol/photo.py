"""Reads a photo the way that its owner sees it."""

import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from pillow_heif import register_heif_opener

from doorface.errors import DoorfaceError
from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import grey_of, rescale

MAX_MEGAPIXELS = 250
MAX_MEGABYTES = 1000
WORKING_SIDE_PX = 1600
JPEG_QUALITY = 80

register_heif_opener()
PIL.Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 10**6


def read_grey(path: Path) -> Image:
    """At full size, so that labelled coordinates hold."""
    return grey_of(read_photo(path, max_side_px=None))


def check_photo(path: Path) -> None:
    """From its header alone."""
    with _opened(path):
        pass


def read_photo(path: Path, max_side_px: int | None = WORKING_SIDE_PX) -> Image:
    """Upright, and in BGR order."""
    with _opened(path) as stored:
        limit = (max_side_px or max(stored.size),) * 2
        stored.draft(None, limit)
        photo = PIL.ImageOps.exif_transpose(stored)
    if photo.mode.startswith("I"):
        # Pillow clips 16-bit grey instead of scaling it.
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    photo = photo.convert("RGBA")
    photo.thumbnail(limit)
    flattened = PIL.Image.alpha_composite(PIL.Image.new("RGBA", photo.size, "grey"), photo)
    return cv2.cvtColor(np.asarray(flattened), cv2.COLOR_RGBA2BGR)


def to_jpeg(image: Image, max_side_px: int) -> bytes:
    small = rescale(image, min(1.0, max_side_px / max(image.shape[:2])))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


@contextmanager
def _opened(path: Path) -> Iterator[PIL.Image.Image]:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 10**6:
            raise DoorfaceError(f"the photo {path} is larger than the limit of {MAX_MEGABYTES} MB")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's remarks on odd metadata
            warnings.simplefilter("error", PIL.Image.DecompressionBombWarning)
            with PIL.Image.open(path) as stored:
                yield stored
    except (PIL.Image.DecompressionBombWarning, PIL.Image.DecompressionBombError) as error:
        raise DoorfaceError(f"the photo {path} is larger than the limit of {MAX_MEGAPIXELS} megapixels") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or is not a photo"
        raise DoorfaceError(f"cannot read the photo {path}: {cause}") from error
