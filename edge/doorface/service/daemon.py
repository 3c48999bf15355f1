"""The door's loop: read a frame, analyse it, publish."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from doorface.cameras.camera import Camera
from doorface.publish.status import Status
from doorface.service.analyser import Analyser
from doorface.service.reporter import Reporter
from doorface.service.settings import Settings
from doorface.service.status import describe, gather_status
from doorface.service.systemd import Systemd
from doorface.store.loader import BundleLoader
from doorface.vision.model.events import Person
from doorface.vision.model.frame import Frame
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import TrackState

READ_TIMEOUT_S = 0.25

StatusListener = Callable[[Status, Sequence[Person] | None], None]
"""Is given the status and the residents at every step."""

log = logging.getLogger(__name__)


class RestartError(Exception):
    """The settings have changed, and take a new process."""


class Daemon:
    def __init__(
        self,
        settings: Settings,
        camera: Camera,
        loader: BundleLoader,
        reporter: Reporter,
        listeners: Sequence[StatusListener],
        systemd: Systemd,
        second: Camera | None = None,
    ) -> None:
        self._camera, self._loader, self._reporter = camera, loader, reporter
        self._listeners, self._systemd = listeners, systemd
        self.analyser = Analyser(settings, camera, loader, reporter, second)
        self._must_restart = False
        self._adjustments = loader.state.adjustments
        self.is_clock_trusted = True
        self.latest: tuple[Status, list[TrackState], Scene] = (Status(), [], Scene())
        """As of the last step. Other threads may read it."""

    def run(self, stop: threading.Event) -> None:
        """Until `stop` is set, or a file source is over."""
        self._systemd.ready()
        try:
            while not stop.is_set():
                if self._must_restart:
                    raise RestartError
                self.step()
        except EOFError:
            log.info("the video is over")
        finally:
            if self._must_restart:
                self.analyser.hand_over()
            else:
                self._systemd.stopping()
            self.analyser.end_tracks()
            self._publish_status()
            self._loader.clock.save()

    def step(self) -> None:
        frame = self._read()
        events = self.analyser.analyse(frame)
        now_s = time.monotonic()
        self._must_restart = self._loader.state.adjustments != self._adjustments
        self.is_clock_trusted = bool(self._loader.now())
        if frame:
            self._reporter.report(events, self.analyser.bundle_id, frame.time_s, frame)
        self._reporter.tick(self.analyser.scene, self.analyser.tracks, frame, now_s)
        self._publish_status()
        # A loop in which every frame fails is making no progress, and a restart may cure it.
        if not self.analyser.is_failing:
            self._systemd.note_progress(now_s)

    def _read(self) -> Frame | None:
        self.analyser.meter.before_read()
        frame = self._camera.read(READ_TIMEOUT_S)
        self.analyser.meter.after_read()
        return frame

    def _publish_status(self) -> None:
        status = gather_status(self.analyser, self._camera, self._loader, self._reporter)
        if self._must_restart:
            status = replace(status, state=None)
        self.latest = (status, self.analyser.tracks, self.analyser.scene)
        for listener in self._listeners:
            listener(status, self.analyser.people)
        self._systemd.describe(describe(status))
