"""Every door's visits, gathered in the site folder. See `docs/history.md`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone

import msgspec

from doorface.bundle.manifest import PERSON_ID, sha256
from doorface.errors import DoorfaceError
from doorface.files.validation import validated
from doorface.service.sync.history import Cursor
from doorface.store.history.database import HISTORY_FILE, History, open_history
from doorface.store.history.query import PAGE_SIZE, Filter, Page, check_people, doors_in, find_visits
from doorface.store.history.visit import Visit, milliseconds
from doorface.vision.model.events import Person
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


def person_ids(site: Site, words: Sequence[str]) -> list[str]:
    """Refuses a name that is in neither the history nor the site's people, unless its visits were erased before."""
    # It loads the libraries for photos, which listing visits does not otherwise need.
    from doorface_trainer.enrol.people import list_people, person_id

    others = [folder.person for folder in list_people(site.people)] if site.people.is_dir() else []
    with site_history(site) as history:
        # Erasing again, for a door that was offline, must work although no row is left to give the name.
        guesses = [Person(word, key) for word in words for key in (word, person_id(word)) if PERSON_ID.fullmatch(key)]
        erased = [person for person in guesses if history.note(_erasure_key(person.id))]
        return check_people(history, words, [*erased, *others])


def check_doors(site: Site, listed: Sequence[Door], names: Sequence[str]) -> None:
    """A door that has left the hosts file still has its visits."""
    with site_history(site) as history:
        known = sorted({*(door.name for door in listed), *doors_in(history)})
    if strays := [name for name in names if name not in known]:
        raise DoorfaceError(f"there is no door called {strays[0]!r}; the doors are: {', '.join(known) or 'none'}")


def erase_in_site(site: Site, ids: Sequence[str] | None) -> int:
    """These people's visits, or with None all. A door that still has them cannot bring them back."""
    with site_history(site, create=True) as history:
        for key in [_EVERYONE] if ids is None else ids:
            history.set_note(_erasure_key(key), str(milliseconds(datetime.now(timezone.utc))))
        return history.erase(ids)


def erase_at_door(door: Door, ids: Sequence[str] | None) -> str:
    """Returns the door's word on what it did."""
    return order(door, {"verb": "erase-history", "people": ids})


def _decode(body: bytes, door: Door) -> list[Visit]:
    try:
        visits = msgspec.json.decode(body, type=list[Visit])
    except msgspec.DecodeError as error:
        raise DoorfaceError(f"the visits that it sent are damaged ({error})") from error
    # The site's name for the door counts, whatever the door called itself at the time.
    return [msgspec.structs.replace(visit, door=door.name) for visit in visits]


def _erasure_key(erased_id: str) -> str:
    """A hash, since an id spells the name."""
    return f"erased {sha256(erased_id.encode())}"


def _less_erased(history: History, visits: list[Visit]) -> list[Visit]:
    def erased_ms(key: str | None) -> int:
        return int(history.note(_erasure_key(key)) or -1) if key else -1

    cutoffs = {key: max(erased_ms(key), erased_ms(_EVERYONE)) for key in {visit.person_id for visit in visits}}
    return [visit for visit in visits if visit.start_ms > cutoffs[visit.person_id]]
