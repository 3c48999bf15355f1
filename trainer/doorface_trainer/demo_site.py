"""A site on the sample faces, whose door is a real daemon that watches a video of people coming and going."""

import logging
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import tomlkit

from doorface.errors import DoorfaceError
from doorface.store.history.query import Filter
from doorface_trainer.demo import best_profile
from doorface_trainer.demo_video import resident_heads, write_doorway, write_enrolment
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.site.apply import apply_plan, plan_site
from doorface_trainer.site.doors import add_door, find_door
from doorface_trainer.site.folder import Site
from doorface_trainer.site.history import gather, timeline
from doorface_trainer.site.people import add_person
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
        write_enrolment(add_person(site, RESIDENT).path / "enrolment.mp4", heads[half:])
        config = _write_config(write_doorway(folder / DOOR / "doorway.mp4", heads[:half]), runtime)
        add_door(site, DOOR, config=config)
        for result in apply_plan(site, plan_site(site)):
            if not result.is_ok:
                raise DoorfaceError(f"the demo's door did not take its people: {result.detail}")
        door = parts.enter_context(_Door(config))
        _await_resident(site, door)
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


def _await_resident(site: Site, door: _Door) -> None:
    deadline = time.monotonic() + FIRST_VISIT_TIMEOUT_S
    while not timeline(site, Filter(people=[RESIDENT])).visits:
        if not door.thread.is_alive() or time.monotonic() > deadline:
            said = door.log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise DoorfaceError(f"the demo's door has not recognised its resident; it last said: {said}")
        time.sleep(1)
        with suppress(DoorfaceError):
            gather(site, find_door(site, DOOR))


def _write_config(video: Path, runtime: Path) -> Path:
    settings = {"device_id": DOOR, "source": str(video), "sightings": True, "live_picture": True}
    config = video.with_name("doorface.toml")
    config.write_text(tomlkit.dumps(settings | {"state_dir": "state", "runtime_dir": str(runtime)}), "utf-8")
    return config
