"""What the commands that reach doors share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError

if TYPE_CHECKING:
    from doorface_trainer.sync.outcomes import DoorResult
    from doorface_trainer.sync.plan import Plan
    from doorface_trainer.sync.remote import Progress

TRY_AGAIN = "run the same command again once they are back"
DEFAULT_CANARY_S = 60

hosts_option = click.option(
    "--hosts",
    type=PATH,
    metavar="FILE",
    envvar="DOORFACE_HOSTS",
    help="The hosts file. Without a HOST, all its doors are meant.  [default: doors.toml]",
)
doors_argument = click.argument("doors", metavar="[HOST]...", nargs=-1)


def rollout_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.option(
            "--canary", is_flag=True, help="Try one door first. If it turns unhealthy, roll it back and stop."
        ),
        click.option(
            "--canary-s",
            type=click.IntRange(1),
            metavar="SECONDS",
            help=f"How long to watch it.  [default: {DEFAULT_CANARY_S}]",
        ),
        click.option("--force", is_flag=True, help="Even to a door of another site, or with a newer bundle."),
        click.option("--dry-run", is_flag=True, help="Only show the plan."),
        yes_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


yes_option = click.option(
    "-y", "--yes", is_flag=True, help="Do not ask before letting a new face in. Only a terminal is ever asked."
)


def canary_time(canary: bool, canary_s: int | None) -> int | None:
    return canary_s or (DEFAULT_CANARY_S if canary else None)


def at_terminal() -> bool:
    return sys.stdin.isatty()


@contextmanager
def door_progress() -> Iterator["Progress"]:
    """Shows a bar for each activity in turn, at a terminal."""
    from tqdm import tqdm

    bars: dict[str, Any] = {}
    with ExitStack() as shown:

        def show(activity: str, done: int, total: int) -> None:
            if activity not in bars:
                shown.close()
                bars.clear()
                bars[activity] = shown.enter_context(tqdm(desc=activity, disable=None, leave=False))
            bars[activity].total, bars[activity].n = total, done
            bars[activity].refresh()

        yield show


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]], alarming: Sequence[bool] = ()) -> None:
    from doorface_trainer.tables import table

    heading, *lines = table(header, rows).splitlines()
    click.secho(heading.rstrip(), bold=True)
    for index, line in enumerate(lines):
        click.secho(line.rstrip(), fg="red" if alarming and alarming[index] else None)


def conclude(results: Sequence["DoorResult"], advice: str = TRY_AGAIN) -> None:
    """Prints a row for each door, and raises if any failed."""
    from doorface_trainer.sync.outcomes import Ending

    failed = [each.state is Ending.FAILED for each in results]
    show_table(
        ("DOOR", "RESULT", "DETAIL"), [(each.door.name, each.state.value, each.detail) for each in results], failed
    )
    if any(failed):
        raise DoorfaceError(f"{sum(failed)} of {len(results)} doors failed; {advice}")


def agree(plan: "Plan", dry_run: bool, yes: bool) -> bool:
    """Prints the plan, asks for consent if it needs that, and returns whether to carry it out."""
    doors, rows = plan.hosts.doors, []
    for door in doors:
        if each := plan.doors.get(door):
            has = each.found.state.current.id if each.found.state.current else "none"
            rows.append((door.name, has, f"up to date; {each.summary}" if each.is_done else each.summary))
        else:
            rows.append((door.name, "-", f"cannot update: {plan.failed[door]}"))
    alarming = [door in plan.failed or bool(plan.doors[door].doubts) for door in doors]
    show_table(("DOOR", "HAS", f"PLAN FOR {plan.archive.manifest.id}"), rows, alarming)
    for warning in plan.warnings:
        click.echo(warning, err=True)
    if dry_run:
        if plan.failed:
            raise DoorfaceError(f"{len(plan.failed)} of {len(doors)} doors would fail")
        return False
    if plan.needs_consent and not yes and at_terminal():
        has_doubts = any(each.doubts for each in plan.doors.values())
        click.confirm(
            "This may let in someone who is now turned away. Go on?" if has_doubts else "Add these people?", abort=True
        )
    click.echo()
    return True


def conclude_rollout(results: Sequence["DoorResult"], canary_s: int | None) -> None:
    from doorface_trainer.sync.outcomes import Ending

    is_stopped = canary_s and any(each.state is Ending.NOT_TRIED for each in results)
    conclude(results, "the canary stopped the rollout" if is_stopped else "mend them and run the same command again")
