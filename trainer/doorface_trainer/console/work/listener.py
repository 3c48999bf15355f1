"""Stays connected to the site's broker, if it has one, and keeps each door's latest notice."""

import threading
import time
from contextlib import suppress

from doorface.errors import DoorfaceError
from doorface_trainer.site.folder import Site
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.hosts import Hosts

TICK_S, RETRY_S = 1, 10


class Listener(threading.Thread):
    def __init__(self, site: Site, stop: threading.Event) -> None:
        super().__init__(name="broker", daemon=True)
        self._site, self._stopping = site, stop
        self.notices: dict[str, Notice] = {}
        """By device id. Empty while the broker is away, since they may then be out of date."""
        self.changed: dict[str, float] = {}
        """When each door last came, went or saw something."""
        self.trouble: str | None = None

    def run(self) -> None:
        while not self._stopping.is_set():
            hosts, trouble = None, None
            with suppress(DoorfaceError, OSError):
                hosts = self._site.hosts()
            try:
                if hosts and hosts.mqtt:
                    self._follow(hosts)
            except (DoorfaceError, OSError) as error:
                trouble = str(error)
            self.notices, self.trouble = {}, trouble
            self._stopping.wait(RETRY_S if trouble else TICK_S)

    def _follow(self, hosts: Hosts) -> None:
        """Until the hosts file changes."""
        with Broker(hosts.login()) as broker:
            self.trouble = None
            while self._site.hosts() == hosts:
                notices = {door.name: broker.notice(door.name) for door in hosts.listed}
                for name, notice in notices.items():
                    if _activity(notice) != _activity(self.notices.get(name, Notice())):
                        self.changed[name] = time.time()
                self.notices = notices
                if self._stopping.wait(TICK_S):
                    return


def _activity(notice: Notice) -> object:
    status = notice.status
    return notice.availability, status and (status.motion, status.last_seen, status.bundle)
