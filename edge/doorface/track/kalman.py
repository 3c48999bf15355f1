"""Constant-velocity Kalman filter on a face's position, size and roll (Gupta 3.2)."""

import copy

import numpy as np

from doorface.arrays import Floats
from doorface.geometry import Box, Face

# For x, y and size in face sizes, so that near and far faces behave alike; for roll in degrees.
DETECTION_SIGMA = np.array([0.05, 0.05, 0.05, 4.0])
ACCELERATION_SIGMA = np.array([2.0, 2.0, 0.4, 60.0])
INITIAL_SPEED_SIGMA = np.array([2.0, 2.0, 0.3, 30.0])
ASPECT_SMOOTHING = 0.5
MIN_SIZE_PX = 4.0


class KalmanFilter:
    """The state is (3.4), but with x and y at the box's centre, which a change of size leaves alone."""

    def __init__(self, face: Face) -> None:
        self._state = np.concatenate([_measurement(face), np.zeros(4)])
        self._covariance = np.diag(
            np.concatenate([self._scaled(DETECTION_SIGMA), self._scaled(INITIAL_SPEED_SIGMA)]) ** 2
        )
        self._aspect = face.box.w / face.box.size

    @property
    def face(self) -> Face:
        x, y, size, roll_deg = self._state[:4].tolist()
        size = max(size, MIN_SIZE_PX)
        return Face(Box.around(x, y, size * self._aspect, size / self._aspect), roll_deg)

    def predict(self, elapsed_s: float) -> None:
        motion = np.kron([[1, elapsed_s], [0, 1]], np.eye(4))
        # Continuous white-noise acceleration, in place of (3.11), since our time step varies.
        spread = [[elapsed_s**3 / 3, elapsed_s**2 / 2], [elapsed_s**2 / 2, elapsed_s]]
        noise = np.kron(spread, np.diag(self._scaled(ACCELERATION_SIGMA) ** 2))
        self._state = motion @ self._state
        self._covariance = motion @ self._covariance @ motion.T + noise

    def correct(self, face: Face) -> None:
        self._update(_measurement(face), self._scaled(DETECTION_SIGMA))
        self._aspect += ASPECT_SMOOTHING * (face.box.w / face.box.size - self._aspect)

    def corrected_by(self, face: Face) -> Face:
        """What `correct` would make of a measurement, without taking it."""
        trial = copy.copy(self)
        trial.correct(face)
        return trial.face

    def correct_position(self, centre: tuple[float, float], sigma_sizes: float) -> None:
        self._update(np.array(centre), np.full(2, sigma_sizes * self.face.box.size))

    def halt(self) -> None:
        """Forgets the velocity, which would otherwise carry an unseen face across the frame."""
        self._state = np.concatenate([self._state[:4], np.zeros(4)])

    def _update(self, measured: Floats, sigma: Floats) -> None:
        """H (3.15) picks the state's first entries, so it appears as slices."""
        n = len(measured)
        gain = self._covariance[:, :n] @ np.linalg.inv(self._covariance[:n, :n] + np.diag(sigma**2))
        self._state = self._state + gain @ (measured - self._state[:n])
        self._covariance = self._covariance - gain @ self._covariance[:n]

    def _scaled(self, sigma: Floats) -> Floats:
        size = max(self._state[2], MIN_SIZE_PX)
        return np.asarray(sigma * [size, size, size, 1])


def _measurement(face: Face) -> Floats:
    return np.array([*face.box.centre, face.box.size, face.roll_deg])
