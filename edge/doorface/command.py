"""What both command lines share."""

import logging
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import click
import cv2

from doorface.errors import DoorfaceError

PATH = click.Path(path_type=Path)


class Commands(click.Group):
    """Turns a fault in the input or the file system into one line on standard error, and exit status 1."""

    def invoke(self, ctx: click.Context) -> Any:
        logging.basicConfig(format="%(message)s")
        for package in ("doorface", "doorface_trainer"):
            logging.getLogger(package).setLevel(logging.INFO)
        # Its pool costs more CPU than it saves on pictures this small.
        cv2.setNumThreads(1)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (DoorfaceError, OSError) as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from error


def give_to_sudo_caller(path: Path) -> None:
    """Only its owner can read a picture, and whoever asked for it wants to copy it off the door."""
    with suppress(KeyError, ValueError, OSError):
        os.lchown(path, int(os.environ["SUDO_UID"]), int(os.environ["SUDO_GID"]))
