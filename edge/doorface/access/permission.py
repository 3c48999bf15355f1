"""May this person enter now?"""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from doorface.access.entries import Sent
from doorface.access.log import Log
from doorface.bundle.manifest import parse_time
from doorface.bundle.rules import Rules
from doorface.vision.model.events import Withheld

# The workstation that dated a rollout may be a little fast.
CLOCK_TOLERANCE = timedelta(minutes=10)
MAX_ROLLOUT_AGE = timedelta(days=20 * 365)
# The longest that the unlock blueprint can be set to wait for a second factor, and a little more.
LOOK_AHEAD_S = 150


def objection(rules: Rules, now: datetime | None, time_zone: str | None) -> Withheld | None:
    """Why the rules keep someone out. `now` is None if the clock cannot be trusted."""
    if not rules:
        return None
    try:
        zone = ZoneInfo(time_zone) if time_zone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return Withheld.WRONG_CLOCK
    if not now:
        return Withheld.WRONG_CLOCK
    return None if rules.allows(now, zone) else Withheld.NOT_ALLOWED


def allowed_for_s(rules: Rules, now: datetime, time_zone: str | None) -> int:
    """For how many whole seconds the rules go on letting someone in, up to `LOOK_AHEAD_S`."""
    refused = (each for each in range(LOOK_AHEAD_S) if objection(rules, now + timedelta(seconds=each + 1), time_zone))
    return next(refused, LOOK_AHEAD_S)


def rollout_time(log: Log, door: str) -> datetime | None:
    """A time that has surely passed: the earlier of the last two rollouts', since one workstation may be fast."""
    times = [parse_time(each.created) for each in log.of_kind(Sent) if not each.doors or door in each.doors]
    return min(list(dict.fromkeys(times))[-2:], default=None)


def is_implausible(now: datetime, rolled_out: datetime | None) -> bool:
    return rolled_out is not None and not -CLOCK_TOLERANCE <= now - rolled_out <= MAX_ROLLOUT_AGE
