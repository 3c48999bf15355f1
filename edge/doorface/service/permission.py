"""Whether a person's dates and hours allow them in, by the door's own clock."""

import time
from datetime import datetime, timedelta

from doorface.bundle.rules import Rules
from doorface.vision.model.events import Withheld

# The workstation that dated the bundle may be a little fast.
CLOCK_TOLERANCE = timedelta(minutes=10)
MAX_BUNDLE_AGE = timedelta(days=20 * 365)


def is_clock_wrong(now: datetime, bundle_time: datetime | None) -> bool:
    """Plainly wrong: before the bundle was built, or decades after."""
    return bundle_time is not None and not -CLOCK_TOLERANCE <= now - bundle_time <= MAX_BUNDLE_AGE


def objection(rules: Rules, now: datetime, bundle_time: datetime | None) -> Withheld | None:
    if is_clock_wrong(now, bundle_time):
        return Withheld.WRONG_CLOCK
    # Or a time zone that was set after the service started would go unnoticed.
    time.tzset()
    return None if rules.allows(now.astimezone()) else Withheld.NOT_ALLOWED
