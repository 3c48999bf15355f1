"""Arrays as npz bytes, the same for the same arrays, and never pickled."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np

from doorface.arrays import Floats


def to_npz(arrays: Mapping[str, Floats]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            content = io.BytesIO()
            np.save(content, array, allow_pickle=False)
            # A bare ZipInfo carries a fixed date.
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), content.getvalue(), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def from_npz(content: bytes) -> dict[str, Floats]:
    """Half floats are only for storage, and come back as float32."""
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return {
            name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in arrays.items()
        }
