"""How often a round, patterned thing that rolls into view is reported as a visitor."""

import cv2
import numpy as np

from doorface.vision.model.arrays import Image
from doorface.vision.model.events import EventType
from doorface.vision.model.frame import Frame
from doorface.vision.pipeline import Pipeline
from measure import scenes
from measure.spoofs import FPS, HEIGHT, WIDTH, Pose, hold_up
from measure.study import Study
from measure.trials import rooms

WHEELS = 300
ROLLING_S, STANDING_S = 1, 11


def wheel_cap(rng: np.random.Generator, side_px: int = 256) -> Image:
    """BGRA: a tyre round a bright disc with three to eight holes."""
    picture, centre, radius = np.zeros((side_px, side_px, 4), np.uint8), side_px // 2, side_px * rng.uniform(0.33, 0.45)
    grey, holes, first = int(rng.integers(130, 230)), int(rng.integers(3, 9)), rng.uniform(0, 360)
    reach, axes = radius * rng.uniform(0.45, 0.7), radius * rng.uniform(0.16, 0.5, 2)
    for size, level in ((centre - 1, 25), (radius, grey), (radius * rng.uniform(0.08, 0.25), grey // 2)):
        cv2.circle(picture, (centre, centre), round(size), (level, level, level, 255), cv2.FILLED, cv2.LINE_AA)
    for angle in first + np.arange(holes) * 360 / holes:
        place = centre + reach * np.cos(np.radians(angle)), centre + reach * np.sin(np.radians(angle))
        cv2.ellipse(picture, (place, (axes[0], axes[1]), angle), (40, 40, 40, 255), cv2.FILLED, cv2.LINE_AA)
    return picture


def raises_unknown(study: Study, seed: int, scene: Image) -> bool:
    """A wheel stops in view, and stands until a face that could not be read would have been reported."""
    rng, pipeline = np.random.default_rng(seed), Pipeline(study.profile("learned"), study.residents("learned", "nrc"))
    cap, width_px, yaw_deg = wheel_cap(rng), rng.uniform(70, 200), rng.uniform(-25, 25)
    scene = cv2.resize(scene, (WIDTH, HEIGHT))
    shifts = np.linspace(-60, 0, ROLLING_S * FPS // 2)
    images = [scenes.over(scene, hold_up(cap, Pose(width_px, yaw_deg, shift_px=(x, 0)))) for x in shifts]
    for index in range((ROLLING_S + STANDING_S) * FPS // 2):
        frame = Frame(scenes.with_noise(images[min(index, len(images) - 1)], index), 2 * index / FPS)
        if any(event.type is EventType.UNKNOWN for event in pipeline.step(frame)):
            return True
    return False


def report(study: Study) -> str:
    raised = sum(raises_unknown(study, seed, scene) for seed, scene in zip(range(WHEELS), rooms(study), strict=False))
    return f"{raised} of {WHEELS} drawn wheel caps raise `unknown`."


SECTIONS = {"wheels": report}
