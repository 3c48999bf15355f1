"""`doorface history`"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorface.commands._history import (
    check_erasure,
    chosen_filter,
    erase_options,
    inherited,
    print_visits,
    with_filters,
)
from doorface.commands._options import state_dir_option
from doorface.errors import DoorfaceError
from doorface.files.names import printable

if TYPE_CHECKING:
    from doorface.vision.model.events import Person


@with_filters
@click.group(invoke_without_command=True)
@state_dir_option
@click.pass_context
def command(context: click.Context, /, state_dir: Path, **options: Any) -> None:
    """List this door's visits: who came, when, and why anyone was not named or not authenticated."""
    if context.invoked_subcommand:
        return
    from doorface.store.history.amendments import Amendments
    from doorface.store.history.database import open_history
    from doorface.store.history.query import check_people

    wanted = chosen_filter(options)
    with open_history(_history_file(state_dir)) as history:
        present = _people(state_dir)
        wanted = replace(wanted, people=check_people(history, wanted.people, present))
        print_visits(history, Amendments.of(history, present), wanted, options, _columns)


@command.command()
@erase_options
@state_dir_option
@click.pass_context
def erase(context: click.Context, person: str | None, everything: bool, state_dir: Path) -> None:
    """Erase the visits of PERSON (a name or an id), which revoking them keeps."""
    from doorface.store.history.database import erase_set_aside, open_history
    from doorface.store.history.query import check_people

    check_erasure(person, everything)
    state_dir = inherited(context, "state_dir")
    path = _history_file(state_dir)
    with open_history(path) as history:
        ids = check_people(history, [person], _people(state_dir)) if person else None
        erase_set_aside(path)
        click.echo(f"erased {history.erase(ids)} visit(s)")


def _history_file(state_dir: Path) -> Path:
    from doorface.store.history.database import HISTORY_FILE
    from doorface.store.owner import become_owner

    if not state_dir.is_dir():
        raise DoorfaceError(f"there is no folder {state_dir}; give the door's own with --state-dir")
    become_owner(state_dir)
    return state_dir / HISTORY_FILE


def _people(state_dir: Path) -> "list[Person]":
    from doorface.store.store import Store

    with suppress(DoorfaceError):
        stored = Store(state_dir).read()
        return stored.log.people(stored.door)
    return []


def _columns(header: Sequence[str], rows: list[tuple[str, ...]]) -> str:
    """Aligns the cells in columns, so that the door needs no library for tables."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
