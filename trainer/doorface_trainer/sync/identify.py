"""Finds whom a name or an id means, for a revocation or a reinstatement."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

from doorface.bundle.manifest import PERSON_ID, is_called, names
from doorface.errors import DoorfaceError
from doorface.names import name_key, normal_name, printable
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import person_id
from doorface_trainer.sync.broker import Broker
from doorface_trainer.sync.hosts import Hosts
from doorface_trainer.sync.remote import PARALLEL
from doorface_trainer.sync.revocations import read_revocations
from doorface_trainer.sync.survey import survey


def identify(word: str, hosts: Hosts, known: Sequence[Person] = ()) -> tuple[Person, bool]:
    """The person of a name or id, and whether anyone knows them. A misspelt name must not pass for a removal."""
    if not word.strip() or len(word) > 255 or printable(word) != word:
        raise DoorfaceError(f"{word[:80]!r} is not a name or an id")
    if person := _called(word, known):
        return person, True
    heard, is_complete = _ask_who(word, hosts)
    with suppress(DoorfaceError):
        heard += [Person(entry.name, key) for key, entry in read_revocations(hosts).people.items()]
    if person := _called(word, heard):
        return person, True
    # The broker knows only ids, and the id that follows from a name may have stayed with someone who was renamed.
    guess, ids = Person(normal_name(word), person_id(word)), _ids_on_broker(hosts)
    if guess.id in ids | {person.id for person in heard if person.name == person.id}:
        if not any(person.id == guess.id != person.name for person in heard):
            return guess, True
    elif word in ids:
        return Person(word, word), True
    alike = [person for person in heard if name_key(person.name) == name_key(word) or person.id == guess.id]
    if alike or is_complete:
        known = sorted(set(alike or heard), key=lambda each: each.name)
        raise DoorfaceError(f"no door knows anybody called {word!r}; they know {names(known)}")
    return guess, False


def _ask_who(word: str, hosts: Hosts) -> tuple[list[Person], bool]:
    """Whom the doors know, and whether all answered. A resident of that name ends the wait for dead doors."""
    heard: list[Person] = []
    pool, answers = ThreadPoolExecutor(PARALLEL), 0
    try:
        for future in as_completed([pool.submit(survey, door) for door in hosts.doors]):
            with suppress(DoorfaceError, KeyError, TypeError):
                state, answers = future.result().state, answers + 1
                if resident := _called(word, [listed.person for listed in state.residents]):
                    return [resident], False
                heard += state.people
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return heard, answers == len(hosts.doors)


def _called(word: str, people: Sequence[Person]) -> Person | None:
    matches = [person for person in people if is_called(person, word)]
    return min(matches, key=lambda person: person.name != word, default=None)


def _ids_on_broker(hosts: Hosts) -> set[str]:
    with suppress(DoorfaceError), Broker(hosts.login()) as broker:
        statuses = [status for door in hosts.doors if (status := broker.notice(door.name).status)]
        ids = {key for each in statuses for key in (*each.residents, *each.suspended, *each.revoked)}
        return set(filter(PERSON_ID.fullmatch, ids))
    return set()
