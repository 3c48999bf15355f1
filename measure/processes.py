"""Runs commands as a user would, and reads what they cost from the kernel."""

import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from doorface.bundle.archive import write_bundle
from measure.study import Study

DOORFACE = Path(sys.executable).parent / "doorface"
SAMPLE_S = 0.05
WINDOW_S = 10
READY_TIMEOUT_S = 60


@dataclass(frozen=True)
class Run:
    output: str
    cpu_s: float
    peak_mb: float
    samples: list[tuple[float, float]]
    """The time, and the CPU time so far."""

    def busiest_share(self, since: float) -> float:
        """Of one core, in any WINDOW_S."""
        samples = [sample for sample in self.samples if sample[0] >= since]
        return max(
            (later_cpu_s - cpu_s) / WINDOW_S
            for time_s, cpu_s in samples
            for later_s, later_cpu_s in samples
            if 0 <= later_s - time_s <= WINDOW_S
        )


@dataclass(frozen=True)
class DaemonRun:
    run: Run
    ready_after_s: float
    ready_at: float
    events: list[tuple[float, str, str | None]]
    """Seconds since it was ready, the type, and the person."""


def nrc_bundle(study: Study, folder: Path) -> Path:
    path = folder / "nrc.doorface"
    write_bundle(
        path,
        "benchmark",
        "2027-01-01T00:00:00+00:00",
        "learned",
        study.models("learned"),
        study.residents("learned", "nrc"),
    )
    return path


def run(*command: object) -> Run:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        return _follow(process)


@contextmanager
def running(*command: object, stdout: int = subprocess.DEVNULL) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(list(map(str, command)), stdout=stdout, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def children_cpu_s() -> float:
    """Of every process that has ended so far, with theirs."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_s_of(pid: int) -> float:
    ticks = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[11:13]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def family(pid: int) -> dict[int, float]:
    """The CPU time of a process and of each that it has started, with their ended children. No browser counts."""
    children, ticks = defaultdict(list), {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            fields = (process / "stat").read_text().rsplit(")")[-1].split()
            if b"playwright" not in (process / "cmdline").read_bytes():
                children[int(fields[1])].append(int(process.name))
                ticks[int(process.name)] = sum(map(int, fields[11:15]))
    found = [pid]
    for each in found:
        found += children[each]
    return {each: ticks[each] / os.sysconf("SC_CLK_TCK") for each in found}


def family_cpu_s(pid: int) -> float:
    return sum(family(pid).values())


def peak_mb_of(pid: int) -> float:
    """From /proc, since `wait4` would count the memory of the parent that forked."""
    status = Path(f"/proc/{pid}/status").read_text().splitlines()
    return max((int(line.split()[1]) / 1024 for line in status if line.startswith("VmHWM")), default=0.0)


def run_daemon(bundle: Path, video: Path, budget: int) -> DaemonRun:
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"{folder}/notify")
        systemd.settimeout(READY_TIMEOUT_S)
        command = [DOORFACE, "run", "--bundle", bundle, "--source", video, "--cpu-budget", budget]
        environment, started = os.environ | {"NOTIFY_SOCKET": f"{folder}/notify"}, time.time()
        with subprocess.Popen(
            list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment
        ) as process:
            while b"READY=1" not in systemd.recv(4096):
                pass
            ready = time.time()
            systemd.close()
            result = _follow(process)
    events = [json.loads(line) for line in result.output.splitlines()]
    timed = [
        (datetime.fromisoformat(each["time"]).timestamp() - ready, each["event_type"], each["person"])
        for each in events
    ]
    return DaemonRun(result, ready - started, ready, timed)


def _follow(process: "subprocess.Popen[str]") -> Run:
    assert process.stdout
    samples, peak_mb = [], 0.0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak_mb = max(peak_mb, peak_mb_of(process.pid))
        samples.append((time.time(), cpu_s_of(process.pid)))
        time.sleep(SAMPLE_S)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Run(process.stdout.read(), ended[2].ru_utime + ended[2].ru_stime, peak_mb, samples)
