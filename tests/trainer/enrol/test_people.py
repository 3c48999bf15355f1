"""Names, ids and rules in the people folder, and a build's result as data."""

import logging
import shutil

import pytest

from doorface.bundle.archive import read_bundle
from doorface.errors import DoorfaceError
from doorface.vision.model.events import Person
from doorface_trainer.enrol.build import Options, build, review
from doorface_trainer.enrol.people import find_people, person_id, scan_people, write_id
from doorface_trainer.networks.profile_models import profile_models
from enrolling import ANN, BOB, album, portrait, remarks, save


def people_in(root):
    return {folder.person for folder in scan_people(root)[0]}


def classic():
    return profile_models("classic")


def test_a_name_has_one_form_and_its_id_is_that_of_the_first_release(tmp_path):
    for name in ("Zoe\u0308", "bea "):
        (tmp_path / name).mkdir()
    assert people_in(tmp_path) == {Person("Zo\u00eb", "zoe_c6a12698"), Person("bea", person_id("bea "))}
    (tmp_path / "bea").mkdir()
    with pytest.raises(DoorfaceError, match=r"two folders .* spell the name 'bea'"):
        find_people(tmp_path)


def test_a_kept_id_survives_a_rename_and_is_not_given_to_a_newcomer_with_the_old_name(tmp_path):
    (tmp_path / "ann").mkdir()
    write_id(tmp_path / "ann", "ann")
    (tmp_path / "ann").rename(tmp_path / "Anna")
    (tmp_path / "ann").mkdir()
    assert people_in(tmp_path) == {Person("Anna", "ann"), Person("ann", "ann-2")}


def test_a_copied_or_faulty_id_is_refused(tmp_path):
    (tmp_path / "ann").mkdir()
    write_id(tmp_path / "ann", "ann")
    shutil.copytree(tmp_path / "ann", tmp_path / "bob")
    with pytest.raises(DoorfaceError, match="have the same id"):
        find_people(tmp_path)
    (tmp_path / "bob" / ".id").write_text("../ann")
    with pytest.raises(DoorfaceError, match="must hold an id"):
        find_people(tmp_path)


@pytest.mark.parametrize("name", ["person.toml", "Person.toml.txt"])
def test_a_persons_rules_reach_the_bundle_and_faulty_ones_stop_the_build(tmp_path, name):
    album(tmp_path / "people" / "ann", ANN, 1)
    rules = tmp_path / "people" / "ann" / name
    rules.write_text('until = 2027-01-10\nhours = ["Tue 09:00-13:00"]')
    (ann,) = build(tmp_path / "people", tmp_path / "home", "classic", classic, "home").enrolments
    assert not remarks(ann.verdicts)
    assert read_bundle(tmp_path / "home").rules["ann"].describe() == "until 2027-01-10, Tue 09:00-13:00"
    rules.write_text("untill = 2027-01-10")
    with pytest.raises(DoorfaceError, match="untill"):
        build(tmp_path / "people", tmp_path / "home", "classic", classic, "home")


def test_a_stopped_build_says_nothing_and_carries_everyones_result(tmp_path, capfd, caplog):
    caplog.set_level(logging.INFO, "doorface_trainer")
    people, steps = tmp_path / "people", []
    album(people / "ann", ANN, 2)
    save(people / "dora" / "wall.png", portrait(ANN) * 0)
    loose = save(people / "loose.png", portrait(BOB))
    outcome = review(
        people, scan_people(people)[0], "classic", classic(), Options(progress=lambda *step: steps.append(step))
    )
    ann, dora = outcome.enrolments
    assert ann.picture.startswith(b"\xff\xd8")
    assert "left" in ann.missing_poses
    assert remarks(dora.verdicts) == {"wall.png": "no face was found"}
    assert outcome.loose_files == [loose]
    assert steps == [(done, 3) for done in range(4)]
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


def test_a_review_writes_nothing_and_no_ones_problem_hides_the_others(tmp_path):
    for name in ("ann", "bob", "cal"):
        album(tmp_path / name, ANN, 1)
    (tmp_path / "bob" / "bad.mp4").write_bytes(b"junk" * 999)
    (tmp_path / "cal" / "person.toml").write_text("until = soon")
    (tmp_path / "dora").mkdir()
    before = set(tmp_path.rglob("*"))
    ann, bob, cal, dora = review(tmp_path, scan_people(tmp_path)[0], "classic", classic()).enrolments
    assert ann.resident
    assert bob.resident
    assert ["cannot decode" in problem for problem in bob.problems] == [True]
    assert "person.toml" in cal.problem
    assert "holds no videos or photos" in dora.problem
    assert set(tmp_path.rglob("*")) == before
