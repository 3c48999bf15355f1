"""Keeps the whole process within a share of one core."""

import time
from collections.abc import Callable

# Idle time is saved up to this many seconds' allowance, for when someone arrives.
BURST_S = 0.6
MIN_EFFORT = 0.25


class CpuBudget:
    """A token bucket of CPU seconds."""

    def __init__(
        self,
        percent: float,
        clock: Callable[[], float] = time.monotonic,
        cpu_clock: Callable[[], float] = time.process_time,
    ) -> None:
        self._share = percent / 100
        self._clock, self._cpu_clock = clock, cpu_clock
        self._capacity_s = self._credit_s = self._share * BURST_S
        self._time_s, self._cpu_s = clock(), cpu_clock()

    def effort(self) -> float:
        """1 while there is credit to spare, less as it runs low, and 0 when the frame must be dropped."""
        time_s, cpu_s = self._clock(), self._cpu_clock()
        earned_s = self._share * max(0.0, time_s - self._time_s) - (cpu_s - self._cpu_s)
        # Debt is bounded too, so that decoding that alone exceeds the budget is not held against a later visit.
        self._credit_s = max(-BURST_S, min(self._capacity_s, self._credit_s + earned_s))
        self._time_s, self._cpu_s = time_s, cpu_s
        if self._credit_s <= 0:
            return 0.0
        return min(1.0, max(MIN_EFFORT, 2 * self._credit_s / self._capacity_s))
