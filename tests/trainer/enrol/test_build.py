import fcntl
import os
import pty
import shutil
import struct
import subprocess
import termios
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface_trainer.demo import samples
from doorface_trainer.enrol.people import person_id
from enrolling import people_files
from support import BIN, assert_refused, command, succeeded


def build(people, output, weights):
    return command("doorface-train", "build", people, "-o", output, "--weights", weights, "--no-cache")


def test_a_video_gives_several_poses_and_three_photos_one(bundle):
    poses = {resident.person.name: len(resident.manifold.means) for resident in bundle.residents}
    assert poses == {"Olga Ö": 1, "carl": 3}


def test_a_bundle_is_private_and_holds_no_picture(bundle_file):
    assert bundle_file.stat().st_mode & 0o077 == 0
    with zipfile.ZipFile(bundle_file) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "onnx", "npz"}


def test_a_rebuild_on_a_terminal_shows_progress_and_gives_the_same_people(people, bundle_file, weights, tmp_path):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    arguments = ["build", people, "-o", tmp_path / "again", "--weights", weights, "--no-cache"]
    subprocess.run([BIN / "doorface-train", *arguments], stderr=terminal, check=True)
    assert b"Enrolling:" in os.read(screen, 4096)
    assert people_files(tmp_path / "again") == people_files(bundle_file)


def empty_folder(folder):
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / ".DS_Store").touch()


@pytest.mark.parametrize(
    ("spoil", "causes"),
    [
        (shutil.rmtree, ["does not exist"]),
        (empty_folder, ["empty"]),
        (lambda folder: (folder / "dora").mkdir(), ["no videos or photos of dora"]),
        (lambda folder: (folder / "carl/bad.mp4").write_bytes(b"junk" * 999), ["bad.mp4", "cannot decode"]),
        (lambda folder: (folder / "carl/gone.mp4").symlink_to("nowhere"), ["gone.mp4", "No such file"]),
        (
            lambda folder: samples.write_video(folder / "dora/wall.mp4", np.zeros((9, 96, 96, 3), np.uint8)),
            ["no usable face of dora"],
        ),
    ],
)
def test_a_failed_build_names_the_cause_and_leaves_the_earlier_bundle(people, weights, tmp_path, spoil, causes):
    folder, output = shutil.copytree(people, tmp_path / "people"), tmp_path / "out" / "home.doorface"
    output.parent.mkdir()
    output.write_bytes(b"the earlier bundle")
    spoil(folder)
    assert_refused(build(folder, output, weights), *causes)
    assert {path.name for path in output.parent.iterdir()} <= {"home.doorface", "home.doorface.html"}
    assert output.read_bytes() == b"the earlier bundle"


def test_an_output_that_cannot_be_written_is_refused_before_any_work(people, tmp_path):
    assert_refused(build(people, tmp_path / "absent" / "home.doorface", tmp_path), "cannot write", "absent")
    assert_refused(build(people, tmp_path, tmp_path), "not an ordinary file")
    assert_refused(build(people, people / "carl" / "clip.mp4", tmp_path), "named like a video")


def test_litter_is_ignored_and_sub_folders_and_capitals_are_not(people, weights, bundle_file, tmp_path):
    folder = shutil.copytree(people, tmp_path / "people")
    (folder / "carl" / "2024").mkdir()
    (folder / "carl" / "clip.mp4").rename(folder / "carl" / "2024" / "CLIP.MP4")
    for litter in (".DS_Store", "carl/._clip.mp4", "carl/Thumbs.db"):
        (folder / litter).write_bytes(b"junk")
    (folder / "__MACOSX").mkdir()
    succeeded(build(folder, tmp_path / "out", weights))
    assert people_files(tmp_path / "out") == people_files(bundle_file)


@given(st.text(min_size=1))
def test_any_name_has_an_id_that_is_safe_in_a_topic(name):
    assert set(person_id(name)) <= set("abcdefghijklmnopqrstuvwxyz0123456789_")


def test_ids_keep_similar_names_apart_and_never_change():
    names = ["ann", "Ann", "ann.", "ann+", "ann#", "a nn", "Änn", "安", "+", "#"]
    assert len({person_id(name) for name in names}) == len(names)
    assert person_id("ann") == "ann"
    assert person_id("Zo\u00eb") == person_id("Zoe\u0308") == "zoe_c6a12698"
