"""Editing a site's people and doors, and review decisions."""

import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from doorface.errors import DoorfaceError
from doorface_trainer.site.following import rename
from doorface_trainer.site.hosts_editing import add_door
from doorface_trainer.site.members import find_person, read_people
from doorface_trainer.site.people import add_file, add_person, delete_file
from doorface_trainer.site.pulled import pulled_groups
from doorface_trainer.site.review import decisions, undo
from doorface_trainer.site.settings import create_site
from enrolling import BOB, CAL, album
from stores import contents
from support import assert_refused, succeeded

HOSTS = '# The hub\r\nmqtt_username = "me"\r\n\r\n[doors.porch] # by the gate\r\npeople = ["Ann", "Bob"] # the two\r\n'


def members(site):
    return read_people(site).members


def folder_of(site, name):
    return read_people(site).with_id(find_person(site, name).id).folder


def rename_person(site, word, name):
    return rename(site, find_person(site, word).id, name)


@pytest.fixture
def site(doors):
    site = create_site(doors.site.folder)
    for name in ("Ann", "Bob"):
        add_person(site, name)
    return site


@pytest.mark.parametrize("name", ["../Eve", "Mum/Dad", "a\\b", ".x", "Carl Jr.", "C:x", '<b>"Al"', "con", "é" * 200])
def test_a_name_is_any_text_and_its_folder_stays_in_place(site, name):
    rename_person(site, "Bob", name)
    add_person(site, f"{name[:-1]}?")
    assert {each.person.name for each in members(site)} == {"Ann", name, f"{name[:-1]}?"}
    assert {each.folder.path.parent for each in members(site)} == {site.people}


@pytest.mark.parametrize("name", ["", " ", "a\nb", "x" * 300, "ann", "\ud800"])
def test_a_name_that_is_taken_or_is_not_one_line_is_refused(site, name):
    for attempt in (lambda: add_person(site, name), lambda: rename_person(site, "Bob", name)):
        with pytest.raises(DoorfaceError):
            attempt()
    assert [member.person.name for member in members(site)] == ["Ann", "Bob"]


def test_uploads_stay_in_the_person_s_folder_and_overwrite_nothing(site):
    ann, bob = (find_person(site, name).id for name in ("Ann", "Bob"))
    given = ["../../x.jpg", "C:\\fakepath\\x.jpg", "/x.jpg", ".x.jpg", "x\0.jpg", "x.jpg"]
    with ThreadPoolExecutor(3) as pool:
        saved = list(pool.map(lambda name: add_file(site, ann, name, io.BytesIO(name.encode())), given))
    assert {path.parent for path in saved} == {site.people / "Ann"}
    assert [path.read_bytes().decode() for path in saved] == given
    for attempt in (
        lambda: add_file(site, ann, "person.toml", io.BytesIO()),
        lambda: delete_file(site, bob, Path("../Ann/x.jpg")),
    ):
        with pytest.raises(DoorfaceError):
            attempt()
    delete_file(site, ann, Path("x.jpg"))
    assert len(folder_of(site, "Ann").files) == len(given) - 1


def test_edits_keep_the_hosts_file_s_comments_and_a_bad_one_changes_nothing(site):
    site.hosts_file.write_bytes(HOSTS.encode("utf-8-sig"))
    before = find_person(site, "Bob")
    assert rename_person(site, "Bob", "Rób #2").id == before.id
    renamed = HOSTS.replace("Bob", "Rób #2").encode()
    assert site.hosts_file.read_bytes() == renamed
    for device_id, host in (("porch", "x"), ("a/b", "x"), ("back", "-oProxyCommand=x"), ("back", "porch")):
        with pytest.raises(DoorfaceError, match="door"):
            add_door(site, device_id, host)
    assert site.hosts_file.read_bytes() == renamed
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add_door(site, f"door{number}", f"host{number}"), range(8)))
    assert (len(site.hosts().listed), site.hosts_file.read_bytes().startswith(renamed)) == (9, True)


def test_a_rename_by_hand_or_by_command_keeps_a_revocation(home):
    succeeded(home.train("revoke", "Bob"))
    assert_refused(home.train("rename", "Ann", "bob"), "already has")
    album((home.site.people / "Bob").rename(home.site.people / "Robert"), BOB, 3)
    home.add("new")
    succeeded(home.train("apply"))
    assert [home.residents(name) for name in ("front", "new")] == [{"Ann"}] * 2


@pytest.mark.parametrize("is_back_away", [False, True])
def test_another_person_with_a_removed_one_s_name_never_brings_the_old_face_back(home, is_back_away):
    old = {home.state("back").members[find_person(home.site, "Bob").id].file}
    home.away = {"back"} if is_back_away else set()
    home.train("remove", "Bob", "--yes")
    album(home.site.people / "Bob", CAL, 2)
    home.away = set()
    succeeded(home.train("apply"))
    assert home.residents("back") == {"Ann", "Bob"}
    assert not old & {path.name for path in home.store("back").files.folder.iterdir()}


@pytest.mark.parametrize(
    ("decision", "folder"),
    [(["this-is", "Ann"], "people/Ann/confirmed"), (["not-me"], "strangers"), (["new", "Cal"], "people/Cal")],
)
def test_a_decision_moves_a_group_and_undoing_it_restores_the_folder(doors, site, tmp_path, decision, folder):
    def media():
        return {path: content for path, content in contents(site.folder).items() if path.suffix == ".png"}

    album(site.pulled / "group-001", CAL, 2)
    elsewhere, before = album(tmp_path / "elsewhere", BOB, 1)[0], media()
    succeeded(doors.train("review", *decision, "pulled/group-001", elsewhere))
    assert {path.as_posix() for path in media()} == {f"{folder}/{name}.png" for name in ("0", "1", "0-2")}
    assert (pulled_groups(site), elsewhere.exists()) == ([], True)
    assert_refused(doors.train("review", "not-me", "pulled/group-001"), "reviewed already")
    rename_person(site, "Ann", "Anne")
    assert decisions(site)[0].id in succeeded(doors.train("review", "list")).stdout
    succeeded(doors.train("review", "undo"))
    assert (media(), [member.person.name for member in members(site)]) == (before, ["Anne", "Bob"])
    assert_refused(doors.train("review", "undo"), "no decision")


@pytest.mark.parametrize("folder", ["ungrouped", "seen-once", "unclear"])
def test_a_folder_of_several_people_is_never_taken_for_one(doors, site, folder):
    pictures = album(site.pulled / folder, CAL, 2)
    assert_refused(doors.train("review", "this-is", "Ann", site.pulled / folder), "several people")
    succeeded(doors.train("review", "this-is", "Ann", pictures[0]))
    assert len(folder_of(site, "Ann").sources) == 1


def test_undoing_a_new_person_whom_the_doors_have_erases_them_there(home):
    album(home.site.pulled / "group-001", CAL, 2)
    succeeded(home.train("review", "new", "Cal", "pulled/group-001"))
    succeeded(home.train("apply"))
    assert "Cal" in home.residents("front")
    undo(home.site)
    succeeded(home.train("apply"))
    assert home.residents("front") == {"Ann", "Bob"}
