"""Averages a track's recent features, so that a noisy picture's errors cancel."""

import math

import numpy as np

from doorface.vision.model.arrays import Floats
from doorface.vision.model.manifold import unit


class FeaturePool:
    def __init__(self, fade_s: float) -> None:
        self._fade_s = fade_s
        self._total: Floats = np.zeros(1)
        self._time_s = -math.inf

    def add(self, features: Floats, time_s: float) -> Floats:
        """The mean of these features and the earlier ones, which fade exponentially."""
        self._total = features + math.exp((self._time_s - time_s) / self._fade_s) * self._total
        self._time_s = time_s
        return unit(self._total)
