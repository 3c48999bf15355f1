"""`doorface run`"""

import os
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

import click

from doorface.commands._options import with_settings
from doorface.service.config import configured_settings, load_settings
from doorface.service.picture_settings import drop_outdated
from doorface.service.settings import OPTIONS
from doorface.store.store import Store

STOP_TIMEOUT_S = 5


@with_settings(*OPTIONS)
@click.command()
@click.option("--stop-at-end-of-input", is_flag=True, hidden=True, help="So that it ends with whoever started it.")
def command(config: Path | None, stop_at_end_of_input: bool, **given: Any) -> None:
    """Watch a camera, and publish events."""
    from doorface.service.daemon import RestartError
    from doorface.service.run import run_service

    if stop_at_end_of_input:
        threading.Thread(target=_stop_at_end_of_input, daemon=True).start()
    environment, configured = dict(os.environ), configured_settings(config, {"state_dir": given["state_dir"]})
    if config and not (configured.bundle or given["bundle"]):
        drop_outdated(Store(configured.state_dir), configured)
    try:
        run_service(load_settings(config, given), config)
    except RestartError:
        os.execve(sys.executable, sys.orig_argv, environment)


def _stop_at_end_of_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_TIMEOUT_S)
    os._exit(1)
