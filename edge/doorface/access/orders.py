"""The entries that take a person out or let them back. None of them needs a build or a file."""

from collections.abc import Sequence

from doorface.access.entries import Enrolled, Entry, Reinstated, Revoked, Suspended, derived_id
from doorface.access.log import Log


def revocation(log: Log, person_id: str, doors: Sequence[str] = ()) -> Revoked:
    """Makes a revocation. It lists the person's files, so that a door that never had them can refuse them too."""
    faces = (each for door in (None, *log.doors) for each in log.standing(Enrolled, person_id, door))
    return Revoked(
        subject=person_id, doors=tuple(doors), files=tuple(sorted({each.file for each in faces if each.file}))
    )


def reinstatement(log: Log, person_id: str, doors: Sequence[str] = ()) -> Reinstated:
    """Lifts the revocations and suspensions that this log knows of, and no later ones."""
    return Reinstated(subject=person_id, doors=tuple(doors), seen=log.seen([Revoked, Suspended], person_id, doors))


def suspension(log: Log, door: str, person_id: str, order: str) -> list[Entry]:
    """Makes the entry for a broker's message, unless it was obeyed before: the broker repeats retained messages."""
    is_known = any(each.order == order and door in each.doors for each in log.about(Suspended, person_id))
    if is_known or order in log.ids or log.is_removed(person_id):
        return []
    key = derived_id(door, person_id, order)
    return [Suspended(id=key, by="the broker", subject=person_id, doors=(door,), order=order)]
