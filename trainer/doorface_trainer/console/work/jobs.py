"""Long work, each piece in a thread of its own, with progress that any tab can show."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextvars import copy_context
from typing import Any, Generic, TypeVar

from doorface.errors import DoorfaceError
from doorface_trainer.site.progress import Progress

Result = TypeVar("Result")

log = logging.getLogger(__name__)


class Job(Generic[Result]):
    """Starts at once. `subject` is whatever its page needs to know about it meanwhile."""

    def __init__(self, title: str, work: Callable[[Progress], Result], subject: Any = None) -> None:
        self.id, self.title, self.subject = secrets.token_hex(8), title, subject
        self.activity, self.done, self.total = "", 0, 0
        self.result: Result | None = None
        self.error: Exception | None = None
        self.started = time.time()
        self.ended: float | None = None
        threading.Thread(target=copy_context().run, args=(self._run, work), name=title, daemon=True).start()

    @property
    def is_running(self) -> bool:
        return self.ended is None

    @property
    def age_s(self) -> float:
        """Since it ended or, while it runs, since it started."""
        return time.time() - (self.ended or self.started)

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            self.result = work(self._note)
        except (DoorfaceError, OSError) as error:
            self.error = error
        except Exception:
            log.exception("%s failed", self.title)
            self.error = DoorfaceError("something went wrong in the console; its terminal has the details")
        finally:
            self.ended = time.time()

    def _note(self, activity: str, done: int, total: int) -> None:
        self.activity, self.done, self.total = activity, done, total


class Jobs:
    """Keeps the latest job under each key, and runs one at a time for a key."""

    def __init__(self) -> None:
        self._jobs: dict[tuple[str, ...], Job[Any]] = {}
        self._lock = threading.Lock()

    def get(self, *key: str) -> Job[Any] | None:
        return self._jobs.get(key)

    def of_kind(self, kind: str) -> list[Job[Any]]:
        return [job for key, job in self._jobs.copy().items() if key[0] == kind]

    def start(
        self, key: tuple[str, ...], title: str, work: Callable[[Progress], Result], subject: Any = None
    ) -> Job[Result]:
        with self._lock:
            if (earlier := self._jobs.get(key)) and earlier.is_running:
                raise DoorfaceError(f"please wait, this is still going on: {earlier.title}")
            job = self._jobs[key] = Job(title, work, subject)
            return job


class Derived(Generic[Result]):
    """A result that is worked out again, in the background, when a page finds that its inputs have changed."""

    RETRY_S = 60

    def __init__(self, title: str) -> None:
        self._title, self._lock = title, threading.Lock()
        self.job: Job[Result] | None = None
        self.value: Result | None = None
        """The latest, which may be from earlier inputs."""

    def retry(self) -> None:
        with self._lock:
            if self.job and self.job.error:
                self.job = None

    def refresh(self, inputs: object, work: Callable[[Progress], Result]) -> bool:
        """Returns whether `value` is from these inputs."""
        with self._lock:
            job = self.job
            if job and job.is_running:
                return False
            if job and not job.error:
                self.value = job.result
            if not job or job.subject != inputs or (job.error and job.age_s > self.RETRY_S):
                self.job = Job(self._title, work, inputs)
                return False
            return not job.error
