"""Options that several commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from doorface.commands._door import door_option
from doorface.commands._group import PATH
from doorface.service.config import SERVICE_CONFIG
from doorface.service.settings import OPTIONS
from doorface.store.defaults import DEFAULT_STATE_DIR

if TYPE_CHECKING:
    from doorface.bundle.archive import Archive

_state_dir_option = click.option(
    "--state-dir",
    type=PATH,
    metavar="DIR",
    default=DEFAULT_STATE_DIR,
    envvar="DOORFACE_STATE_DIR",
    show_default=True,
    help="Where the door keeps its bundles.",
)
bundle_path = click.Path(path_type=Path, allow_dash=True)


def state_dir_option(function: Callable[..., None]) -> Callable[..., None]:
    """Adds `--state-dir` and `--door`."""
    return door_option(_state_dir_option(function))


def with_settings(*keys: str, default: str = "") -> Callable[[click.Command], click.Command]:
    """Adds those settings' options to a command, and `--config`."""

    def add(command: click.Command) -> click.Command:
        text = "A TOML file in which any option of `doorface run` can stand."
        config = click.Option(["--config"], type=PATH, metavar="FILE", help=text + default)
        command.params += [config, *(OPTIONS[key] for key in keys)]
        return door_option(command) if "state_dir" in keys else command

    return add


def or_service_config(config: Path | None) -> Path | None:
    return config or (SERVICE_CONFIG if SERVICE_CONFIG.exists() else None)


def open_archive(path: Path) -> "Archive":
    """Reads and checks a whole bundle."""
    from doorface.bundle.archive import Archive

    archive = Archive(sys.stdin.buffer, "on standard input") if str(path) == "-" else Archive.open(path)
    archive.unpack()
    return archive
