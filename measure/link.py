"""What the link costs, and how soon it carries a change, with the console open on doors behind a real sshd."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from doorface.link.messages import GetLivePicture
from doorface.store.store import Store
from doorface_trainer.demo.video import resident_heads, write_doorway
from doorface_trainer.doors.contact import Contact
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.plan import plan_site
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.members import read_people
from doorface_trainer.site.settings import create_site
from measure.albums import lfw_albums
from measure.processes import DOORFACE, family_cpu_s, running
from measure.study import Study
from measure.tables import table

if TYPE_CHECKING:
    from playwright.sync_api import Page

DOORS, PEOPLE, REMOVALS, VISITS, WATCH_S, LOGINS = 30, 20, 5, 8, 15, 10
TIMEOUT_S = 300
# Notes when each visit's link first appears on the page.
_NOTE_VISITS = """() => {
  window.shown = {};
  new MutationObserver(() => document.querySelectorAll("a[href*='/visits/']").forEach(
    (link) => (shown[link.pathname.split("/").pop()] ??= Date.now() / 1000),
  )).observe(document.body, { subtree: true, childList: true, attributes: true });
}"""


@dataclass(frozen=True)
class Bench:
    site: Site
    stores: list[Store]
    page: "Page"
    address: str
    sshd_log: Path

    def logins(self) -> int:
        return self.sshd_log.read_text().count("Accepted publickey")

    def open(self, path: str) -> None:
        self.page.goto(self.address + path)


@contextmanager
def _bench(study: Study, folder: Path) -> Iterator[Bench]:
    from playwright.sync_api import sync_playwright

    import sshd

    site = create_site(folder / "site", "benchmark", "learned", study.weights)
    for album in lfw_albums(study, PEOPLE):
        shutil.copytree(album[0].parent, site.people / album[0].parent.name)
    with ExitStack() as parts:
        (folder / "keys").mkdir()
        hosts = sshd.Site(site.folder, parts.enter_context(sshd.sshd(folder / "keys")))
        stores = [Store(hosts.add(f"door{number}", folder / f"door{number}")) for number in range(DOORS)]
        hosts.write()
        with Fleet(site) as fleet:
            assert all(each.is_ok for each in roll_out(plan_site(fleet)))
        (log := folder / "keys" / "log").write_text("")
        command = [DOORFACE.with_name("doorface-train"), "console", "--folder", site.folder, "--port", 0]
        console = parts.enter_context(running(*command, stdout=subprocess.PIPE))
        assert console.stdout
        address = console.stdout.readline().strip()
        browser = parts.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        bench = Bench(site, stores, browser.new_page(), address.partition("/?")[0], log)
        bench.page.goto(address)
        _wait(lambda: bench.logins() >= DOORS)
        # The last doors' links take a moment to start.
        time.sleep(WATCH_S)
        yield bench


@contextmanager
def _daemon(store: Store, video: Path) -> Iterator["subprocess.Popen[str]"]:
    config = store.folder.with_suffix(".toml")
    config.write_text(f"device_id = 'door0'\nstate_dir = '{store.folder}'\nsource = '{video}'\nlive_picture = true\n")
    with running(DOORFACE, "run", "--config", config, stdout=subprocess.PIPE) as daemon:
        yield daemon


def _removal_s(bench: Bench) -> float:
    """From the click until the last door's store has it. A daemon reads its store before each frame."""
    key = read_people(bench.site).members[0].person.id
    bench.open(f"/people/{key}")
    bench.page.get_by_role("button", name="Remove ").first.click()
    started_s = time.time()
    bench.page.get_by_role("button", name="Remove now").click()
    for store in bench.stores:
        _wait(lambda store=store: store.read().log.is_removed(key))  # type: ignore[misc]
    taken_s = time.time() - started_s
    time.sleep(3)
    return taken_s


def _visit_delays_s(bench: Bench, video: Path) -> list[float]:
    """From a visit's first event until the open page shows it."""
    bench.open("/")
    bench.page.evaluate(_NOTE_VISITS)
    said: dict[str, float] = {}

    with _daemon(bench.stores[0], video) as daemon:
        assert daemon.stdout
        while len(said) < VISITS:
            said.setdefault(json.loads(daemon.stdout.readline())["visit"], time.time())
        time.sleep(3)
    shown = bench.page.evaluate("shown")
    return [shown[visit] - time_s for visit, time_s in said.items()]


def _live_picture(bench: Bench, video: Path) -> tuple[float, float, float]:
    """Pictures a second in the page, the CPU time of each, and that of a picture with a login of its own."""
    fetched: list[str] = []
    bench.page.on("requestfinished", lambda request: fetched.append(request.url))
    with _daemon(bench.stores[0], video):
        bench.open("/doors/door0")
        bench.page.locator("form[data-camera] img").wait_for(timeout=TIMEOUT_S * 1000)
        fetched.clear()
        live_s, live_cpu_s = _spent(lambda: bench.page.wait_for_timeout(WATCH_S * 1000))
        count = sum(each.endswith("/picture") for each in fetched)
        bench.page.get_by_role("button", name="Pause").click()
        paused_s, paused_cpu_s = _spent(lambda: bench.page.wait_for_timeout(WATCH_S * 1000))
        contacts = [Contact(bench.site, bench.site.hosts().listed[0]) for _ in range(LOGINS)]
        # They stay open, since the CPU time of a session that has ended cannot be read.
        logins_s, logins_cpu_s = _spent(lambda: [each.ask(GetLivePicture()) for each in contacts])
        for each in contacts:
            each.close()
    share = paused_cpu_s / paused_s
    return count / live_s, (live_cpu_s - share * live_s) / count, (logins_cpu_s - share * logins_s) / LOGINS


def _spent(work: Callable[[], object]) -> tuple[float, float]:
    """The time, and the CPU time of the console, ssh, sshd and the doors."""
    started_s, cpu_s = time.monotonic(), family_cpu_s(os.getpid())
    work()
    return time.monotonic() - started_s, family_cpu_s(os.getpid()) - cpu_s


def _wait(is_so: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + TIMEOUT_S
    while not is_so():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


def _spread(values: list[float]) -> str:
    return f"{median(values):.2f} s; at worst {max(values):.2f} s in {len(values)}"


def report(study: Study) -> str:
    with tempfile.TemporaryDirectory() as name, _bench(study, Path(name)) as bench:
        video = write_doorway(Path(name, "doorway.mp4"), resident_heads())
        removals, visits = [_removal_s(bench) for _ in range(REMOVALS)], _visit_delays_s(bench, video)
        rate, cpu_s, login_cpu_s = _live_picture(bench, video)
        logins = bench.logins() - LOGINS
    forget_removed_files(default_folder())
    rows = [
        ("Logins for each door, in the whole run", f"{logins / DOORS:g}"),
        ("From a click on Remove until every door has it", _spread(removals)),
        ("From a visit's first event until the page shows it", _spread(visits)),
        ("Live pictures a second", f"{rate:.1f}"),
        ("CPU for a live picture, at both ends", f"{cpu_s * 1000:.0f} ms"),
        ("The same, with a login for each", f"{login_cpu_s * 1000:.0f} ms, {login_cpu_s / cpu_s:.0f} times as much"),
    ]
    return table((f"With {DOORS} doors", "Measured"), rows)


SECTIONS = {"link": report}
