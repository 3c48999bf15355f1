"""Shape, texture and combined models (Kumar 3.1 to 3.3).

Points are complex numbers, x + iy, so that a similarity transform is one product and one sum.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from doorface.vision.model.arrays import Floats, Image

POINTS = 68
# In MUCT's numbering: the pupils, the tip of the nose and the mouth's corners.
FIVE_LANDMARKS = [31, 36, 67, 48, 54]
PATCH_PX = 64
TEXTURE_PX = 48
# Under hard side light a texture hardly resembles the mean, and (13) would divide by nearly zero.
MIN_GAIN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class PiecewiseWarp:
    """The Delaunay warp to the mean shape. Anchors round the face bring its outline into the patch."""

    anchors: Floats
    """(anchors, POINTS): each anchor as a weighted sum of the points."""
    corners: Image
    """(PATCH_PX², 3): the points or anchors of each pixel's triangle."""
    weights: Floats
    """(PATCH_PX², 3): the pixel's barycentric coordinates."""

    @cached_property
    def _matrix(self) -> Floats:
        vertices = np.vstack([np.eye(POINTS), self.anchors])
        return np.asarray(np.einsum("pc,pcn->pn", self.weights, vertices[self.corners]), np.float32)

    def sample(self, grey: Image, points: Floats) -> Image:
        """The shape-free patch, (PATCH_PX, PATCH_PX)."""
        places = (self._matrix @ as_pairs(points).astype(np.float32)).reshape(PATCH_PX, PATCH_PX, 2)
        return cv2.remap(grey, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class AppearanceModel:
    mean_shape: Floats
    """(POINTS,) complex, centred, of unit norm."""
    shape_modes: Floats
    """(modes, 2 POINTS): Φ of (10)."""
    face_mask: Image
    """(TEXTURE_PX, TEXTURE_PX): the pixels inside the outline."""
    mean_texture: Floats
    """(pixels,), of zero mean and unit norm."""
    texture_modes: Floats
    shape_weight: Floats
    """(): makes shape parameters commensurate with texture's."""
    combined_modes: Floats
    """(modes, shape modes + texture modes)"""

    def texture(self, patch: Image) -> Floats:
        return normalise_texture(face_pixels(patch, self.face_mask), self.mean_texture)

    def parameters(self, shape: Floats, texture: Floats) -> Floats:
        """The combined parameters c of a shape in the model's frame and its texture, by (11)."""
        of_shape = self.shape_weight * (self.shape_modes @ as_pairs(shape - self.mean_shape).ravel())
        return np.asarray(
            self.combined_modes @ np.concatenate([of_shape, self.texture_modes @ (texture - self.mean_texture)])
        )

    def instance(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The shape and texture that combined parameters describe, by (10)."""
        of_shape, of_texture = np.split(parameters.astype(np.float32) @ self.combined_modes, [len(self.shape_modes)])
        shape = self.mean_shape + as_complex((of_shape / self.shape_weight @ self.shape_modes).reshape(-1, 2))
        return shape, self.mean_texture + of_texture @ self.texture_modes


def face_pixels(patch: Image, mask: Image) -> Floats:
    return np.asarray(cv2.resize(patch, (TEXTURE_PX, TEXTURE_PX))[mask], np.float32)


def normalise_texture(pixels: Floats, mean_texture: Floats) -> Floats:
    """(12) and (13), along the last axis."""
    centred = pixels - pixels.mean(axis=-1, keepdims=True)
    gain = np.maximum(centred @ mean_texture, MIN_GAIN_SHARE * np.linalg.norm(centred, axis=-1) + 1e-3)
    return np.asarray(centred / gain[..., np.newaxis])


def pose_of(points: Floats, mean_shape: Floats) -> tuple[complex, complex]:
    """The scale-and-rotation and the shift that lay the mean shape on the points (Procrustes)."""
    return complex(np.vdot(mean_shape, points - points.mean())), complex(points.mean())


def as_complex(pairs: Floats) -> Floats:
    return np.asarray(pairs[..., 0] + 1j * pairs[..., 1])


def as_pairs(points: Floats) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)
