"""A video file, frame by frame, on its own clock."""

import os
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

import av
from av import Packet, VideoFrame
from av.container import InputContainer
from av.video.stream import VideoStream

from doorface.cameras.decoder import Decoder, display_size, stated_rotation_deg, to_frame
from doorface.cameras.sampling import Need, Selection, Skimmer, Thinner, evenly
from doorface.cameras.settings import MAX_SIDE_PX
from doorface.cameras.truncation import lacks_bytes
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame

ASSUMED_FPS = 25.0
# So that 29.97 counts as twice 15.
RATE_SLACK = 0.05
# A file counts as damaged only when a good part of it is missing.
MIN_SHARE_DECODED = 0.75


class VideoFile:
    """A video that can be read any number of times. `pixel_aspect` overrides the video's own."""

    def __init__(self, path: Path, pixel_aspect: float | None = None) -> None:
        self._path = path
        with self._opened() as (container, stream, _):
            self._check_size(stream.width, stream.height)
            decoder = Decoder(stream.codec_context)
            first = next((decoded for packet in container.demux(stream) for decoded in decoder.decode(packet)), None)
            if first is None:
                raise self._not_a_video()
            self._check_size(first.width, first.height)
            self._size = display_size(first, float(stream.sample_aspect_ratio or 1), pixel_aspect)
            self._rotation_deg = stated_rotation_deg(first)
            self._has_b_frames = stream.codec_context.has_b_frames
            self._start_s = first.time or 0.0
            self.fps = float(stream.average_rate or stream.guessed_rate or ASSUMED_FPS)
            if first.interlaced_frame and stream.guessed_rate:
                # Some containers count fields.
                self.fps = min(self.fps, float(stream.guessed_rate))
            self.duration_s = _stated_length_s(container, stream)
            """As the header states it, or 0."""

    def frames(self) -> Generator[Frame, None, None]:
        """Every frame, once, with times from 0. Raises DoorfaceError after the last if the file is cut short."""
        return self._read(Selection())

    def thinned(self, min_fps: float, wants_all: Callable[[], bool] = lambda: False) -> Generator[Frame, None, None]:
        """`frames`, less those that are cheap to leave undecoded without going below that rate, unless `wants_all`."""
        if not self.can_thin(min_fps):
            return self.frames()
        return self._read(Thinner(self.fps, int(self.fps / min_fps + RATE_SLACK), wants_all))

    def can_thin(self, min_fps: float) -> bool:
        return self._has_b_frames and self.fps / min_fps + RATE_SLACK >= 2

    def sample(self, interval_s: float) -> Iterator[Frame]:
        """A frame every `interval_s`, passing over the dark frames of a flickering light. Decodes the whole file."""
        return evenly(self.frames(), interval_s)

    def skim(self, interval_s: float, step_s: float) -> Iterator[Frame]:
        """As many frames as `sample(interval_s)` gives, for a fraction of the decoding, but unevenly spaced.

        They come in runs, `step_s` apart, that start at the key frames. What lies between the runs is not seen.
        """
        if interval_s < 2 * step_s:
            return self.sample(interval_s)
        return self._read(Skimmer(interval_s, step_s))

    def _read(self, selection: Selection) -> Generator[Frame, None, None]:
        start_s, time_s = self._start_s, -1 / self.fps
        with closing(self._decode(selection)) as frames:
            for decoded, stamp_s in frames:
                # Phones vary their frame rate, so timestamps come first. They start again where files were joined.
                if stamp_s is not None and stamp_s - start_s < time_s - 1:
                    start_s = stamp_s - time_s - 1 / self.fps
                is_stamped = stamp_s is not None and stamp_s - start_s > time_s
                time_s = (stamp_s or 0) - start_s if is_stamped else time_s + 1 / self.fps
                if selection.keeps(frame := to_frame(decoded, time_s, self._size, self._rotation_deg)):
                    yield frame

    def _decode(self, selection: Selection) -> Generator[tuple[VideoFrame, float | None], None, None]:
        with self._opened() as (container, stream, file):
            decoder, tick_s = Decoder(stream.codec_context), float(stream.time_base or 0)
            progress, need = _Progress(self._start_s), Need.FULL
            for packet in progress.follow(container, stream):
                previous, need = need, Need.FULL
                if packet.pts is not None:
                    need = selection.need(packet.pts * tick_s - self._start_s, packet.is_keyframe)
                if need is not Need.NONE:
                    decoder.context.skip_frame = "DEFAULT" if need is Need.FULL else "NONREF"
                    yield from _stamped(decoder.decode(packet), tick_s)
                elif previous is not Need.NONE:
                    yield from _stamped(decoder.finish(), tick_s)
            yield from _stamped(decoder.finish(), tick_s)
            size = os.fstat(file.fileno()).st_size
            ends_early = progress.end_s - self._start_s + 1 / self.fps < MIN_SHARE_DECODED * self.duration_s
            if ends_early and (progress.position < MIN_SHARE_DECODED * size or lacks_bytes(container, file, size)):
                raise DoorfaceError(
                    f"cannot decode the video {self._path} beyond {progress.end_s - self._start_s:.1f} of its"
                    f" {self.duration_s:.1f} s: it is damaged or was cut short"
                )
            if decoder.failures > max(1, (1 - MIN_SHARE_DECODED) * decoder.packets):
                share = min(1, decoder.failures / decoder.packets)
                raise DoorfaceError(f"cannot decode {share:.0%} of the video {self._path}: it is damaged")

    @contextmanager
    def _opened(self) -> Iterator[tuple[InputContainer, VideoStream, BinaryIO]]:
        """FFmpeg is given the open file: it would take some names for protocols, and follow a playlist elsewhere."""
        try:
            with (
                self._path.open("rb") as named,
                os.fdopen(named.fileno(), "rb", closefd=False) as file,
                av.open(
                    file, "r", container_options={"protocol_whitelist": "none"}, metadata_errors="ignore"
                ) as opened,
            ):
                stream = opened.streams.best("video")
                if not isinstance(stream, VideoStream) or stream.codec_context is None:
                    raise self._not_a_video()
                yield opened, stream, file
        except av.FFmpegError as error:
            raise self._not_a_video() from error
        except OSError as error:
            if error.filename is None:
                raise self._not_a_video() from error
            raise DoorfaceError(f"cannot read the video {self._path}: {error.strerror}") from error

    def _check_size(self, width: int, height: int) -> None:
        if max(width, height) > MAX_SIDE_PX:
            raise DoorfaceError(f"the video {self._path} is larger than the limit of {MAX_SIDE_PX} pixels a side")

    def _not_a_video(self) -> DoorfaceError:
        return DoorfaceError(f"cannot decode the video {self._path}: it is damaged or is not a video")


class _Progress:
    """How far into a file its packets reach, on any track: the sound may outlast the picture."""

    def __init__(self, start_s: float) -> None:
        self.end_s, self.position = start_s, 0

    def follow(self, container: InputContainer, stream: VideoStream) -> Iterator["Packet[VideoStream]"]:
        """The video's packets, up to the end or to the first that cannot be read."""
        try:
            for packet in container.demux():
                if not packet.size:
                    continue
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None:
                    self.end_s = max(self.end_s, (stamp + (packet.duration or 0)) * float(packet.time_base))
                self.position = max(self.position, (packet.pos or 0) + packet.size)
                if packet.stream_index == stream.index:
                    yield packet  # type: ignore[misc]
        except (av.FFmpegError, IndexError):  # PyAV raises the second at the end if a track began midway.
            return


def _stamped(frames: list[VideoFrame], tick_s: float) -> list[tuple[VideoFrame, float | None]]:
    return [(decoded, None if decoded.pts is None else decoded.pts * tick_s) for decoded in frames]


def _stated_length_s(container: InputContainer, stream: VideoStream) -> float:
    # FFmpeg shortens an AVI's length to fit the file, but leaves its count of frames.
    ticks = stream.frames if container.format.name == "avi" else stream.duration
    if ticks and stream.time_base:
        return max(0.0, float(ticks * stream.time_base))
    length_s = (container.duration or 0) / av.time_base
    if "matroska" in container.format.name:
        # Matroska counts from 0, wherever the first frame lies.
        length_s -= (container.start_time or 0) / av.time_base
    return max(0.0, length_s)
