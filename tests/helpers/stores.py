"""Helpers for the tests of a door's store."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from doorface.bundle.manifest import sha256
from doorface.cli import main
from doorface.store.loader import BundleLoader
from doorface.store.store import Store


def door(folder, *arguments, stdin=None):
    """Runs a command in this process, which is much quicker, and answers as `support.command` does."""
    result = CliRunner().invoke(main, [*map(str, arguments), "--state-dir", str(folder)], stdin, catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


def at_boot(folder):
    """The bundle and the names that a daemon would start with, and its complaint."""
    loader = BundleLoader(Store(folder))
    loaded = loader.poll()
    return loaded and loaded.bundle_id, names_in(loaded), loader.problem


def names_in(loaded):
    return {each.person.name for each in loaded.residents} if loaded else set()


def keep_state(folder, line):
    """Gives a store a state file as earlier releases wrote it."""
    (folder / "state").write_bytes(2 * (f"{sha256(line)}\n".encode() + line).ljust(2 * 2**20, b"\0"))
    (folder / "state.spare").unlink(missing_ok=True)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def private_mounts():
    """The start of a command that gets a mount table of its own."""
    prefix = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if not shutil.which("unshare") or subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("needs a private mount namespace, which this machine does not allow")
    return prefix


@contextmanager
def small_disk(folder, megabytes):
    """A real file system that can be filled, mounted only for a process of our own and reached through it."""
    folder.mkdir()
    script = f'mount -t tmpfs -o size={megabytes}m,mode=700 none "$0" && echo mounted && exec cat'
    command = [*private_mounts(), "sh", "-c", script, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs to mount a tmpfs, which this machine does not allow")
        yield Path(f"/proc/{holder.pid}/root{folder}")


def fill(disk):
    with pytest.raises(OSError, match="No space"), (disk / "filler").open("ab", buffering=0) as filler:
        while True:
            filler.write(bytes(2**16))
