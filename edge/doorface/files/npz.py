"""Arrays as npz bytes, the same for the same arrays, and never pickled."""

import io
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doorface.files.zipped import Zipped, zip_of


def to_npz(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    return zip_of({f"{name}.npy": _to_npy(array) for name, array in arrays.items()})


def from_npz(content: bytes) -> dict[str, NDArray[Any]]:
    """Half floats are only for storage, and come back as float32."""
    archive = Zipped(content)
    arrays = {name.removesuffix(".npy"): _from_npy(name, archive.read(name)) for name in archive.sizes}
    return {name: array.astype(np.float32) if array.dtype == np.float16 else array for name, array in arrays.items()}


def _to_npy(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


def _from_npy(name: str, content: bytes) -> NDArray[Any]:
    """Reads one array. Its header is checked first, since numpy allocates whatever size that states."""
    file = io.BytesIO(content)
    if np.lib.format.read_magic(file) != (1, 0):
        raise ValueError(f"{name!r} is not an array of npy version 1.0")
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    if dtype.hasobject:
        raise ValueError(f"{name!r} is a pickled array, which could run code")
    if dtype.kind not in "biufc":
        raise ValueError(f"{name!r} does not hold numbers")
    if math.prod(shape) * dtype.itemsize != len(content) - file.tell():
        raise ValueError(f"{name!r} does not hold the array of shape {shape} that it declares")
    return np.asarray(np.load(io.BytesIO(content), allow_pickle=False))
