"""Keeps a link open to every door, and follows its log, health, visits and pictures as they change."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from doorface.errors import DoorfaceError
from doorface.link.messages import DoorReport
from doorface.service.control.report import Report
from doorface_trainer.console.work.pictures import drop_expired
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Fleet, in_thread
from doorface_trainer.doors.link import OutdatedDoor
from doorface_trainer.doors.pull import fetch
from doorface_trainer.doors.visits import gather
from doorface_trainer.site.folder import Site
from doorface_trainer.site.following import follow_log
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.progress import Progress, quiet

TICK_S = 0.5
WATCH_S = 10.0
# A door that is away is tried less often while no page is open.
RETRY_S, UNWATCHED_RETRY_S, WATCHED_FOR_S = 4.0, 30.0, 20.0
# Also without news: pictures expire, and a file's time can miss a change that follows another at once.
REFETCH_INTERVAL_S = 300.0

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class News:
    """What is known of a door. Times are since 1970, by this machine's clock."""

    report: DoorReport | None = None
    """None while there is no link."""
    heard: float = 0
    """When the last report came."""
    service: Report | None = None
    """The service's last report, which stays when it stops or the door goes away."""
    trouble: str | None = None
    """Why there is no link."""
    fault: str | None = None
    """Why the door does not run what the log asks for."""
    history_trouble: str | None = None
    is_outdated: bool = False
    awaits_consent: bool = False
    """Entries from another door are held back from it."""

    @property
    def running(self) -> Report | None:
        return self.report.service if self.report else None

    @property
    def is_asking(self) -> bool:
        return not self.report and not self.trouble


class Monitor:
    def __init__(self, site: Site, on_news: Callable[[], None]) -> None:
        self._site, self._on_news = site, on_news
        self._contacts: dict[Door, Contact] = {}
        self._news: dict[Door, News] = {}
        self._followers: dict[Door, threading.Thread] = {}
        self._stop, self._watched = threading.Event(), time.time()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)

    def __enter__(self) -> "Monitor":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        for contact in self._contacts.copy().values():
            contact.close()
        deadline = time.monotonic() + 3
        for thread in self._followers.values():
            thread.join(max(0, deadline - time.monotonic()))

    def note_watching(self) -> None:
        self._watched = time.time()

    def news(self, door: Door) -> News:
        return self._news.get(door, News())

    def fleet(self, progress: Progress = quiet) -> Fleet:
        """Every door, on the links that are open already."""
        return Fleet(self._site, progress=progress, contacts=self._contacts)

    def _run(self) -> None:
        followed = None
        while True:
            # The pages say what is wrong with the folder.
            with suppress(DoorfaceError, OSError):
                self._follow_hosts()
            if (digest := self._site.log.read().digest) != followed:
                followed = digest
                self._spread_log()
            if self._stop.wait(TICK_S):
                return

    def _follow_hosts(self) -> None:
        listed = set(self._site.hosts().listed)
        for door in self._followers.keys() - listed:
            del self._followers[door]
            if contact := self._contacts.pop(door, None):
                contact.close()
        for door in listed - self._followers.keys():
            self._followers[door] = threading.Thread(target=self._follow, args=(door,), name=door.name, daemon=True)
            self._followers[door].start()

    def _spread_log(self) -> None:
        """The log has grown, from a door, a page or a command."""
        for contact in self._contacts.copy().values():
            if contact.is_caught_up:
                in_thread(self._send_if_behind, contact)
        with suppress(DoorfaceError, OSError):
            if self._site.log.read().entries:
                follow_log(self._site)
        self._on_news()

    def _is_following(self, door: Door) -> bool:
        """Whether this thread is to go on: until the console stops, or the door leaves the hosts file."""
        return not self._stop.is_set() and self._followers.get(door) is threading.current_thread()

    def _follow(self, door: Door) -> None:
        while self._is_following(door):
            contact = self._contacts.setdefault(door, Contact(self._site, door))
            try:
                self._watch(contact)
            except (DoorfaceError, OSError) as error:
                outdated = isinstance(error, OutdatedDoor)
                self._note(door, replace(self.news(door), report=None, trouble=str(error), is_outdated=outdated))
            except Exception:
                log.exception("the console could not follow %s", door.name)
            contact.close()
            self._rest()
            if self._contacts.get(door) is contact:
                del self._contacts[door]

    def _rest(self) -> None:
        started = time.time()
        while not self._stop.wait(TICK_S):
            if time.time() - started >= (RETRY_S if time.time() - self._watched < WATCHED_FOR_S else UNWATCHED_RETRY_S):
                return

    def _watch(self, contact: Contact) -> None:
        self.fleet().send(contact)
        fetched: Sequence[object] = (None, None)
        while self._is_following(contact.door):
            self._send_if_behind(contact)
            report, before, history_trouble = contact.report, self.news(contact.door), None
            assert report
            wanted = [(each, time.time() // REFETCH_INTERVAL_S) for each in report.news]
            try:
                has_visits = wanted[0] != fetched[0] and gather(contact)
                if (wanted[1] != fetched[1] and self._fetch_pictures(contact, report.service)) or has_visits:
                    self._on_news()
                fetched = wanted
            except (DoorfaceError, OSError) as error:
                history_trouble = str(error)
            service = report.service or before.service
            news = News(report, time.time(), service, None, contact.trouble(), history_trouble)
            self._note(contact.door, replace(news, awaits_consent=bool(contact.held_back())))
            contact.watch(WATCH_S)

    def _send_if_behind(self, contact: Contact) -> None:
        contact.catch_up()
        lacking = contact.report.lacking if contact.report else ()
        if contact.due() or any(map(self._site.files.has, lacking)):
            try:
                self.fleet().send(contact)
            except DoorfaceError:
                # A door that refuses its files, as on a full disk, still has visits to show.
                if contact.is_lost or contact.due():
                    raise

    def _fetch_pictures(self, contact: Contact, service: Report | None) -> int:
        """Fetches a door's new pictures into `pulled/ungrouped`, where a later `pull` finds them too."""
        fetched = fetch(contact, self._site.pulled)
        return (
            fetched.pictures
            + fetched.clips
            + drop_expired(self._site, contact.door, service.settings if service else {})
        )

    def _note(self, door: Door, news: News) -> None:
        before, self._news[door] = self.news(door), news
        if _gist(before) != _gist(news):
            self._on_news()


def _gist(news: News) -> object:
    camera = news.running and news.running.status.camera
    return news.trouble, news.fault, news.awaits_consent, news.report and news.report.state, camera
