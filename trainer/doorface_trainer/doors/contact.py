"""Keeps the site's log and one door's in step: catching up from the door, and sending it what it lacks."""

import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import datetime, timezone

from msgspec.structs import replace

from doorface.access.entries import Enrolled, Entry, Sent
from doorface.access.log import Log
from doorface.access.relay import held_back
from doorface.access.state import kept_files, state_at
from doorface.bundle.manifest import names, sha256
from doorface.errors import DoorfaceError
from doorface.files.names import author
from doorface.files.zipped import zip_of
from doorface.link.messages import Adjust, DoorReport, GetFiles, GetLog, Hello, Name, Reply, Request, Take, Watch
from doorface.link.this_door import machine, unzipped
from doorface.store.stored import UNNAMED, Stored
from doorface_trainer.doors.link import Link
from doorface_trainer.doors.standing import note_report
from doorface_trainer.site.erasing import site_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.settings import read_settings

HELLO_TIMEOUT_S = 120
TAKE_UP_TIMEOUT_S = 60.0
# An sshd, such as a jump host's, allows 10 logins at once by default. A dead door gives up its place early.
_LOGINS, _LOGIN_S = threading.Semaphore(8), 3.0

Content = Callable[[str], bytes | None]


class Contact:
    """Opens the link when it is first needed. With `force`, a door of another site leaves that one."""

    def __init__(self, site: Site, door: Door, force: bool = False) -> None:
        self.site, self.door, self._force = site, door, force
        self.name = door.name
        """In the log. A door that the hosts file does not list keeps its own."""
        self.report: DoorReport | None = None
        self.log = Log()
        """The door's, as last heard, under `name`."""
        self.leaves_site = False
        self.is_caught_up = False
        self._digest: str | None = None
        self._refusal: str | None = None
        self._link: Link | None = None
        self._is_closed = False
        self._opening, self._working = threading.Lock(), threading.RLock()

    def ask(self, request: Request[Reply], body: bytes = b"") -> tuple[Reply, bytes]:
        return self.open().ask(request, body)

    def open(self) -> Link:
        with self._opening:
            if not self._link:
                with _LOGINS:
                    self._link = Link(self.door)
                    self._link.greeted.wait(_LOGIN_S)
            if self._is_closed:
                self._link.close()
            if self._link.error:
                raise self._link.error
            if not self.report:
                hello = Hello(datetime.now(timezone.utc), machine())
                self.report, _ = self._link.ask(hello, timeout_s=HELLO_TIMEOUT_S)
            return self._link

    @property
    def is_lost(self) -> bool:
        return bool(self._link and self._link.error)

    def close(self) -> None:
        """Ends the link, also one that another thread is only about to open."""
        self._is_closed = True
        if self._link:
            self._link.close()

    def watch(self, wait_s: float) -> DoorReport:
        """The door's next report: as soon as it has news, or else after `wait_s`."""
        return self._heard(self.open().ask(Watch(wait_s), timeout_s=wait_s + HELLO_TIMEOUT_S)[0])

    def catch_up(self) -> bool:
        """Takes the entries that only the door has, with their files. Returns whether there were any."""
        with self._working:
            report, before = self._sound_report(), self.site.log.read()
            if report.log != self._digest:
                self._read_log(report, before)
            ours = [] if self.name == self.door.name else before.moved(self.door.name, self.name)
            heard = [replace(each, heard_from=self.name) for each in self.log.entries if each.id not in before.ids]
            log = self.site.log.add([*heard, *ours])
            if not self.site.bare_hosts and not self.leaves_site:
                wanted = kept_files(self.log, self.name).difference(report.lacking) & site_files(log)
                for content in self.fetch([each for each in wanted if not self.site.files.has(each)]).values():
                    with suppress(DoorfaceError, OSError):
                        self.site.files.write(content)
            self.is_caught_up = True
            self._note()
            return len(log.entries) > len(before.entries)

    def held_back(self) -> list[Entry]:
        """The entries from other doors that this one gets only with consent."""
        return held_back(self.site.log.read(), self.log, self.name)

    def due(self) -> list[Entry]:
        """The entries that the door lacks, and may be given."""
        log = self.site.log.read()
        if log.digest == self.log.digest:
            return []
        held = {each.id for each in held_back(log, self.log, self.name)}
        entries = [each for each in log.entries if each.id not in self.log.ids and each.id not in held]
        # A door outside the hosts file may be another household's.
        return [each for each in entries if self.door.is_listed or self.name in each.doors or not each.doors]

    def send(self, content: Content | None = None) -> int:
        """Gives the door the entries that are due, and then the files. Returns how many bytes of files went."""
        with self._working:
            self.catch_up()
            if self.leaves_site or self._sound_report().door != self.name:
                self._heard(self.ask(Name(self.name, self.leaves_site))[0])
                self.leaves_site = False
            own = self.due()
            try:
                # Also with nothing new, so that the door finishes any erasing that was cut short.
                report = self._heard(self.ask(Take(own))[0])  # type: ignore[arg-type]
                self.log = self.log.merged(own)
                self._digest = self.log.digest
                found = map(content or self.site.files.content, report.lacking)
                if files := {sha256(each): each for each in found if each}:
                    self._send_files(files)
            finally:
                self._note()
            return sum(map(len, files.values()))

    def await_state(self, timeout_s: float = TAKE_UP_TIMEOUT_S) -> None:
        """Raises unless the door comes to run the state that its log asks for."""
        deadline_s, report = time.monotonic() + timeout_s, self._sound_report()
        while (
            report.state != state_at(self.log, self.name).digest
            and not report.lacking
            and time.monotonic() < deadline_s
        ):
            report = self.watch(1.0)
            self.catch_up()
        self._note()
        if why := self.trouble():
            raise DoorfaceError(why)

    def trouble(self) -> str | None:
        """Why the door does not run the state that its log asks for."""
        report, state = self._sound_report(), state_at(self.log, self.name)
        if report.problem or report.state == state.digest:
            return report.problem
        if report.lacking:
            people = [each.person for each in state.members.values() if {each.file, each.learned} & {*report.lacking}]
            what = f"the face of {names(people)}" if people else "its models"
            return (
                f"it lacks {what}: {self._refusal}" if self._refusal else f"it lacks {what}, until an `apply` or `push`"
            )
        return (report.service and report.service.status.bundle_problem) or "its service has not taken the change up"

    def adjust(self, settings: Mapping[str, object]) -> None:
        """Changes any of the picture's settings. A running service restarts for it."""
        with self._working:
            self.send()
            self._heard(self.ask(Adjust(dict(settings), author()))[0])
            self.catch_up()

    def fetch(self, hashes: Collection[str]) -> dict[str, bytes]:
        """By hash. A file that the door does not have is left out."""
        files = unzipped(self.ask(GetFiles(sorted(hashes)))[1]) if hashes else {}
        return {sha256(content): content for content in files.values()}

    def _send_files(self, files: dict[str, bytes]) -> None:
        try:
            self._heard(self.ask(Take([]), zip_of(files))[0])
            self._refusal = None
        except DoorfaceError as error:
            self._refusal = str(error)
            raise

    def _heard(self, report: DoorReport) -> DoorReport:
        """Keeps the newest report, since replies to several threads may arrive in any order."""
        if not self.report or report.serial > self.report.serial:
            self.report = report
        return self.report

    def _sound_report(self) -> DoorReport:
        self.open()
        assert self.report
        if self.report.is_damaged:
            raise DoorfaceError(self.report.problem)
        return self.report

    def _read_log(self, report: DoorReport, ours: Log) -> None:
        listed = {door.name for door in self.site.hosts().listed}
        if self.door.is_listed and report.device_id in listed - {self.name}:
            raise DoorfaceError(f"the door that answers there is {report.device_id!r}; check the hosts file")
        if not self.door.is_listed:
            self.name = report.door if report.door != UNNAMED else report.device_id or self.door.name
        theirs = Stored(report.door, ours if report.log == ours.digest else Log(self.ask(GetLog())[0]))
        self._digest, self.leaves_site = theirs.log.digest, False
        if other := self._other_site(theirs, ours):
            if not self._force:
                self._digest = None
                raise DoorfaceError(f"it belongs to another site, {other!r}; `apply --force` takes it from there")
            theirs, self.leaves_site = theirs.without_site(), True
        self.log = theirs.named(self.name).log

    def _other_site(self, theirs: Stored, ours: Log) -> str | None:
        """The door's site, if it has another name or, since many are called `home`, none of our people."""
        sent = theirs.state.sent
        if not sent or any(each.id in ours.ids for each in theirs.log.of_kind(Sent) if not each.doors):
            return None
        name = None if self.site.bare_hosts else read_settings(self.site).name
        people = [{each.subject for each in log.of_kind(Enrolled) if not each.doors} for log in (theirs.log, ours)]
        return sent.site if name not in (None, sent.site) or (all(people) and not set.intersection(*people)) else None

    def _note(self) -> None:
        """Records what the door has confirmed. A failure to write is ignored, so that it cannot fail a revocation."""
        if self.report and self.door.is_listed and not self.leaves_site:
            with suppress(DoorfaceError, OSError):
                note_report(self.site, self.name, self.report, self.log)
