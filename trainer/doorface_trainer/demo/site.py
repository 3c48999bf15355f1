"""A site on the sample faces, whose door is a real daemon that watches a video of people coming and going."""

import logging
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import tomlkit

from doorface.errors import DoorfaceError
from doorface.store.history.query import Filter
from doorface_trainer.demo.replay import best_profile
from doorface_trainer.demo.video import resident_heads, write_doorway, write_enrolment
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.plan import plan_site
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.doors.visits import gather_all
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import timeline
from doorface_trainer.site.hosts_editing import add_door
from doorface_trainer.site.people import add_person, member_with_folder
from doorface_trainer.site.settings import create_site

DOOR, RESIDENT = "front-door", "Resident"
FIRST_VISIT_TIMEOUT_S = 180

log = logging.getLogger(__name__)


@contextmanager
def demo_site(output: Path, weights: Path | None) -> Iterator[Site]:
    """Yields once the door has recognised the resident. Each run has a new site, and deletes it at the end."""
    heads = resident_heads()
    profile, _ = best_profile(weights)
    output.mkdir(parents=True, exist_ok=True)
    with ExitStack() as parts:
        parts.callback(forget_removed_files, default_folder())
        folder = Path(tempfile.mkdtemp(prefix="site-", dir=output)).absolute()
        parts.callback(shutil.rmtree, folder, ignore_errors=True)
        # The path of the door's socket must be short.
        runtime = Path(parts.enter_context(tempfile.TemporaryDirectory(prefix="doorface-")))
        site = create_site(folder, "demo", profile, weights if profile == "learned" else None)
        log.info("Enrolling one resident, and starting the door")
        half = len(heads) // 2
        resident = add_person(site, RESIDENT)
        write_enrolment(member_with_folder(site, resident.id).folder.path / "enrolment.mp4", heads[half:])
        config = _write_config(write_doorway(folder / DOOR / "doorway.mp4", heads[:half]), runtime)
        add_door(site, DOOR, config=config)
        fleet = parts.enter_context(Fleet(site))
        for result in roll_out(plan_site(fleet)):
            if not result.is_ok:
                raise DoorfaceError(f"the demo's door did not take its people: {result.detail}")
        door = parts.enter_context(_Door(config))
        _await_resident(fleet, door, resident.id)
        yield site


class _Door:
    """Runs the daemon, and starts it again whenever its video is over."""

    def __init__(self, config: Path) -> None:
        self.log = config.with_name("log.txt")
        self._command = [sys.executable, "-m", "doorface", "run", "--config", str(config)]
        self._lock, self._is_stopped = threading.Lock(), False
        self._process: subprocess.Popen[bytes] | None = None
        self.thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "_Door":
        self.thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_stopped = True
            if self._process:
                self._process.kill()
        self.thread.join()

    def _run(self) -> None:
        while True:
            with self._lock, self.log.open("wb") as errors:
                if self._is_stopped:
                    return
                self._process = subprocess.Popen(self._command, stdout=subprocess.PIPE, stderr=errors)
            # If the demo is killed, the daemon's next event finds this pipe broken, and it ends too.
            self._process.communicate()
            if self._process.returncode:
                return


def _await_resident(fleet: Fleet, door: _Door, person_id: str) -> None:
    deadline = time.monotonic() + FIRST_VISIT_TIMEOUT_S
    while not timeline(fleet.site, Filter(people=[person_id])).visits:
        if not door.thread.is_alive() or time.monotonic() > deadline:
            said = door.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise DoorfaceError(f"the demo's door has not recognised its resident; it last said: {said}")
        time.sleep(1)
        gather_all(fleet, fleet.doors)


def _write_config(video: Path, runtime: Path) -> Path:
    settings = {"device_id": DOOR, "source": str(video), "sightings": True, "live_picture": True}
    config = video.with_name("doorface.toml")
    config.write_text(tomlkit.dumps(settings | {"state_dir": "state", "runtime_dir": str(runtime)}), "utf-8")
    return config
