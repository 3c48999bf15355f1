"""Runs the pipeline within the CPU budget, and keeps it in step with the bundle and the camera."""

import logging
import math
import time

from doorface.cameras.camera import Camera, CameraState, Health
from doorface.service.budget import CpuBudget
from doorface.service.load import LoadMeter
from doorface.service.memory import release_free_memory, return_large_blocks
from doorface.service.reporter import Reporter
from doorface.service.second_camera import SecondCamera
from doorface.service.settings import Settings
from doorface.store.loader import BundleLoader, Loaded
from doorface.store.scene_file import SceneFile
from doorface.vision.model.events import Event, Person
from doorface.vision.model.frame import Frame
from doorface.vision.model.scene import Scene
from doorface.vision.pipeline import Pipeline, TrackState

ERROR_LOG_INTERVAL_S = 60.0

log = logging.getLogger(__name__)


class Analyser:
    """Runs the pipeline on the camera's frames, within the CPU budget, and passes its events to the reporter."""

    def __init__(
        self, settings: Settings, camera: Camera, loader: BundleLoader, reporter: Reporter, second: Camera | None = None
    ) -> None:
        assert second or not settings.second_source
        self.second = SecondCamera(second) if second else None
        self._watch, self._camera, self._loader, self._reporter = settings.watch, camera, loader, reporter
        self._cameras = [camera, second] if second else [camera]
        self._loaded: Loaded | None = None
        self._pipeline: Pipeline | None = None
        self._error_logged_s = -math.inf
        self.people: list[Person] | None = None
        self.bundle_id = ""
        self.health = Health(CameraState.STARTING)
        self.frame_size: tuple[int, int] | None = None
        self.frame_errors, self.is_failing, self.is_stale = 0, False, False
        # A door that runs from a bundle file has no state folder, and writes nothing.
        self._scene_file = (
            None if settings.bundle else SceneFile(settings.state_dir, settings.rotation_deg, settings.runtime_dir)
        )
        return_large_blocks()
        self._follow_bundle()
        self._frame_s = time.monotonic()
        # Credit is earned on the frames' clock, so that catching up may spend what the skipped seconds would have.
        self._budget = CpuBudget(settings.cpu_budget, lambda: self._frame_s, self._cpu_s)
        self.meter = LoadMeter(settings.cpu_budget, self._cpu_s)
        camera.set_face_search(self._finds_face)

    @property
    def scene(self) -> Scene:
        return self._pipeline.scene if self._pipeline and not self.health.is_faulty else Scene()

    @property
    def tracks(self) -> list[TrackState]:
        return self._pipeline.tracks if self._pipeline else []

    def analyse(self, frame: Frame | None) -> list[Event]:
        """Takes the result of every read, also of one that brought no frame."""
        events = self._analyse(frame)
        self._camera.set_busy(bool(self.tracks))
        self._camera.hurry(bool(self._pipeline and self._pipeline.wants_every_frame))
        return events

    def _analyse(self, frame: Frame | None) -> list[Event]:
        self._follow_bundle()
        self._follow_camera()
        if self.second:
            time_s = frame.time_s if frame else time.monotonic()
            self.second.catch_up(time_s, self.second.view.is_wanted(time_s))
        if not frame:
            return []
        self.meter.frames += 1
        self._frame_s = frame.time_s
        # Frames that an idle camera catches up on are old, although nothing is wrong.
        self.is_stale = not frame.is_fresh and self._camera.lag_s() != 0
        if frame.size != self.frame_size:
            log.info("camera: frames of %dx%d", *frame.size)
            self.frame_size = frame.size
        if not self._pipeline or not (effort := self._budget.effort()):
            return []
        if self.second:
            effort = min(effort, self.second.most_effort(frame.time_s))
        if self._scene_file:
            self._scene_file.keep(self._pipeline.known_scene, frame.time_s)
        try:
            events = self._pipeline.step(frame, effort)
        except Exception:
            self._note_error(frame.time_s)
            return []
        self.is_failing = False
        self.meter.analysed += 1
        scene = self._pipeline.scene
        for camera in self._cameras:
            camera.steer(scene.face_brightness)
        return events

    def end_tracks(self) -> None:
        if self._pipeline:
            self._report(self._pipeline.end_scene())

    def _finds_face(self, frame: Frame) -> bool:
        try:
            return bool(self._pipeline and self._budget.effort() and self._pipeline.finds_face(frame))
        except Exception:  # `analyse` then meets the same error, and reports it.
            return True

    def hand_over(self) -> None:
        """Leaves the scene for the process that is about to replace this one."""
        if self._pipeline and self._scene_file:
            self._scene_file.hand_over(self._pipeline.known_scene)

    def _cpu_s(self) -> float:
        return time.process_time() + sum(camera.child_cpu_s() for camera in self._cameras)

    def _follow_bundle(self) -> None:
        self._loader.poll()
        loaded = self._loader.current
        if not loaded or loaded is self._loaded:
            return
        self._loaded = loaded
        if self._pipeline:
            self._report(self._pipeline.change_residents(loaded.profile, loaded.residents))
        else:
            second = self.second.view if self.second else None
            self._pipeline = Pipeline(loaded.profile, loaded.residents, self._watch, second)
        self.bundle_id, self.people = loaded.bundle_id, [resident.person for resident in loaded.residents]
        self._reporter.keep_only(self.people)
        release_free_memory()

    def _follow_camera(self) -> None:
        health = self._camera.health()
        if health == self.health:
            return
        remark = health.problem or health.advice
        log.info("camera: %s%s", health.state.value, f" ({remark})" if remark else "")
        self.health = health
        if health.is_faulty:
            self.is_failing = False
            self.end_tracks()

    def _note_error(self, time_s: float) -> None:
        self.frame_errors += 1
        self.is_failing = True
        if time_s - self._error_logged_s >= ERROR_LOG_INTERVAL_S:
            self._error_logged_s = time_s
            log.exception("a frame failed (%d so far); carrying on with the next", self.frame_errors)
        # End the tracks, since the error has left them half updated.
        self.end_tracks()

    def _report(self, events: list[Event]) -> None:
        self._reporter.report(events, self.bundle_id, time.monotonic())
