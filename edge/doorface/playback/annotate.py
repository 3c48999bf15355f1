"""Draws tracks and verdicts on frames, and saves them as a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from doorface.cameras.video_writer import VideoWriter
from doorface.vision.model.arrays import Image
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import bounds, crop, rescale
from doorface.vision.model.scene import Scene
from doorface.vision.model.watch import WHOLE_FRAME, Watch
from doorface.vision.pipeline import Pipeline, TrackState

NAMED, UNKNOWN, UNDECIDED = (80, 220, 80), (70, 70, 255), (0, 210, 255)
IGNORED, GUIDE = (200, 200, 200), (255, 255, 255)
# Small frames are enlarged, or the labels would hide them.
MIN_SIDE_PX = 480
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_tracks(image: Image, tracks: list[TrackState], scene: Scene, watch: Watch, size: tuple[int, int]) -> Image:
    """The frame, fitted into a canvas of that size, with the zone, the tracks and the faces that get none."""
    width, height = size
    factor = min(width / image.shape[1], height / image.shape[0])
    fitted = _with_zone(rescale(image, factor), watch)
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[: fitted.shape[0], : fitted.shape[1]] = fitted
    weight = max(width, height) / 1300
    ignored = [(face, reason.value.replace("_", " "), IGNORED) for face, reason in scene.ignored]
    for face, label, colour in [*ignored, *((track.face, *_caption(track)) for track in tracks)]:
        corners = cv2.boxPoints((face.box.centre, (face.box.w, face.box.h), face.roll_deg)) * factor
        cv2.polylines(canvas, [corners.round().astype(np.int32)], True, colour, max(2, round(2 * weight)), cv2.LINE_AA)
        scale, thickness = max(0.5, weight), max(1, round(2 * weight))
        (text_w, text_h), below = cv2.getTextSize(label, FONT, scale, thickness)
        left = int(np.clip(corners[:, 0].min(), 0, max(0, width - text_w)))
        base = max(text_h + below, int(corners[:, 1].min()))
        cv2.rectangle(canvas, (left, base - text_h - below - 2), (left + text_w, base), colour, cv2.FILLED)
        cv2.putText(canvas, label, (left, base - below), FONT, scale, (0, 0, 0), thickness, cv2.LINE_AA)
    return canvas


def canvas_size(image: Image) -> tuple[int, int]:
    height, width = image.shape[:2]
    factor = max(1.0, MIN_SIDE_PX / max(height, width))
    return round(width * factor / 2) * 2, round(height * factor / 2) * 2


def aiming_picture(image: Image, tracks: list[TrackState], scene: Scene, watch: Watch) -> Image:
    """The drawn frame, with rulers in tenths to read a zone from, and the smallest face."""
    width, height = canvas_size(image)
    canvas = draw_tracks(image, tracks, scene, watch, (width, height))

    def label(text: str, x: int, y: int) -> None:
        for colour, thickness in (((0, 0, 0), 3), (GUIDE, 1)):
            cv2.putText(canvas, text, (x, y), FONT, 0.45, colour, thickness, cv2.LINE_AA)

    for tenth in range(1, 10):
        x, y = width * tenth // 10, height * tenth // 10
        cv2.line(canvas, (x, 0), (x, 8), GUIDE)
        cv2.line(canvas, (0, y), (8, y), GUIDE)
        label(f"0.{tenth}", x - 11, 22)
        label(f"0.{tenth}", 11, y + 5)
    side = round(watch.min_face_px * width / image.shape[1])
    cv2.rectangle(canvas, (width - 10 - side, height - 26 - side), (width - 10, height - 26), GUIDE, 1)
    label("smallest face", width - 105, height - 9)
    return canvas


def _with_zone(image: Image, watch: Watch) -> Image:
    """Dims what lies outside the zone."""
    if watch.zone == WHOLE_FRAME:
        return image
    inside, zone = crop(image, watch.zone_in(bounds(image)))
    left, top, right, bottom = (round(value) for value in (zone.x, zone.y, zone.x + zone.w, zone.y + zone.h))
    canvas = image // 2
    canvas[top:bottom, left:right] = inside
    cv2.rectangle(canvas, (left, top), (right - 1, bottom - 1), GUIDE, 1)
    return canvas


def _caption(track: TrackState) -> tuple[str, tuple[int, int, int]]:
    if track.person:
        # OpenCV's font has only ASCII.
        return f"{track.number} {track.person.name if track.person.name.isascii() else track.person.id}", NAMED
    return (f"{track.number} unknown", UNKNOWN) if track.is_decided else (str(track.number), UNDECIDED)


@contextmanager
def annotated_video(
    path: Path, fps: float, watch: Watch
) -> Iterator[Callable[[Pipeline, int, Frame, list[TrackState]], None]]:
    """The first frame sets the size. Later files follow on, with frames dropped or repeated to keep their pace."""
    size = (0, 0)

    def write(pipeline: Pipeline, index: int, frame: Frame, tracks: list[TrackState]) -> None:
        nonlocal size
        if not any(size):
            size = canvas_size(frame.image)
        if not index:
            video.start_scene()
        video.write(Frame(draw_tracks(frame.image, tracks, pipeline.scene, watch, size), frame.time_s))

    with VideoWriter.to(path, fps) as video:
        yield write
