"""Revokes and reinstates a person at every door."""

import logging
from contextlib import suppress

from doorface.bundle.manifest import PERSON_ID, is_called, names
from doorface.errors import DoorfaceError
from doorface.names import printable
from doorface.publish.suspension import suspension_payload, suspension_topic
from doorface.vision.model.events import Person
from doorface_trainer.enrol.people import person_id
from doorface_trainer.sync.broker import Broker, Notice
from doorface_trainer.sync.hosts import Door, Hosts
from doorface_trainer.sync.remote import at_each, order, survey
from doorface_trainer.sync.report import conclude

log = logging.getLogger(__name__)


def revoke(word: str, site: Hosts) -> Person:
    """The message is left for every door, and first: it outlasts a Ctrl-C, and is what `status` holds doors to."""
    person, doubt = _identify(word, site)
    try:
        notices, trouble = _leave(site, person, suspension_payload()), None
    except DoorfaceError as error:
        notices, trouble = {}, str(error)
    request = {"verb": "revoke", "name": person.name, "id": person.id}
    done, failed = at_each(site.doors, lambda door: order(door, request), "Revoking")
    failed = {door: f"{cause}; {_meanwhile(person, notices.get(door), trouble)}" for door, cause in failed.items()}
    if doubt:
        log.warning("%s", doubt)
    conclude(site.doors, done, failed, f"run the same command again once they are back, to erase {names([person])}")
    return person


def reinstate(word: str, site: Hosts) -> None:
    person, _ = _identify(word, site)
    if site.mqtt:
        _leave(site, person, "")
    request = {"verb": "reinstate", "name": person.name, "id": person.id}
    done, failed = at_each(site.doors, lambda door: order(door, request), "Reinstating")
    conclude(site.doors, done, failed, "run the same command again once they are back")


def _identify(word: str, site: Hosts) -> tuple[Person, str | None]:
    """The person, and any doubt about them. A misspelt name must not pass for a removal."""
    if not word.strip() or len(word) > 255 or printable(word) != word:
        raise DoorfaceError(f"{word[:80]!r} is not a name or an id")
    guess = Person(word, person_id(word))
    # The broker answers at once, where a dead door holds ssh up.
    ids = _ids_on_broker(site)
    if guess.id in ids or word in ids:
        return guess if guess.id in ids else Person(word, word), None
    surveys, silent = at_each(site.doors, survey, "Asking")
    known = sorted({person for found in surveys.values() for person in found.state.people}, key=lambda each: each.name)
    if matches := [person for person in known if is_called(person, word)]:
        return min(matches, key=lambda person: person.name != word), None
    alike = [person for person in known if person.name.casefold() == word.strip().casefold()]
    if alike or not silent:
        raise DoorfaceError(f"no door knows anybody called {word!r}; they know {names(alike or known)}")
    return guess, f"No door that answered knows anybody called {word!r}: check the spelling."


def _ids_on_broker(site: Hosts) -> set[str]:
    with suppress(DoorfaceError), Broker(site.login()) as board:
        notices = [board.notice(door.name) for door in site.doors]
        keys = ("residents", "suspended", "revoked")
        return {each for notice in notices for key in keys for each in notice.ids(key) if PERSON_ID.fullmatch(each)}
    return set()


def _leave(site: Hosts, person: Person, payload: str) -> dict[Door, Notice]:
    listed = [door for door in site.doors if door.is_listed]
    with Broker(site.login()) as board:
        board.leave((suspension_topic(door.name, person.id) for door in listed), payload)
        return {door: board.notice(door.name) for door in listed}


def _meanwhile(person: Person, notice: Notice | None, trouble: str | None) -> str:
    if not notice:
        return f"{names([person])} is NOT suspended there either, since {trouble or 'it is not in the hosts file'}"
    if not notice.is_known:
        return "left a suspension, but the broker has NEVER heard from this device id: check it in the hosts file"
    return "left a suspension, which it applies as soon as it is online"
