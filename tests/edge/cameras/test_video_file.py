"""Video files as people really have them."""

import os

import cv2
import numpy as np
import pytest

from doorface.cameras.video_file import VideoFile
from doorface.cameras.video_writer import VideoWriter
from doorface.errors import DoorfaceError
from doorface.vision.model.frame import Frame
from streams import FPS, SIZE, encode, number_of, numbered, porch
from support import ffmpeg

SECONDS = 6


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("clips") / "clip.mp4", map(numbered, range(SECONDS * FPS)), 4, qp="20")


def numbers(path):
    return [number_of(frame) for frame in VideoFile(path).frames()]


def distance(image, other):
    return np.abs(image.astype(int) - other).mean()


def test_a_lossless_trim_gives_just_the_frames_that_a_player_shows(clip, tmp_path):
    ffmpeg("-ss", 3, "-i", clip, "-t", 1, "-c", "copy", tmp_path / "trimmed.mp4")
    assert numbers(tmp_path / "trimmed.mp4") == list(range(3 * FPS, 4 * FPS))
    assert next(VideoFile(tmp_path / "trimmed.mp4").frames()).time_s == 0


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".mts"])
def test_sound_that_outlasts_the_picture_and_a_late_start_are_no_damage(clip, tmp_path, suffix):
    path = tmp_path / f"long{suffix}"
    sound = ["-f", "lavfi", "-t", 20, "-i", "anullsrc=r=8000"]
    ffmpeg("-i", clip, *sound, "-c:v", "copy", "-c:a", "aac", "-output_ts_offset", 100, path)
    assert numbers(path) == list(range(SECONDS * FPS))


def test_a_header_that_overstates_the_length_is_no_damage(clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "whole.mkv")
    content, (true, false) = (tmp_path / "whole.mkv").read_bytes(), np.array([6000, 60_000], ">f8").view("V8")
    (tmp_path / "overstated.mkv").write_bytes(content.replace(bytes(true), bytes(false)))
    assert VideoFile(tmp_path / "overstated.mkv").duration_s == 60
    assert numbers(tmp_path / "overstated.mkv") == list(range(SECONDS * FPS))


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".flv"])
@pytest.mark.parametrize("is_padded", [False, True])
def test_a_file_that_is_cut_short_is_reported_after_its_last_frame(clip, tmp_path, suffix, is_padded):
    path = tmp_path / f"half{suffix}"
    ffmpeg("-i", clip, "-c", "copy", *["-movflags", "faststart"] * (suffix == ".mp4"), path)
    size, frames = path.stat().st_size, []
    os.truncate(path, size // 2)
    os.truncate(path, size if is_padded else size // 2)
    with pytest.raises(DoorfaceError, match="damaged"):
        frames.extend(VideoFile(path).frames())
    assert len(frames) > FPS


def test_joined_recordings_keep_their_pace(clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "one.ts")
    (tmp_path / "two.ts").write_bytes((tmp_path / "one.ts").read_bytes() * 2)
    times_s = [frame.time_s for frame in VideoFile(tmp_path / "two.ts").frames()]
    assert times_s == pytest.approx(np.arange(2 * SECONDS * FPS) / FPS, abs=0.01)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("camcorder.mts", ["-c:v", "libx264", "-flags", "+ildct+ilme", "-top", 1]),
        ("dvd.mpg", ["-c:v", "mpeg2video", "-q:v", 2, "-r", 25, "-flags", "+ildct+ilme", "-top", 1]),
        ("ten-bits.mkv", ["-pix_fmt", "yuv420p10le"]),
        ("full-range.avi", ["-c:v", "mjpeg", "-q:v", 2]),
        ("rgb.mov", ["-c:v", "png"]),
        ("bottom-up.avi", ["-c:v", "rawvideo", "-pix_fmt", "bgr24"]),
        ("raw.h264", []),
    ],
)
def test_every_kind_of_picture_gives_the_same_image_and_thumbnail(clip, tmp_path, name, options):
    ffmpeg("-t", 0.5, "-i", clip, *options, tmp_path / name)
    first, second, *_ = VideoFile(tmp_path / name).frames()
    assert distance(first.image[..., 1], numbered(0)) < 3
    assert distance(first.thumbnail, cv2.resize(numbered(0), (192, 144))) < 3
    assert 0 == first.time_s < second.time_s < 0.1


def test_the_combing_of_interlaced_movement_is_removed(tmp_path):
    combed = np.full(SIZE[::-1], 60, np.uint8)
    combed[::2, 100:140] = combed[1::2, 120:160] = 200
    encode(tmp_path / "combed.mkv", [combed] * 3, flags="+ildct", qp="10")
    image = next(VideoFile(tmp_path / "combed.mkv").frames()).image[:-2]
    assert distance(image[::2], image[1::2]) < 1


@pytest.mark.parametrize(
    ("stated", "chosen", "size"),
    [("2/1", None, (640, 240)), ("3/4", None, (320, 320)), ("1/1", 1.5, (480, 240)), ("2/1", 1, SIZE)],
)
def test_pixels_are_made_square_by_the_videos_word_or_the_users(clip, tmp_path, stated, chosen, size):
    ffmpeg("-t", 0.2, "-i", clip, "-vf", f"setsar={stated}", tmp_path / "squeezed.mp4")
    frame = next(VideoFile(tmp_path / "squeezed.mp4", chosen).frames())
    assert frame.size == frame.image.shape[1::-1] == size


@pytest.mark.parametrize(
    ("matrix", "quarters"),
    [((0, 1, -1, 0), 1), ((-1, 0, 0, -1), 2), ((0, -1, 1, 0), 3), ((-1, 0, 0, 1), 0)],
    ids=["right", "upside down", "left", "mirrored"],
)
def test_a_phones_rotation_applies_to_image_and_thumbnail_alike(clip, tmp_path, matrix, quarters):
    content, (a, b, c, d) = clip.read_bytes(), np.multiply(matrix, 2**16)
    start = content.rindex(b"tkhd") + 44
    stated = np.array([a, b, 0, c, d, 0, 0, 0, 2**30], ">i4").tobytes()
    (tmp_path / "phone.mp4").write_bytes(content[:start] + stated + content[start + 36 :])
    frame, upright = next(VideoFile(tmp_path / "phone.mp4").frames()), np.rot90(numbered(0), -quarters)
    assert distance(frame.image[..., 1], upright) < 3
    assert distance(frame.thumbnail, cv2.resize(upright, (192, 144))) < 3


def test_a_playlist_is_not_followed(clip, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(clip.read_bytes())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile clip.mp4\n")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(DoorfaceError, match="not a video"):
        patch.chdir(tmp_path)
        VideoFile(tmp_path / "list.mp4")


@pytest.mark.parametrize("key_interval_s", [1, 8])
def test_a_skim_covers_the_whole_video_and_decodes_little_of_it(tmp_path, monkeypatch, key_interval_s):
    video = VideoFile(encode(tmp_path / "long.mp4", map(numbered, range(49 * FPS + 1)), key_interval_s, bf="2"))
    decoded = []
    monkeypatch.setattr("doorface.cameras.sampling.contrast", lambda frame: decoded.append(frame) or 50)
    frames = list(video.skim(1, 0.1))
    assert [number_of(frame) for frame in frames] == [round(frame.time_s * FPS) for frame in frames]
    assert len(frames) == pytest.approx(49, abs=5) and frames[-1].time_s >= 48
    assert len(decoded) < 49 * FPS / 5


@pytest.mark.parametrize("choose", [lambda video: video.sample(0.2), lambda video: video.skim(2, 0.1)])
def test_sampling_does_not_lock_onto_the_dark_frames_of_a_flicker(tmp_path, choose):
    images = (porch(index, light=1 if index % 3 == 1 else 0.05) for index in range(30 * FPS))
    lit = [frame.thumbnail.mean() > 50 for frame in choose(VideoFile(encode(tmp_path / "flicker.mp4", images, 1)))]
    assert len(lit) >= 14 and all(lit[1:])


def test_a_written_video_keeps_its_times_at_any_size(tmp_path):
    with VideoWriter.to(tmp_path / "out.mp4", 10) as video:
        for number, time_s in enumerate([0, 0.01, 0.3]):
            video.write(Frame(cv2.cvtColor(numbered(number)[:101, :], cv2.COLOR_GRAY2BGR), time_s))
    assert numbers(tmp_path / "out.mp4") == [0, 2, 2, 2]
