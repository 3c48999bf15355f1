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
from doorface.bundle.archive import Archive, read_bundle, write_bundle
from doorface.bundle.manifest import sha256
from doorface.bundle.rules import Rules
from doorface.errors import DoorfaceError
from doorface.store.loader import BundleLoader
from doorface.store.look_alikes import thresholds_for
from doorface.store.state import Revocation, State
from doorface.store.state_file import HALF_BYTES
from doorface.store.store import Store
from doorface.vision.model.events import Person
from drawn import ANNA, BEN, CLEO, KEPT, kept, make_bundle
from stores import at_boot, contents, door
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
    anna, twin = anna_and_twin()
    return pytest.approx(thresholds_for("gupta", [twin], [anna])[TWIN.id][ANNA], abs=0.002)


def test_a_revoked_twin_leaves_a_threshold_that_outlasts_her_file_bundles_rollback_and_restarts(
    store, tmp_path, raised
):
    both = archive_of(tmp_path, anna_and_twin())
    store.install(both)
    running = BundleLoader(store)
    assert annas_threshold(running) == -math.inf
    store.revoke(TWIN)
    assert store.content(both.manifest.people[1].sha256) is None
    assert annas_threshold(running) == raised
    for change in (
        lambda: store.install(archive_of(tmp_path, anna_and_twin()[:1], day=2)),
        store.roll_back,
        lambda: store.reinstate(TWIN),
    ):
        change()
        assert annas_threshold(BundleLoader(store)) == raised
    store.install(both)
    assert annas_threshold(running) == -math.inf


def test_a_revocation_that_was_killed_before_erasing_raises_the_threshold_too(store, tmp_path, raised):
    store.install(archive_of(tmp_path, anna_and_twin()))
    store.state_file.change(lambda state: state.revoking(TWIN))
    assert [annas_threshold(BundleLoader(store)) for _ in range(2)] == [raised, raised]
    assert not store.files.unused(store.state_file.read())


def test_a_suspended_twin_raises_it_until_she_is_reinstated_also_without_a_store(store, tmp_path, raised):
    store.install(archive_of(tmp_path, anna_and_twin()))
    for loader in (BundleLoader.of_file(tmp_path / "twins"), BundleLoader(store)):
        loader.suspend(TWIN.id, "order")
        assert annas_threshold(loader) == raised
    assert annas_threshold(BundleLoader(store)) == raised
    store.reinstate(TWIN)
    assert annas_threshold(loader) == -math.inf


@pytest.mark.parametrize("way", ["left off", "left off an update", "revoked by the site", "rolled back"])
def test_a_twin_whom_the_door_does_not_hold_raises_it(store, tmp_path, raised, way):
    anna, twin = anna_and_twin()
    both = archive_of(tmp_path, [anna, twin], day=2)
    if way == "left off":
        store.install(both, [ANNA])
    elif way == "left off an update":
        update = Archive(io.BytesIO(both.update(list(both.manifest.only({ANNA}).files))), "sent")
        store.install(update, [ANNA], look_alikes=thresholds_for("gupta", [twin], [anna]))
    elif way == "revoked by the site":
        store.install(both, revoked={TWIN.id: Revocation(TWIN.name)})
    else:
        store.install(archive_of(tmp_path, [anna]))
        store.install(both)
        store.roll_back()
    assert (at_boot(store.folder)[1], annas_threshold(BundleLoader(store))) == ({ANNA}, raised)


def test_an_entry_that_cannot_be_deleted_stops_no_revocation(store, monkeypatch):
    store.install(Archive.open(KEPT))
    (store.files.folder / "folder" / "inside").mkdir(parents=True)
    store.sightings.mkdir()
    stuck = store.sightings / "20260101T000000Z-1.anna.jpg"
    clip = store.new_clip(ANNA, "a.mp4")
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
    store.install(Archive.open(KEPT))
    spellings = [BEN.lower(), f"{BEN} ", unicodedata.normalize("NFD", BEN), BEN.replace(" ", "  ")]
    assert {store.new_clip(name, "x.mp4").parent.name for name in spellings} == {BEN}
    for name in (*spellings, "Ben"):
        (store.clips / name).mkdir()
        (store.clips / name / "clip.mp4").write_bytes(b"face")
    succeeded(door(store.folder, "revoke", f"{BEN} "))
    assert [path.name for path in store.clips.iterdir()] == ["Ben"]
    with pytest.raises(DoorfaceError, match="reinstate them first"):
        store.new_clip(BEN.upper(), "x.mp4")


def test_a_decomposed_name_in_an_old_bundle_or_state_is_published_composed():
    manifest = json.loads(Archive.open(KEPT).read("manifest.json"))
    people = [each | {"name": unicodedata.normalize("NFD", each["name"])} for each in manifest["people"]]
    bundle = Archive(io.BytesIO(with_files({}, people=people)), "old").unpack()
    state = json.loads(KEPT.with_name("state-1.json").read_text().replace("\\u00e9", "e\\u0301"))
    assert bundle.residents[0].person.name == State.from_json(state).residents[0].name == BEN


def damage(store, how):
    path = store.folder / "state"
    if how == "deleted":
        path.unlink()
    else:
        path.write_bytes(b"rot" * (HALF_BYTES // 3 if how == "overwritten" else 0))


@pytest.mark.parametrize("has_spare", [True, False])
@pytest.mark.parametrize("how", ["overwritten", "emptied", "deleted"])
def test_the_advice_for_a_damaged_state_works_and_brings_nobody_back(store, how, has_spare):
    store.install(Archive.open(KEPT))
    store.revoke(Person(ANNA, ANNA))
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
    store.install(Archive.open(make_bundle(tmp_path / "bundle", ANNA)))
    loader = BundleLoader(store)
    loader.suspend(CLEO, "order")
    loader.poll()
    assert loader.suspended == ()
    store.install(Archive.open(KEPT))
    loader.poll()
    assert (loader.suspended, at_boot(store.folder)[1]) == ((CLEO,), {ANNA, BEN})


def test_an_export_is_a_whole_bundle_with_rules_and_without_the_revoked(store, tmp_path):
    rules = {ANNA: Rules(hours=("Tue",))}
    store.install(Archive.open(make_bundle(tmp_path / "bundle", ANNA, CLEO, rules=rules)))
    store.revoke(Person(CLEO, CLEO))
    (tmp_path / "export").write_bytes(store.export())
    bundle = read_bundle(tmp_path / "export")
    assert ([each.person.id for each in bundle.residents], bundle.rules, bundle.models) == (
        [ANNA],
        rules,
        kept().models,
    )


def test_the_state_keeps_version_1_until_it_holds_what_an_older_release_would_ignore(store, tmp_path):
    old = json.loads(KEPT.with_name("state-1.json").read_text())
    assert json.loads(json.dumps(State.from_json(old).to_json())) == old | {"look_alikes": {}}
    assert State.from_json(old).raising({CLEO: {ANNA: 0.7}}).to_json()["version"] == 2


def test_the_kept_state_of_version_2_opens_with_its_rules_and_thresholds(store):
    store.install(Archive.open(KEPT))
    line = KEPT.with_name("state-2.json").read_bytes()
    (store.folder / "state").write_bytes(2 * (f"{sha256(line)}\n".encode() + line).ljust(HALF_BYTES, b"\0"))
    loader = BundleLoader(store)
    assert (annas_threshold(loader), loader.revoked) == (0.9, (TWIN.id,))
    assert loader.rules(Person(ANNA, ANNA)).describe() == "from 2027-01-08 until 2027-01-10 14:00:00, Fri 22:00-02:00"
