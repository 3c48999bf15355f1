"""Camera, budget, pipeline and publishers, wired together."""

import ctypes
import logging
import math
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from doorface.budget import CpuBudget
from doorface.cameras.camera import Camera, CameraState, Capture, Health
from doorface.events import Event, Person
from doorface.pipeline import Pipeline
from doorface.publish.reporter import Reporter
from doorface.scene import Scene
from doorface.settings import Settings
from doorface.status import LoadMeter, software_version
from doorface.store.households import Households, Loaded
from doorface.systemd import Systemd

READ_TIMEOUT_S = 0.25
ERROR_LOG_INTERVAL_S = 60.0

StatusListener = Callable[[Mapping[str, object], Sequence[Person] | None], None]
"""Is given the status and the residents at every turn of the loop."""

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        settings: Settings,
        camera: Camera,
        households: Households,
        reporter: Reporter,
        listeners: Sequence[StatusListener],
        systemd: Systemd,
    ) -> None:
        self._watch, self._camera, self._households = settings.watch, camera, households
        self._reporter, self._listeners, self._systemd = reporter, listeners, systemd
        self._loaded: Loaded | None = None
        self._pipeline: Pipeline | None = None
        self._people: list[Person] | None = None
        self._bundle_id = ""
        self._health = Health(CameraState.STARTING)
        self._frame_size: tuple[int, int] | None = None
        self._frame_errors, self._error_logged_s, self._is_failing = 0, -math.inf, False
        self._follow_household()
        self._budget = CpuBudget(settings.cpu_budget, cpu_clock=self._cpu_s)
        self._meter = LoadMeter(settings.cpu_budget, self._cpu_s)

    def watch(self, stop: threading.Event) -> None:
        """Until `stop` is set, or a file source is over."""
        self._systemd.ready()
        try:
            while not stop.is_set():
                self.turn()
        except EOFError:
            log.info("the video is over")
        finally:
            self._systemd.stopping()
            self._end_tracks()
            self._tell_status()

    def turn(self) -> None:
        self._meter.before_read()
        capture = self._camera.read(READ_TIMEOUT_S)
        self._meter.after_read()
        self._follow_household()
        self._follow_camera()
        if capture:
            self._take(capture)
        self._tell_status()
        now_s = time.monotonic()
        self._reporter.tidy(now_s)
        # A loop in which every frame fails is making no progress, and a restart may cure it.
        if not self._is_failing:
            self._systemd.note_progress(now_s)

    def _cpu_s(self) -> float:
        return time.process_time() + self._camera.child_cpu_s()

    def _follow_household(self) -> None:
        self._households.poll()
        loaded = self._households.current
        if not loaded or loaded is self._loaded:
            return
        self._loaded = loaded
        if self._pipeline:
            self._report(self._pipeline.change_household(loaded.profile, loaded.residents))
        else:
            self._pipeline = Pipeline(loaded.profile, loaded.residents, self._watch)
        self._bundle_id, self._people = loaded.bundle_id, [resident.person for resident in loaded.residents]
        self._reporter.keep_only(self._people)
        _release_memory()

    def _follow_camera(self) -> None:
        health = self._camera.health()
        if health == self._health:
            return
        log.info("camera: %s%s", health.state.value, f" ({health.problem})" if health.problem else "")
        self._health = health
        if health.is_faulty:
            self._is_failing = False
            self._end_tracks()

    def _take(self, capture: Capture) -> None:
        self._meter.frames += 1
        if capture.size != self._frame_size:
            log.info("camera: frames of %dx%d", *capture.size)
            self._frame_size = capture.size
            self._end_tracks()
        if not self._pipeline or not (effort := self._budget.effort()):
            return
        try:
            events = self._pipeline.step(capture.image, capture.time_s, effort, capture.small)
        except Exception:
            self._note_error(capture.time_s)
            return
        self._is_failing = False
        self._meter.analysed += 1
        self._reporter.report(events, self._bundle_id, capture.time_s, capture.image)
        self._camera.steer(self._pipeline.scene.face_brightness)

    def _note_error(self, time_s: float) -> None:
        self._frame_errors += 1
        self._is_failing = True
        if time_s - self._error_logged_s >= ERROR_LOG_INTERVAL_S:
            self._error_logged_s = time_s
            log.exception("a frame failed (%d so far); carrying on with the next", self._frame_errors)
        # Their state is half updated.
        self._end_tracks()

    def _end_tracks(self) -> None:
        if self._pipeline:
            self._report(self._pipeline.end_scene())

    def _report(self, events: list[Event]) -> None:
        self._reporter.report(events, self._bundle_id, time.monotonic())

    def _tell_status(self) -> None:
        health, pipeline = self._health, self._pipeline
        scene = pipeline.scene if pipeline and not health.is_faulty else Scene()
        waiting = {track.person for track in pipeline.tracks if track.awaiting_turn} if pipeline else set()
        status = {
            "camera": health.state.value,
            "camera_problem": health.problem,
            "frame_size": self._frame_size,
            "frame_errors": self._frame_errors,
            "motion": bool(scene.motion),
            "too_dark": bool(scene.too_dark),
            "awaiting_turn": sorted(person.name for person in waiting if person and self._households.admits(person)),
            "software": software_version(),
            **self._reporter.status(),
            **self._meter.status,
            **self._households.status(),
        }
        for listener in self._listeners:
            listener(status, self._people)
        problems = "; ".join(filter(None, (self._households.problem, health.problem)))
        self._systemd.describe(problems or f"camera {health.state.value}, bundle {self._bundle_id}")


def _release_memory() -> None:
    """Loading a bundle leaves tens of megabytes that glibc would keep. Other C libraries lack the call."""
    with suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)
