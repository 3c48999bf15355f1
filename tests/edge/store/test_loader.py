"""What a running daemon learns from the store, and the sightings that it leaves there."""

from datetime import datetime, timedelta, timezone
from unittest.mock import Mock

import cv2
import msgspec
import pytest

from doorface.access.entries import Suspended, new_id
from doorface.bundle.manifest import sha256
from doorface.publish.suspension import read_suspension, suspension_payload, suspension_topic
from doorface.service.analyser import Analyser
from doorface.service.reporter import Reporter
from doorface.service.settings import Settings
from doorface.service.status import gather_status
from doorface.store.loader import MAX_SUSPENSIONS, BundleLoader
from doorface.store.sightings import Sightings
from doorface.store.store import Store
from doorface.vision.model.events import Event, EventType, Person, Reason
from drawn import ANNA, BEN, CLEO, KEPT, NAMES, face, make_bundle
from stores import at_boot, contents, door, fill, names_in, small_disk
from support import succeeded

TOPIC = suspension_topic("porch", ANNA)
NOON = datetime(2026, 1, 10, 12, tzinfo=timezone.utc)


@pytest.fixture
def state(tmp_path):
    succeeded(door(tmp_path / "state", "install", KEPT))
    return tmp_path / "state"


@pytest.fixture
def loader(state):
    loader = BundleLoader(Store(state))
    assert names_in(loader.poll()) == set(NAMES)
    return loader


def deliver(loader, topic, payload):
    if order := read_suspension(topic, payload):
        loader.suspend(*order)


def bundle_status(loader):
    camera, reporter = Mock(lag_s=lambda: None, child_cpu_s=lambda: 0), Reporter("porch", loader, [])
    status = gather_status(Analyser(Settings(), camera, loader, reporter), camera, loader, reporter)
    keys = ("bundle", "bundle_created", "bundle_problem", "site", "residents", "suspended", "revoked")
    return {key: msgspec.json.decode(msgspec.json.encode(status))[key] for key in keys}


def left(track, person=None, reason=None):
    return Event(EventType.LEFT, track, person, reason=reason, portrait=face(ANNA))


def test_it_waits_for_a_bundle_and_then_reports_each_change_once(tmp_path):
    state = tmp_path / "state"
    loader = BundleLoader(Store(state))
    assert (loader.poll(), loader.current) == (None, None)
    assert "waiting for a bundle" in loader.problem
    succeeded(door(state, "install", make_bundle(tmp_path / "first", ANNA)))
    first = loader.poll()
    succeeded(door(state, "install", make_bundle(tmp_path / "second", ANNA, CLEO, day=2)))
    second = loader.poll()
    assert (names_in(first), names_in(second), loader.poll()) == ({ANNA}, {ANNA, CLEO}, None)
    assert second.profile is first.profile
    succeeded(door(state, "install", tmp_path / "second"))
    assert loader.poll() is None
    assert bundle_status(loader) == {
        "bundle": second.bundle_id,
        "bundle_created": "2026-01-02T00:00:00+00:00",
        "bundle_problem": None,
        "site": "home",
        "residents": [ANNA, CLEO],
        "suspended": [],
        "revoked": [],
    }


def test_a_revocation_holds_even_when_no_stored_bundle_will_load(loader, state):
    (state / "files" / loader.current.sent.models["pose.onnx"]).write_bytes(b"rot")
    succeeded(door(state, "revoke", ANNA))
    assert names_in(loader.poll()) == {BEN, CLEO}
    assert (at_boot(state)[1], "damaged" in at_boot(state)[2]) == (set(), True)


def test_a_repair_ends_the_fallback(state, tmp_path):
    succeeded(door(state, "install", make_bundle(tmp_path / "next", *NAMES, day=2, models={"new.bin": b"new"})))
    (state / "files" / sha256(b"new")).unlink()
    loader = BundleLoader(Store(state))
    fallback = loader.poll()
    succeeded(door(state, "install", tmp_path / "next"))
    assert loader.poll().bundle_id != fallback.bundle_id
    assert loader.problem is None


def test_a_suspension_acts_at_once_erases_nothing_and_outlasts_everything_but_reinstating(loader, state, tmp_path):
    files, payload = contents(state / "files"), suspension_payload(new_id()).encode()
    deliver(loader, TOPIC, payload)
    assert not loader.admits(Person(ANNA, ANNA))
    assert names_in(loader.poll()) == {BEN, CLEO}
    deliver(loader, TOPIC, b"")
    succeeded(door(state, "install", make_bundle(tmp_path / "next", *NAMES, day=2), "--force"))
    succeeded(door(state, "rollback"))
    assert (at_boot(state)[1], contents(state / "files")) == ({BEN, CLEO}, files)
    succeeded(door(state, "reinstate", ANNA))
    assert names_in(loader.poll()) == set(NAMES)
    deliver(loader, TOPIC, payload)
    assert (loader.poll(), loader.admits(Person(ANNA, ANNA))) == (None, True)
    deliver(loader, TOPIC, suspension_payload(new_id()).encode())
    assert names_in(loader.poll()) == {BEN, CLEO}


@pytest.mark.parametrize("payload", [b'{"verb": "reinstate"}', b'{"erase": true}', b"\xff" * 10**5], ids=len)
def test_whatever_a_message_says_it_only_suspends(loader, state, payload):
    succeeded(door(state, "revoke", CLEO))
    files = contents(state / "files")
    for person_id in (ANNA, CLEO, "../state", ""):
        deliver(loader, suspension_topic("porch", person_id) + "." * ("/" in person_id), payload)
    assert names_in(loader.poll()) == {BEN}
    assert (bundle_status(loader)["suspended"], bundle_status(loader)["revoked"]) == ([ANNA], [CLEO])
    assert contents(state / "files") == files


def test_a_flood_of_suspensions_is_bounded_and_never_crowds_out_a_resident(loader, state):
    for number in range(MAX_SUSPENSIONS + 50):
        loader.suspend(f"p{number}", "order")
        loader.suspend(CLEO, f"order {number}")
    loader.suspend(ANNA, "order")
    assert names_in(loader.poll()) == {BEN}
    assert len(Store(state).read().log.of_kind(Suspended)) == MAX_SUSPENSIONS + 1


def test_a_door_that_runs_a_file_obeys_a_suspension_too():
    loader = BundleLoader.of_file(KEPT)
    deliver(loader, TOPIC, b"order")
    assert names_in(loader.poll()) == {BEN, CLEO}


def test_a_full_disk_stores_a_suspension_and_drops_sightings_with_one_warning(tmp_path, caplog):
    with small_disk(tmp_path / "disk", 8) as disk:
        succeeded(door(disk, "install", KEPT))
        fill(disk)
        loader, sightings = BundleLoader(Store(disk)), Sightings(Store(disk).sightings)
        deliver(loader, TOPIC, b"order")
        loader.poll()
        assert at_boot(disk)[1] == {BEN, CLEO}
        for track in range(3):
            sightings.save(left(track), NOON)
        assert contents(Store(disk).sightings) == {}
    assert caplog.text.count("the disk is full") == 1


def test_sightings_are_private_pictures_bounded_in_count_and_age(tmp_path):
    folder = tmp_path / "sightings"
    sightings = Sightings(folder, max_count=3, max_age_days=2)
    for day in range(4):
        sightings.save(left(day, Person("unknown", "unknown") if day == 3 else None), NOON + timedelta(days=day / 2))
    sightings.prune(*[NOON + timedelta(days=1.5)] * 2)
    newest = "20260112T000000Z-3.unknown.jpg"
    assert sorted(map(str, contents(folder))) == ["20260111T000000Z-1.jpg", "20260111T120000Z-2.jpg", newest]
    assert cv2.PSNR(cv2.imread(str(folder / newest)), face(ANNA)) > 35
    assert [path.stat().st_mode & 0o777 for path in (folder, folder / newest)] == [0o700, 0o600]
    sightings.prune(*[NOON + timedelta(days=3.2)] * 2)
    assert list(map(str, contents(folder))) == [newest]
    Sightings(folder, max_count=0).prune(NOON, NOON)
    assert contents(folder) == {}


def test_no_picture_is_kept_when_switched_off_or_of_someone_who_was_just_removed(tmp_path):
    Sightings(tmp_path / "off", max_count=0).save(left(1), NOON)
    Sightings(tmp_path / "on").save(left(1, Person(ANNA, ANNA), Reason.IDENTITY_CHANGED), NOON)
    assert list(tmp_path.iterdir()) == []
