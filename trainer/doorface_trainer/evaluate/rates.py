"""A count of outcomes, with the bounds within which the true rate lies."""

from dataclasses import dataclass

from scipy.special import betaincinv

CONFIDENCE = 0.95


def confidence_bounds(count: int, total: int, confidence: float = CONFIDENCE) -> tuple[float, float]:
    """Clopper and Pearson's exact two-sided interval, which stays honest at a count of 0. Trials are independent."""
    tail = (1 - confidence) / 2
    low = betaincinv(count, total - count + 1, tail) if count else 0
    high = betaincinv(count + 1, total - count, 1 - tail) if count < total else 1
    return float(low), float(high)


@dataclass(frozen=True)
class Rate:
    count: int
    total: int

    @property
    def bounds(self) -> tuple[float, float]:
        return confidence_bounds(self.count, self.total)

    @property
    def share_text(self) -> str:
        return _percent(self.count / self.total) if self.total else "-"

    @property
    def bounds_text(self) -> str:
        return " to ".join(map(_percent, self.bounds))

    def __str__(self) -> str:
        return f"{self.count} of {self.total} ({self.bounds_text})"


def _percent(share: float) -> str:
    """With enough digits that a rare event never reads as 0% or 100%."""
    if share in (0, 1):
        return f"{share:.0%}"
    gap = min(share, 1 - share)
    return f"{share:.{1 + (gap < 0.01) + (gap < 0.001) + (gap < 0.0001)}%}"
