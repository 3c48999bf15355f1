"""Fetches a door's live picture for as long as a page asks for it. Pictures are never written to the disk."""

import threading
import time
from collections import defaultdict

from doorface.link.messages import GetLivePicture
from doorface.service.control.report import Report
from doorface_trainer.doors.contact import Contact

# Pages that ask within this time share one picture.
SHARED_S = 0.1


class LivePictures:
    def __init__(self) -> None:
        self._locks: defaultdict[tuple[str, bool], threading.Lock] = defaultdict(threading.Lock)
        self._latest: dict[tuple[str, bool], tuple[float, tuple[Report, bytes]]] = {}

    def next(self, contact: Contact, is_second: bool = False) -> tuple[Report, bytes]:
        """The service's report, and a JPEG."""
        camera = contact.name, is_second
        with self._locks[camera]:
            latest = self._latest.get(camera)
            if not latest or time.monotonic() - latest[0] > SHARED_S:
                picture = contact.ask(GetLivePicture(is_second))
                latest = self._latest[camera] = time.monotonic(), picture
            return latest[1]
