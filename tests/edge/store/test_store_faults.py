"""The store under SIGKILL, rival commands, a full disk and a damaged state file."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.access.entries import Revoked
from doorface.store.state_file import SPARE_ROOM_BYTES, StateFile
from doorface.store.store import Store
from drawn import ANNA, BEN, CLEO, KEPT, NAMES, make_bundle
from stores import at_boot, contents, door, fill, small_disk
from support import BIN, assert_refused, succeeded

KILLS = 100
# Forks an install for each line that it reads, so that no kill is wasted on Python's start-up.
LAUNCHER = """
import os, sys
from doorface.cli import main
from doorface.store.store import Store
from doorface.store import chores, comparing
from doorface.bundle import self_test
change = Store.change
Store.change = lambda *given: (os.write(1, b"writing\\n"), change(*given))[1]
for line in sys.stdin:
    if not (child := os.fork()):
        os.write(1, b"%d\\n" % os.getpid())
        main(["install", sys.argv[1], "--state-dir", line.strip()], standalone_mode=False)
        os._exit(0)
    sys.stdin.readline()
    os.waitpid(child, 0)
    os.write(1, b"ended\\n")
"""


def padded(path, *names, day):
    """With files enough of its own that writing them takes a while."""
    return make_bundle(path, *names, day=day, models={f"{n}.bin": bytes([day, n]) * 100_000 for n in range(4)})


def booted_with(bundle, folder):
    succeeded(door(folder, "install", bundle))
    return at_boot(folder)


def test_sigkill_at_any_moment_of_an_install_leaves_a_whole_bundle(tmp_path):
    base, state, update = tmp_path / "base", tmp_path / "state", padded(tmp_path / "new", *NAMES, day=3)
    booted_with(padded(tmp_path / "oldest", ANNA, day=1), base)
    old = booted_with(padded(tmp_path / "old", ANNA, BEN, day=2), base)
    new = booted_with(update, shutil.copytree(base, tmp_path / "reference"))
    command = [sys.executable, "-c", LAUNCHER, update]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as launcher:

        def install(delay_s=None, after=None):
            """Kills it `delay_s` after it says `after`. Returns whether it finished, and when it said what."""
            shutil.rmtree(state, ignore_errors=True)
            print(shutil.copytree(base, state), file=launcher.stdin)
            child, said = int(launcher.stdout.readline()), {None: time.monotonic()}
            while (after if delay_s is not None else "installed") not in said:
                said[launcher.stdout.readline().split()[0]] = time.monotonic()
            time.sleep(delay_s or 0)
            os.kill(child, signal.SIGKILL)
            print(file=launcher.stdin)
            lines = list(iter(launcher.stdout.readline, "ended\n"))
            return any(line.startswith("installed") for line in lines), said

        said = min((install()[1] for _ in range(3)), key=lambda said: said["installed"] - said[None])
        dice, outcomes = random.Random(0), []
        while len(outcomes) < KILLS:
            # Most of an install only reads, so three kills in four are aimed at the part that writes.
            after = dice.choice([None, "writing", "writing", "writing"])
            finished, _ = install(dice.uniform(0, said["installed"] - said[after]), after)
            is_midway = len(list((state / "files").iterdir())) != len(list((base / "files").iterdir()))
            found = at_boot(state)
            assert found in (old, new)
            if not finished:
                outcomes.append((found == new, is_midway))
                if len(outcomes) % 10 == 0:
                    assert booted_with(update, state) == new
                    assert contents(state / "files") == contents(tmp_path / "reference" / "files")
    print(f"old: {sum(not is_new for is_new, _ in outcomes)}, new: {sum(is_new for is_new, _ in outcomes)}")
    assert (False, True) in outcomes


def test_two_installs_and_a_revocation_at_once_leave_a_whole_bundle_without_that_person(tmp_path):
    rivals = [padded(tmp_path / f"{day}", *NAMES, day=day) for day in (2, 3)]
    ids = [booted_with(bundle, tmp_path / f"alone-{bundle.name}")[0] for bundle in rivals]
    for attempt in range(3):
        state = tmp_path / f"state-{attempt}"
        succeeded(door(state, "install", KEPT))
        commands = [["install", "-", "--force"], ["install", "-", "--force"], ["revoke", CLEO]]
        processes = [
            subprocess.Popen([BIN / "doorface", *each, "--state-dir", state], stdin=subprocess.PIPE)
            for each in commands
        ]
        # A pipe takes this much only once its reader has started up, so both then set off together.
        for process, bundle in zip(processes, rivals, strict=False):
            process.stdin.write(bundle.read_bytes())
        for process in processes:
            process.stdin.close()
        assert [process.wait(120) for process in processes] == [0, 0, 0]
        last, names, problem = at_boot(state)
        succeeded(door(state, "rollback"))
        assert ({last, at_boot(state)[0]}, names, problem) == (set(ids), {ANNA, BEN}, None)
        assert at_boot(state)[1:] == ({ANNA, BEN}, None)


def test_a_full_disk_refuses_an_install_and_still_revokes(tmp_path):
    with small_disk(tmp_path / "disk", 8) as disk:
        state = disk / "state"
        booted_with(make_bundle(tmp_path / "first", ANNA, BEN), state)
        before = booted_with(make_bundle(tmp_path / "second", ANNA, BEN, day=2), state)
        fill(disk)
        files = contents(state)
        assert_refused(door(state, "install", make_bundle(tmp_path / "third", *NAMES, day=3)), "the disk is full")
        assert (at_boot(state), contents(state)) == (before, files)
        succeeded(door(state, "revoke", BEN))
        assert len(contents(state)) == len(files) - 1
        fill(disk)
        succeeded(door(state, "rollback"))
        assert at_boot(state)[1:] == ({ANNA}, None)


@pytest.fixture(scope="module")
def revocation(tmp_path_factory):
    """The state file before and after one."""
    state = tmp_path_factory.mktemp("torn")
    succeeded(door(state, "install", KEPT))
    before = (state / "state").read_bytes()
    Store(state).take([Revoked(subject=ANNA)])
    return state / "state", before, (state / "state").read_bytes()


@given(st.booleans(), st.integers(0, 3000))
def test_a_write_that_is_cut_short_at_any_byte_leaves_the_old_state_or_the_new(revocation, is_second_half, cut):
    path, before, after = revocation
    end = is_second_half * len(after) // 2 + cut
    path.write_bytes(after[:end] + before[end:])
    stored = StateFile(path).read()
    found = set(stored.state.revoked), len(stored.state.members)
    assert found in [({ANNA}, 2)] + ([] if is_second_half else [(set(), 3)])
    StateFile(path).write(stored)
    assert path.read_bytes() in (before, after)


def test_the_state_file_grows_with_the_log_and_keeps_room_for_revocations(tmp_path):
    succeeded(door(tmp_path, "install", KEPT))
    Store(tmp_path).take(Revoked(subject=f"p{number}", by="x" * 250) for number in range(8000))
    content = (tmp_path / "state").read_bytes()
    assert content.count(b"\0") >= 2 * SPARE_ROOM_BYTES < len(content) // 2
    assert len(Store(tmp_path).read().state.revoked) == 8000


def test_a_revocation_outlives_damage_to_either_half_and_with_both_damaged_nobody_is_named(tmp_path):
    succeeded(door(tmp_path, "install", KEPT))
    succeeded(door(tmp_path, "revoke", ANNA))

    def spoil(*halves):
        with (tmp_path / "state").open("r+b") as file:
            for start in halves:
                file.seek(start + 100)
                file.write(b"rot")

    halves = 0, (tmp_path / "state").stat().st_size // 2
    for half in halves:
        spoil(half)
        assert at_boot(tmp_path)[1:] == ({BEN, CLEO}, None)
    spoil(*halves)
    _, names, problem = at_boot(tmp_path)
    assert (names, "is damaged" in problem) == (set(), True)
    assert_refused(door(tmp_path, "install", KEPT, "--force"), "is damaged")
