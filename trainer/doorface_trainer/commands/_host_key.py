"""Asks the user to vouch for a new door's ssh host key."""

from typing import TYPE_CHECKING

import click

from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import at_terminal

if TYPE_CHECKING:
    from doorface_trainer.site.hosts import Door

host_key_option = click.option(
    "--host-key", metavar="SHA256:...", help="The fingerprint of the door's ssh host key, instead of being asked."
)


def vouch_for(door: "Door", fingerprint: str | None) -> None:
    """Asks the user to confirm a new host key. --yes does not, since its holder is about to be sent faces."""
    from doorface_trainer.doors.host_keys import trust_host_key, untrusted_host_key

    if not fingerprint and (offered := untrusted_host_key(door)):
        fingerprint = offered.key.fingerprint
        fact = (
            f"{door.name} presents a host key that ssh does not know: {fingerprint}."
            " On the door, `ssh-keyscan localhost | ssh-keygen -lf -` shows its own."
        )
        if not at_terminal():
            raise DoorfaceError(f"{fact} If they agree, give it with --host-key")
        click.confirm(f"{fact}\nTrust it?", abort=True, err=True)
    if fingerprint:
        trust_host_key(door, fingerprint)
