"""`doorface-train apply`, pending changes, guests and rollback."""

import shutil
import threading
from datetime import date, timedelta

import pytest

from doorface.bundle.rules import Rules
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.plan import plan_site
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.doors.standing import read_standing
from doorface_trainer.site import local_files
from doorface_trainer.site.edits import edits
from doorface_trainer.site.hosts_editing import set_door_people
from doorface_trainer.site.members import find_person, read_people
from doorface_trainer.site.people import set_rules
from enrolling import ANN, CAL, EVE, album
from sshd import rows
from stores import contents
from support import assert_refused, succeeded

BOTH = ["front", "back"]
YESTERDAY, NEXT_WEEK = (str(date.today() + timedelta(days)) for days in (-1, 7))


def pending(site):
    """The edits that wait, and the doors that have not confirmed the log."""
    behind = [name for name in BOTH if read_standing(site, name).stage(site.log.read(), name) != "confirmed"]
    return [*map(str, edits(site, read_people(site).members)), *behind]


def id_of(site, name):
    return find_person(site, name).id


def test_a_copy_of_the_folder_finds_the_doors_up_to_date(home):
    assert [(home.residents(name), home.state(name).sent.site) for name in BOTH] == [({"Ann", "Bob"}, "elm")] * 2
    copy = shutil.copytree(home.site.folder, home.root / "copy")
    shutil.rmtree(home.site.folder / "people")
    assert all(row.startswith("ok already had") for row in rows(succeeded(home.train("apply", "-C", copy))).values())


def test_changes_are_pending_at_each_door_until_it_confirms_them_and_again_after_a_rollback(home):
    site = home.site
    assert pending(site) == []
    album(site.people / "Cal", CAL, 2)
    album(site.people / "Ann", ANN, 3)
    album(site.strangers, EVE, 1)
    set_rules(site, id_of(site, "Bob"), Rules(hours=("Tue 09:00-13:00",)))
    (site.people / "Bob").rename(site.people / "Rob")
    changes = ["Update the pictures of Ann", "Add Cal", "Change the dates and hours of Rob", "Rename someone to Rob"]
    changes.append("Update the marked strangers")
    assert pending(site) == changes
    assert home.train("apply", answer="n").returncode == 1
    succeeded(home.train("apply", "--dry-run"))
    assert (pending(site), home.residents("front")) == (changes, {"Ann", "Bob"})
    home.away = {"back"}
    assert home.train("apply").returncode == 1
    assert pending(site) == ["back"]
    home.away = set()
    succeeded(home.train("rollback", "--yes"))
    assert (pending(site), home.residents("front")) == (
        [f"Bring {name} into line with this site" for name in BOTH],
        {"Ann", "Bob"},
    )
    assert "no door runs" in home.train("rollback").stderr
    succeeded(home.train("apply"))
    assert (pending(site), home.residents("back")) == ([], {"Ann", "Rob", "Cal"})


def test_an_expired_guest_is_erased_only_if_agreed_and_returns_in_one_step(home):
    (home.site.people / "Bob" / "person.toml").write_text(f"# Ann's brother\nuntil = {YESTERDAY}\n")
    assert "--erase-expired" in succeeded(home.train("apply")).stderr
    succeeded(home.train("apply", "--yes", "--dry-run"))
    succeeded(home.train("apply", answer="n"))
    assert home.residents("front") == {"Ann", "Bob"}
    succeeded(home.train("apply", answer="y"))
    assert ([home.residents(name) for name in BOTH], pending(home.site)) == ([{"Ann"}] * 2, [])

    assert home.train("guest", "Bob", "--until", NEXT_WEEK, answer="n").returncode == 1
    assert (home.residents("front"), pending(home.site)) == (
        {"Ann"},
        ["Change the dates and hours of Bob", "Bring back Bob"],
    )
    succeeded(home.train("guest", "Bob", "--until", NEXT_WEEK))
    assert {home.state(name).members[id_of(home.site, "Bob")].rules for name in BOTH} == {Rules(until=NEXT_WEEK)}
    assert (home.site.people / "Bob" / "person.toml").read_text() == f"# Ann's brother\nuntil = {NEXT_WEEK}\n"


def test_new_dates_do_not_bring_back_someone_who_was_revoked(home):
    set_rules(home.site, id_of(home.site, "Bob"), Rules(until=YESTERDAY))
    succeeded(home.train("apply", "--yes"))
    succeeded(home.train("revoke", "Bob"))
    assert "leaves out the revoked Bob" in home.train("guest", "Bob", "--until", NEXT_WEEK).stdout
    assert home.residents("front") == {"Ann"}


def test_a_removal_leaves_no_face_and_reaches_a_door_later_even_if_the_build_fails(home):
    site, bob = home.site, find_person(home.site, "Bob")
    set_door_people(site, "back", ["Ann", "Bob"])
    for name in (f"group-001-Bob/front@20260110T120000Z-1.{bob.id}.jpg", "clips/bob /front@first.mp4"):
        (site.pulled / name).parent.mkdir(parents=True)
        (site.pulled / name).touch()
    home.away = {"back"}
    assert home.train("remove", "Bob", "--yes").returncode == 1
    assert pending(site) == ["Change who may use back", "back"]
    assert {path.parts[1] for path in contents(site.folder) if path.suffix in (".png", ".jpg", ".mp4")} == {"Ann"}
    assert not site.bundle.exists() and not site.report.exists()
    home.away = set()
    (site.people / "Empty").mkdir()
    assert "holds no videos or photos" in home.train("apply").stderr
    assert (home.residents("back"), site.hosts().listed[1].people) == ({"Ann"}, ("Ann",))


def test_a_plan_that_waited_does_not_add_someone_who_was_removed_meanwhile(home):
    album(home.site.people / "Cal", CAL, 2)
    with Fleet(home.site) as fleet:
        plan = plan_site(fleet)
        succeeded(home.train("remove", "Cal", "--yes"))
        roll_out(plan)
    assert home.residents("front") == {"Ann", "Bob"}
    assert {path.name for path in home.site.files.folder.iterdir()} == home.state("front").files


def test_a_second_build_waits_for_the_first_and_a_removal_does_not(home, monkeypatch):
    running, over = threading.Event(), threading.Event()

    def hold():
        with home.site.building():
            running.set()
            over.wait(60)

    threading.Thread(target=hold).start()
    try:
        assert running.wait(60)
        succeeded(home.train("remove", "Bob", "--yes"))
        with monkeypatch.context() as patch:
            patch.setattr(local_files, "LOCK_TIMEOUT_S", 0.1)
            assert_refused(home.train("apply"), "another build is still running")
        threading.Timer(2, over.set).start()
        succeeded(home.train("apply"))
        assert over.is_set()
    finally:
        over.set()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "is not a site folder"), ("nmae = 'elm'", "did you mean 'name'"), ("profile = 'x'", "one of learned")],
)
def test_a_bad_site_gets_a_line_that_names_the_cause(doors, content, cause):
    if content:
        doors.site.settings_file.write_text(content)
    assert_refused(doors.train("apply"), cause)
