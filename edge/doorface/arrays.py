"""Names for the arrays that pass between stages."""

from typing import Any

from numpy.typing import NDArray

Image = NDArray[Any]
"""uint8: (height, width, 3) in BGR order, or (height, width) where a name says grey or mask."""

Floats = NDArray[Any]
"""Floating-point values, whose shape the docstring gives."""
