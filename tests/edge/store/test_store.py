"""`doorface install`, `rollback`, `revoke`, `reinstate` and `info`."""

import json
import os
import tempfile
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from bad_bundles import BAD
from doorface.bundle.archive import read_bundle, write_bundle
from doorface.bundle.manifest import sha256
from doorface.bundle.person_file import to_arrays
from doorface.errors import DoorfaceError
from doorface.files.npz import to_npz
from doorface.store.store import Store
from doorface.vision.model.events import Person
from drawn import ANNA, BEN, CLEO, KEPT, kept, make_bundle
from stores import at_boot, contents, door, keep_state
from support import assert_refused, command, succeeded


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def install(tmp_path, state):
    def run(*names, force=False, **details):
        return door(state, "install", make_bundle(tmp_path / "bundle", *names, **details), *["--force"] * force)

    return run


def file_of(name):
    return to_npz(to_arrays(next(each for each in kept().residents if each.person.name == name)))


def test_a_bundle_installs_from_standard_input_for_its_owner_alone(state):
    with KEPT.open("rb") as stick:
        result = succeeded(command("doorface", "install", "-", "--state-dir", state, stdin=stick, umask=0))
    assert result.stdout == f"installed {kept().id}: adds {ANNA}, {BEN}, {CLEO}\n"
    assert at_boot(state) == (kept().id, {ANNA, BEN, CLEO}, None)
    assert {path.stat().st_mode & 0o777 for path in (state, *state.rglob("*"))} == {0o700, 0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")
def test_under_sudo_the_files_go_to_the_service_user(state):
    # Not under pytest's own folder, which no other user may enter.
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, 12345, 12345)
        # The first install loads every module, in case this Python lies where only root can read it.
        install = "cli.main(['install', sys.argv[1], '--state-dir', each], standalone_mode=False)"
        code = f"import sys, doorface.cli as cli\nfor each in sys.argv[2:]: {install}"
        succeeded(command("python", "-c", code, KEPT, state, name))
        assert {(path.stat().st_uid, path.stat().st_gid) for path in Path(name).rglob("*")} == {(12345, 12345)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "state"
    succeeded(door(folder, "install", KEPT))
    return folder


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_bundle_is_refused_in_one_line_with_nothing_changed(installed, fault, capfd):
    make, cause = BAD[fault]
    before = contents(installed.parent)
    assert_refused(door(installed, "install", "-", "--force", stdin=make()), cause)
    assert contents(installed.parent) == before
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(("details", "cause"), [({"site": "shop", "day": 9}, "site 'shop'"), ({"day": 4}, "older")])
def test_another_site_or_an_older_date_needs_force(install, state, details, cause):
    succeeded(install(ANNA, day=5))
    assert_refused(install(ANNA, BEN, **details), cause, "--force")
    assert at_boot(state)[1] == {ANNA}
    succeeded(install(ANNA, BEN, force=True, **details))
    assert at_boot(state)[1] == {ANNA, BEN}


def test_not_even_force_drops_a_resident_who_is_not_revoked(install, state):
    succeeded(install(ANNA, BEN))
    assert_refused(install(ANNA, day=2, force=True), f"lacks {BEN}", "revoke")
    succeeded(door(state, "revoke", BEN))
    succeeded(install(ANNA, day=2))


def test_rollback_goes_back_one_step_even_after_installing_twice(install, state):
    assert_refused(door(state, "rollback"), "no earlier bundle")
    succeeded(install(ANNA))
    first = at_boot(state)
    succeeded(install(ANNA, BEN, day=2))
    assert "already had" in succeeded(install(ANNA, BEN, day=2)).stdout
    assert succeeded(door(state, "rollback")).stdout == f"rolled back to {first[0]}: erases {BEN}\n"
    assert at_boot(state) == first
    assert file_of(BEN) not in contents(state).values()
    assert_refused(door(state, "rollback"), "no earlier bundle")


def test_a_bundle_that_has_rotted_gives_way_to_the_one_before_and_can_be_repaired(install, state):
    succeeded(install(ANNA))
    first = at_boot(state)[0]
    succeeded(install(ANNA, BEN, day=2, models={"new.bin": b"new"}))
    second = at_boot(state)
    (state / "files" / sha256(b"new")).write_bytes(b"rot")
    bundle_id, names, problem = at_boot(state)
    assert (bundle_id, names) == (first, {ANNA})
    assert f"using the previous bundle {first}" in problem
    assert "damaged" in succeeded(door(state, "info")).stdout
    assert "repaired" in succeeded(install(ANNA, BEN, day=2, models={"new.bin": b"new"})).stdout
    assert at_boot(state) == second


def test_one_rotten_face_keeps_only_that_person_out(install, state):
    succeeded(install(ANNA, BEN))
    (state / "files" / sha256(file_of(BEN))).write_bytes(b"rot")
    assert at_boot(state)[1:] == ({ANNA}, f"the door lacks the face of {BEN}; send or install the bundle again")


def test_a_bundle_that_a_fast_clock_has_dated_holds_up_no_later_one(install, state, tmp_path):
    write_bundle(tmp_path / "fast", "home", "2099-01-01T00:00:00+00:00", "gupta", kept().models, kept().residents[:1])
    succeeded(door(state, "install", tmp_path / "fast"))
    succeeded(install(ANNA, BEN))


def test_rollback_never_leaves_a_working_bundle_for_a_rotten_one(install, state):
    succeeded(install(ANNA, models={"old.bin": b"old"}))
    succeeded(install(ANNA, day=2))
    (state / "files" / sha256(b"old")).unlink()
    before = at_boot(state)
    assert_refused(door(state, "rollback"), "is damaged")
    assert at_boot(state) == before


def test_nothing_brings_a_revoked_person_back_until_they_are_reinstated(install, state):
    succeeded(install(ANNA, BEN))
    succeeded(install(ANNA, BEN, CLEO, day=2))
    assert file_of(BEN) in contents(state).values()
    succeeded(door(state, "revoke", unicodedata.normalize("NFD", BEN)))
    for attempt in (
        lambda: door(state, "rollback"),
        lambda: install(ANNA, BEN, day=3),
        lambda: install(ANNA, BEN, force=True, site="shop"),
    ):
        result = succeeded(attempt())
        assert at_boot(state)[1] == {ANNA}
        assert file_of(BEN) not in contents(state).values()
    assert f"leaves out the revoked {BEN}" in result.stdout
    succeeded(door(state, "reinstate", BEN))
    assert at_boot(state)[1] == {ANNA}
    succeeded(install(ANNA, BEN, site="shop"))
    assert at_boot(state)[1] == {ANNA, BEN}


def test_a_stale_folder_under_another_name_stays_out(install, state, tmp_path):
    succeeded(install(ANNA, CLEO))
    succeeded(door(state, "revoke", ANNA))
    stale = read_bundle(tmp_path / "bundle")
    people = [
        replace(each, person=Person("Ann", "ann")) if each.person.id == ANNA else each for each in stale.residents
    ]
    write_bundle(tmp_path / "stale", stale.site, stale.created, stale.profile, stale.models, people)
    assert "leaves out the revoked Ann" in succeeded(door(state, "install", tmp_path / "stale")).stdout
    assert at_boot(state)[1] == {CLEO}


def test_revoking_erases_a_persons_sightings_and_clips_and_nobody_elses(install, state):
    succeeded(install(ANNA, CLEO))
    store = Store(state)
    store.sightings.mkdir()
    theirs = [store.new_clip(ANNA, "a"), store.sightings / "20260101T000000Z-1.anna.jpg"]
    others = [store.new_clip(CLEO, "c"), store.sightings / "20260101T000000Z-2.cleo.jpg"]
    for path in theirs + others:
        path.write_bytes(b"face")
    succeeded(door(state, "revoke", ANNA))
    assert [path.exists() for path in theirs + others] == [False, False, True, True]
    with pytest.raises(DoorfaceError, match="has been taken off this door"):
        store.new_clip(ANNA, "again")


def test_the_last_resident_can_be_revoked_twice_and_a_misspelt_one_never(install, state):
    succeeded(install(ANNA))
    assert_refused(door(state, "revoke", "Ana"), "nobody called 'Ana'", "people are: anna")
    for _ in range(2):
        succeeded(door(state, "revoke", ANNA))
    assert at_boot(state)[1:] == (set(), None)


def test_info_shows_a_file_or_the_door(state):
    assert "none is installed" in succeeded(door(state, "info")).stdout
    assert not state.exists()
    of_file = succeeded(door(state, "info", KEPT)).stdout
    for fact in (kept().id, "home", "2026-01-01", "gupta", ANNA, BEN, CLEO, "cascade.xml", "pose.onnx"):
        assert fact in of_file
    succeeded(door(state, "install", KEPT))
    assert sorted(succeeded(door(state, "info")).stdout.splitlines()) == sorted(of_file.splitlines())
    succeeded(door(state, "revoke", CLEO))
    rows = [line.split() for line in succeeded(door(state, "info")).stdout.splitlines()]
    assert ["revoked", CLEO] in rows and ["person", CLEO] not in rows


def test_a_name_cannot_steer_the_terminal(state, tmp_path):
    assert (
        "a\\x1b[2J\\nb" in succeeded(door(state, "info", make_bundle(tmp_path / "b", ANNA, site="a\x1b[2J\nb"))).stdout
    )


def test_the_kept_state_of_version_1_opens_and_a_later_one_asks_for_an_upgrade(state):
    succeeded(door(state, "install", KEPT))
    line = KEPT.with_name("state-1.json").read_bytes()
    keep_state(state, line)
    assert at_boot(state) == (kept().id, {BEN}, None)
    assert "leaves out the revoked cleo; keeps suspended anna" in succeeded(door(state, "install", KEPT)).stdout
    keep_state(state, f"{json.dumps(json.loads(line) | {'version': 4})}\n".encode())
    assert_refused(door(state, "info"), "newer doorface")
