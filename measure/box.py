"""What the console costs together with one door that it runs, and how soon a new person is known there."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from doorface.cameras.source import Source
from doorface_trainer.doors.own_doors import set_camera, set_pictures
from doorface_trainer.enrol.background import IDLE_S
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.people import add_person
from doorface_trainer.site.settings import create_site
from measure.albums import lfw_albums
from measure.processes import DOORFACE, cpu_s_of, family, family_cpu_s, peak_mb_of, run, running
from measure.streams import READ_ONLY, SETTLE_S, WINDOW_S, film, served
from measure.study import Study
from measure.tables import table

RESIDENTS, NEWCOMERS, PHOTOS = 4, 3, 3
TRAINER = DOORFACE.with_name("doorface-train")


def _until_known_s(address: str, people: dict[str, list[Path]]) -> list[float]:
    """From choosing the photos until the page says that the door runs with them. Send is pressed when it appears."""
    from playwright.sync_api import sync_playwright

    times_s = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        page.goto(address)
        for key, photos in people.items():
            page.goto(f"{address.partition('/?')[0]}/people/{key}")
            # So that each starts without the process that enrols.
            time.sleep(IDLE_S + 10)
            started_s = time.monotonic()
            page.get_by_label("Choose files").set_input_files(photos)
            page.get_by_role("button", name="Send to porch").click()
            page.get_by_text("Confirmed by porch").wait_for()
            times_s.append(time.monotonic() - started_s)
    return times_s


def report(study: Study) -> str:
    albums = [each[:PHOTOS] for each in lfw_albums(study, 20 * NEWCOMERS) if len(each) >= PHOTOS]
    with tempfile.TemporaryDirectory() as name, served(film(study, "Calm", Path(name))) as camera:
        os.environ["XDG_STATE_HOME"] = name
        site = create_site(Path(name, "site"), "benchmark", "learned", study.weights)
        for album in albums[:RESIDENTS]:
            shutil.copytree(album[0].parent, site.people / album[0].parent.name)
        set_camera(site, "porch", Source.parse(camera))
        set_pictures(site, True)
        run(TRAINER, "apply", "--folder", site.folder)
        with running(TRAINER, "console", "--folder", site.folder, "--port", 0, stdout=subprocess.PIPE) as console:
            assert console.stdout
            address = console.stdout.readline().strip()
            with running(sys.executable, "-c", READ_ONLY, camera) as reader:
                time.sleep(SETTLE_S)
                ours_s, stock_s = family_cpu_s(console.pid), cpu_s_of(reader.pid)
                time.sleep(WINDOW_S)
                ours, stock = (
                    (family_cpu_s(console.pid) - ours_s) / WINDOW_S,
                    (cpu_s_of(reader.pid) - stock_s) / WINDOW_S,
                )
            peaks_mb = list(map(peak_mb_of, family(console.pid)))
            newcomers = albums[RESIDENTS : RESIDENTS + NEWCOMERS]
            times_s = _until_known_s(address, {add_person(site, each[0].parent.name).id: each for each in newcomers})
            console.terminate()
            console.wait()
    forget_removed_files(default_folder())
    rows = [
        ("CPU, with nobody there and no page open", f"{ours:.1%} of a core"),
        ("OpenCV, only reading the stream", f"{stock:.1%}, {stock / ours:.1f} times as much"),
        (f"Memory: the peaks of its {len(peaks_mb)} processes, added up", f"{sum(peaks_mb):.0f} MB"),
        (
            "From three photos until the door knows that person",
            f"{median(times_s):.1f} s; at worst {max(times_s):.1f} s",
        ),
    ]
    return table(("The console and one 1080p door", "Measured"), rows)


SECTIONS = {"box": report}
