"""Every door's visits, gathered in the site folder. See `docs/reference/history.md`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone

import msgspec

from doorface.bundle.manifest import sha256
from doorface.errors import DoorfaceError
from doorface.link.messages import Cursor, VisitBatch
from doorface.store.history.database import HISTORY_FILE, History, open_history
from doorface.store.history.erasures import carry_out, erasures, less_forgotten
from doorface.store.history.query import PAGE_SIZE, Filter, Page, doors_in, find_visits, people_in
from doorface.store.history.visit import Visit, milliseconds
from doorface.store.history.writer import DAY_MS
from doorface.vision.model.events import Person
from doorface_trainer.site.folder import Site
from doorface_trainer.site.local_files import make_private_folder

EVERY_VISIT = Filter()


@contextmanager
def site_history(site: Site, create: bool = False) -> Iterator[History]:
    """Opens the site's history. That is quick, so do it for each query, in the thread that asks."""
    if create:
        make_private_folder(site.history)
    with open_history(site.history / HISTORY_FILE, create) as history:
        yield history


def timeline(site: Site, wanted: Filter = EVERY_VISIT, limit: int = PAGE_SIZE, after: str | None = None) -> Page:
    """One page of what has been gathered, the newest first. It asks no door."""
    with site_history(site) as history:
        return find_visits(history, wanted, limit, after)


def read_cursor(site: Site, door: str) -> Cursor:
    with site_history(site) as history:
        return msgspec.json.decode(history.note(f"cursor of {door}") or "{}", type=Cursor)


def store_visits(site: Site, door: str, batch: VisitBatch, max_age_days: int | None) -> int:
    """Returns how many were kept."""
    # The site's name for the door counts, whatever the door called itself at the time.
    visits = [msgspec.structs.replace(each, door=door) for each in less_forgotten(batch.visits, site.log.read())]
    with site_history(site, create=True) as history:
        # One transaction, so that the cursor never passes a row that was not stored.
        history.set_note(f"cursor of {door}", msgspec.json.encode(batch.cursor).decode())
        history.add(kept := _less_erased_earlier(history, visits))
    expire_visits(site, max_age_days)
    return len(kept)


def expire_visits(site: Site, max_age_days: int | None) -> None:
    """Age counts from the newest visit, if that is earlier than now, so that a fast clock here erases nothing."""
    if max_age_days and (newest := timeline(site, limit=1).visits):
        now_ms = min(milliseconds(datetime.now(timezone.utc)), newest[0].start_ms)
        with site_history(site) as history:
            history.erase_older(now_ms - max_age_days * DAY_MS)


def erase_visits(site: Site) -> int:
    """Carries out the log's erasures that are new to this history. Returns how many visits went."""
    if not erasures(log := site.log.read()):
        return 0
    with site_history(site, create=True) as history:
        return carry_out(history, log) or 0


def former_people(site: Site) -> list[Person]:
    """Those who have visits and are not in the log, as after their removal."""
    known = set(site.log.read().person_ids)
    with site_history(site) as history:
        return [person for person in people_in(history) if person.id not in known]


def check_doors(site: Site, names: Sequence[str]) -> None:
    """A door that has left the hosts file still has its visits."""
    with site_history(site) as history:
        known = sorted({*(door.name for door in site.hosts().listed), *doors_in(history)})
    if strays := [name for name in names if name not in known]:
        raise DoorfaceError(f"there is no door called {strays[0]!r}; the doors are: {', '.join(known) or 'none'}")


def _less_erased_earlier(history: History, visits: list[Visit]) -> list[Visit]:
    """Release 0.2 noted its erasures in the history, and a door that was away then still has those visits."""

    def erased_ms(key: str | None) -> int:
        return int(history.note(f"erased {sha256(key.encode())}") or -1) if key else -1

    cutoffs = {key: max(erased_ms(key), erased_ms("*")) for key in {visit.person_id for visit in visits}}
    return [visit for visit in visits if visit.start_ms > cutoffs[visit.person_id]]
