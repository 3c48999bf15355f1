"""Fetches the sightings that the site may learn from."""

from contextlib import suppress

from doorface.link.messages import GetPictures
from doorface.link.records import picture_key
from doorface.link.this_door import unzipped
from doorface.store.history.visit import Visit
from doorface.store.store import SIGHTINGS
from doorface.vision.model.events import Person
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.visits import gather
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.learning import learn, new_visits
from doorface_trainer.site.pulled import pulled_groups


def learn_from_doors(fleet: Fleet) -> dict[Person, int]:
    """Gathers the visits of the doors that have answered, and learns from them. The caller sends the log."""
    fleet.each(gather, "Gathering", _linked(fleet))
    return learn(fleet.site, new_sightings(fleet))


def new_sightings(fleet: Fleet) -> dict[Visit, bytes | None]:
    """The sightings of the new authenticated visits, and of no others: from `pulled`, or else from their doors.

    None is one that its door no longer has. The visits of a door that is away are left for later.
    """
    if not (visits := new_visits(fleet.site)):
        return {}
    pulled = {item.path.name: item.path for group in pulled_groups(fleet.site) for item in group.items}
    found: dict[Visit, bytes | None] = {}
    for visit in visits:
        with suppress(KeyError, OSError):
            found[visit] = pulled[visit.picture].read_bytes()
    lacking = [visit for visit in visits if visit not in found]

    def fetch(contact: Contact) -> dict[Visit, bytes | None]:
        names = {visit: f"{SIGHTINGS}/{visit.sighting}" for visit in lacking if visit.door == contact.name}
        files = unzipped(contact.ask(GetPictures([], False, list(map(picture_key, names.values()))))[1])
        return {visit: files.get(name) for visit, name in names.items()}

    doors = [door for door in _linked(fleet) if any(visit.door == door.name for visit in lacking)]
    for fetched in fleet.each(fetch, "Fetching", doors)[0].values():
        found |= fetched
    return found


def _linked(fleet: Fleet) -> list[Door]:
    contacts = map(fleet.contact, fleet.hosts.listed)
    return [each.door for each in contacts if each.is_caught_up and not each.leaves_site]
