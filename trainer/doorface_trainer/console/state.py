"""What the console holds while it runs. The site folder is the truth: all of this can be read or asked for again."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from doorface_trainer.console.work.faces import Faces
from doorface_trainer.console.work.jobs import Jobs
from doorface_trainer.console.work.live_pictures import LivePictures
from doorface_trainer.console.work.monitor import Monitor, News
from doorface_trainer.console.work.pictures import Pulled
from doorface_trainer.console.work.rollout import Rollout
from doorface_trainer.site.confirmed import read_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.pending import Change, pending_changes
from doorface_trainer.site.people import Member, members
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.status import DoorHealth, assess

FRESH_S = 2.0
# A door's service takes a moment to load what it was sent, and to say so.
SETTLING_S = 5.0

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
    health: DoorHealth | None
    """None until something has been heard."""


class Console:
    def __init__(self, site: Site, is_demo: bool = False) -> None:
        self.site, self.is_demo = site, is_demo
        self.members: Recent[list[Member]] = Recent(lambda: members(site))
        self.pending: Recent[list[Change]] = Recent(self._pending)
        self.pulled: Recent[Pulled] = Recent(lambda: Pulled.read(site))
        self.jobs, self.faces, self.live_pictures = Jobs(), Faces(site), LivePictures()
        self.monitor = Monitor(site, self.pulled.forget)
        self.rollout = Rollout(site, self.jobs, self.faces.reading, self.note_doors_changed)

    def forget_readings(self) -> None:
        for reading in (self.members, self.pending, self.pulled):
            reading.forget()

    def note_doors_changed(self) -> None:
        self.forget_readings()
        self.monitor.ask_soon()

    def doors(self) -> list[DoorView]:
        hosts = self.site.hosts()
        news = {door: self.monitor.news(door) for door in hosts.listed}
        notices = {door: each.notice for door, each in news.items() if each.notice}
        health = {each.door: each for each in assess(replace(hosts, doors=list(notices)), notices, None)}
        return [DoorView(door, news[door], health.get(door)) for door in hosts.listed]

    def _pending(self) -> list[Change]:
        """A door's status counts only if it is newer than what the door last confirmed, as in a rollback."""
        noted = {name: each.time.timestamp() for name, each in read_confirmed(self.site).items() if each.time}
        newer = [each for each in self.doors() if each.news.heard > noted.get(each.door.name, 0) + SETTLING_S]
        return pending_changes(self.site, [each.health for each in newer if each.health], self.members.get())
