"""Jobs at one door that take more than one call."""

import io
import time
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from doorface.errors import DoorfaceError
from doorface.files.names import parse_device_id
from doorface.link.messages import Record
from doorface_trainer.doors.adopting import check_device_id
from doorface_trainer.doors.configs import back_up_config
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.host_keys import trust_host_key, untrusted_host_key
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts import Door, valid_host
from doorface_trainer.site.hosts_editing import add_door, forget_door
from doorface_trainer.site.people import add_file

RESTART_TIMEOUT_S = 90


def new_door(site: Site, device_id: str, host: str) -> Door:
    """A door that is not listed yet. With no `host` it is on this machine."""
    hosts, name = site.hosts(), parse_device_id(device_id)
    if taken := next((each for each in hosts.listed if each.name == name or each.host == host), None):
        raise DoorfaceError(f"that door is here already, as {taken.name}")
    return replace(site.hosts([valid_host(host)]).doors[0], name=name, host=host) if host else Door(name, "")


def connect_door(site: Site, door: Door, fingerprint: str | None) -> str | None:
    """Lists the door once it has answered to its name. Returns instead a fingerprint that the user must vouch for."""
    if not door.host:
        try:
            check_device_id(site, add_door(site, door.name))
        except DoorfaceError:
            forget_door(site, door.name)
            raise
        return None
    if fingerprint:
        trust_host_key(door, fingerprint)
    elif offered := untrusted_host_key(door):
        return offered.key.fingerprint
    check_device_id(site, door)
    add_door(site, door.name, door.host)
    return None


def change_picture(contact: Contact, values: Mapping[str, object]) -> None:
    """Ends only when the door's service reports that it runs with the new settings."""
    contact.adjust(values)
    back_up_config(contact)
    deadline = time.monotonic() + RESTART_TIMEOUT_S
    while time.monotonic() < deadline:
        # The monitor keeps the report current.
        service = contact.report and contact.report.service
        if service and all(service.settings.get(key) == value for key, value in values.items()):
            return
        time.sleep(0.2)
    raise DoorfaceError("the door took the settings, but has not confirmed that it runs with them")


def record_person(contact: Contact, person_id: str) -> None:
    name = f"{contact.name[:24]} {datetime.now():%Y-%m-%d %H.%M}.mp4"
    add_file(contact.site, person_id, name, io.BytesIO(contact.ask(Record())[1]))
