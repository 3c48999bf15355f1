"""Frame rates and CPU use, as the door measures them."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

WINDOW_S = 10.0
# So that a door that has just started has figures soon.
FIRST_WINDOW_S = 2.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Load:
    """None until the first window is over."""

    cpu_budget: float
    fps: float | None = None
    analysed_fps: float | None = None
    cpu_percent: float | None = None
    decoding_percent: float | None = None
    decoding_over_budget: bool = False


class LoadMeter:
    """Frame rates and CPU use, over the last whole window.

    Decoding is all the CPU time that is not the loop's own work: waiting for a file's frame, and the camera's
    threads or child process. Belongs to the loop's thread.
    """

    def __init__(
        self,
        budget_percent: float,
        cpu_clock: Callable[[], float],
        loop_cpu_clock: Callable[[], float] = time.thread_time,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._budget_percent, self._cpu_clock = budget_percent, cpu_clock
        self._loop_cpu_clock, self._clock = loop_cpu_clock, clock
        self._window_s = FIRST_WINDOW_S
        self._started_s, self._cpu_s, self._resumed_s = clock(), cpu_clock(), loop_cpu_clock()
        self._work_s = 0.0
        self.frames = self.analysed = 0
        self.load = Load(budget_percent)

    def before_read(self) -> None:
        self._work_s += self._loop_cpu_clock() - self._resumed_s
        now_s = self._clock()
        if now_s - self._started_s >= self._window_s:
            self._close_window(now_s)

    def after_read(self) -> None:
        self._resumed_s = self._loop_cpu_clock()

    def _close_window(self, now_s: float) -> None:
        span_s, cpu_s = now_s - self._started_s, self._cpu_clock()
        decoding = max(0.0, 100 * (cpu_s - self._cpu_s - self._work_s) / span_s)
        is_over = decoding > self._budget_percent and self.frames > 0
        if is_over and not self.load.decoding_over_budget:
            log.warning(
                "decoding alone takes %.0f%% of a core, more than cpu_budget, so faces are missed;"
                " choose a smaller or slower stream, or raise the budget",
                decoding,
            )
        self.load = Load(
            cpu_budget=self._budget_percent,
            fps=round(self.frames / span_s, 1),
            analysed_fps=round(self.analysed / span_s, 1),
            cpu_percent=round(100 * (cpu_s - self._cpu_s) / span_s, 1),
            decoding_percent=round(decoding, 1),
            decoding_over_budget=is_over,
        )
        self._started_s, self._cpu_s, self._window_s = now_s, cpu_s, WINDOW_S
        self._work_s, self.frames, self.analysed = 0.0, 0, 0
