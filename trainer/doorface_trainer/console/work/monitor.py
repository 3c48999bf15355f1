"""Keeps up with every door: its health, its visits and its pictures. A slow or dead door holds up no other."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from doorface.errors import DoorfaceError
from doorface.service.control.report import Report
from doorface_trainer.console.work.listener import Listener
from doorface_trainer.console.work.pictures import drop_expired, fetch_pictures
from doorface_trainer.site.apply import finish_removals
from doorface_trainer.site.confirmed import ask_doors, read_confirmed
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import gather
from doorface_trainer.site.removing import revoked_people
from doorface_trainer.sync.broker import Notice
from doorface_trainer.sync.control import door_report
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.remote import PARALLEL, OutdatedDoor, Unreachable
from doorface_trainer.sync.status import door_health

TICK_S = 0.25
# Asking a door starts a process on it, so it is asked often only while a page is open.
LIVE_S, REPORT_S, RETRY_S, QUIET_S, UNWATCHED_S = 3, 10, 20, 60, 300
WATCHED_FOR_S = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class News:
    """What is known of a door. Times are since 1970, by this machine's clock."""

    notice: Notice | None = None
    heard: float = 0
    """When `notice` was true."""
    report: Report | None = None
    """The last one, which stays when the door goes away."""
    trouble: str | None = None
    """Why the door could not be asked."""
    history_trouble: str | None = None
    gathered: float = 0
    is_outdated: bool = False
    """Its release tells only a broker of its health, and keeps no visits."""
    is_off_broker: bool = False
    """It runs, but the broker says otherwise, so the hub hears nothing from it."""


@dataclass
class _Contact:
    news: News = News()
    thread: threading.Thread | None = None
    ended: float = -math.inf
    took_s: float = 0
    fetched: float = 0

    @property
    def is_busy(self) -> bool:
        return bool(self.thread and self.thread.is_alive())


class Monitor:
    def __init__(self, site: Site, on_pictures: Callable[[], None]) -> None:
        self._site, self._on_pictures = site, on_pictures
        self._contacts: dict[Door, _Contact] = {}
        self._stop, self._watched = threading.Event(), time.time()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        self.listener = Listener(site, self._stop)

    def __enter__(self) -> "Monitor":
        self._thread.start()
        self.listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        deadline = time.monotonic() + 3
        for thread in filter(None, (contact.thread for contact in self._contacts.values())):
            thread.join(max(0, deadline - time.monotonic()))

    def note_watching(self) -> None:
        self._watched = time.time()

    def ask_soon(self, door: Door | None = None) -> None:
        """That door, or all of them."""
        for each, contact in self._contacts.copy().items():
            if door in (None, each):
                contact.ended = -math.inf

    def note_report(self, door: Door, report: Report) -> None:
        if contact := self._contacts.get(door):
            contact.news = _reported(contact.news, report)

    def news(self, door: Door) -> News:
        """The broker's word is the newest, unless the door is not connected to it."""
        news, notice = self._contacts.get(door, _Contact()).news, self.listener.notices.get(door.name)
        if not notice:
            return news
        if notice.is_online or (notice.is_known and (news.trouble or not news.notice)):
            return replace(news, notice=notice, heard=time.time())
        if news.notice and news.notice.is_online and news.heard < self.listener.changed.get(door.name, 0):
            return replace(news, notice=notice, heard=time.time())
        return replace(news, is_off_broker=bool(news.notice and news.notice.is_online))

    def _run(self) -> None:
        while True:
            # The pages say what is wrong with the hosts file.
            with suppress(DoorfaceError, OSError):
                self._contacts = {door: self._contacts.get(door) or _Contact() for door in self._site.hosts().listed}
            for _ in range(4):
                self._start_due()
                if self._stop.wait(TICK_S):
                    return

    def _start_due(self) -> None:
        for door, contact in sorted(self._contacts.items(), key=lambda each: each[1].ended):
            if contact.is_busy or time.time() - contact.ended < self._rest_s(door, contact):
                continue
            busy = [each for each in self._contacts.values() if each.is_busy]
            # A dead door takes long to give up on, so those get only some of the places.
            if len(busy) < (PARALLEL // 2 if contact.news.trouble else PARALLEL):
                contact.thread = threading.Thread(target=self._contact, args=(door, contact), daemon=True)
                contact.thread.start()

    def _rest_s(self, door: Door, contact: _Contact) -> float:
        notice, changed = self.listener.notices.get(door.name), self.listener.changed.get(door.name, 0)
        if time.time() - self._watched > WATCHED_FOR_S:
            return UNWATCHED_S
        if contact.news.is_outdated:
            return QUIET_S
        if contact.news.trouble and changed < contact.ended:
            return RETRY_S
        is_quiet = notice and notice.is_online and notice.status and not notice.status.motion
        return QUIET_S if is_quiet and contact.ended - changed > REPORT_S else max(LIVE_S, 2 * contact.took_s)

    def _contact(self, door: Door, contact: _Contact) -> None:
        started, is_back = time.time(), not contact.news.heard or bool(contact.news.trouble)
        try:
            if is_back or started - contact.news.heard > REPORT_S or contact.ended == -math.inf:
                contact.news = self._ask_health(door, contact.news)
            if not contact.news.trouble:
                self._gather(door, contact)
                self._settle(door, contact.news, is_back)
        except (DoorfaceError, OSError) as error:
            log.debug("%s: %s", door.name, error)
        except Exception:
            log.exception("the console could not follow %s", door.name)
        contact.ended, contact.took_s = time.time(), time.time() - started

    def _ask_health(self, door: Door, news: News) -> News:
        try:
            return _reported(news, door_report(door))
        except Unreachable as error:
            return replace(news, notice=Notice("offline"), heard=time.time(), trouble=str(error))
        except OutdatedDoor:
            return News(heard=time.time(), is_outdated=True)
        except (DoorfaceError, KeyError, ValueError):
            # Its service may be stopped, and it still says what it holds.
            [health] = door_health(replace(self._site.hosts([door.name]), mqtt=None))
            return replace(news, notice=health.notice, heard=time.time(), trouble=health.trouble)

    def _gather(self, door: Door, contact: _Contact) -> None:
        try:
            count = gather(self._site, door)
            contact.news = replace(contact.news, gathered=time.time(), history_trouble=None)
        except Unreachable:
            contact.news = self._ask_health(door, contact.news)
            return
        except DoorfaceError as error:
            count, contact.news = 0, replace(contact.news, history_trouble=str(error))
        settings = contact.news.report.settings if contact.news.report else {}
        if (count and settings.get("sightings")) or time.time() - contact.fetched > UNWATCHED_S:
            contact.fetched = time.time()
            if fetch_pictures(self._site, door) + drop_expired(self._site, door, settings):
                self._on_pictures()

    def _settle(self, door: Door, news: News, is_back: bool) -> None:
        """Notes what the door holds, and tells it of anyone who was removed while it was away."""
        noted, status = read_confirmed(self._site).get(door.name), news.notice and news.notice.status
        if is_back or not noted or (status and status.bundle and status.bundle != noted.bundle):
            ask_doors(self._site, [door])
        if is_back and any(door.name in each.waiting for each in revoked_people(self._site)):
            finish_removals(self._site)


def _reported(news: News, report: Report) -> News:
    notice = Notice("online", report.status)
    return replace(news, notice=notice, heard=time.time(), report=report, trouble=None, is_outdated=False)
