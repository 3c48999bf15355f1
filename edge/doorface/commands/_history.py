"""What `doorface history` and `doorface-train history` share: the filters, and the ways to print."""

import io
import sys
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from doorface.store.history.reasons import VERDICTS

if TYPE_CHECKING:
    from doorface.store.history.amendments import Amendments
    from doorface.store.history.database import History
    from doorface.store.history.query import Filter

TABLE_ROWS = 100


def parse_day(text: str) -> date:
    """A weekday means the latest one, which may be today."""
    word, today = text.strip().lower(), date.today()
    days = {f"{day:%A}".lower(): day for day in (today - timedelta(back) for back in range(7))}
    days |= {name[:3]: day for name, day in days.items()} | {"today": today, "yesterday": today - timedelta(1)}
    try:
        return days.get(word) or date.fromisoformat(word)
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a date such as 2027-01-08, today, yesterday or a weekday") from None


def with_filters(command: click.Group) -> click.Group:
    day: dict[str, Any] = {"type": parse_day, "metavar": "DAY"}
    verdict = click.Choice(list(VERDICTS), case_sensitive=False)
    command.params += [
        click.Option(["--person", "people"], multiple=True, metavar="NAME", help="A name or an id. Can be repeated."),
        click.Option(["--verdict", "verdicts"], multiple=True, type=verdict, help="Can be repeated."),
        click.Option(["--date", "day"], **day, help="One local day: 2027-01-08, today, yesterday or thursday."),
        click.Option(["--since"], **day, help="From this day."),
        click.Option(["--until"], **day, help="Up to the end of this day."),
        click.Option(
            ["--last"],
            type=click.IntRange(0, 10**9),
            metavar="N",
            help=f"Only the newest N; 0 for all.  [default: {TABLE_ROWS} in a table, otherwise all]",
        ),
        click.Option(["--json", "as_json"], is_flag=True, help="One JSON object a line."),
        click.Option(["--csv", "as_csv"], is_flag=True, help="For a spreadsheet."),
    ]
    return command


def erase_options(function: Callable[..., None]) -> Callable[..., None]:
    everything = click.option("--all", "everything", is_flag=True, help="Every visit, whoever it was.")
    return click.argument("person", required=False)(everything(function))


def inherited(context: click.Context, name: str) -> Any:
    """An option that may stand before or after `erase`."""
    is_own = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    return (context if is_own or not context.parent else context.parent).params[name]


def check_erasure(person: str | None, everything: bool) -> None:
    if bool(person) == everything:
        raise click.UsageError("give a person, or --all")


def chosen_filter(options: dict[str, Any], doors: Sequence[str] = ()) -> "Filter":
    from doorface.store.history.query import Filter

    day, since, until = options["day"], options["since"], options["until"]
    if day and (since or until):
        raise click.UsageError("give --date, or --since and --until, but not both")
    if since and until and since > until:
        raise click.UsageError("--since is later than --until")
    if options["as_json"] and options["as_csv"]:
        raise click.UsageError("give --json or --csv, but not both")
    return Filter(doors, options["people"], options["verdicts"], day or since, day or until)


def print_visits(
    history: "History",
    amendments: "Amendments",
    wanted: "Filter",
    options: dict[str, Any],
    table: Callable[[Sequence[str], list[tuple[str, ...]]], str],
) -> None:
    """The oldest first, so that the newest is by the prompt."""
    from doorface.store.history import formats
    from doorface.store.history.query import all_visits, find_visits

    wanted, is_table = amendments.widened(wanted), not (options["as_json"] or options["as_csv"])
    last = TABLE_ROWS if is_table and options["last"] is None else options["last"]
    page = find_visits(history, wanted, last) if last else None
    visits = reversed(page.visits) if page else all_visits(history, wanted)
    if options["as_json"]:
        formats.write_json(visits, amendments, sys.stdout)
    elif options["as_csv"]:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        formats.write_csv(visits, amendments, sys.stdout)
    elif rows := [formats.table_row(visit, amendments) for visit in visits]:
        click.echo(table(formats.TABLE_HEADER, rows))
        if page and page.next and options["last"] is None:
            click.echo(f"These are the newest {last}; --last 0 shows all.", err=True)
    else:
        click.echo("No visits.", err=True)
