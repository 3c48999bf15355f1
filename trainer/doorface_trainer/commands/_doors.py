"""What the commands that reach doors share."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from doorface.commands._group import PATH
from doorface.errors import DoorfaceError
from doorface.files.names import printable

if TYPE_CHECKING:
    from doorface_trainer.doors.fleet import Fleet
    from doorface_trainer.doors.orders import Order
    from doorface_trainer.doors.outcomes import DoorResult
    from doorface_trainer.doors.plan import Plan
    from doorface_trainer.site.folder import Site

TRY_AGAIN = "run the same command again once they are back"
WHEN_LINKED = "each gets it when a command or the console next reaches it, as `doorface-train status` does"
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
        click.option("--force", is_flag=True, help="Even to a door of another site, or one that has something newer."),
        click.option("--dry-run", is_flag=True, help="Only show the plan."),
        yes_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


yes_option = click.option(
    "-y",
    "--yes",
    is_flag=True,
    help="Do not ask. A script needs it to let another face in, lift hours or forget strangers.",
)


def canary_time(canary: bool, canary_s: int | None) -> int | None:
    return canary_s or (DEFAULT_CANARY_S if canary else None)


def at_terminal() -> bool:
    return sys.stdin.isatty()


@contextmanager
def linked(site: "Site", doors: Sequence[str] = (), force: bool = False) -> Iterator["Fleet"]:
    """The chosen doors, or all of them. At a terminal, each activity shows a bar while it lasts."""
    from tqdm import tqdm

    from doorface_trainer.doors.fleet import Fleet

    bars: dict[str, Any] = {}

    def show(activity: str, done: int, total: int) -> None:
        for other in [each for each in bars if each != activity or done >= total]:
            bars.pop(other).close()
        if done < total:
            bar = bars[activity] = bars.get(activity) or tqdm(desc=activity, total=total, disable=None, leave=False)
            bar.update(done - bar.n)

    with Fleet(site, doors, force, show) as fleet:
        try:
            yield fleet
        finally:
            show("", 0, 0)


def site_of(hosts: Path | None, doors: Sequence[str] = ()) -> "Site":
    """The site of a hosts file, which need not be in a site folder, nor exist if doors are named."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.hosts import read_hosts

    return Site.of_hosts(read_hosts(hosts, doors))


def say(line: str) -> None:
    click.echo(printable(line), err=True)


def show_table(header: Sequence[str], rows: Sequence[Sequence[object]], alarming: Sequence[bool] = ()) -> None:
    from doorface_trainer.evaluate.tables import table

    heading, *lines = table(header, rows).splitlines()
    click.secho(heading.rstrip(), bold=True)
    for index, line in enumerate(lines):
        click.secho(line.rstrip(), fg="red" if alarming and alarming[index] else None)


def conclude(results: Sequence["DoorResult"], advice: str = TRY_AGAIN) -> None:
    """Prints a row for each door, and raises if any failed."""
    from doorface_trainer.doors.outcomes import Ending

    failed = [each.state is Ending.FAILED for each in results]
    show_table(
        ("DOOR", "RESULT", "DETAIL"), [(each.door.name, each.state.value, each.detail) for each in results], failed
    )
    if any(failed):
        raise DoorfaceError(f"{sum(failed)} of {len(results)} doors failed; {advice}")


def conclude_order(order: "Order") -> None:
    if order.unfinished:
        say(f"Not finished on this workstation: {order.unfinished}")
    conclude(order.results, TRY_AGAIN if order.unfinished else WHEN_LINKED)


def carry_out(plan: "Plan", yes: bool, dry_run: bool = False, canary_s: int | None = None) -> None:
    """Shows the plan, gets consent, rolls it out, and raises unless all of it was done.

    A script may add people and change dates. Without --yes, it leaves out whatever else needs consent.
    """
    from doorface_trainer.doors.outcomes import Ending
    from doorface_trainer.doors.rollout import roll_out

    doubts, undone = plan.proposal.doubts, list(plan.site_offer.problems if plan.site_offer else ())
    if doubts and not (yes or dry_run or at_terminal()):
        plan = replace(plan, has_consent=False)
        undone.append(f"held back, since it {'; '.join(doubts)}; --yes does that too")
    _show_plan(plan)
    if dry_run:
        undone += [f"{len(plan.failed)} of {len(plan.fleet.doors)} doors would fail"] if plan.failed else []
    else:
        if (doubts or plan.added) and not yes and at_terminal():
            question = "This may let in someone who is now turned away. Go on?" if doubts else "Add these people?"
            click.confirm(question, abort=True)
        click.echo()
        results = roll_out(plan, canary_s)
        is_stopped = canary_s and any(each.state is Ending.NOT_TRIED for each in results)
        try:
            conclude(results, "the canary stopped the rollout" if is_stopped else "mend them, and run this again")
        except DoorfaceError as error:
            undone.append(str(error))
    for line in undone[:-1]:
        say(f"Not done: {line}")
    if undone:
        raise DoorfaceError(printable(undone[-1]))


def _show_plan(plan: "Plan") -> None:
    rows = []
    for door in plan.fleet.doors:
        if each := plan.doors.get(door):
            has = each.before.sent.bundle if each.before.sent else "none"
            rows.append((door.name, has, f"up to date; {each.summary}" if each.is_done else each.summary))
        else:
            rows.append((door.name, "-", f"cannot update now: {plan.failed[door]}"))
    bundles = {offer.manifest.id for offer in plan.offers.values()}
    title = f"PLAN FOR {bundles.pop()}" if len(bundles) == 1 else "PLAN"
    show_table(("DOOR", "HAS", title), rows, [door in plan.failed for door in plan.fleet.doors])
    for doubt in plan.proposal.doubts if plan.has_consent else ():
        click.secho(f"It {doubt}.", fg="red")
