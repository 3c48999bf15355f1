"""A removal holds: against a look-alike, an entry that cannot be deleted, another spelling and a damaged state."""

import io
import json
import math
import shlex
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from bad_bundles import with_files
from doorface.access.orders import revocation
from doorface.bundle.archive import Archive, write_bundle
from doorface.errors import DoorfaceError
from doorface.store.chores import install, reinstate, revoke, roll_back
from doorface.store.loader import BundleLoader
from doorface.store.store import Store
from doorface.vision.look_alikes import look_alike_margins, min_score
from doorface.vision.model.events import Person
from doorface.vision.profiles import thresholds_of
from drawn import ANNA, BEN, CLEO, KEPT, kept, make_bundle
from stores import at_boot, contents, door, keep_state
from support import assert_refused, succeeded

TWIN = Person("twin", "twin")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "state")


def anna_and_twin():
    anna = next(each for each in kept().residents if each.person.id == ANNA)
    return anna, replace(anna, person=TWIN, manifold=replace(anna.manifold, means=anna.manifold.means * 0.99))


def archive_of(tmp_path, residents, day=1):
    write_bundle(tmp_path / "twins", "home", f"2026-01-{day:02}T00:00:00+00:00", "gupta", kept().models, residents)
    return Archive.open(tmp_path / "twins")


def annas_threshold(loader):
    loader.poll()
    return next(each.min_score for each in loader.current.residents if each.person.id == ANNA)


@pytest.fixture(scope="module")
def raised():
    margin = look_alike_margins(anna_and_twin(), thresholds_of("gupta"))[TWIN.id][ANNA]
    return pytest.approx(min_score(margin, thresholds_of("gupta")), abs=0.002)


def test_a_revoked_twin_leaves_a_threshold_that_outlasts_her_file_bundles_rollback_and_restarts(
    store, tmp_path, raised
):
    both = archive_of(tmp_path, anna_and_twin())
    install(store, both)
    running = BundleLoader(store)
    assert annas_threshold(running) == -math.inf
    revoke(store, "twin")
    assert store.files.content(both.manifest.people[1].sha256) is None
    assert annas_threshold(running) == raised
    for change in (
        lambda: install(store, archive_of(tmp_path, anna_and_twin()[:1], day=2)),
        lambda: roll_back(store, False),
    ):
        change()
        assert annas_threshold(BundleLoader(store)) == raised
    reinstate(store, "twin")
    assert annas_threshold(running) == raised
    install(store, both)
    assert annas_threshold(running) == -math.inf


def test_the_daemon_finishes_a_revocation_that_was_killed_before_erasing(store, tmp_path, raised):
    install(store, both := archive_of(tmp_path, anna_and_twin()))
    stored = store.read()
    store.state_file.write(replace(stored, log=stored.log.merged([revocation(stored.log, TWIN.id)])))
    assert annas_threshold(BundleLoader(store)) == raised
    assert store.files.content(both.manifest.people[1].sha256) is None


def test_a_suspended_twin_raises_it_until_she_is_reinstated_also_without_a_store(store, tmp_path, raised):
    install(store, archive_of(tmp_path, anna_and_twin()))
    for loader in (BundleLoader.of_file(tmp_path / "twins"), BundleLoader(store)):
        loader.suspend(TWIN.id, "order")
        assert annas_threshold(loader) == raised
    assert annas_threshold(BundleLoader(store)) == raised
    reinstate(store, "twin")
    assert annas_threshold(loader) == -math.inf


@pytest.mark.parametrize("way", ["rolled back", "her file is damaged"])
def test_a_twin_whom_the_door_does_not_hold_raises_it(store, tmp_path, raised, way):
    install(store, archive_of(tmp_path, anna_and_twin()[:1]))
    install(store, both := archive_of(tmp_path, anna_and_twin(), day=2))
    if way == "rolled back":
        roll_back(store, False)
    else:
        (store.files.folder / both.manifest.people[1].sha256).write_bytes(b"rot")
    assert (at_boot(store.folder)[1], annas_threshold(BundleLoader(store))) == ({ANNA}, raised)


def test_an_entry_that_cannot_be_deleted_stops_no_revocation(store, monkeypatch):
    install(store, Archive.open(KEPT))
    (store.files.folder / "folder" / "inside").mkdir(parents=True)
    store.sightings.mkdir()
    stuck = store.sightings / "20260101T000000Z-1.anna.jpg"
    clip = store.new_clip(ANNA, "a")
    for path in (stuck, clip):
        path.write_bytes(b"face")
    unlink = Path.unlink

    def refusing(path, missing_ok=False):
        if path == stuck:
            raise PermissionError(13, "Permission denied")
        unlink(path, missing_ok)

    monkeypatch.setattr(Path, "unlink", refusing)
    assert_refused(door(store.folder, "revoke", ANNA), "revoked anna, but cannot erase", stuck.name)
    assert not clip.exists()
    assert "revoked and erased" in succeeded(door(store.folder, "revoke", CLEO)).stdout
    assert at_boot(store.folder)[1:] == ({BEN}, None)
    assert len(list(store.files.folder.iterdir())) == 3


def test_clips_go_whatever_the_spelling_that_they_were_recorded_under(store):
    install(store, Archive.open(KEPT))
    spellings = [BEN.lower(), f"{BEN} ", unicodedata.normalize("NFD", BEN), BEN.replace(" ", "  ")]
    assert len({store.new_clip(name, "x").name for name in spellings}) == 1
    for name in (*spellings, "Ben"):
        (store.clips / name).mkdir(exist_ok=True)
        (store.clips / name / "clip.mp4").write_bytes(b"face")
    succeeded(door(store.folder, "revoke", f"{BEN} "))
    assert [path.name for path in store.clips.iterdir()] == ["Ben"]
    with pytest.raises(DoorfaceError, match="has been taken off this door"):
        store.new_clip(BEN.upper(), "x")


def test_a_decomposed_name_in_an_old_bundle_or_state_is_published_composed(store):
    manifest = json.loads(Archive.open(KEPT).read("manifest.json"))
    people = [each | {"name": unicodedata.normalize("NFD", each["name"])} for each in manifest["people"]]
    bundle = Archive(io.BytesIO(with_files({}, people=people)), "old").unpack()
    install(store, Archive.open(KEPT))
    keep_state(store.folder, KEPT.with_name("state-1.json").read_bytes().replace(b"\\u00e9", b"e\\u0301"))
    assert {bundle.residents[0].person.name} == at_boot(store.folder)[1] == {BEN}


def damage(store, how):
    path = store.folder / "state"
    if how == "deleted":
        path.unlink()
    else:
        path.write_bytes(b"rot" * (2**20 if how == "overwritten" else 0))


@pytest.mark.parametrize("has_spare", [True, False])
@pytest.mark.parametrize("how", ["overwritten", "emptied", "deleted"])
def test_the_advice_for_a_damaged_state_works_and_brings_nobody_back(store, how, has_spare):
    install(store, Archive.open(KEPT))
    revoke(store, ANNA)
    damage(store, how)
    if not has_spare:
        (store.folder / "state.spare").unlink()
    files = contents(store.files.folder)
    _, names, problem = at_boot(store.folder)
    assert_refused(door(store.folder, "install", KEPT, "--force"), "doorface repair")
    assert (names, contents(store.files.folder)) == (set(), files)
    assert shlex.split(problem.split("`")[1]) == ["sudo", "doorface", "repair", "--state-dir", str(store.folder)]
    if not has_spare:
        assert_refused(door(store.folder, "repair"), "doorface repair BUNDLE")
    succeeded(door(store.folder, "repair", *[KEPT] * (not has_spare)))
    succeeded(door(store.folder, "install", KEPT))
    assert at_boot(store.folder)[1:] == ({BEN, CLEO}, None)


def test_a_suspension_of_someone_whom_the_door_does_not_hold_is_kept_but_not_reported(store, tmp_path):
    install(store, Archive.open(make_bundle(tmp_path / "bundle", ANNA)))
    loader = BundleLoader(store)
    loader.suspend(CLEO, "order")
    loader.poll()
    assert CLEO not in loader.state.members
    install(store, Archive.open(KEPT))
    loader.poll()
    assert (loader.state.members[CLEO].is_suspended, at_boot(store.folder)[1]) == (True, {ANNA, BEN})


def test_the_kept_state_of_version_2_opens_with_its_rules_and_thresholds(store):
    install(store, Archive.open(KEPT))
    keep_state(store.folder, KEPT.with_name("state-2.json").read_bytes())
    for _ in ("as it was", "once it has been written as a log"):
        loader = BundleLoader(Store(store.folder))
        assert (annas_threshold(loader), loader.state.revoked) == (0.9, (TWIN.id,))
        assert (
            loader.state.members[ANNA].rules.describe() == "from 2027-01-08 until 2027-01-10 14:00:00, Fri 22:00-02:00"
        )
