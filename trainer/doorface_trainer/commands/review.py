"""`doorface-train review`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.commands._group import PATH
from doorface_trainer.commands._doors import (
    say,
    show_table,
)
from doorface_trainer.commands._site import folder_option

if TYPE_CHECKING:
    from doorface_trainer.site.review import Decision

paths_argument = click.argument("paths", metavar="PICTURE_OR_GROUP...", type=PATH, nargs=-1, required=True)


@click.group()
def command() -> None:
    """Say who a pulled picture or group shows. `apply` then teaches the doors."""


@command.command("this-is")
@click.argument("person")
@paths_argument
@folder_option
def this_is(person: str, paths: tuple[Path, ...], folder: Path) -> None:
    """This is PERSON, even in sunglasses or a mask."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.members import find_person
    from doorface_trainer.site.review import confirm_resident

    site = Site.open(folder)
    _done(confirm_resident(site, paths, find_person(site, person)))


@command.command("not-me")
@paths_argument
@folder_option
def not_me(paths: tuple[Path, ...], folder: Path) -> None:
    """This is nobody who lives here, whatever the door said."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.review import mark_stranger

    _done(mark_stranger(Site.open(folder), paths))


@command.command()
@click.argument("name")
@paths_argument
@folder_option
def new(name: str, paths: tuple[Path, ...], folder: Path) -> None:
    """This is a new person, to be called NAME."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.review import add_new_person

    _done(add_new_person(Site.open(folder), paths, name))


@command.command()
@click.argument("decision", required=False)
@folder_option
def undo(decision: str | None, folder: Path) -> None:
    """Take back DECISION, or the last one."""
    from doorface_trainer.site import review
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.following import follow_log

    site = Site.open(folder)
    undone, deleted = review.undo(site, decision)
    follow_log(site)
    say(f"Undone: {_words(undone)}. `doorface-train apply` tells the doors.")
    if deleted:
        say(f"{deleted} of its file(s) had been deleted or moved, and could not be put back.")


@command.command("list")
@folder_option
def list_(folder: Path) -> None:
    """Show the decisions that can be undone."""
    from doorface_trainer.site.folder import Site
    from doorface_trainer.site.review import decisions

    rows = [
        (each.id, f"{each.time.astimezone():%Y-%m-%d %H:%M}", _words(each)) for each in decisions(Site.open(folder))
    ]
    show_table(("DECISION", "MADE", "WHAT"), rows)


def _done(decision: "Decision") -> None:
    say(f"{_words(decision)}. Next: `doorface-train apply`, or `doorface-train review undo {decision.id}`")


def _words(decision: "Decision") -> str:
    who = decision.person.name if decision.person else "a stranger"
    return f"{len(decision.files)} file(s) of {who}" + (", a new person" if decision.kind == "new" else "")
