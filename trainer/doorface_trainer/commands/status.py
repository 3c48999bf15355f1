"""`doorface-train status`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface_trainer.commands._doors import (
    hosts_option,
    linked,
    show_table,
    site_of,
)

if TYPE_CHECKING:
    from doorface_trainer.doors.status import DoorHealth


@click.command()
@hosts_option
@click.option("--bundle", type=PATH, metavar="BUNDLE", help="What doors should run.  [default: the newest on a door]")
def command(hosts: Path | None, bundle: Path | None) -> None:
    """List every door's health, bundle and unconfirmed removals. Each gets what waits for it in the log."""
    from doorface.bundle.archive import Archive
    from doorface_trainer.doors.status import door_health

    with linked(site_of(hosts)) as fleet:
        doors = door_health(fleet, Archive.open(bundle).manifest if bundle else None)
    alarming = [each.awaits_removal for each in doors]
    show_table(("", "DOOR", "ONLINE", "CAMERA", "SOFTWARE", "BUNDLE", "BUILT", "NOTES"), [*map(_row, doors)], alarming)
    if unwell := sum(each.needs_attention for each in doors):
        detail = f", and {sum(alarming)} of them must confirm a removal" if any(alarming) else ""
        raise DoorfaceError(f"{unwell} of {len(doors)} doors need attention{detail}")


def _row(health: "DoorHealth") -> list[str]:
    notice, status = health.notice, health.notice.status
    online = notice.availability or "never seen"
    if notice.offline_since:
        online = f"offline since {notice.offline_since.astimezone():%Y-%m-%d %H:%M}"
    facts = (status.software, status.bundle, status.bundle_created) if status else (None,) * 3
    cells = [fact or "-" for fact in (notice.camera, *facts)]
    return ["!" if health.awaits_removal else "", health.door.name, online, *cells, "; ".join(health.notes)]
