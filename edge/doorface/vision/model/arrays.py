"""Names for the arrays that pass between stages."""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]
"""uint8: (height, width, 3) in BGR order, or (height, width) where a name says grey or mask."""

Floats = NDArray[Any]
"""Floating-point values, whose shape the docstring gives."""


def check_width(what: str, rows: Floats, vector: Floats) -> None:
    if rows.ndim != 2 or rows.shape[1] != len(vector):
        raise ValueError(f"wrong shape of {what}: {rows.shape}, where the models give {len(vector)} numbers")
