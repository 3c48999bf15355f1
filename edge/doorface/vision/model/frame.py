"""A picture with its time. Most frames are never searched, so their colours are worked out only on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2

from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import grey_of, resize

THUMBNAIL_SIZE = 192, 144
_ROTATIONS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Picture(ABC):
    size: tuple[int, int]
    """Width and height of `image`."""

    @cached_property
    def image(self) -> Image:
        """(height, width, 3), BGR."""
        return self._convert()

    @cached_property
    def thumbnail(self) -> Image:
        """Grey, and of THUMBNAIL_SIZE whatever the picture's shape."""
        return self.shrunk(*THUMBNAIL_SIZE)

    @abstractmethod
    def shrunk(self, width: int, height: int) -> Image:
        """The whole picture in grey, at that size."""

    @property
    @abstractmethod
    def stored(self) -> Image:
        """The luma plane or the BGR image as it came, before any rotation, stretching or smoothing. Costs nothing."""

    def to_grey(self, part: Image) -> Image:
        """Grey levels from 0 to 255 for a part of `stored`."""
        return grey_of(part)

    @abstractmethod
    def _convert(self) -> Image: ...


class ArrayPicture(Picture):
    def __init__(self, image: Image, small: Image | None = None) -> None:
        self._image, self._small = image, image if small is None else small
        self.size = image.shape[1], image.shape[0]

    def shrunk(self, width: int, height: int) -> Image:
        return grey_of(resize(self._small, width, height))

    @property
    def stored(self) -> Image:
        return self._image

    def _convert(self) -> Image:
        return self._image


class FilteredPicture(Picture):
    """Another picture, whose `image` alone goes through a function."""

    def __init__(self, source: Picture, change: Callable[[Image], Image]) -> None:
        self._source, self._change, self.size = source, change, source.size

    def shrunk(self, width: int, height: int) -> Image:
        return self._source.thumbnail if (width, height) == THUMBNAIL_SIZE else self._source.shrunk(width, height)

    @property
    def stored(self) -> Image:
        return self._source.stored

    def to_grey(self, part: Image) -> Image:
        return self._source.to_grey(part)

    def _convert(self) -> Image:
        return self._change(self._source.image)


class ReshapedPicture(FilteredPicture):
    """Another picture, stretched to `size` and then rotated clockwise."""

    def __init__(self, source: Picture, size: tuple[int, int], rotation_deg: int) -> None:
        def reshape(image: Image) -> Image:
            stretched = image if size == source.size else cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
            return rotate(stretched, rotation_deg)

        super().__init__(source, reshape)
        self._rotation_deg = rotation_deg
        self.size = size[::-1] if rotation_deg % 180 else size

    def shrunk(self, width: int, height: int) -> Image:
        unrotated = (height, width) if self._rotation_deg % 180 else (width, height)
        return rotate(self._source.shrunk(*unrotated), self._rotation_deg)


@dataclass(frozen=True, eq=False)
class Frame:
    """Only `image` is costly: for a decoded frame, its first use converts the whole picture."""

    pixels: Image | Picture
    time_s: float
    """When it was taken: on the monotonic clock from a camera, and from 0 in a file."""
    small: Image | None = None
    """The same picture at a lower resolution, where the camera makes one for nothing."""
    is_fresh: bool = True
    """False if its age is too great or unknown. Such a frame earns no `authenticated`."""

    @cached_property
    def picture(self) -> Picture:
        return self.pixels if isinstance(self.pixels, Picture) else ArrayPicture(self.pixels, self.small)

    @property
    def image(self) -> Image:
        return self.picture.image

    @property
    def thumbnail(self) -> Image:
        """(144, 192), grey."""
        return self.picture.thumbnail

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.size

    def filtered(self, change: Callable[[Image], Image]) -> "Frame":
        """The frame whose `image` is passed through `change`, if it is ever used."""
        return replace(self, pixels=FilteredPicture(self.picture, change))

    def rotated(self, degrees: int) -> "Frame":
        return self.reshaped(self.size, degrees)

    def reshaped(self, size: tuple[int, int], rotation_deg: int) -> "Frame":
        """Stretched to `size`, and then rotated clockwise."""
        if size == self.size and not rotation_deg:
            return self
        small = None if self.small is None else rotate(self.small, rotation_deg)
        return replace(self, pixels=ReshapedPicture(self.picture, size, rotation_deg), small=small)


def rotate(image: Image, degrees: int) -> Image:
    return cv2.rotate(image, _ROTATIONS[degrees]) if degrees else image


def square_pixel_size(size: tuple[int, int], pixel_aspect: float) -> tuple[int, int]:
    """The size at which the pixels are square. A side only ever grows, so no detail is lost."""
    width, height = size
    return (round(width * pixel_aspect), height) if pixel_aspect >= 1 else (width, round(height / pixel_aspect))
