"""Carries out the log's entries that erase visits, in a door's history or a site's."""

from collections.abc import Iterable

from doorface.access.entries import Cleared, Forgotten, anonymous
from doorface.access.log import Log
from doorface.store.history.database import History
from doorface.store.history.query import people_in
from doorface.store.history.visit import Visit, milliseconds


def erasures(log: Log) -> list[Forgotten | Cleared]:
    return [*log.of_kind(Forgotten), *log.of_kind(Cleared)]


def carry_out(history: History, log: Log) -> int | None:
    """Returns how many visits went, or None if no entry was new.

    Each entry is carried out once, so that one which a fast clock has dated cannot erase the visits to come.
    """
    new, count = [each for each in erasures(log) if not history.note(f"erasure {each.id}")], 0
    for entry in new:
        ids = [each.id for each in people_in(history) if anonymous(each.id) == anonymous(entry.subject)]
        # A removed person makes no more visits, so no clock need be trusted.
        is_final = isinstance(entry, Forgotten) and log.is_removed(entry.subject)
        until_ms = None if is_final else milliseconds(entry.time) + 1000
        count += history.erase(None if isinstance(entry, Cleared) else ids, until_ms)
        with history.connection:
            history.set_note(f"erasure {entry.id}", "done")
    return count if new else None


def less_forgotten(visits: Iterable[Visit], log: Log) -> list[Visit]:
    """Without the visits of removed people who were forgotten. One may have ended just as they were removed."""
    gone = {each.subject for each in log.of_kind(Forgotten) if log.is_removed(each.subject)}
    return [each for each in visits if not (gone and each.person_id and anonymous(each.person_id) in gone)]
