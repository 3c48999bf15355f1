"""`doorface-train log`"""

import csv
import io
import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface_trainer.commands._doors import hosts_option, linked, say, show_table, site_of
from doorface_trainer.commands._site import folder_option

if TYPE_CHECKING:
    from doorface_trainer.doors.decisions import Decision

TABLE_ROWS = 100


@click.command()
@folder_option
@hosts_option
@click.option("--last", type=click.IntRange(0), metavar="N", help=f"0 is all.  [default: {TABLE_ROWS} in a table]")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@click.option("--csv", "as_csv", is_flag=True, help="For a spreadsheet.")
@click.option("--offline", is_flag=True, help="Ask no door; show what the site folder already has.")
def command(folder: Path, hosts: Path | None, last: int | None, as_json: bool, as_csv: bool, offline: bool) -> None:
    """List the site's decisions: who changed what and when, and when each door confirmed it."""
    from doorface.store.history.formats import as_text, local_time
    from doorface_trainer.doors.decisions import decisions
    from doorface_trainer.site.folder import Site

    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, but not both")
    site = site_of(hosts) if hosts else Site.open(folder)
    if not offline:
        with linked(site) as fleet:
            fleet.catch_up()
            for door, cause in fleet.each(fleet.send, "Asking")[1].items():
                say(f"{door.name}: {cause}")
    site.log.require_whole()
    found = decisions(site, TABLE_ROWS if last is None and not (as_json or as_csv) else last or None)
    if as_json:
        sys.stdout.writelines(f"{json.dumps(_fields(each), default=datetime.isoformat)}\n" for each in found)
        return
    rows = [(local_time(each.entry.time), each.entry.by, each.what, *_confirmations(each)) for each in found]
    header = ("time", "by", "what", "confirmed", "waiting")
    if as_csv:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        csv.writer(sys.stdout).writerows(map(as_text, row) for row in (header, *rows))
    else:
        show_table([each.upper() for each in header], rows)


def _fields(decision: "Decision") -> dict[str, object]:
    entry = decision.entry
    return {
        "entry": entry.id,
        "time": entry.time,
        "by": entry.by,
        "kind": type(entry).__name__.lower(),
        "what": decision.what,
        "person": decision.person,
        "person_id": decision.person_id,
        "doors": entry.doors or None,
        "bundle": entry.bundle,
        "confirmed": decision.confirmed,
    }


def _confirmations(decision: "Decision") -> tuple[str, str]:
    from doorface.store.history.formats import local_time

    confirmed = ", ".join(f"{door} {local_time(time)}" for door, time in decision.confirmed.items() if time)
    return confirmed, ", ".join(door for door, time in decision.confirmed.items() if not time)
