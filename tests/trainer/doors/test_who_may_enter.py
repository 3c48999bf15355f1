"""Chores after which a door once let the wrong person in, or a command claimed what had not happened."""

import json
import shutil
from datetime import datetime, timedelta, timezone

import pytest

from doorface.access import entries
from doorface.store.history.database import HISTORY_FILE, open_history
from doorface.store.history.visit import Visit
from doorface_trainer.enrol.recovered import RECOVERED
from doorface_trainer.site import erasing, offer
from doorface_trainer.site.hosts_editing import set_door_people
from doorface_trainer.site.members import find_person, read_people
from households import FUTURE, PAST, Household, put_face
from scripted_door import rows as visits_at
from scripted_door import time_zone
from sshd import rows
from stores import door as at_door
from support import assert_refused, succeeded

ANN, BEN, CLEO, EVE = range(4)
EVERYONE = {ANN: "Ann", BEN: "Benedikt", CLEO: "Cleo"}
TWINS = range(4, 14), range(5, 15)


@pytest.fixture
def home(doors):
    return Household(doors, "porch", "back", Ann=ANN, Benedikt=BEN, Cleo=CLEO)


def visit(home, name, door="porch", number=1):
    person = find_person(home.doors.site, name)
    with open_history(home.doors.store(door).folder / HISTORY_FILE, create=True, is_door=True) as history:
        history.add([Visit(f"{number:016x}", door, 10**12, 10**12, "recognized", person.name, person.id)])


@pytest.mark.parametrize("chore", [("remove", "Ann", "--yes"), ("revoke", "Ann")])
def test_an_old_name_means_whoever_has_it_now(home, chore):
    home.must("rename", "Ann", "Annie")
    put_face(home.people / "Ann", EVE)
    home.must("apply")
    home.must(*chore)
    assert home.lets_in() == EVERYONE | {ANN: "Annie"}
    assert (home.people / "Annie" / RECOVERED).exists()


def test_new_dates_and_erasing_visits_go_to_the_present_owner_of_a_name_too(home):
    visit(home, "Ann")
    home.must("rename", "Ann", "Annie")
    put_face(home.people / "Ann", EVE)
    home.must("apply")
    visit(home, "Ann", number=2)
    home.must("guest", "Ann", "--from", "2098-01-01", "--until", "2099-01-01")
    home.must("history", "erase", "Ann")
    assert home.lets_in() == EVERYONE | {ANN: "Annie"}
    assert [each.visit[-1] for each in visits_at(home.doors.store("porch").folder)] == ["1"]


def test_a_name_that_has_changed_hands_unknown_to_this_copy_is_refused(home):
    older = home.copy()
    home.must("rename", "Ann", "Annie")
    put_face(home.people / "Ann", EVE)
    home.must("apply")
    assert_refused(home.run("remove", "Ann", "--yes", site=older), "could mean")
    assert len(home.lets_in()) == 4


def test_a_door_s_list_goes_on_meaning_a_person_whose_folder_was_renamed_by_hand(home):
    set_door_people(home.doors.site, "back", ["Ann"])
    home.must("apply")
    (home.people / "Ann").rename(home.people / "Annie")
    put_face(home.people / "Ann", EVE)
    home.must("apply")
    assert (home.lets_in("back"), home.doors.site.hosts().listed[1].people) == ({ANN: "Annie"}, ("Annie",))


def test_a_door_s_list_keeps_both_when_one_person_is_renamed_to_another_s_id(home):
    set_door_people(home.doors.site, "back", ["Ann", "Benedikt"])
    home.must("apply")
    own_id = read_people(home.doors.site).members[0].person.id
    home.must("rename", "Ann", "Mum")
    home.must("rename", "Benedikt", own_id)
    for _ in range(2):
        home.must("apply")
        assert set(home.lets_in("back").values()) == {"Mum", own_id}


@pytest.mark.parametrize("own_edit", [None, "until = 2098-01-01\n"])
@pytest.mark.parametrize("away", [set(), {"porch", "back"}])
def test_an_older_copy_does_not_undo_a_shortened_stay(home, own_edit, away):
    home.rules("Cleo", FUTURE)
    home.must("apply")
    older = home.copy()
    home.rules("Cleo", PAST)
    home.must("apply", "--keep-expired")
    if own_edit:
        home.rules("Cleo", own_edit, older)
    for absent in (away, set()):
        home.doors.away = absent
        home.run("apply", "--yes", "--keep-expired", site=older)
    assert CLEO not in home.lets_in()
    assert PAST in (older / "people" / "Cleo" / "person.toml").read_text()
    home.must("guest", "Cleo", "--until", "2099-01-01", site=older)
    assert CLEO in home.lets_in()


def test_an_older_copy_undoes_no_shorter_list_new_face_or_addition(home):
    older = home.copy()
    set_door_people(home.doors.site, "back", ["Ann"])
    put_face(home.people / "Ann", EVE)
    put_face(home.people / "Dan", 5)
    home.must("apply", "--yes")
    home.must("apply", "--yes", site=older)
    assert (home.lets_in("back"), set(home.lets_in())) == ({EVE: "Ann"}, {EVE, BEN, CLEO, 5})
    assert (older / "people" / "Dan").is_dir()


def test_two_copies_that_give_one_person_different_faces_keep_both_out_until_someone_decides(home):
    other = home.copy()
    for site, face, away in ((home.site, EVE, "back"), (other, 5, "porch")):
        home.doors.away = {away}
        put_face(site / "people" / "Ann", face)
        home.run("apply", "--yes", site=site)
    home.doors.away = set()
    assert "ANOTHER FACE" in home.run("apply").stderr
    assert set(home.lets_in()) == set(home.lets_in("back")) == {BEN, CLEO}
    home.must("apply", "--yes")
    assert set(home.lets_in("back")) == {EVE, BEN, CLEO}


def test_a_revocation_at_one_door_does_not_let_a_script_swap_the_face_at_another(home):
    other = home.copy()
    put_face(other / "people" / "Dan", 6)
    home.must("apply", site=other)
    home.must("revoke", "Dan", "porch", site=other)
    home.doors.away = {"back"}
    home.run("status")
    put_face(home.people / "Dan", EVE)
    assert "cannot compare" in home.run("apply").stderr
    home.doors.away = set()
    home.run("status")
    assert set(home.lets_in("back")) == {ANN, BEN, CLEO, 6}


def test_new_dates_do_not_bring_a_guest_back_to_a_door_where_she_was_revoked(home):
    home.must("revoke", "Cleo", "back")
    home.rules("Cleo", PAST)
    home.must("apply", "--yes")
    home.must("guest", "Cleo", "--until", "2099-01-01")
    assert (CLEO in home.lets_in(), CLEO in home.lets_in("back")) == (True, False)


@pytest.mark.parametrize("chore", [("remove", "Cleo", "--yes"), ("revoke", "Cleo")])
def test_a_reinstatement_that_waits_for_a_door_does_not_outlast_a_later_removal(home, chore):
    home.must("revoke", "Cleo")
    colleague, home.doors.away = home.copy(), {"porch", "back"}
    home.run("reinstate", "Cleo")
    home.doors.away = set()
    home.must(*chore, site=colleague)
    home.run("apply")
    assert CLEO not in home.lets_in() | home.lets_in("back")


@pytest.mark.parametrize("where", ["the site", "the door"])
def test_a_rollback_brings_back_neither_an_outsider_s_face_nor_longer_dates_without_consent(home, where):
    def roll_back(*options):
        return (
            home.run("rollback", *options)
            if where == "the site"
            else at_door(home.doors.store("porch").folder, "rollback", *options)
        )

    for face, rules in ((EVE, FUTURE), (ANN, PAST)):
        put_face(home.people / "Ann", face)
        home.rules("Cleo", rules)
        home.must("apply", "--yes", "--keep-expired")
    refused = roll_back()
    assert (refused.returncode, "ANOTHER FACE" in refused.stderr, "WIDENS" in refused.stderr) == (1, True, True)
    assert set(home.lets_in()) == {ANN, BEN}
    succeeded(roll_back("--yes"))
    assert set(home.lets_in()) == {EVE, BEN, CLEO}


@pytest.mark.parametrize("left", ["", "# Cleo's stay\n", "hours = ['daily']\n", None])
def test_lost_rules_let_no_expired_guest_in_and_hold_up_no_other_change(home, left):
    home.rules("Cleo", PAST)
    home.must("apply", "--erase-expired")
    home.rules("Cleo", left or "")
    if left is None:
        (home.people / "Cleo" / "person.toml").unlink()
    home.rules("Ann", PAST)
    for _ in range(2):
        assert "LIFTS" in home.run("apply").stderr
        assert set(home.lets_in()) == {BEN}
    home.must("apply", "--yes")
    assert set(home.lets_in()) == {BEN, CLEO}


@pytest.mark.parametrize(
    "path",
    [
        *("people/Eve/photos/person.toml", "people/person.toml", "people/Eve.toml", "person.toml"),
        *("people/Eve/persons.toml", "people/Eve/person.tml", "people/Eve/dates.txt", "people/Eve/person.toml.rtf"),
        *("people/Eve/person (conflicted copy).toml", "people/Eve/person.sync-conflict-20270101-1.toml"),
        "people/Eve/person.toml",
    ],
)
def test_a_misplaced_misnamed_conflicted_or_empty_file_leaves_no_new_guest_unlimited(home, path):
    put_face(home.people / "Eve", EVE)
    (home.site / path).parent.mkdir(exist_ok=True)
    (home.site / path).write_text("" if path == "people/Eve/person.toml" else PAST)
    refused = home.run("apply", "--yes")
    assert (refused.returncode, path.rpartition("/")[2] in refused.stderr, home.lets_in()) == (1, True, EVERYONE)


def test_a_door_that_is_restored_from_an_image_loses_whoever_was_revoked_since(home):
    restore = home.image("porch")
    home.must("revoke", "Cleo")
    home.must("remove", "Benedikt", "--yes")
    restore()
    assert "porch: erases Benedikt, Cleo" in home.must("apply").stderr
    assert home.lets_in() == {ANN: "Ann"}


def test_a_revocation_at_a_door_outlasts_its_card(home):
    restore = home.image("porch")
    succeeded(at_door(home.doors.store("porch").folder, "revoke", "Cleo"))
    home.run("status")
    restore()
    home.must("apply")
    assert (CLEO in home.lets_in(), CLEO in home.lets_in("back")) == (False, True)


@pytest.mark.parametrize("next_step", [("apply",), ("remove", "Cleo", "--yes")])
def test_a_removal_that_is_killed_half_way_enrols_nobody(home, monkeypatch, next_step):
    def die(paths):
        for path in paths:
            if path.name.startswith(erasing.TRASH_PREFIX):
                (path / ".id").unlink()
                raise KeyboardInterrupt

    home.doors.away = {"porch", "back"}
    with monkeypatch.context() as patch:
        patch.setattr(erasing, "_erase", die)
        home.run("remove", "Cleo", "--yes")
    home.doors.away = set()
    home.must(*next_step)
    assert (CLEO in home.lets_in(), len(list(home.people.iterdir()))) == (False, 2)


def test_a_script_adds_people_and_changes_dates_but_lets_no_other_face_in(home):
    put_face(home.people / "Ann", EVE)
    put_face(home.people / "Dan", 5)
    home.rules("Cleo", PAST)
    refused = home.run("apply")
    assert (refused.returncode, "lets ANOTHER FACE in as Ann; --yes" in refused.stderr) == (1, True)
    assert set(home.lets_in()) == {ANN, BEN, 5}


def test_one_apply_from_a_fast_clock_does_no_lasting_harm(home, monkeypatch):
    class Fast(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=400)

    home.rules("Cleo", f"until = {datetime.now().date() + timedelta(days=30)}\n")
    with monkeypatch.context() as patch:
        for module in (entries, offer, "doorface_trainer.doors.orders", "doorface_trainer.doors.plan"):
            patch.setattr(f"{getattr(module, '__name__', module)}.datetime", Fast)
        home.must("apply", "--yes")
    assert home.lets_in() == EVERYONE
    home.rules("Cleo", PAST)
    home.must("apply", "--keep-expired")
    assert CLEO not in home.lets_in()


def test_dates_go_by_the_site_s_time_zone_at_a_door_that_is_still_on_utc(home):
    ended = datetime.now(timezone(timedelta(hours=9))) - timedelta(hours=1)
    home.rules("Cleo", f"until = {ended:%Y-%m-%d %H:%M:%S}\n")
    with time_zone("Asia/Tokyo"):
        assert "has ended" in home.must("apply").stderr
    with time_zone("UTC"):
        assert CLEO not in home.lets_in()
    assert 'time_zone = "Asia/Tokyo"' in home.doors.site.settings_file.read_text()


def test_a_twin_who_is_removed_second_raises_her_sister_s_threshold_at_a_replacement_door(home):
    for name, seeds in zip(("Ada", "Ida"), TWINS, strict=True):
        put_face(home.people / name, *seeds)
    home.must("apply")
    home.must("remove", "Cleo", "--yes")
    home.must("remove", "Ada", "--yes")
    home.doors.die("porch")
    home.must("apply")
    assert [each.person.name for each in home.doors.state("porch").members.values() if each.margin] == ["Ida"]


def test_someone_who_is_added_afresh_gets_in_and_inherits_no_visits(home):
    visit(home, "Cleo")
    home.must("remove", "Cleo", "--yes")
    put_face(home.people / "Cleo", CLEO)
    home.must("apply")
    assert home.lets_in() == EVERYONE
    assert (home.must("history", "--person", "Cleo", "--json").stdout, "Cleo" in home.must("history").stdout) == (
        "",
        True,
    )


def test_a_deleted_folder_and_a_synced_disk_s_copy_block_neither_a_send_nor_a_removal(home):
    shutil.rmtree(home.people / "Cleo")
    put_face(home.people / "Dan", 5)
    assert "No pictures here of Cleo" in home.must("apply").stderr
    shutil.copytree(home.people / "Ann", home.people / "Ann (conflicted copy)")
    home.rules("Dan", PAST)
    assert "same id" in home.run("apply").stderr
    assert home.lets_in() == EVERYONE
    for name in ("Cleo", "Ann"):
        home.must("remove", name, "--yes")
    assert (home.lets_in(), sorted(path.name for path in home.people.iterdir())) == (
        {BEN: "Benedikt"},
        ["Benedikt", "Dan"],
    )


def test_a_removed_person_s_folder_that_is_put_back_is_neither_enrolled_nor_deleted(home):
    backup = home.copy()
    home.must("remove", "Cleo", "--yes")
    shutil.move(backup / "people" / "Cleo", home.people)
    assert "someone who was removed" in home.run("apply").stderr
    assert (CLEO in home.lets_in(), (home.people / "Cleo" / RECOVERED).exists()) == (False, True)


def test_after_a_removal_no_file_of_any_copy_or_door_holds_the_face_or_any_name_that_the_person_had(home):
    person = find_person(home.doors.site, "Benedikt")
    face = home.doors.store("porch").files.content(home.doors.state("porch").members[person.id].file)
    set_door_people(home.doors.site, "back", ["Ann", "Benedikt"])
    for door in ("porch", "back"):
        store = home.doors.store(door)
        store.new_clip("benedikt", "first").write_bytes(b"the clip")
        store.sightings.mkdir()
        (store.sightings / f"20270101T000000Z-1.{person.id}.jpg").write_bytes(b"his sighting")
    home.must("pull", "porch")
    home.must("rename", "Benedikt", "Quentin")
    home.must("apply")
    visit(home, "Quentin", "back")
    older, home.doors.away = home.copy(), {"back"}
    home.run("remove", "Quentin", answer="y\ny")
    home.doors.away = set()
    home.must("pull", site=older)
    for trace in ("benedikt", "quentin", face, b"the clip", b"his sighting"):
        assert home.traces(trace) == []
    assert visits_at(home.doors.store("back").folder) == []


def test_a_door_of_another_site_with_the_same_name_is_refused(home, doors):
    doors.move_to("oak", with_hosts=False)
    other = Household(doors, "gate", Eve=EVE)
    doors.add("porch")
    assert "another site" in rows(other.run("apply", "--yes"))["porch"]
    assert (home.lets_in(), other.lets_in("gate")) == (EVERYONE, {EVE: "Eve"})
    other.must("apply", "--force")
    assert (home.lets_in(), other.lets_in("gate")) == ({EVE: "Eve"}, {EVE: "Eve"})


def test_a_new_door_gets_nobody_before_its_list_has_been_applied(home):
    home.doors.add("shed", people=["Ann"])
    home.run("status")
    assert home.lets_in("shed") == {}
    home.must("apply")
    assert home.lets_in("shed") == {ANN: "Ann"}


def test_apply_for_one_door_leaves_the_others_until_their_turn(home):
    put_face(home.people / "Eve", EVE)
    home.must("apply", "porch")
    home.run("status")
    assert (EVE in home.lets_in(), EVE in home.lets_in("back")) == (True, False)
    home.must("apply")
    assert EVE in home.lets_in("back")


def test_apply_says_when_the_visits_could_not_be_copied(home):
    (home.doors.store("porch").folder / HISTORY_FILE).write_bytes(b"rot" * 1000)
    assert "were not copied" in rows(home.run("apply"))["porch"]


def test_the_log_says_who_changed_what_and_when_each_door_confirmed_it(home):
    home.must("rename", "Ann", "=Ann")
    home.doors.away = {"back"}
    home.run("revoke", "Cleo")
    found = [json.loads(line) for line in home.must("log", "--json").stdout.splitlines()]
    assert [each["what"] for each in found[-2:]] == ["Renamed Ann to =Ann", "Revoked Cleo"]
    assert [bool(time) for time in found[-1]["confirmed"].values()] == [True, False]
    assert all("@" in each["by"] for each in found)
    home.doors.away = set()
    assert home.must("log", "--csv").stdout.splitlines()[-1].count("back ") == 1
