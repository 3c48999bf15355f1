"""Camera, budget, pipeline and publishers, wired together."""

import logging
import threading
from collections.abc import Sequence
from datetime import datetime, timezone

from doorface.budget import CpuBudget
from doorface.cameras.camera import Camera
from doorface.events import Event
from doorface.pipeline import Pipeline
from doorface.publish.publisher import Publisher

READ_TIMEOUT_S = 0.25
CAMERA_SILENT_AFTER_S = 3.0

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self, pipeline: Pipeline, publishers: Sequence[Publisher], budget: CpuBudget, device_id: str, bundle_id: str
    ) -> None:
        self._pipeline, self._publishers, self._budget = pipeline, publishers, budget
        self._device_id, self._bundle_id = device_id, bundle_id
        self._camera_state = ""

    def watch(self, camera: Camera, stop: threading.Event) -> None:
        """Until `stop` is set, or a file source is over."""
        silent_s = 0.0
        try:
            while not stop.is_set():
                frame = camera.read(READ_TIMEOUT_S)
                if frame:
                    silent_s = 0.0
                    self._report_camera("ok")
                    if effort := self._budget.effort():
                        self._publish(self._pipeline.step(frame.image, frame.time_s, effort))
                    continue
                silent_s += READ_TIMEOUT_S
                if silent_s >= CAMERA_SILENT_AFTER_S:
                    self._report_camera("no_frames")
                    self._publish(self._pipeline.end_scene())
        except EOFError:
            log.info("the video is over")
        finally:
            self._publish(self._pipeline.end_scene())

    def _publish(self, events: list[Event]) -> None:
        for event in events:
            line = event.to_json(datetime.now(timezone.utc), self._device_id, self._bundle_id)
            for publisher in self._publishers:
                publisher.publish_event(line)

    def _report_camera(self, state: str) -> None:
        if state != self._camera_state:
            self._camera_state = state
            log.info("camera: %s", state)
            for publisher in self._publishers:
                publisher.publish_status({"camera": state, "bundle": self._bundle_id})
