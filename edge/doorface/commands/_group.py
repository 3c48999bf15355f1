"""What both command lines share."""

import atexit
import gc
import logging
import pkgutil
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from doorface.errors import DoorfaceError

PATH = click.Path(path_type=Path)


class Commands(click.Group):
    """The commands in a package: each public module is one, named `command`, and is imported only when needed.

    A fault in the input or the file system becomes one line on standard error, and exit status 1.
    """

    def __init__(self, *args: Any, package: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = pkgutil.iter_modules(import_module(self._package).__path__)
        return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{self._package}.{cmd_name.replace('-', '_')}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> Any:
        # Python would otherwise search every module for garbage as it exits, which is a tenth of a short command.
        atexit.register(gc.freeze)
        logging.basicConfig(format="%(message)s")
        for package in ("doorface", "doorface_trainer"):
            logging.getLogger(package).setLevel(logging.INFO)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (DoorfaceError, OSError) as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from error
