"""Files as people really have them give the same result as clean ones."""

import os
import shutil
import subprocess

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from doorface.errors import DoorfaceError
from doorface.vision.model.box import Box
from doorface.vision.model.frame import Frame
from doorface.vision.model.geometry import crop, rescale
from doorface.vision.model.watch import Watch
from doorface.vision.pipeline import Pipeline
from doorface.vision.profiles import load_profile
from doorface_trainer.demo import samples
from doorface_trainer.enrol import extraction
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.enrol.likeness import strong_likeness
from doorface_trainer.enrol.people import find_people
from doorface_trainer.enrol.photo import read_photo
from doorface_trainer.enrol.reading import check_videos
from doorface_trainer.networks.profile_models import profile_models
from enrolling import ANN, album, enrolled, portrait, remarks, save, score, together
from measure.weak_input import to_hdr
from support import ffmpeg, program

SAME_PICTURE = 0.93
ORIENTATION = 0x0112


@pytest.fixture(scope="module")
def photo(carphone):
    return PIL.Image.fromarray(carphone[0][:, :, ::-1])


@pytest.fixture(scope="module")
def clean_features(learned, carphone, tmp_path_factory):
    (face,) = extract(save(tmp_path_factory.mktemp("clean") / "clean.png", carphone[0]), learned).appearances
    return face.features


def oriented(orientation):
    exif = PIL.Image.Exif()
    exif[ORIENTATION] = orientation
    return exif.tobytes()


def cut_out(photo):
    """What lies under a transparent pixel is arbitrary; here it is a second face."""
    canvas = PIL.Image.new("RGBA", (2 * photo.width, photo.height))
    canvas.paste(photo, (photo.width, 0))
    canvas.putalpha(0)
    canvas.paste(photo)
    return canvas


def selfie(photo):
    """48 megapixels, filled by the face, and stored sideways as phones do."""
    return photo.crop((100, 40, 244, 232)).rotate(90, expand=True).resize((8000, 6000), PIL.Image.Resampling.BILINEAR)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("IMG_1.JPG", lambda photo, path: photo.rotate(90, expand=True).save(path, exif=oriented(6))),
        ("upside.jpeg", lambda photo, path: photo.rotate(180).save(path, exif=oriented(3))),
        ("mirror.jpg", lambda photo, path: PIL.ImageOps.mirror(photo).save(path, exif=oriented(2))),
        ("IMG_2.HEIC", lambda photo, path: photo.rotate(-90, expand=True).save(path, exif=oriented(8))),
        ("renamed.jpg", lambda photo, path: photo.save(path, "HEIF")),
        ("depth.jpg", lambda photo, path: photo.save(path, "MPO", save_all=True, append_images=[photo.convert("L")])),
        ("bad-exif.jpg", lambda photo, path: photo.save(path, exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff" + b"\xff" * 20)),
        ("sticker.png", lambda photo, path: cut_out(photo).save(path)),
        ("palette.png", lambda photo, path: photo.quantize().save(path, transparency=255)),
        ("chat.webp", lambda photo, path: cut_out(photo).save(path, exact=True)),
        ("print.jpg", lambda photo, path: photo.convert("CMYK").save(path, progressive=True)),
        ("scan.TIF", lambda photo, path: photo.save(path, compression="tiff_lzw")),
        ("selfie.jpg", lambda photo, path: selfie(photo).save(path, exif=oriented(6))),
        (os.fsdecode(b"caf\xe9.jpg"), lambda photo, path: photo.save(path)),
    ],
)
def test_any_form_of_a_photo_gives_the_same_face(learned, photo, clean_features, tmp_path, name, write, recwarn):
    write(photo, tmp_path / name)
    (face,) = extract(tmp_path / name, learned).appearances
    assert face.features @ clean_features > SAME_PICTURE
    assert not recwarn.list


@pytest.mark.parametrize(("mode", "name"), [("L", "grey.jpg"), ("LA", "grey.png")])
def test_a_grey_photo_gives_the_same_person(learned, photo, clean_features, tmp_path, mode, name):
    photo.convert(mode).save(tmp_path / name, quality=95)
    photo.convert("L").convert("RGB").save(tmp_path / "three-channels.png")
    (face,), (expected,) = (extract(tmp_path / each, learned).appearances for each in (name, "three-channels.png"))
    assert face.features @ expected.features > SAME_PICTURE
    assert face.features @ clean_features > strong_likeness(learned.thresholds)


@pytest.mark.parametrize("suffix", [".jpg", ".heic", ".png", ".webp"])
def test_a_photo_is_read_the_way_up_that_its_owner_sees_it(photo, carphone, tmp_path, suffix):
    photo.rotate(90, expand=True).save(tmp_path / f"photo{suffix}", exif=oriented(6), quality=95)
    assert np.abs(read_photo(tmp_path / f"photo{suffix}").astype(int) - carphone[0]).mean() < 3


def test_sixteen_bit_grey_keeps_its_tones(tmp_path):
    PIL.Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "deep.png")
    assert (read_photo(tmp_path / "deep.png") == 100).all()


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_a_portrait_hevc_phone_video_gives_the_same_views(learned, carphone, tmp_path, pixels):
    clean = samples.write_video(tmp_path / "clean.mp4", [frame[:, 72:272] for frame in carphone[:24]])
    hevc = ["-c:v", "libx265", "-preset", "ultrafast", "-x265-params", "log-level=none:crf=18", "-tag:v", "hvc1"]
    sound = ["-f", "lavfi", "-i", "anullsrc", "-shortest"]
    ffmpeg("-i", clean, *sound, "-vf", "transpose=clock", *hevc, "-pix_fmt", pixels, tmp_path / "sideways.mov")
    # FFmpeg 6 moved the rotation from a tag to an option of the input.
    if "display_rotation" in subprocess.check_output([program("ffmpeg"), "-v", "error", "-h", "full"], text=True):
        ffmpeg("-display_rotation", 90, "-i", tmp_path / "sideways.mov", "-c", "copy", tmp_path / "IMG_3.MOV")
    else:
        ffmpeg("-i", tmp_path / "sideways.mov", "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "IMG_3.MOV")
    (expected,), (face,) = (extract(path, learned).appearances for path in (clean, tmp_path / "IMG_3.MOV"))
    assert len(face.views) == len(expected.views)
    assert face.features @ expected.features > SAME_PICTURE


@pytest.mark.parametrize("scale", [1, 0.4])
def test_a_portrait_that_the_door_kept_can_be_enrolled(learned, carphone, clean_features, tmp_path, scale):
    pipeline = Pipeline(learned, [], Watch(keep_portraits=True))
    pipeline.step(Frame(rescale(carphone[0], scale), 0))
    save(tmp_path / "carl" / "pulled.jpg", pipeline.end_scene()[-1].portrait)
    (resident,) = enrolled(tmp_path, learned).residents
    assert score(resident, clean_features) > 0.7


def test_each_file_gets_a_verdict_and_a_bad_photo_does_not_spoil_the_rest(learned, carphone, tmp_path):
    folder = tmp_path / "ann"
    good = album(folder, ANN)
    whole = save(folder / "cut-short.jpg", carphone[0]).read_bytes()
    (folder / "cut-short.jpg").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.heic").touch()
    (folder / "gone.jpg").symlink_to("nowhere")
    (folder / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    with shutil.copy(good[0], folder / "heavy.png").open("ab") as heavy:
        heavy.truncate(2 * 10**9)
    (folder / "raw.dng").touch()
    os.mkfifo(folder / "pipe.jpg")
    save(folder / "wall.png", crop(carphone[0], Box(250, 0, 100, 100))[0])
    save(folder / "smeared.png", cv2.GaussianBlur(carphone[0], (0, 0), 5))
    for litter in ("0.AAE", "0.png.json", "._0.png", ".DS_Store", "Thumbs.db", "Icon\r"):
        (folder / litter).write_bytes(b"junk")
    (ann,) = enrolled(tmp_path, learned).enrolments
    assert [verdict.file for verdict in ann.verdicts if verdict.views] == good
    assert remarks(ann.verdicts) == {
        "cut-short.jpg": "cannot read the photo: it is damaged or is not a photo",
        "empty.heic": "cannot read the photo: it is damaged or is not a photo",
        "gone.jpg": "cannot read the photo: No such file or directory",
        "huge.pgm": "the photo is larger than the limit of 250 megapixels",
        "heavy.png": "the photo is larger than the limit of 1000 MB",
        "raw.dng": "it is not a known kind of video or photo",
        "pipe.jpg": "it is not a known kind of video or photo",
        "wall.png": "no face was found",
        "smeared.png": "the face is blurred",
    }


def test_a_person_whose_only_photo_is_unreadable_stops_the_build_with_the_cause(learned, tmp_path):
    (tmp_path / "dora").mkdir()
    (tmp_path / "dora" / "huge.pgm").write_bytes(b"P5 20000 20000 255 ")
    (problem,) = enrolled(tmp_path, learned).problems
    assert "no usable face of dora" in problem
    assert "huge.pgm is larger than the limit of 250 megapixels" in problem


def test_an_overlong_video_is_refused_from_its_header(tmp_path):
    samples.write_video(tmp_path / "ann" / "party.mp4", np.zeros((1900, 16, 16, 3), np.uint8), fps=1)
    with pytest.raises(DoorfaceError, match=r"party\.mp4 is longer than the limit of 30 minutes"):
        check_videos(find_people(tmp_path)[0].files)


def test_a_video_that_does_not_state_its_length_is_stopped_at_the_limit(learned, tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_VIDEO_MINUTES", 1 / 60)
    ffmpeg("-f", "lavfi", "-i", "color=size=64x64:duration=3", tmp_path / "raw.h264")
    check_videos([tmp_path / "raw.h264"])
    with pytest.raises(DoorfaceError, match="longer than the limit"):
        extract(tmp_path / "raw.h264", learned)


def test_a_washed_out_photo_is_left_out_and_a_merely_bright_one_is_not(learned, tmp_path):
    face = together(portrait(ANN))
    for name, middle in {"bright.png": 205, "night.png": 270}.items():
        save(tmp_path / "ann" / name, (face * (middle / np.median(face[80:150, 60:120]))).clip(0, 255).astype(np.uint8))
    (ann,) = enrolled(tmp_path, learned).enrolments
    assert remarks(ann.verdicts) == {"night.png": "the face is washed out by too bright a light"}


@pytest.mark.parametrize("phase", [0, 1])
def test_a_strobing_light_does_not_hide_the_face(learned, carphone, tmp_path, phase):
    frames = [frame if index % 2 == phase else frame // 30 for index, frame in enumerate(carphone[:24])]
    found = extract(samples.write_video(tmp_path / "strobe.mp4", frames, fps=20), learned)
    assert sum(len(face.views) for face in found.appearances) >= 9


def test_a_video_trimmed_between_key_frames_enrols(learned, carphone, tmp_path):
    ffmpeg("-i", samples.write_video(tmp_path / "whole.mp4", carphone[:90]), "-g", 90, tmp_path / "one-key.mp4")
    ffmpeg("-ss", 2, "-i", tmp_path / "one-key.mp4", "-c", "copy", tmp_path / "trimmed.mp4")
    (face,) = extract(tmp_path / "trimmed.mp4", learned).appearances
    assert 9 <= len(face.views) <= 11


def test_a_face_between_the_key_frames_of_a_long_video_is_found(learned, carphone, tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_VIEWS_PER_VIDEO", 8)
    wall = [np.full_like(carphone[0], 90)]
    samples.write_video(tmp_path / "plain.mp4", wall * 60 + carphone[:40] + wall * 20)
    ffmpeg("-i", tmp_path / "plain.mp4", "-g", 200, "-sc_threshold", 0, tmp_path / "one-key.mp4")
    assert extract(tmp_path / "one-key.mp4", learned).appearances


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_an_hdr_video_gives_the_face_in_the_colours_of_a_standard_one(carphone, tmp_path, transfer):
    plain = samples.write_video(tmp_path / "plain.mp4", carphone[:3])
    ffmpeg("-i", plain, "-vf", to_hdr(transfer), "-c:v", "libx265", "-crf", 12, tmp_path / "hdr.mov")
    profile = load_profile("classic", profile_models("classic", None))
    pictures = [extract(file, profile).picture for file in (plain, tmp_path / "hdr.mov")]
    wanted, found = (
        cv2.imdecode(np.frombuffer(each, np.uint8), 1)[40:100, 60:110].mean(axis=(0, 1)) for each in pictures
    )
    assert found == pytest.approx(wanted, abs=6)
