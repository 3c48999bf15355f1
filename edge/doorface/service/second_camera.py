"""Reads the second camera while the pipeline wants its frames, and keeps it on standby otherwise."""

import logging
import time

from doorface.cameras.camera import Camera, CameraState, Health
from doorface.cameras.faults import Cause
from doorface.cameras.freshness import MAX_AGE_S
from doorface.errors import DoorfaceError
from doorface.service.budget import MIN_EFFORT
from doorface.vision.liveness.rules import MAX_LAG_S
from doorface.vision.liveness.second_view import SecondView
from doorface.vision.model.frame import Frame

# Long enough for a stream to get past packets that give no frame.
READ_TIMEOUT_S = 0.002
# The first camera must not wait for longer.
MAX_READING_S = 0.25
BEHIND_S = 0.4 * MAX_AGE_S
OVER = Health(CameraState.NO_FRAMES, "the second camera's video is over", Cause.SILENT)

log = logging.getLogger(__name__)


class SecondCamera:
    """Its faults never stop the door, which still recognises people without it."""

    def __init__(self, camera: Camera) -> None:
        self.camera, self.view = camera, SecondView()
        self.health = Health(CameraState.STARTING)
        self.newest: Frame | None = None
        camera.hurry(True)

    def catch_up(self, time_s: float, is_wanted: bool) -> None:
        """Reads what has come up to this time, and adds it to the view if it `is_wanted`."""
        # Only frames can show that a camera has started, or has recovered.
        self.camera.stand_by(not is_wanted and self.health.state is CameraState.OK)
        self.camera.set_busy(is_wanted)
        try:
            self._read(time_s, is_wanted)
            health = self.camera.health()
        except EOFError:
            health = OVER
        except DoorfaceError as error:
            # A driver that only a new process can mend says that it is stopping, which this door is not.
            problem = f"{str(error).partition('; stopping')[0]}; then restart the door"
            health = Health(CameraState.NO_FRAMES, problem, Cause.OTHER)
        if health != self.health:
            log.info("second camera: %s%s", health.state.value, f" ({health.problem})" if health.problem else "")
        self.health, self.view.is_faulty = health, health.state is not CameraState.OK

    def most_effort(self, time_s: float) -> float:
        """Less once the loop falls behind with both cameras, since stale frames would start the proof again."""
        is_behind = self.view.is_wanted(time_s) and time.monotonic() - time_s > BEHIND_S
        return MIN_EFFORT if is_behind else 1.0

    def _read(self, time_s: float, is_wanted: bool) -> None:
        deadline_s = time.monotonic() + MAX_READING_S
        while time.monotonic() < deadline_s and not (self.newest and self.newest.time_s > time_s + MAX_LAG_S):
            if not (frame := self.camera.read(READ_TIMEOUT_S if is_wanted else 0)):
                return
            self.newest = frame
            if is_wanted:
                self.view.add(frame)
