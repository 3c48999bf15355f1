"""The `doorface` command. `commands/` has a file for each of its commands."""

import os
import threading
from typing import Any

import click

from doorface.cameras.settings import CAMERA_THREAD
from doorface.commands._group import Commands


class DoorCommands(Commands):
    def main(self, *args: Any, **options: Any) -> Any:
        earlier_threads = set(threading.enumerate())
        try:
            return super().main(*args, **options)
        except SystemExit as ending:
            # Python's own exit would wait for a camera that hangs, or crash in it.
            if any(thread.name == CAMERA_THREAD for thread in set(threading.enumerate()) - earlier_threads):
                os._exit(1 if ending.code else 0)
            raise


@click.group(cls=DoorCommands, package="doorface.commands")
@click.version_option(package_name="doorface")
def main() -> None:
    """Tell a home-automation hub who is at the door."""
