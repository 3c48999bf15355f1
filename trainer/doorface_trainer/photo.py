"""Reads a photo the way that its owner sees it."""

import warnings
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from pillow_heif import register_heif_opener

from doorface.arrays import Image
from doorface.errors import DoorfaceError
from doorface.geometry import grey_of

MAX_MEGAPIXELS = 250
WORKING_SIDE_PX = 1600

register_heif_opener()
PIL.Image.MAX_IMAGE_PIXELS = MAX_MEGAPIXELS * 10**6


def read_grey(path: Path) -> Image:
    """At full size, so that labelled coordinates hold."""
    return grey_of(read_photo(path, max_side_px=None))


def read_photo(path: Path, max_side_px: int | None = WORKING_SIDE_PX) -> Image:
    """Upright, and in BGR order."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", PIL.Image.DecompressionBombWarning)
            with PIL.Image.open(path) as stored:
                limit = (max_side_px or max(stored.size),) * 2
                stored.draft(None, limit)
                photo = PIL.ImageOps.exif_transpose(stored)
    except (PIL.Image.DecompressionBombWarning, PIL.Image.DecompressionBombError) as error:
        raise DoorfaceError(f"the photo {path} is larger than the limit of {MAX_MEGAPIXELS} megapixels") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or is not a photo"
        raise DoorfaceError(f"cannot read the photo {path}: {cause}") from error
    if photo.mode.startswith("I"):
        # Pillow clips 16-bit grey instead of scaling it.
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    photo = photo.convert("RGBA")
    photo.thumbnail(limit)
    flattened = PIL.Image.alpha_composite(PIL.Image.new("RGBA", photo.size, "grey"), photo)
    return cv2.cvtColor(np.asarray(flattened), cv2.COLOR_RGBA2BGR)
