"""A push applies the site's revocations, whoever knows of them, and keeps look-alikes apart."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from broker import Subscriber
from doorface.bundle.archive import Archive
from doorface_trainer.doors.fleet import Fleet
from doorface_trainer.doors.plan import plan_push
from doorface_trainer.doors.rollout import roll_out
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts_editing import editing_hosts, forget_door, set_door_people
from drawn import ANNA, BEN, CLEO, KEPT, NAMES
from local_doors import bundle_of, called, drawn, made_up
from sshd import rows
from stores import door as at_door
from support import assert_refused, succeeded

OTHERS = {BEN, CLEO}


@pytest.fixture
def site(doors):
    """Two doors that hold everyone."""
    for name in ("front", "back"):
        doors.add(name)
    succeeded(doors.train("push", KEPT))
    return doors


def test_the_workstation_alone_keeps_a_revoked_person_from_a_new_door(site):
    succeeded(site.train("revoke", ANNA))
    site.away = {"front", "back"}
    site.add("new")
    assert f"leaves out the revoked {ANNA}" in succeeded(site.train("push", KEPT, "new")).stdout
    assert site.residents("new") == OTHERS
    succeeded(at_door(site.store("new").folder, "install", KEPT))
    assert site.residents("new") == OTHERS


def test_another_door_alone_keeps_them_from_a_replaced_one(site):
    succeeded(site.train("revoke", ANNA))
    site.move_to("laptop")
    site.die("front")
    succeeded(site.train("push", KEPT, "front"))
    assert (site.residents("front"), site.state("front").revoked) == (OTHERS, (ANNA,))


def test_a_revocation_made_at_the_only_door_outlives_it(doors):
    doors.add("front")
    succeeded(doors.train("push", KEPT))
    succeeded(at_door(doors.store("front").folder, "revoke", ANNA))
    succeeded(doors.train("push", KEPT))
    doors.die("front")
    succeeded(doors.train("push", KEPT))
    assert doors.residents("front") == OTHERS


def test_the_same_pictures_under_a_new_name_are_kept_from_a_new_door(site, tmp_path):
    succeeded(site.train("revoke", ANNA))
    site.add("new")
    succeeded(site.train("push", bundle_of(tmp_path / "renamed", called(drawn(ANNA), "ann"), *map(drawn, OTHERS))))
    assert site.residents("new") == OTHERS


def test_a_door_that_missed_a_revocation_gets_it_with_the_next_push(site):
    site.away = {"back"}
    assert site.train("revoke", ANNA).returncode == 1
    site.away = set()
    assert f"erases {ANNA}" in succeeded(site.train("push", KEPT)).stdout
    assert site.residents("back") == OTHERS


@pytest.mark.parametrize("workstation", ["the same", "another"])
def test_a_revocation_at_one_door_spreads_to_no_other(site, workstation):
    succeeded(site.train("revoke", ANNA, "back"))
    set_door_people(site.site, "back", [BEN, CLEO])
    if workstation == "another":
        site.move_to("laptop")
    site.add("new")
    succeeded(site.train("push", KEPT))
    assert [site.residents(name) for name in ("front", "back", "new")] == [set(NAMES), OTHERS, set(NAMES)]


def test_a_reinstatement_reaches_a_door_that_was_away_and_is_not_undone_by_it(site):
    succeeded(site.train("revoke", ANNA))
    site.away = {"back"}
    assert site.train("reinstate", ANNA).returncode == 1
    site.away = set()
    site.add("new")
    succeeded(site.train("push", KEPT))
    assert [site.residents(name) for name in ("front", "back", "new")] == [set(NAMES)] * 3
    succeeded(at_door(site.store("back").folder, "revoke", ANNA))
    succeeded(site.train("push", KEPT))
    assert [site.residents(name) for name in ("front", "back")] == [set(NAMES), OTHERS]


def test_a_colleague_s_reinstatement_is_respected_but_a_replacement_filled_from_a_stick_is_not(site):
    succeeded(site.train("revoke", ANNA))
    succeeded(at_door(site.store("front").folder, "reinstate", ANNA))
    site.die("back")
    succeeded(at_door(site.store("back").folder, "install", KEPT))
    for _ in range(2):
        succeeded(site.train("push", KEPT))
        assert [site.residents(name) for name in ("front", "back")] == [set(NAMES), OTHERS]


def test_a_plan_that_waited_does_not_add_someone_who_was_revoked_meanwhile(site):
    site.add("new")
    with Fleet(Site.of_hosts(site.site.hosts()), ["new"]) as fleet:
        plan, site.away = plan_push(fleet, Archive.open(KEPT)), {"new"}
        site.train("revoke", ANNA)
        assert f"leaves out the revoked {ANNA}" in roll_out(plan)[0].detail
    assert site.residents("new") == OTHERS


def test_a_name_that_has_passed_to_another_person_revokes_its_present_owner(site, tmp_path):
    renamed = replace_name(drawn(ANNA), "annie")
    newcomer = replace_name(called(drawn(CLEO), "anna-2"), ANNA)
    succeeded(site.train("revoke", CLEO))
    succeeded(site.train("reinstate", CLEO))
    succeeded(site.train("push", bundle_of(tmp_path / "next", renamed, newcomer, drawn(BEN))))
    succeeded(site.train("revoke", ANNA))
    assert site.residents("front") == {"annie", BEN}


def replace_name(resident, name):
    return replace(resident, person=replace(resident.person, name=name))


def test_a_damaged_record_stops_a_push_but_no_revocation(site):
    Path("log.jsonl").write_bytes(Path("log.jsonl").read_bytes()[:-20])
    assert_refused(site.train("push", KEPT), "log.jsonl is damaged")
    assert "Not finished on this workstation" in succeeded(site.train("revoke", ANNA)).stderr
    assert site.residents("front") == OTHERS


def test_a_record_of_version_1_is_obeyed(doors, tmp_path):
    shutil.copy(KEPT.with_name("revocations-1.json"), "revocations.json")
    doors.add("new")
    succeeded(doors.train("push", bundle_of(tmp_path / "without", drawn(BEN), drawn(CLEO), day=1)))
    assert raised(doors, "new") == {CLEO: 0.6}
    succeeded(doors.train("push", KEPT))
    assert (doors.residents("new"), Path("revocations.json").exists()) == (OTHERS, False)


@pytest.fixture
def twins(tmp_path):
    """Bundles with and without Ada, who is Anna's twin."""
    residents = [made_up(ANNA, *range(10)), made_up("ben", 20)]
    ada = made_up("ada", *range(1, 11))
    return bundle_of(tmp_path / "both", ada, *residents), bundle_of(tmp_path / "one", *residents, day=3)


def raised(site, name):
    return {key: each.margin for key, each in site.state(name).members.items() if each.margin}


def test_a_twin_who_is_left_off_a_door_raises_her_sister_s_threshold_there(doors, twins):
    doors.add("front")
    doors.add("store", people=[ANNA, "ben"])
    succeeded(doors.train("push", twins[0]))
    assert (raised(doors, "front"), set(raised(doors, "store"))) == ({}, {ANNA})
    assert all(row.startswith("ok already had") for row in rows(succeeded(doors.train("push", twins[0]))).values())
    forget_door(doors.site, "front")
    doors.die("store")
    succeeded(doors.train("push", twins[1]))
    assert set(raised(doors, "store")) == {ANNA}


@pytest.mark.parametrize("memory", ["the workstation", "another door"])
def test_a_new_door_gets_the_threshold_after_the_twin_s_folder_has_gone(doors, twins, memory):
    doors.add("front")
    succeeded(doors.train("push", twins[0]))
    succeeded(doors.train("revoke", "ada"))
    if memory == "the workstation":
        forget_door(doors.site, "front")
    else:
        doors.move_to("laptop")
    doors.add("new")
    succeeded(doors.train("push", twins[1], "new"))
    assert set(raised(doors, "new")) == {ANNA}
    assert raised(doors, "new") == raised(doors, "front")


def test_an_outdated_door_is_told_to_upgrade_and_is_still_suspended_through_the_broker(site, port):
    with editing_hosts(site.site) as document:
        document["mqtt"] = f"mqtt://127.0.0.1:{port}"
    site.outdated = {"back"}
    assert "upgrade this door" in rows(site.train("push", KEPT))["back"]
    with Subscriber(port) as client:
        assert "upgrade this door" in rows(site.train("revoke", ANNA))["back"]
        assert f"doorface/back/suspend/{ANNA}" in {each.topic for each in client.so_far() if each.payload}


def test_without_a_hosts_file_one_folder_keeps_two_households_apart(doors, tmp_path, monkeypatch):
    for name, resident in (("elm", made_up("ann", 1)), ("oak", made_up("bob", 2))):
        doors.unlisted(name, "device_id = 'porch'")
        succeeded(doors.train("push", bundle_of(tmp_path / f"{name}.doorface", resident), name))
    assert [doors.residents(name) for name in ("elm", "oak")] == [{"ann"}, {"bob"}]
    assert b"ann" not in (doors.store("oak").folder / "state").read_bytes()
    succeeded(doors.train("revoke", "ann", "elm"))
    doors.die("elm")
    succeeded(doors.train("push", tmp_path / "elm.doorface", "elm"))
    assert doors.residents("elm") == set()
