"""What the console holds while it runs. The site folder is the truth: all of this can be read or asked for again."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from doorface_trainer.console.work.faces import Faces
from doorface_trainer.console.work.jobs import Jobs
from doorface_trainer.console.work.learning import Learning
from doorface_trainer.console.work.live_pictures import LivePictures
from doorface_trainer.console.work.monitor import Monitor, News
from doorface_trainer.console.work.pictures import Pulled, filed_by_token
from doorface_trainer.console.work.rollout import Rollout
from doorface_trainer.doors.standing import Stage, Standing, read_standing
from doorface_trainer.doors.supervisor import DoorProcess, Supervisor
from doorface_trainer.site.edits import Edit, edits
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.members import Member, read_people

FRESH_S = 2.0

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """A reading of the folder that is kept for a moment, for the counts in the menu and a page's many pictures."""

    def __init__(self, read: Callable[[], Value]) -> None:
        self._read, self._lock = read, threading.Lock()
        self._kept: tuple[float, Value] | None = None

    def get(self, max_age_s: float = FRESH_S) -> Value:
        asked = time.monotonic()
        with self._lock:
            if not self._kept or self._kept[0] <= asked - max_age_s:
                self._kept = time.monotonic(), self._read()
            return self._kept[1]

    def forget(self) -> None:
        with self._lock:
            self._kept = None


@dataclass(frozen=True)
class DoorView:
    door: Door
    news: News
    standing: Standing
    stage: Stage
    unconfirmed: list[str]
    """The ids of those whom it may still hold, although they were revoked, removed or taken off its list."""
    is_restarting: bool
    """Its picture's settings have just been changed."""
    process: DoorProcess | None
    """For a door that this console runs."""

    @property
    def is_watching(self) -> bool:
        return bool(self.news.running and self.news.running.status.camera == "ok")

    @property
    def is_blind(self) -> bool:
        """It runs, but its camera has failed."""
        return bool(self.news.running and self.news.running.status.camera not in ("ok", "starting"))

    @property
    def can_record(self) -> bool:
        return bool(self.is_watching and self.news.running and self.news.running.settings["live_picture"])


class Console:
    def __init__(self, site: Site, is_demo: bool = False) -> None:
        self.site, self.is_demo = site, is_demo
        self.members: Recent[list[Member]] = Recent(lambda: read_people(site).members)
        self.edits: Recent[list[Edit]] = Recent(lambda: edits(site, self.members.get()))
        self.pulled: Recent[Pulled] = Recent(lambda: Pulled.read(site))
        self.filed: Recent[dict[str, Path]] = Recent(lambda: filed_by_token(site, self.members.get()))
        self.jobs, self.faces, self.live_pictures = Jobs(), Faces(site), LivePictures()
        self.monitor = Monitor(site, self.note_news)
        self.supervisor = Supervisor(site, self.note_news)
        self.learning = Learning(self.monitor.fleet)
        self.rollout = Rollout(site, self.jobs, self.monitor, self.faces.reading, self.note_news)
        self.news_count = 0
        self._news = threading.Condition()

    def note_news(self) -> None:
        """Something has changed that a page may show."""
        for reading in (self.members, self.edits, self.pulled, self.filed):
            reading.forget()
        self.learning.note_news()
        with self._news:
            self.news_count += 1
            self._news.notify_all()

    def await_news(self, count: int, timeout_s: float) -> None:
        with self._news:
            self._news.wait_for(lambda: self.news_count != count, timeout_s)

    def doors(self) -> list[DoorView]:
        log = self.site.log.read()

        def view(door: Door) -> DoorView:
            standing = read_standing(self.site, door.name)
            stage, unconfirmed = standing.stage(log, door.name), standing.unconfirmed_removals(log, door.name)
            job = self.jobs.get("settings", door.name)
            is_restarting, process = bool(job and job.is_running), self.supervisor.doors.get(door)
            return DoorView(door, self.monitor.news(door), standing, stage, unconfirmed, is_restarting, process)

        return list(map(view, self.site.hosts().listed))
