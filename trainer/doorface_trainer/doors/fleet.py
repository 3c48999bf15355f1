"""The links to several doors. A slow or dead door holds up no other."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from typing import TypeVar

from doorface.access.state import kept_files
from doorface.errors import DoorfaceError
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.outcomes import DoorResult, outcomes
from doorface_trainer.site.folder import Site
from doorface_trainer.site.following import follow_log
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.progress import Progress, quiet

Answer = TypeVar("Answer")
Failures = dict[Door, str]


class Fleet:
    """Acts on the chosen doors, or on all of them. Each is linked at most once, until the fleet is closed."""

    def __init__(
        self,
        site: Site,
        chosen: Sequence[str] = (),
        force: bool = False,
        progress: Progress = quiet,
        contacts: dict[Door, Contact] | None = None,
    ) -> None:
        self.site, self.progress, self._force = site, progress, force
        self.hosts = site.hosts(chosen)
        self._contacts = {} if contacts is None else contacts

    def __enter__(self) -> "Fleet":
        return self

    def __exit__(self, *_: object) -> None:
        for contact in self._contacts.values():
            contact.close()

    @property
    def doors(self) -> Sequence[Door]:
        return self.hosts.doors

    @property
    def all_doors(self) -> Sequence[Door]:
        """The chosen ones, and the rest of the hosts file."""
        return list(dict.fromkeys([*self.doors, *self.hosts.listed]))

    def contact(self, door: Door) -> Contact:
        return self._contacts.setdefault(door, Contact(self.site, door, self._force and door in self.doors))

    def scope(self) -> tuple[str, ...]:
        """The `Entry.doors` of an order for these doors."""
        return () if self.hosts.is_whole_site else tuple(self.contact(door).name for door in self.doors)

    def each(
        self,
        task: Callable[[Contact], Answer],
        activity: str,
        doors: Iterable[Door] | None = None,
        patience_s: float | None = None,
    ) -> tuple[dict[Door, Answer], Failures]:
        """In parallel. Returns the answers, and why each other door failed.

        With `patience_s`, a door that takes longer is in neither, and its task goes on.
        """
        tasks = {door: in_thread(task, self.contact(door)) for door in (self.doors if doors is None else doors)}
        waiting, deadline_s = set(tasks.values()), patience_s and time.monotonic() + patience_s
        while waiting and not (deadline_s and time.monotonic() >= deadline_s):
            self.progress(activity, len(tasks) - len(waiting), len(tasks))
            waiting = wait(waiting, deadline_s and deadline_s - time.monotonic(), FIRST_COMPLETED).not_done
        self.progress(activity, len(tasks), len(tasks))
        answers, failures = {}, {}
        for door, future in tasks.items():
            try:
                if future.done():
                    answers[door] = future.result()
            except (DoorfaceError, OSError) as error:
                failures[door] = str(error)
        return answers, failures

    def results(self, task: Callable[[Contact], str], activity: str) -> list[DoorResult]:
        """`each`, for a task that returns a line about what it did."""
        return outcomes(self.doors, *self.each(task, activity))

    def catch_up(self, patience_s: float | None = None, doors: Iterable[Door] | None = None) -> Failures:
        """Takes the entries of these doors, or of the chosen ones, and rewrites the folders to follow them."""
        # First too, since a name that was just typed into a door's list means whom it means in this copy.
        self._follow_log()
        _, failures = self.each(Contact.catch_up, "Asking", doors, patience_s)
        self._follow_log()
        return failures

    def _follow_log(self) -> None:
        """Rewrites the folders to follow the log. A fault in them is ignored, since it must not stop a revocation."""
        with suppress(DoorfaceError, OSError):
            follow_log(self.site)

    def send(self, contact: Contact, built: dict[str, bytes] | None = None) -> int:
        """`Contact.send`, with files from `built`, from the site, or from another door."""
        return contact.send(lambda digest: (built or {}).get(digest) or self.content(digest, besides=contact))

    def content(self, digest: str, besides: Contact | None = None) -> bytes | None:
        if content := self.site.files.content(digest):
            return content
        for contact in list(self._contacts.values()):
            if contact is not besides and contact.is_caught_up and digest in kept_files(contact.log, contact.name):
                with suppress(DoorfaceError):
                    if content := contact.fetch([digest]).get(digest):
                        return content
        return None


def in_thread(task: Callable[..., Answer], *arguments: object) -> Future[Answer]:
    """Runs a task in a daemon thread. A pool's threads would keep Ctrl-C waiting for a dead door."""
    future: Future[Answer] = Future()

    def run() -> None:
        try:
            future.set_result(task(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
