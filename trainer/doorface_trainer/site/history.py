"""Every door's visits, gathered in the site folder. See `docs/history.md`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone

import msgspec

from doorface.errors import DoorfaceError
from doorface.files.validation import validated
from doorface.service.sync.history import Cursor
from doorface.store.history.database import HISTORY_FILE, History, open_history
from doorface.store.history.query import PAGE_SIZE, Filter, Page, find_visits
from doorface.store.history.visit import Visit, milliseconds
from doorface_trainer.site.folder import Site
from doorface_trainer.sync.hosts import Door
from doorface_trainer.sync.local_files import make_private_folder
from doorface_trainer.sync.remote import ask, order

EVERY_VISIT = Filter()
_EVERYONE = "*"


@contextmanager
def site_history(site: Site, create: bool = False) -> Iterator[History]:
    """Opening is quick: do it for each query, in the thread that asks."""
    if create:
        make_private_folder(site.history)
    with open_history(site.history / HISTORY_FILE, create) as history:
        yield history


def timeline(site: Site, wanted: Filter = EVERY_VISIT, limit: int = PAGE_SIZE, after: str | None = None) -> Page:
    """One page of what has been gathered, the newest first. It asks no door."""
    with site_history(site) as history:
        return find_visits(history, wanted, limit, after)


def gather(site: Site, door: Door) -> int:
    """Fetches the visits that are new or have changed since the last time, and returns how many."""
    key, count = f"cursor of {door.name}", 0
    with site_history(site) as history:
        cursor = msgspec.json.decode(history.note(key) or "{}", type=Cursor)
    while True:
        reply, body = ask(door, {"verb": "history", **msgspec.structs.asdict(cursor)})
        earlier, cursor = cursor, validated(reply, Cursor, "its answer")
        if cursor == earlier:
            return count
        visits = _decode(body, door)
        with site_history(site, create=True) as history:
            # One transaction, so that the cursor never passes a row that was not stored.
            history.set_note(key, msgspec.json.encode(cursor).decode())
            kept = _less_erased(history, visits)
            history.add(kept)
        count += len(kept)
        if not reply.get("more"):
            return count


def erase_in_site(site: Site, person_ids: Sequence[str] | None) -> int:
    """These people's visits, or with None all. A door that still has them cannot bring them back."""
    with site_history(site, create=True) as history:
        for key in [_EVERYONE] if person_ids is None else person_ids:
            history.set_note(f"erased {key}", str(milliseconds(datetime.now(timezone.utc))))
        return history.erase(person_ids)


def erase_at_door(door: Door, person_ids: Sequence[str] | None) -> str:
    """Returns the door's word on what it did."""
    return order(door, {"verb": "erase-history", "people": person_ids})


def _decode(body: bytes, door: Door) -> list[Visit]:
    try:
        visits = msgspec.json.decode(body, type=list[Visit])
    except msgspec.DecodeError as error:
        raise DoorfaceError(f"the visits that it sent are damaged ({error})") from error
    # The site's name for the door counts, whatever the door called itself at the time.
    return [msgspec.structs.replace(visit, door=door.name) for visit in visits]


def _less_erased(history: History, visits: list[Visit]) -> list[Visit]:
    def erased_ms(key: str | None) -> int:
        return int(history.note(f"erased {key}") or -1) if key else -1

    cutoffs = {key: max(erased_ms(key), erased_ms(_EVERYONE)) for key in {visit.person_id for visit in visits}}
    return [visit for visit in visits if visit.start_ms > cutoffs[visit.person_id]]
