"""Learns from visits while the console runs. The monitor then sends the log's new entries, as it does any."""

import logging
import threading
from collections.abc import Callable

from doorface.errors import DoorfaceError
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.learning import new_sightings
from doorface_trainer.site.learning import learn

# News comes in bursts: a visit, its picture, and the door's new state.
SETTLING_S = 1.0
# Nothing announces a picture that is deleted by hand, or an edit to `site.toml`.
INTERVAL_S = 60.0

log = logging.getLogger(__name__)


class Learning:
    def __init__(self, fleet: Callable[[], Fleet]) -> None:
        self.trouble: str | None = None
        """Why the last attempt failed."""
        self._fleet = fleet
        self._news, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="learning", daemon=True)

    def __enter__(self) -> "Learning":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._news.set()
        self._thread.join(3)

    def note_news(self) -> None:
        self._news.set()

    def _run(self) -> None:
        while not self._stop.wait(SETTLING_S):
            self._news.clear()
            try:
                fleet = self._fleet()
                learn(fleet.site, new_sightings(fleet))
                self.trouble = None
            except (DoorfaceError, OSError) as error:
                self.trouble = str(error)
            except Exception:
                log.exception("the console could not learn from visits")
                self.trouble = "something went wrong in the console; its terminal has the details"
            if not self._stop.is_set():
                self._news.wait(INTERVAL_S)
