"""Draws tracks and verdicts on frames, and saves them as a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from doorface.arrays import Image
from doorface.atomic import replacing
from doorface.cameras.video_file import Frame
from doorface.errors import DoorfaceError
from doorface.geometry import rescale
from doorface.pipeline import TrackState

NAMED, UNKNOWN, UNDECIDED = (80, 220, 80), (70, 70, 255), (0, 210, 255)
# Small frames are enlarged, or the labels would hide them.
MIN_SIDE_PX = 480
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_tracks(image: Image, tracks: list[TrackState], width: int, height: int) -> Image:
    """The frame, fitted into a canvas of that size, with its tracks."""
    factor = min(width / image.shape[1], height / image.shape[0])
    fitted = rescale(image, factor)
    canvas = np.zeros((height, width, 3), np.uint8)
    canvas[: fitted.shape[0], : fitted.shape[1]] = fitted
    weight = max(width, height) / 1300
    for track in tracks:
        box = track.face.box
        corners = cv2.boxPoints((box.centre, (box.w, box.h), track.face.roll_deg)) * factor
        label, colour = _caption(track)
        cv2.polylines(canvas, [corners.round().astype(np.int32)], True, colour, max(2, round(2 * weight)), cv2.LINE_AA)
        scale, thickness = max(0.5, weight), max(1, round(2 * weight))
        (text_w, text_h), below = cv2.getTextSize(label, FONT, scale, thickness)
        left = int(np.clip(corners[:, 0].min(), 0, max(0, width - text_w)))
        base = max(text_h + below, int(corners[:, 1].min()))
        cv2.rectangle(canvas, (left, base - text_h - below - 2), (left + text_w, base), colour, cv2.FILLED)
        cv2.putText(canvas, label, (left, base - below), FONT, scale, (0, 0, 0), thickness, cv2.LINE_AA)
    return canvas


def _caption(track: TrackState) -> tuple[str, tuple[int, int, int]]:
    if track.person:
        # OpenCV's font has only ASCII.
        return f"{track.number} {track.person.name if track.person.name.isascii() else track.person.id}", NAMED
    return (f"{track.number} unknown", UNKNOWN) if track.is_decided else (str(track.number), UNDECIDED)


@contextmanager
def annotated_video(path: Path, fps: float) -> Iterator[Callable[[int, Frame, list[TrackState]], None]]:
    """The first frame sets the size. Later files follow on, with frames dropped or repeated to keep their pace."""
    if path.suffix.lower() != ".mp4":
        raise DoorfaceError(f"cannot write the video {path}: its name must end in .mp4")
    writer = cv2.VideoWriter()
    size = (0, 0)
    written = 0

    def write(index: int, frame: Frame, tracks: list[TrackState]) -> None:
        nonlocal size, written
        if not writer.isOpened():
            height, width = frame.image.shape[:2]
            factor = max(1.0, MIN_SIDE_PX / max(height, width))
            size = (round(width * factor / 2) * 2, round(height * factor / 2) * 2)
            if not writer.open(str(draft.absolute()), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), fps, size):
                raise DoorfaceError(f"cannot write the video {path}: OpenCV cannot open it")
        written = written if index else 0
        canvas = draw_tracks(frame.image, tracks, *size)
        while written <= round(frame.time_s * fps):
            writer.write(canvas)
            written += 1

    with replacing(path) as draft:
        try:
            yield write
        finally:
            writer.release()
