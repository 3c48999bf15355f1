"""What a second camera adds to the daemon's CPU time, on two RTSP streams."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np

from doorface.bundle.archive import write_bundle
from doorface.vision.model.arrays import Image
from doorface.vision.model.geometry import resize
from doorface.vision.model.profile import find_faces
from measure import weather
from measure.processes import DOORFACE, cpu_s_of, running
from measure.second_camera import Sitter, sitters
from measure.stereo_visits import FPS, head_and_neck, moving, sway
from measure.streams import CONSTANT, SETTLE_S, WINDOW_S
from measure.study import Study
from measure.tables import table
from measure.trials import rooms

SIZE, PLACE = (1280, 720), np.s_[400:720, 520:760]
OPTIONS = CONSTANT | dict.fromkeys(("b", "maxrate", "bufsize"), "2M") | {"g": str(2 * FPS)}
VISIT_AT_S, VISIT_S = SETTLE_S + WINDOW_S + 0.7, 10


def _images(sitter: Sitter, camera: str, scene: Image) -> Iterator[Image]:
    photo, scene = sitter[camera], resize(scene, *SIZE)
    mask = head_and_neck(photo, find_faces(sitter.profile.detector, photo, 40)[0])
    person = moving(np.dstack([photo, 255 * mask]), sway(np.random.default_rng(0)))
    for index in range(round((VISIT_AT_S + VISIT_S + 4) * FPS)):
        image = scene.copy()
        if VISIT_AT_S <= index / FPS < VISIT_AT_S + VISIT_S:
            layer = person(index / FPS)
            alpha = layer[..., 3].astype(np.float32) / 255
            image[PLACE] = cv2.blendLinear(layer[..., :3].copy(), scene[PLACE], alpha, 1 - alpha)
        yield image


def report(study: Study) -> str:
    # The tests' server. Unlike GStreamer's, it plays both videos on one clock, whenever a client connects.
    mediamtx = import_module("mediamtx").mediamtx
    sitter, scene = next(sitters(study)), next(rooms(study, 1))
    with tempfile.TemporaryDirectory() as name:
        bundle, models = Path(name, "home.doorface"), study.models("learned")
        write_bundle(bundle, "benchmark", "2027-01-01T00:00:00+00:00", "learned", models, [sitter.resident])
        first, second = (
            weather.encode(Path(name, f"{camera}.mp4"), weather.grainy(_images(sitter, camera, scene)), FPS, OPTIONS)
            for camera in "ab"
        )
        with ExitStack() as parts:
            server = parts.enter_context(mediamtx(Path(name)))
            parts.enter_context(server.publishing("first", first, second=second))
            command = DOORFACE, "run", "--bundle", bundle, "--source", server.address("first")
            one = parts.enter_context(running(*command))
            two = parts.enter_context(
                running(*command, "--second-source", server.address("second"), stdout=subprocess.PIPE)
            )
            time.sleep(SETTLE_S)
            rows = []
            for title, window_s in (("Nobody there", WINDOW_S), ("A resident, for 10 s", VISIT_S + 2)):
                before = {each: cpu_s_of(each.pid) for each in (one, two)}
                time.sleep(window_s)
                shares = [(cpu_s_of(each.pid) - start) / window_s for each, start in before.items()]
                rows.append([title, *(f"{share:.1%}" for share in shares), f"{shares[1] / shares[0]:.2f}x"])
            two.terminate()
            events = [json.loads(line) for line in two.communicate()[0].splitlines()]
    times = [datetime.fromisoformat(event["time"]) for event in events]
    story = (
        f"{event['withheld'] or event['event_type']} at {(at - times[0]).total_seconds():.1f} s"
        for event, at in zip(events, times, strict=True)
    )
    return f"{table(['720p', 'One camera', 'Two', 'Ratio'], rows)}\n\nWith two: {', '.join(story)}."


SECTIONS = {"second-camera-cpu": report}
