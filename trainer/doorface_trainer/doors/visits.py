"""Fetches a door's visits into the site's history."""

from collections.abc import Sequence

from doorface.link.messages import GetVisits
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Failures, Fleet
from doorface_trainer.site.history import erase_visits, read_cursor, store_visits
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.settings import read_settings


def gather(contact: Contact) -> int:
    """Returns how many visits were new or had changed. Send the log first, so that the door erases what it must."""
    site, count = contact.site, 0
    erase_visits(site)
    cursor = read_cursor(site, contact.name)
    while True:
        batch, _ = contact.ask(GetVisits(cursor))
        if batch.cursor != cursor:
            count += store_visits(site, contact.name, batch, read_settings(site).history_max_age_days)
        if batch.cursor == cursor or not batch.has_more:
            return count
        cursor = batch.cursor


def gather_all(fleet: Fleet, doors: Sequence[Door]) -> Failures:
    def gather_from(contact: Contact) -> int:
        fleet.send(contact)
        return gather(contact)

    fleet.catch_up(doors=doors)
    return fleet.each(gather_from, "Gathering", doors)[1]
