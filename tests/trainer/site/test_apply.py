"""`doorface-train apply`, pending changes, guests and rollback."""

import shutil
import threading
from datetime import date, timedelta

import pytest

from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface_trainer.site.apply import apply_plan, plan_site
from doorface_trainer.site.hosts_editing import set_door_people
from doorface_trainer.site.pending import pending_changes
from doorface_trainer.site.people import rename_person, set_rules
from doorface_trainer.site.removing import remove_person, revoked_people
from enrolling import ANN, CAL, EVE, album
from sshd import rows
from stores import contents
from support import assert_refused, succeeded

BOTH = ["front", "back"]
YESTERDAY, NEXT_WEEK = (str(date.today() + timedelta(days)) for days in (-1, 7))


def pending(site):
    return {str(change): change.doors for change in pending_changes(site)}


def test_a_copy_of_the_folder_finds_the_doors_up_to_date(home):
    assert [(home.residents(name), home.state(name).current.site) for name in BOTH] == [({"Ann", "Bob"}, "elm")] * 2
    copy = shutil.copytree(home.site.folder, home.root / "copy")
    shutil.rmtree(home.site.folder / "people")
    assert all(row.startswith("ok already had") for row in rows(succeeded(home.train("apply", "-C", copy))).values())


def test_changes_are_pending_at_each_door_until_it_confirms_them_and_again_after_a_rollback(home):
    site = home.site
    assert pending(site) == {}
    album(site.people / "Cal", CAL, 2)
    album(site.people / "Ann", ANN, 3)
    album(site.strangers, EVE, 1)
    set_rules(site, "Bob", Rules(hours=("Tue 09:00-13:00",)))
    rename_person(site, "Bob", "Rob")
    changes = ["Update the pictures of Ann", "Add Cal", "Change the dates and hours of Rob", "Change a name to Rob"]
    changes.append("Update the marked strangers")
    assert pending(site) == dict.fromkeys(changes, BOTH)
    assert home.train("apply", answer="n").returncode == 1
    succeeded(home.train("apply", "--dry-run"))
    assert (pending(site), home.residents("front")) == (dict.fromkeys(changes, BOTH), {"Ann", "Bob"})
    home.away = {"back"}
    assert home.train("apply").returncode == 1
    assert pending(site) == {change: ["back"] for change in changes}
    home.away = set()
    succeeded(home.train("rollback"))
    assert (pending(site), home.residents("front")) == (dict.fromkeys(changes, BOTH), {"Ann", "Bob"})


def test_an_expired_guest_is_erased_only_if_agreed_and_returns_in_one_step(home):
    (home.site.people / "Bob" / "person.toml").write_text(f"# Ann's brother\nuntil = {YESTERDAY}\n")
    assert "--erase-expired" in succeeded(home.train("apply")).stderr
    succeeded(home.train("apply", "--yes", "--dry-run"))
    succeeded(home.train("apply", answer="n"))
    assert home.residents("front") == {"Ann", "Bob"}
    succeeded(home.train("apply", answer="y"))
    assert ([home.residents(name) for name in BOTH], pending(home.site)) == ([{"Ann"}] * 2, {})

    assert home.train("guest", "Bob", "--until", NEXT_WEEK, answer="n").returncode == 1
    assert (home.residents("front"), pending(home.site)) == ({"Ann"}, {"Add Bob": BOTH})
    succeeded(home.train("guest", "Bob", "--until", NEXT_WEEK))
    assert [list(home.state(name).current.rules.values()) for name in BOTH] == [[Rules(until=NEXT_WEEK)]] * 2
    assert (home.site.people / "Bob" / "person.toml").read_text() == f"# Ann's brother\nuntil = {NEXT_WEEK}\n"


def test_new_dates_do_not_bring_back_someone_who_was_revoked(home):
    set_rules(home.site, "Bob", Rules(until=YESTERDAY))
    succeeded(home.train("apply", "--yes"))
    succeeded(home.train("revoke", "Bob"))
    assert "leaves out the revoked Bob" in home.train("guest", "Bob", "--until", NEXT_WEEK).stdout
    assert home.residents("front") == {"Ann"}


def test_a_removal_leaves_no_face_and_reaches_a_door_later_even_if_the_build_fails(home):
    site, bob = home.site, home.state("front").find("Bob")
    set_door_people(site, "back", ["Ann", "Bob"])
    for name in (f"group-001-Bob/front@20260110T120000Z-1.{bob.id}.jpg", "clips/bob /front@first.mp4"):
        (site.pulled / name).parent.mkdir(parents=True)
        (site.pulled / name).touch()
    home.away = {"back"}
    assert home.train("remove", "Bob", "--yes").returncode == 1
    assert [(each.confirmed, each.waiting) for each in revoked_people(site)] == [(["front"], ["back"])]
    assert pending(site) == {"Erase Bob": ["back"]}
    assert {path.parts[1] for path in contents(site.folder) if path.suffix in (".png", ".jpg", ".mp4")} == {"Ann"}
    assert not site.bundle.exists() and not site.report.exists()
    home.away = set()
    (site.people / "Empty").mkdir()
    assert "holds no videos or photos" in home.train("apply").stderr
    assert (home.residents("back"), site.hosts().listed[1].people) == ({"Ann"}, ("Ann",))


def test_a_plan_is_refused_once_the_site_has_changed_under_it(home):
    album(home.site.people / "Cal", CAL, 2)
    plan = plan_site(home.site)
    remove_person(home.site, "Cal")
    with pytest.raises(DoorfaceError, match="plan again"):
        apply_plan(home.site, plan)
    assert home.residents("front") == {"Ann", "Bob"}


def test_a_second_rollout_is_refused_but_a_removal_is_not_held_up(home):
    running, over = threading.Event(), threading.Event()

    def roll_out():
        with home.site.applying():
            running.set()
            over.wait(60)

    threading.Thread(target=roll_out).start()
    try:
        assert running.wait(60)
        assert_refused(home.train("apply"), "another build or rollout is running")
        succeeded(home.train("remove", "Bob", "--yes"))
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
