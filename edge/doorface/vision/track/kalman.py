"""Constant-velocity Kalman filter on a face's position, size and roll (Gupta 3.2)."""

import copy
from typing import NamedTuple

from doorface.vision.model.box import Box
from doorface.vision.model.geometry import Face

# For x, y and size in face sizes, so that near and far faces behave alike; for roll in degrees.
DETECTION_SIGMA = (0.05, 0.05, 0.05, 4.0)
ACCELERATION_SIGMA = (2.0, 2.0, 0.4, 60.0)
INITIAL_SPEED_SIGMA = (2.0, 2.0, 0.3, 30.0)
ASPECT_SMOOTHING = 0.5
MIN_SIZE_PX = 4.0


class _Axis(NamedTuple):
    """No matrix of 3.2 mixes two axes, so the filter is four small ones, which plain numbers run fastest."""

    value: float
    speed: float
    variance: float
    covariance: float
    speed_variance: float

    def predicted(self, dt: float, sigma: float) -> "_Axis":
        """Continuous white-noise acceleration, in place of (3.11), since our time step varies."""
        noise = sigma**2 * dt
        return _Axis(
            self.value + self.speed * dt,
            self.speed,
            self.variance + 2 * dt * self.covariance + dt**2 * (self.speed_variance + noise / 3),
            self.covariance + dt * (self.speed_variance + noise / 2),
            self.speed_variance + noise,
        )

    def corrected(self, measured: float, sigma: float) -> "_Axis":
        total, surprise = self.variance + sigma**2, measured - self.value
        gain, speed_gain = self.variance / total, self.covariance / total
        return _Axis(
            self.value + gain * surprise,
            self.speed + speed_gain * surprise,
            (1 - gain) * self.variance,
            (1 - gain) * self.covariance,
            self.speed_variance - speed_gain * self.covariance,
        )


class KalmanFilter:
    """The state is (3.4), but with x and y at the box's centre, which a change of size leaves alone."""

    def __init__(self, face: Face) -> None:
        self._aspect = face.box.w / face.box.size
        sigmas = (_scaled(each, face) for each in (DETECTION_SIGMA, INITIAL_SPEED_SIGMA))
        self._set([_Axis(value, 0, a**2, 0, b**2) for value, a, b in zip(_measurement(face), *sigmas, strict=True)])

    def predict(self, elapsed_s: float) -> None:
        sigmas = _scaled(ACCELERATION_SIGMA, self.face)
        self._set([axis.predicted(elapsed_s, sigma) for axis, sigma in zip(self._axes, sigmas, strict=True)])

    def correct(self, face: Face) -> None:
        self._aspect += ASPECT_SMOOTHING * (face.box.w / face.box.size - self._aspect)
        self._set(list(map(_Axis.corrected, self._axes, _measurement(face), _scaled(DETECTION_SIGMA, self.face))))

    def corrected_by(self, face: Face) -> Face:
        """What `correct` would make of a measurement, without taking it."""
        trial = copy.copy(self)
        trial.correct(face)
        return trial.face

    def correct_position(self, centre: tuple[float, float], sigma_sizes: float) -> None:
        x, y, *others = self._axes
        sigma = sigma_sizes * self.face.box.size
        self._set([x.corrected(centre[0], sigma), y.corrected(centre[1], sigma), *others])

    def halt(self) -> None:
        """Forgets the velocity, which would otherwise carry an unseen face across the frame."""
        self._set([axis._replace(speed=0) for axis in self._axes])

    def _set(self, axes: list[_Axis]) -> None:
        self._axes = axes
        x, y, size, roll_deg = (axis.value for axis in axes)
        size = max(size, MIN_SIZE_PX)
        self.face = Face(Box.around(x, y, size * self._aspect, size / self._aspect), roll_deg)


def _scaled(sigma: tuple[float, ...], face: Face) -> list[float]:
    size = face.box.size
    return [sigma[0] * size, sigma[1] * size, sigma[2] * size, sigma[3]]


def _measurement(face: Face) -> tuple[float, ...]:
    return (*face.box.centre, face.box.size, face.roll_deg)
