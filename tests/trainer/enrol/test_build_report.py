import csv
import os
import shutil

import pytest

from doorface.bundle.archive import read_bundle
from doorface.errors import DoorfaceError
from doorface.files.names import normal_name
from doorface_trainer.enrol.build import build
from enrolling import ANN, BOB, CAL, EVE, Page, album, enrolled, portrait, save, together
from support import shared

NAMES = [
    "unknown",
    "None",
    "J. R. + co #1",
    "<script>alert(1)<b>&amp;",
    "{{ 7 * 7 }}",
    "李 明",
    "مريم",
    "Zoe\u0308",
    "zoë",
]


def build_with(bundle, folder):
    build(folder / "people", folder / "home", "learned", lambda: bundle.models, "home")
    return Page(folder / "home.html")


def test_the_report_is_private_and_shows_clusters_transitions_and_missing_poses(bundle_file):
    report = bundle_file.parent / "home.doorface.html"
    page = Page(report)
    assert report.stat().st_mode & 0o077 == 0
    assert page.is_self_contained
    olga, carl = page.text.split("Pose clusters")[1:]
    assert "3 views" in olga
    assert "%" not in olga
    assert carl.count("mostly") == 3
    assert carl.count("%") == 3 * 3
    assert "Poses still missing: looking" in page.text
    assert len(set(page.pictures())) >= 3 + 3 * 3


def test_the_report_shows_what_was_left_out_and_who_is_too_alike(bundle, tmp_path):
    people = tmp_path / "people"
    album(people / "ann", ANN)
    album(people / "annie", ANN, 2)
    save(people / "ann" / "2024" / "party.png", together(portrait(ANN, 4), portrait(BOB)))
    album(people / "cal", CAL, 2)
    save(people / "cal" / os.fsdecode(b"<i>caf\xe9.png"), together(portrait(EVE)))
    text = build_with(bundle, tmp_path).text
    assert "Files left out <i>caf?.png the face does not match cal's other pictures" in text
    assert "Other faces left out in 2024/party.png" in text
    assert "ann and annie score 1.00" in text


def test_a_stopped_build_reports_every_problem(bundle, tmp_path):
    album(tmp_path / "people" / "ann", ANN, 1)
    save(tmp_path / "people" / "bob" / "two.png", together(portrait(BOB), portrait(CAL)))
    save(tmp_path / "people" / "dora" / "wall.png", portrait(ANN) * 0)
    with pytest.raises(DoorfaceError, match=r"cannot tell who bob is.*; also not enrolled: dora \(see .*home\.html\)"):
        build_with(bundle, tmp_path)
    text = Page(tmp_path / "home.html").text
    assert "the bundle was not written" in text
    assert "no usable face of dora" in text
    assert not (tmp_path / "home").exists()


def test_any_name_keeps_its_spelling_and_stays_text(bundle, tmp_path):
    for name in NAMES:
        album(tmp_path / "people" / name, ANN, 1)
    page = build_with(bundle, tmp_path)
    people = [resident.person for resident in read_bundle(tmp_path / "home").residents]
    assert sorted(person.name for person in people) == sorted(map(normal_name, NAMES))
    assert len({person.id for person in people}) == len(NAMES)
    assert set(map(normal_name, NAMES)) <= set(page.texts)
    assert not page.tags & {"script", "b"}


@pytest.mark.parametrize(
    ("poses", "missing"),
    [
        ([(0, 0)], ["left", "right", "up", "down"]),
        ([(0, 0), (0, 30), (0, -45)], ["up", "down"]),
        ([(0, 0), (0, 30), (60, 0), (-60, 0)], ["right"]),
    ],
)
def test_the_missing_poses_are_those_that_the_photos_lack(learned, tmp_path, poses, missing):
    source = shared("data") / "pointing04"
    (tmp_path / "ann").mkdir()
    for row in csv.DictReader((source / "labels.csv").read_text().splitlines()):
        if (row["person"], row["series"]) == ("02", "1") and (int(row["tilt"]), int(row["pan"])) in poses:
            shutil.copy(source / row["file"], tmp_path / "ann")
    assert enrolled(tmp_path, learned).enrolments[0].missing_poses == missing
