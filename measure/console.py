"""How soon each page of the console is ready, in a large site. See docs/reference/console.md."""

import random
import shutil
import tempfile
import time
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from statistics import median

from doorface.access.state import state_at
from doorface.link.messages import DoorReport
from doorface.publish.status import Status
from doorface.service.control.report import Report
from doorface.service.settings import Settings, public_settings
from doorface.store.history.visit import Visit
from doorface_trainer.console.access import Access
from doorface_trainer.console.app import create_app
from doorface_trainer.console.server import serving
from doorface_trainer.console.state import Console
from doorface_trainer.console.work.monitor import Monitor, News
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.plan import plan_site
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.grouping import UNGROUPED
from doorface_trainer.site.history import site_history, timeline
from doorface_trainer.site.hosts import Door
from doorface_trainer.site.members import read_people
from doorface_trainer.site.settings import create_site
from measure.study import Study
from measure.tables import table

DOORS, PEOPLE, VISITS, PICTURES, STRANGERS, RUNS = 30, 200, 100_000, 2000, 40, 5
BUNDLE = "0123456789ab"
_OUTCOMES = (
    *[("authenticated", None, None)] * 12,
    ("recognized", None, "no_head_turn"),
    ("recognized", None, "not_allowed"),
    ("unknown", None, None),
    ("undecided", "too_dark", None),
    ("motion", "no_face", None),
)


class HeardMonitor(Monitor):
    """Stands for doors that have just reported. No page waits for a door, so they take no part in its time."""

    def __init__(self, site: Site) -> None:
        super().__init__(site, lambda: None)
        self.status = Status(
            camera="ok",
            frame_size=(1280, 720),
            lag_s=0.2,
            cpu_percent=23,
            cpu_budget=100,
            bundle=BUNDLE,
            residents=tuple(each.person.id for each in read_people(site).members),
        )

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def news(self, door: Door) -> News:
        report = Report(door.name, "picamera", public_settings(Settings(sightings=True)), self.status)
        log, now = self._site.log.read(), datetime.now(timezone.utc)
        facts = (log.digest, state_at(log, door.name).digest)
        return News(
            DoorReport(0, door.name, door.name, "", None, now, None, *facts, service=report), time.time(), report
        )


def large_site(folder: Path, study: Study) -> Site:
    site = create_site(folder, "benchmark", "learned", study.weights)
    albums = [sorted(each.glob("*.jpg")) for each in sorted((study.data / "lfw").iterdir()) if each.is_dir()]
    for photos in albums[:PEOPLE]:
        shutil.copytree(photos[0].parent, site.people / photos[0].parent.name.replace("_", " "))
    doors = [f"door-{number:02}" for number in range(DOORS)]
    site.hosts_file.write_text("".join(f"[doors.{name}]\nconfig = '{name}.toml'\n" for name in doors))
    for name in doors:
        (folder / f"{name}.toml").write_text(f"device_id = '{name}'\nstate_dir = '{name}'\n")
    with Fleet(site) as fleet:
        roll_out(plan_site(fleet))
    _add_visits(site, doors, albums[PEOPLE : PEOPLE + STRANGERS])
    return site


def _add_visits(site: Site, doors: Sequence[str], strangers: Sequence[Sequence[Path]]) -> None:
    chance, everyone, visits = random.Random(1), read_people(site).members, []
    (site.pulled / UNGROUPED).mkdir(parents=True)
    for age in range(VISITS):
        start_s, door, member = time.time() - age * 300, chance.choice(doors), chance.choice(everyone)
        verdict, reason, withheld = chance.choice(_OUTCOMES)
        name, key = (
            (member.person.name, member.person.id) if verdict in ("authenticated", "recognized") else (None,) * 2
        )
        picture = None
        if age < PICTURES and verdict != "motion":
            picture = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime(start_s))}-1{f'.{key}' if key else ''}.jpg"
            photos = member.folder.files if key else chance.choice(strangers)
            shutil.copy(chance.choice(photos), site.pulled / UNGROUPED / f"{door}@{picture}")
        start_ms = round(start_s * 1000)
        visits.append(
            Visit(f"{age:x}", door, start_ms, start_ms + 6000, verdict, name, key, reason, withheld, 1, picture)
        )
    with site_history(site, create=True) as history:
        history.add(visits[::-1])


def page_addresses(site: Site) -> dict[str, str]:
    person, visit = read_people(site).members[0].person.id, timeline(site).visits[0]
    return {
        "Visits": "/",
        "Visits of one person at one door": f"/?person={person}&door={visit.door}",
        "One visit": f"/visits/{visit.door}/{visit.visit}",
        "Review": "/review",
        "Review, named by a door": "/review?show=named",
        "People": "/people",
        "One person": f"/people/{person}",
        "Doors": "/doors",
        "One door": f"/doors/{visit.door}",
        "Changes": "/changes",
    }


def settled_console(site: Site) -> Console:
    """Its background work on the pictures is done."""
    console = Console(site)
    console.monitor = HeardMonitor(site)
    inputs, pulled = read_people(site).members, console.pulled.get()
    while not all((console.faces.enrolments(inputs)[1], console.faces.unnamed_visitors(pulled)[1])):
        for job in (console.faces.enrolment.job, console.faces.visitors.job):
            if job and job.error:
                raise job.error
        time.sleep(0.5)
    return console


def page_times(console: Console) -> str:
    """Each load starts with nothing kept from the one before, as it does after an action."""
    from playwright.sync_api import sync_playwright

    access, rows = Access(port=0), []
    client = create_app(console, access).test_client()
    root = client.get(f"/?key={access.key}").location.rstrip("/")
    with serving(console, access) as address, sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        tab.goto(address)
        for name, path in page_addresses(console.site).items():
            cpu_s, ready_ms = [], []
            for _ in range(RUNS):
                tab.goto("about:blank")
                console.note_news()
                started_s = time.thread_time()
                assert client.get(root + path).status_code == 200
                cpu_s.append(time.thread_time() - started_s)
                console.note_news()
                tab.goto(address.partition("/?")[0] + root + path)
                ready_ms.append(tab.evaluate("performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd"))
            rows.append((name, f"{median(cpu_s) * 1000:.0f}", f"{median(ready_ms):.0f}"))
    return table(("Page", "Server's CPU, ms", "Ready in Chromium, ms"), rows)


def report(study: Study) -> str:
    try:
        with tempfile.TemporaryDirectory() as folder:
            console = settled_console(large_site(Path(folder), study))
            times = page_times(console)
            # Changes starts a plan, which writes into the folder.
            while console.rollout.running:
                time.sleep(0.5)
            return times
    finally:
        forget_removed_files(default_folder())


SECTIONS = {"console": report}
