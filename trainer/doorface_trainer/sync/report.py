"""The tables that the commands print."""

from collections.abc import Mapping, Sequence

import click

from doorface.errors import DoorfaceError
from doorface.names import printable
from doorface_trainer.sync.hosts import Door


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]], alarming: Sequence[bool] = ()) -> None:
    """Cells may come from a door or the broker, so they are never trusted with the terminal."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for index, line in enumerate(lines):
        text = "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()
        click.secho(text, fg="red" if index and alarming and alarming[index - 1] else None, bold=not index or None)


def conclude(doors: Sequence[Door], done: Mapping[Door, str], failed: Mapping[Door, str], advice: str) -> None:
    """A row for each door, and an error if any failed. A door in neither mapping was never tried."""

    def outcome(door: Door) -> tuple[str, str]:
        if door in failed:
            return "FAILED", failed[door]
        return ("ok", done[door]) if door in done else ("not tried", "")

    rows = [(door.name, *outcome(door)) for door in doors]
    print_table(("DOOR", "RESULT", "DETAIL"), rows, [door in failed for door in doors])
    if failed:
        raise DoorfaceError(f"{len(failed)} of {len(doors)} doors failed; {advice}")
