"""Connects this machine's doors to a broker."""

import logging
import re

from doorface.errors import DoorfaceError
from doorface.files.address import parse_broker
from doorface.publish.session import AccessDeniedError, Session
from doorface.publish.topics import Topics
from doorface.service.check.broker import ANSWER_TIMEOUT_S
from doorface_trainer.console.home_assistant import hubs_broker, is_app
from doorface_trainer.doors.own_doors import Broker, own_doors, read_broker, set_broker
from doorface_trainer.site.folder import Site

log = logging.getLogger(__name__)


def typed_broker(address: str, username: str, password: str) -> Broker:
    """A login in the address is taken out of it, since the address is shown."""
    try:
        parts = parse_broker(address.strip() if re.match(r"\s*\w+://", address) else f"mqtt://{address.strip()}")
    except DoorfaceError:
        raise DoorfaceError(
            "give the hub's name or number on your network, such as homeassistant.local, and not its web address"
        ) from None
    return Broker(f"{parts.scheme}://{parts}", username.strip() or parts.username, password or parts.password or "")


def connect_broker(site: Site, broker: Broker) -> None:
    """Saves it only if it takes a message from each door. Nothing is sent that a hub acts on."""
    for name in [door.name for door in own_doors(site)] or ["doorface"]:
        with Session(broker.login(name), ANSWER_TIMEOUT_S) as session:
            try:
                session.publish(Topics(name).check)
            except AccessDeniedError:
                raise DoorfaceError(f"the broker does not let this login write under doorface/{name}/") from None
    set_broker(site, broker)


def follow_hubs_broker(site: Site) -> None:
    """An app uses the hub's own broker, whose password may have changed, unless the owner has chosen otherwise."""
    try:
        chosen = read_broker(site) if is_app() else Broker()
        if (not chosen or chosen.is_the_hubs) and (found := hubs_broker()):
            set_broker(site, found)
    except (DoorfaceError, OSError) as error:
        log.warning("Home Assistant's broker is not connected: %s", error)
