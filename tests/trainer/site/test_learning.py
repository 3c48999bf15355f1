"""Learning from visits at `apply`: what is sent, what never is, and taking it back."""

import shutil
from datetime import datetime, timedelta, timezone

import pytest

from doorface.access.entries import Learned
from doorface.access.state import learned_for
from doorface.bundle.archive import read_bundle
from doorface.store.loader import BundleLoader
from doorface.vision.model.manifold import unit
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.learning import new_sightings
from doorface_trainer.doors.orders import send_waiting
from doorface_trainer.doors.visits import gather_all
from doorface_trainer.site import learning
from doorface_trainer.site.folder import Site
from doorface_trainer.site.learned import learned_record, learning_record
from doorface_trainer.site.settings import change_settings, read_settings
from drawn import KEPT
from households import FUTURE, PAST, Household, admitted, put_face
from measure.learning_site import OnePhotoSite
from sightings import come, looks, script_sightings, scripted

ANN, BEN = 0, 1


@pytest.fixture
def home(doors, monkeypatch):
    script_sightings(monkeypatch)
    return Household(doors, "porch", "back", ann=ANN, ben=BEN)


def poses(home, name="ann", door="porch"):
    """How many learned poses the door runs."""
    counts = {each.person.name: len(each.manifold.means) for each in admitted(BundleLoader(home.doors.store(door)))}
    return counts[name] - len(read_bundle(KEPT).residents[0].manifold.means)


def pictures(site):
    return sorted(path.name for path in site.glob("learned/*/*"))


def teach(home, *lights, site=None):
    names = [come(home.doors, "ann", looks(ANN, light)) for light in lights]
    home.must("apply", site=site)
    return names


def as_the_console_does(folder, later=timedelta()):
    with Fleet(Site(folder)) as fleet:
        gather_all(fleet, fleet.doors)
        learning.learn(fleet.site, new_sightings(fleet), datetime.now(timezone.utc) + later)
        send_waiting(fleet)


def test_one_visit_adds_one_entry_and_one_file_and_only_its_sighting_is_fetched(home):
    before, files = home.doors.site.log.read(), home.doors.state("back").files
    come(home.doors, "ben", looks(BEN), verdict="recognized")
    name = come(home.doors, "ann", looks(ANN))
    assert "Learned 1 picture(s) of ann" in home.must("apply").stderr
    home.must("apply")
    assert [type(each) for each in home.doors.site.log.read().entries[len(before.entries) :]] == [Learned]
    assert len(home.doors.state("back").files - files) == 1
    assert (poses(home, door="back"), poses(home, "ben"), pictures(home.site)) == (1, 0, [name])
    assert not list(home.site.glob("pulled/*/*"))
    ann, ben = read_bundle(home.doors.site.bundle).residents
    assert len(ann.manifold.means) == len(ben.manifold.means) + 1


def test_a_dry_run_learns_nothing_and_a_refused_plan_does_not_stop_it(home):
    come(home.doors, "ann", looks(ANN))
    put_face(home.people / "cleo", 2)
    home.must("apply", "--dry-run")
    assert poses(home) == 0
    assert home.run("apply", answer="n").returncode == 1
    assert (poses(home), home.lets_in()) == (1, {ANN: "ann", BEN: "ben"})


def test_no_edit_that_waits_goes_with_it(home):
    home.rules("ben", PAST)
    home.must("apply", "--keep-expired")
    home.rules("ben", FUTURE)
    put_face(home.people / "cleo", 2)
    put_face(home.people / "ann", 3)
    come(home.doors, "ann", looks(ANN))
    as_the_console_does(home.site)
    assert (poses(home), home.lets_in()) == (1, {ANN: "ann"})


def test_the_visit_of_someone_revoked_at_that_door_teaches_nothing(home):
    come(home.doors, "ann", looks(ANN))
    home.must("pull")
    home.must("revoke", "ann", "porch")
    home.must("apply")
    assert (home.lets_in(), poses(home, door="back")) == ({BEN: "ben"}, 0)


def test_a_revocation_erases_it_at_the_doors_and_a_reinstatement_brings_it_back(home):
    teach(home, 0)
    home.must("revoke", "ann")
    assert {path.name for path in home.doors.store("porch").files.folder.iterdir()} == home.doors.state("porch").files
    assert home.lets_in() == {BEN: "ben"}
    home.must("reinstate", "ann")
    assert poses(home) == 1


def test_it_does_not_undo_a_rollback(home):
    put_face(home.people / "ann", 3)
    home.must("apply", "--yes")
    come(home.doors, "ann", looks(3))
    home.must("apply")
    home.must("rollback", "--yes")
    come(home.doors, "ann", looks(3, 1))
    as_the_console_does(home.site)
    assert (home.lets_in(), poses(home), len(pictures(home.site))) == ({ANN: "ann", BEN: "ben"}, 0, 1)


def test_it_follows_new_pictures_of_the_same_face_and_goes_with_another_face(home):
    teach(home, 0)
    put_face(home.people / "ann", *[ANN] * 20, 5)
    home.must("apply")
    assert poses(home) == 1
    put_face(home.people / "ann", 3)
    home.must("apply", "--yes")
    assert (poses(home), pictures(home.site)) == (0, [])


def test_a_look_alike_ends_it_even_after_she_is_removed(home):
    teach(home, 0)
    put_face(home.people / "twin", *[ANN] * 3, 5)
    home.must("apply")
    assert (poses(home), pictures(home.site)) == (0, [])
    home.must("remove", "twin", "--yes")
    teach(home, 1)
    assert poses(home) == 0


def test_a_stranger_who_is_marked_but_not_sent_yet_is_not_learned(home):
    (home.site / "strangers" / "him.jpg").write_bytes(scripted(looks(ANN, 0, likeness=0.7)))
    come(home.doors, "ann", looks(ANN, 0))
    as_the_console_does(home.site)
    assert poses(home) == 0


def test_deleting_a_picture_takes_back_what_was_learned_through_it_and_nothing_else(home):
    first, other = teach(home, 0, 1)
    come(home.doors, "ann", unit(looks(ANN, 0) + 0.4 * looks(ANN, 2, likeness=0)))
    as_the_console_does(home.site, timedelta(days=100))
    assert [bool(each.through) for each in learned_record(home.doors.site, "ann").pictures] == [False, False, True]
    (home.site / "learned" / "ann" / first).unlink()
    home.must("apply")
    assert (poses(home), pictures(home.site)) == (1, [other])


@pytest.mark.parametrize("words", [["not-me"], ["this-is", "ben"]])
def test_correcting_a_visit_takes_its_picture_back(home, words):
    first, other = teach(home, 0, 1)
    home.must("review", *words, home.site / "learned" / "ann" / first)
    as_the_console_does(home.site)
    assert (poses(home), pictures(home.site)) == (1, [other])


def test_a_visit_that_was_corrected_first_is_not_learned(home):
    name = come(home.doors, "ann", looks(ANN))
    (home.people / "ben" / name).write_bytes(b"")
    as_the_console_does(home.site)
    assert poses(home) == 0


@pytest.mark.parametrize("whose", ["ann", "--all"])
def test_erasing_the_visits_erases_what_they_taught_and_later_ones_teach_again(home, whose):
    teach(home, 0)
    home.must("history", "erase", "ben")
    assert poses(home) == 1
    home.must("history", "erase", whose)
    assert (poses(home), pictures(home.site)) == (0, [])
    teach(home, 1)
    home.must("apply")
    assert poses(home) == 1


def test_a_removal_leaves_no_trace_even_while_her_picture_is_being_learned(home, monkeypatch):
    teach(home, 0)
    file = home.doors.site.files.content(home.doors.state("porch").members["ann"].learned)
    come(home.doors, "ann", looks(ANN, 1))
    real = learning.to_npz
    monkeypatch.setattr(learning, "to_npz", lambda arrays: home.must("remove", "ann", "--yes") and real(arrays))
    as_the_console_does(home.site)
    assert not pictures(home.site)
    assert home.traces(".ann.") + home.traces('"ann"') + home.traces("/ann") + home.traces(file) == []


def test_the_switch_erases_it_all_and_holds_in_every_copy(home):
    copy = home.copy()
    teach(home, 0, site=copy)
    change_settings(home.doors.site, {"learning": False})
    teach(home, 1)
    assert poses(home) == 0
    teach(home, 2, site=copy)
    assert (poses(home), pictures(copy), read_settings(Site(copy)).learning) == (0, [], False)
    change_settings(Site(copy), {"learning": True})
    home.must("apply", site=copy)
    assert poses(home) == 2
    home.must("apply")
    assert read_settings(home.doors.site).learning


def test_two_copies_that_learn_apart_lock_nobody_out_and_then_fall_silent(home):
    copy = home.copy()
    for site, door, away in ((home.site, "porch", "back"), (copy, "back", "porch")):
        home.doors.away = {away}
        come(home.doors, "ann", looks(ANN, len(door)), door)
        home.run("apply", site=site)
    home.doors.away = set()
    sizes = []
    for site in (home.site, copy) * 2:
        home.must("apply", "--yes", site=site)
        sizes.append(len(home.doors.store("porch").read().log.entries))
        assert home.lets_in() == home.lets_in("back") == {ANN: "ann", BEN: "ben"}
    assert (sizes[1], poses(home)) == (sizes[-1], 2)


def test_a_picture_that_one_copy_deletes_is_not_sent_again_by_the_other(home):
    first, other = teach(home, 0, 1)
    copy = home.copy()
    (home.site / "learned" / "ann" / first).unlink()
    home.doors.away = {"back"}
    home.run("apply")
    home.doors.away = {"porch"}
    come(home.doors, "ann", looks(ANN, 2), "back")
    home.run("apply", site=copy)
    home.doors.away = set()
    for _ in range(2):
        home.run("status", site=copy)
    # This copy has what the other learned only from the porch, so it needs consent to pass that on.
    assert (poses(home), poses(home, door="back")) == (1, 0)
    home.must("apply", "--yes", site=copy)
    assert (poses(home), first in pictures(copy), other in pictures(copy)) == (2, False, True)


def test_a_copy_that_has_learned_less_leaves_the_doors_what_they_have(home):
    copy = home.copy()
    teach(home, 0, 1)
    shutil.rmtree(home.doors.store("porch").sightings)
    teach(home, 2, site=copy)
    assert (poses(home), len(pictures(copy))) == (2, 1)


def test_a_door_that_lacks_the_learned_file_still_admits_her(home):
    teach(home, 0)
    (home.doors.store("porch").files.folder / home.doors.state("porch").members["ann"].learned).unlink()
    assert poses(home) == 0
    home.must("apply")
    assert poses(home) == 1


def test_half_a_year_of_visits_in_ever_new_lights_adds_few_entries(home):
    for week in range(0, 26, 2):
        come(home.doors, "ann", looks(ANN, week))
        as_the_console_does(home.site, timedelta(weeks=week))
    assert poses(home) == 6
    assert len(home.doors.site.log.read().of_kind(Learned)) == 8


def test_the_kept_records_open():
    site = Site(KEPT.parent / "learning-1")
    record, log = learned_record(site, "ann"), site.log.read()
    assert [(each.door, bool(each.through)) for each in record.pictures] == [("porch", False), ("porch", True)]
    assert learned_for(log, "ann", record.face).pictures == tuple(each.key for each in record.pictures)
    assert (len(learning_record(site).considered), site.log.fault) == (3, None)


def test_someone_enrolled_from_one_photo_scores_higher_after_a_live_visit_and_not_after_a_photos(study, tmp_path):
    home = OnePhotoSite(study, tmp_path, ["p00"])
    before = home.later_score(study, "p00")
    assert not home.visit(home.photo_visit("p00"))
    assert home.visit(home.live_visit("p00"))
    assert "Learned 1 picture(s)" in home.train("apply")
    assert len(list(home.store.sightings.iterdir())) == 2
    assert home.later_score(study, "p00") > before + 0.02
