"""Periodic work on a clock that only ticks with the frames."""

# Without slack, a frame that comes a millisecond early would halve the rate.
SLACK = 0.9


def is_due(time_s: float, last_s: float, interval_s: float) -> bool:
    return time_s - last_s >= interval_s * SLACK
