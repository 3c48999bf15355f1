"""Dates and hours, as the door enforces them."""

from datetime import datetime, timedelta, timezone
from unittest.mock import Mock

import pytest

from broker import Subscriber
from door import AUTHENTICATE_ALL, AVAILABILITY, door, events_in, eventually, status_when
from doorface.access.entries import Named
from doorface.bundle.archive import Archive, write_bundle
from doorface.bundle.manifest import sha256
from doorface.bundle.rules import Rules
from doorface.service.analyser import Analyser
from doorface.service.settings import Settings
from doorface.service.status import gather_status
from doorface.store import chores, clock
from doorface.store.store import Store
from doorface.vision.model.events import Event, EventType, Person
from doorface.vision.pipeline import TrackState
from drawn import ANNA, CLEO, make_bundle
from scripted_door import BERLIN, rows, scripted_door, time_zone

GUEST, RESIDENT = Person(ANNA, ANNA), Person(CLEO, CLEO)
LET_IN = ["recognized", "authenticated", "left"]


def install(folder, rules, **details):
    bundle = make_bundle(folder / "bundle", ANNA, CLEO, rules={ANNA: rules}, **details)
    chores.install(Store(folder), Archive.open(bundle))


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def types_of(porch, person):
    return [each["event_type"] for each in porch.visit(person, "recognized", "authenticated")]


@pytest.fixture(autouse=True)
def in_berlin():
    with time_zone(BERLIN):
        yield


def test_outside_their_hours_a_guest_is_recognized_as_not_allowed_and_never_authenticated(tmp_path):
    install(tmp_path, Rules(hours=("Tue 09:00-13:00",)))
    with scripted_door(tmp_path, utc("2027-01-05 12:00")) as porch:
        payloads = porch.visit(GUEST, "recognized", "authenticated")
        assert types_of(porch, RESIDENT) == LET_IN
        assert porch.payloads[-3]["allowed"] is True
    assert [(each["event_type"], each.get("allowed"), each["withheld"]) for each in payloads] == [
        ("recognized", False, "not_allowed"),
        ("left", None, "not_allowed"),
    ]
    assert [(row.verdict, row.withheld) for row in rows(tmp_path)] == [
        ("recognized", "not_allowed"),
        ("authenticated", None),
    ]


def test_the_status_says_why_and_asks_for_no_head_turn(tmp_path, monkeypatch):
    install(tmp_path, Rules(until="2026-06-01"))
    with scripted_door(tmp_path, utc("2027-01-05 12:00")) as porch:
        camera = Mock(lag_s=lambda: None, child_cpu_s=lambda: 0)
        analyser = Analyser(Settings(), camera, porch.loader, porch.reporter)
        monkeypatch.setattr(Analyser, "tracks", [TrackState(1, None, GUEST, True, awaiting_turn=True)])
        status = gather_status(analyser, camera, porch.loader, porch.reporter)
    assert (status.withheld, status.awaiting_turn) == ({ANNA: "not_allowed"}, ())


def test_hours_follow_the_wall_clock_through_daylight_saving(tmp_path):
    install(tmp_path, Rules(hours=("Sat 22:00-04:00", "Mon 09:00-10:00")))
    allowed = {
        "2027-03-22 07:30": False,
        "2027-03-22 08:30": True,
        "2027-03-29 07:30": True,
        "2027-03-29 08:30": False,
        # The night that is an hour short, and the one that is an hour long.
        "2027-03-28 01:59": True,
        "2027-03-28 02:00": False,
        "2027-10-31 02:59": True,
        "2027-10-31 03:00": False,
    }
    with scripted_door(tmp_path) as porch:
        for time, is_allowed in sorted(allowed.items()):
            porch.clock.wall_s = utc(time).timestamp()
            assert (types_of(porch, GUEST) == LET_IN) == is_allowed, time


def test_a_turn_just_after_closing_time_opens_nothing_even_from_a_picture_taken_before(tmp_path):
    install(tmp_path, Rules(until="2027-01-05 13:00"))
    with scripted_door(tmp_path, utc("2027-01-05 11:59:59")) as porch:
        porch.say(Event(EventType.RECOGNIZED, 1, GUEST))
        porch.wait(1.5, tracks=[1])
        porch.reporter.report([Event(EventType.AUTHENTICATED, 1, GUEST)], "1bdb7ecadb4c", porch.now_s - 1)
    assert [(each["event_type"], each["allowed"]) for each in porch.payloads] == [("recognized", True)]


@pytest.mark.parametrize("rules", [Rules(until="2027-01-05 13:00"), Rules(hours=("Tue 09:00-13:00",))])
def test_authenticated_tells_the_hub_how_long_the_hours_still_hold(tmp_path, rules):
    install(tmp_path, rules)
    with scripted_door(tmp_path, utc("2027-01-05 11:59:39.500")) as porch:
        porch.say(Event(EventType.AUTHENTICATED, 1, GUEST))
        porch.say(Event(EventType.AUTHENTICATED, 2, RESIDENT))
    assert [each["allowed_for_s"] for each in porch.payloads] == [20, 150]


def test_authenticated_tells_the_hub_that_someone_else_has_had_the_name(tmp_path):
    install(tmp_path, Rules())
    store, people = Store(tmp_path), [Person("Annie", ANNA), Person(ANNA, CLEO)]
    log = store.read().log
    store.take([Named(subject=each.id, name=each.name, seen=log.seen([Named], each.id)) for each in people])
    with scripted_door(tmp_path) as porch:
        for track, person in enumerate(people, 1):
            porch.say(Event(EventType.AUTHENTICATED, track, person))
    assert [each["name_reused"] for each in porch.payloads] == [False, True]


@pytest.mark.parametrize("clock", ["1970-01-02 12:00", "2025-12-31 23:00", "2099-01-01 12:00"])
def test_a_plainly_wrong_clock_stops_only_people_with_rules(tmp_path, clock):
    install(tmp_path, Rules(hours=("daily",)))
    with scripted_door(tmp_path, utc(clock)) as porch:
        assert (types_of(porch, GUEST), types_of(porch, RESIDENT)) == (["recognized", "left"], LET_IN)
    assert (rows(tmp_path)[0].withheld, rows(tmp_path)[0].is_clock_wrong) == ("wrong_clock", True)


def test_a_restart_with_an_earlier_clock_does_not_admit_a_guest_who_was_refused_as_expired(tmp_path):
    install(tmp_path, Rules(until="2027-01-05 13:00"))
    with scripted_door(tmp_path, utc("2027-01-05 11:55")) as porch:
        assert types_of(porch, GUEST) == LET_IN
        porch.clock.wall_s += 6 * 60
        assert types_of(porch, GUEST) != LET_IN
    for earlier, why in (("2027-01-05 11:58", "not_allowed"), ("2027-01-04 12:00", "wrong_clock")):
        with scripted_door(tmp_path, utc(earlier)) as porch:
            assert (types_of(porch, GUEST), porch.payloads[-1]["withheld"]) == (["recognized", "left"], why)
            assert types_of(porch, RESIDENT) == LET_IN


def test_repair_makes_the_door_believe_a_clock_that_had_run_ahead(tmp_path):
    install(tmp_path, Rules(hours=("daily",)))
    with scripted_door(tmp_path, utc("2035-01-01 12:00")) as porch:
        assert types_of(porch, GUEST) == LET_IN
    with scripted_door(tmp_path) as porch:
        assert types_of(porch, GUEST) != LET_IN
        assert "believes its clock" in chores.repair(Store(tmp_path))
        assert types_of(porch, GUEST) == LET_IN


@pytest.mark.parametrize("setter", ["a time server", "a battery", "a workstation"])
def test_after_a_power_cut_the_clock_counts_only_once_something_has_set_it(tmp_path, monkeypatch, setter):
    install(tmp_path, Rules(hours=("daily",)))
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    monkeypatch.setattr(clock, "BATTERY_CLOCKS", tmp_path)
    (tmp_path / "rtc0").mkdir()
    (tmp_path / "rtc0" / "since_epoch").write_text("60")
    with scripted_door(tmp_path) as porch:
        clock.vouch_for_clock(tmp_path, datetime.now(timezone.utc) + timedelta(days=1))
        assert (types_of(porch, GUEST), porch.payloads[-1]["withheld"]) == (["recognized", "left"], "wrong_clock")
        if setter == "a time server":
            monkeypatch.setattr(clock, "is_synchronised", lambda: True)
        elif setter == "a battery":
            (tmp_path / "rtc0" / "since_epoch").write_text(str(round(porch.clock.wall_s)))
        else:
            clock.vouch_for_clock(tmp_path, datetime.now(timezone.utc))
        porch.wait(clock.ASK_INTERVAL_S)
        eventually(lambda: types_of(porch, GUEST) == LET_IN, "the guest")


@pytest.mark.parametrize(("error_us", "types"), [(16_000_000, ["recognized", "left"]), (2_000, LET_IN)])
def test_in_a_container_on_a_board_the_kernel_says_whether_the_clock_is_set(tmp_path, monkeypatch, error_us, types):
    install(tmp_path, Rules(hours=("daily",)))
    assert 0 <= clock._clock_error_us() <= clock.UNSET_ERROR_US
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    monkeypatch.setattr(clock, "BATTERY_CLOCKS", tmp_path)
    monkeypatch.setattr(clock, "_clock_error_us", lambda: error_us)
    with scripted_door(tmp_path) as porch:
        assert types_of(porch, GUEST) == types


def test_an_until_in_the_repeated_hour_does_not_allow_again(tmp_path):
    install(tmp_path, Rules(until="2027-10-31 02:30"))
    with scripted_door(tmp_path) as porch:
        for time, is_allowed in (("00:15", True), ("00:45", False), ("01:15", False)):
            porch.clock.wall_s = utc(f"2027-10-31 {time}").timestamp()
            assert (types_of(porch, GUEST) == LET_IN) == is_allowed, time


def test_falling_back_to_a_bundle_without_the_rules_does_not_lift_them(tmp_path):
    install(tmp_path, Rules())
    install(tmp_path, Rules(until="2026-06-01"), day=2, models={"new.bin": b"new"})
    (tmp_path / "files" / sha256(b"new")).unlink()
    with scripted_door(tmp_path, utc("2027-01-05 12:00")) as porch:
        assert "using the previous bundle" in porch.loader.problem
        assert types_of(porch, GUEST) == ["recognized", "left"]
    assert chores.roll_back(Store(tmp_path), False)[1].doubts == ["LIFTS all dates and hours of anna"]
    assert Store(tmp_path).read().state.members[ANNA].rules


def test_an_expired_guest_reaches_neither_the_broker_nor_the_journal(bundle, carl_visit, port, tmp_path):
    rules = {"carl": Rules(until=str(datetime.now().date() - timedelta(days=2)))}
    write_bundle(tmp_path / "b", bundle.site, bundle.created, bundle.profile, bundle.models, bundle.residents, rules)
    settings = {"bundle": tmp_path / "b", "source": carl_visit, "port": port, "state_dir": tmp_path / "state"}
    with Subscriber(port) as hub, door(AUTHENTICATE_ALL, test_authenticate_files=True, **settings) as porch:
        _, messages = status_when(hub, withheld={"carl": "not_allowed"})
        published = events_in(messages + hub.until(AVAILABILITY, b"offline"))
        porch.process.wait(60)
        assert published == porch.events
    assert [(each["event_type"], each.get("allowed")) for each in published] == [("recognized", False), ("left", None)]
    assert [(row.visit, row.withheld) for row in rows(tmp_path / "state")] == [(published[0]["visit"], "not_allowed")]
