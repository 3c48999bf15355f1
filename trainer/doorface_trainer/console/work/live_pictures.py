"""Fetches a door's live picture for as long as a page asks for it. Pictures are never written to the disk."""

import threading

from doorface.service.control.report import Report
from doorface_trainer.console.work.jobs import Job
from doorface_trainer.sync.control import live_picture
from doorface_trainer.sync.hosts import Door

# An older picture is not shown as live.
FRESH_S = 6
REST_S, RETRY_S = 0.3, 3

Picture = Job[tuple[bytes, Report]]


class LivePictures:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._asked: dict[Door, Picture] = {}
        self._answered: dict[Door, Picture] = {}

    def latest(self, door: Door) -> Picture | None:
        """However many pages ask, the door is asked for one picture at a time."""
        with self._lock:
            job = self._asked.get(door)
            if job and not job.is_running:
                self._answered[door] = job
            if not job or (not job.is_running and job.age_s > (RETRY_S if job.error else REST_S)):
                self._asked[door] = Job("Fetching the picture", lambda _progress: live_picture(door))
            answered = self._answered.get(door)
        return answered if answered and answered.age_s < FRESH_S else None
