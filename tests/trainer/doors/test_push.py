"""`doorface-train push`, `rollback`, `revoke`, `reinstate` and `pull`, over a real sshd, to doors with no daemon."""

import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pytest

from broker import free_port, login_of, logins, mosquitto
from doorface.bundle.archive import read_bundle
from doorface.errors import DoorfaceError
from doorface.files.framing import frame, read_frame
from doorface.files.zipped import zip_of
from doorface.link import records
from doorface.link.messages import GREETING, PictureBatch, read_greeting
from doorface.store.sightings import Sightings
from doorface.store.store import Store
from doorface.vision.model.events import Event, EventType, Person
from doorface_trainer.demo import samples
from doorface_trainer.doors import pull
from drawn import ANNA, BEN, CLEO, KEPT, NAMES, kept, make_bundle
from sshd import Site, rows, sshd
from stores import at_boot, contents, door
from support import BIN, assert_refused, succeeded

NOON = datetime(2026, 1, 10, 12, tzinfo=timezone.utc)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("sshd")) as running:
        yield running


@pytest.fixture
def site(tmp_path, server):
    return Site(tmp_path, server)


def installed(site, name, bundle=KEPT):
    succeeded(door(site.add(name), "install", bundle))
    return site.states[name]


def test_each_door_gets_its_own_people_and_nothing_of_the_others(site):
    front, store = site.add("front"), site.add("store")
    site.people["store"] = [BEN]
    plan = succeeded(site.train("push", KEPT, "--dry-run"))
    assert rows(plan) == {"front": f"none adds anna, {BEN}, cleo", "store": f"none adds {BEN}"}
    assert not front.exists()
    assert succeeded(site.train("push", KEPT)).stdout.startswith(plan.stdout)
    assert [at_boot(each) for each in (front, store)] == [(kept().id, set(NAMES), None), (kept().id, {BEN}, None)]
    assert len(contents(store)) == len(contents(front)) - 2
    assert {path.stat().st_mode & 0o777 for path in (store, *store.rglob("*"))} == {0o700, 0o600}


def test_nobody_is_added_before_the_technician_agrees(site):
    state = site.add("front")
    assert "Add these people?" in site.train("push", KEPT, answer="n").stdout
    assert not state.exists()


def test_a_refusal_at_one_door_holds_up_no_other_and_says_why(site, tmp_path):
    installed(site, "newer", make_bundle(tmp_path / "newer", *NAMES, day=9))
    installed(site, "fuller")
    for name in ("typo", "impostor", "fine"):
        site.add(name)
    site.people["typo"] = ["Ana"]
    site.ssh_options["impostor"] = "HostKeyAlias another"
    result = site.train("push", make_bundle(tmp_path / "next", ANNA, BEN, day=2))
    assert (result.returncode, "4 of 5 doors failed" in result.stderr) == (1, True)
    causes = {
        "newer": "older",
        "fuller": "lacks cleo",
        "typo": "'Ana'",
        "impostor": "Host key",
        "fine": "ok installed",
    }
    assert {name: cause in rows(result)[name] for name, cause in causes.items()} == dict.fromkeys(causes, True)
    assert not site.states["impostor"].exists()


def test_force_and_rollback_reach_only_the_doors_that_they_are_meant_for(site, tmp_path):
    one, other = installed(site, "one"), installed(site, "other")
    moved = make_bundle(tmp_path / "moved", *NAMES, site="shop")
    succeeded(site.train("push", moved, "one.test", "--force"))
    assert [at_boot(each)[0] for each in (one, other)] == [read_bundle(moved).id, kept().id]
    assert rows(succeeded(site.train("rollback", moved)))["other"].endswith("left as it is")
    assert [at_boot(each)[0] for each in (one, other)] == [kept().id] * 2


def test_a_push_mends_a_rotten_file(site):
    state = installed(site, "front")
    min((state / "files").iterdir()).write_bytes(b"rot")
    assert "repaired" in rows(succeeded(site.train("push", KEPT)))["front"]
    assert at_boot(state) == (kept().id, set(NAMES), None)


def test_revoking_needs_no_broker_and_says_where_that_leaves_a_person_named(site):
    front, away = installed(site, "front"), installed(site, "away")
    assert_refused(site.train("revoke", "Ana"), "nobody called 'Ana'", "are: Bén #2, anna")
    site.ssh_options["away"] = f"Port {free_port()}"
    assert "check the spelling" in site.train("revoke", "Ana").stderr
    result = site.train("revoke", BEN)
    assert (result.returncode, rows(result)["front"]) == (1, f"ok revoked and erased {BEN}")
    assert f"{BEN} is NOT suspended there" in rows(result)["away"]
    assert [at_boot(each)[1] for each in (front, away)] == [{ANNA, CLEO}, set(NAMES)]
    assert f"leaves out the revoked {BEN}" in succeeded(site.train("push", KEPT, "front")).stdout
    succeeded(site.train("reinstate", BEN, "front"))
    succeeded(site.train("push", KEPT, "front"))
    assert at_boot(front)[1] == set(NAMES)


def test_a_suspension_that_the_broker_refuses_or_cannot_deliver_is_not_called_done(site, tmp_path):
    site.add("away")
    site.ssh_options["away"], port = f"Port {free_port()}", free_port()
    site.settings = {"mqtt": f"mqtt://127.0.0.1:{port}", "mqtt_password_file": "password"}
    with mosquitto(tmp_path, port, logins(tmp_path, "technician", "homeassistant", acl=True)):
        for user, cause in (("technician", "NEVER heard"), ("homeassistant", "NOT suspended"), ("x", "refused")):
            site.settings["mqtt_username"] = user
            (tmp_path / "password").write_text(login_of(user)[1] + "\r\n")
            result = site.train("revoke", ANNA)
            assert (result.returncode, cause in rows(result)["away"]) == (1, True)
            assert "s3cr" not in result.stdout + result.stderr
    assert "the broker was not asked" in site.train("status").stdout


def test_the_key_runs_nothing_but_the_door_s_own_command(site, tmp_path):
    site.add("front")
    site.train("status")
    command = ["ssh", "-n", "-F", tmp_path / "ssh_config", "front.test", f"touch {tmp_path}/touched"]
    assert_refused(subprocess.run(command, capture_output=True, text=True), "only for `doorface-train`")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("request_", "body", "cause"),
    [
        ({"verb": "dance"}, b"", "Invalid value 'dance'"),
        ({"verb": "take", "entries": [{"kind": "revoked", "subject": "../x"}]}, b"", "matching regex"),
        ({"verb": "getfiles", "hashes": ["../state"]}, b"", "matching regex"),
        ({"verb": "take", "entries": []}, KEPT.read_bytes()[:5000], "damaged"),
    ],
    ids=range(4),
)
def test_a_bad_request_gets_an_error_and_changes_nothing(tmp_path, request_, body, cause):
    command = [BIN / "doorface", "sync", "--state-dir", tmp_path / "state"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as sync:
        sync.stdin.write(GREETING + frame({"request": request_}, body))
        sync.stdin.flush()
        read_greeting(sync.stdout)
        assert cause in read_frame(sync.stdout)[0]["error"]
    assert (sync.returncode, (tmp_path / "state").exists()) == (0, False)


def test_a_workstation_of_another_release_is_told_to_upgrade(tmp_path):
    assert_refused(door(tmp_path, "sync", stdin=b'doorface-sync\n{"version": 1, "verb": "describe"}\n'), "upgrade")


def test_pull_groups_pictures_by_face_across_doors_and_fetches_each_once(site, tmp_path, bundle_file, carphone):
    stranger = [samples.walk_past(photo, 0.1)[1] for photo in samples.orl_photos(10)[:2]]
    carl = Person("carl", "carl")
    visits = {
        "front": [(carphone[0], carl), (stranger[0], None), (carphone[100], carl), (carphone[0] * 0, None)],
        "back": [(stranger[1], None), (carphone[50], None)],
    }
    for name, pictures in visits.items():
        sightings = Sightings(Store(installed(site, name)).sightings)
        for track, (picture, person) in enumerate(pictures):
            sightings.save(Event(EventType.LEFT, track, person, portrait=picture), NOON + timedelta(seconds=track))
    clip = Store(site.states["back"]).new_clip(BEN, "first")
    clip.write_bytes(b"clip")
    output = tmp_path / "pulled"
    succeeded(site.train("pull", "-o", output, "--bundle", bundle_file))
    assert sorted(str(path).replace("20260110T12000", "") for path in contents(output) if "@" in path.name) == [
        f"clips/{BEN}/back@first.{clip.name.split('.')[1]}.mp4",
        "group-001-carl/back@1Z-1.jpg",
        "group-001-carl/front@0Z-0.carl.jpg",
        "group-001-carl/front@2Z-2.carl.jpg",
        "group-002/back@0Z-0.jpg",
        "group-002/front@1Z-1.jpg",
        "unclear/front@3Z-3.jpg",
    ]
    assert {path.stat().st_mode & 0o777 for path in (output, *output.rglob("*"))} == {0o700, 0o600}
    shutil.move(output / "group-001-carl", tmp_path / "people")
    before = contents(output).keys()
    assert clip.exists()
    succeeded(site.train("pull", "back", "-o", output, "--bundle", bundle_file, "--erase"))
    assert contents(output).keys() == before
    assert [len(contents(Store(state).sightings)) for state in site.states.values()] == [4, 0]
    assert not clip.exists()


def test_a_backlog_comes_in_batches_and_is_erased_only_once_it_is_safe(doors, tmp_path, monkeypatch):
    doors.add("front")
    store, waiting, answer = doors.store("front"), [], records.pictures
    for number in range(3):
        store.new_clip(ANNA, str(number)).write_bytes(bytes([number]) * 100)
    monkeypatch.setattr(records, "BATCH_BYTES", 150)
    monkeypatch.setattr(
        records, "pictures", lambda *given: (answer(*given), waiting.append(len(contents(store.clips))))[0]
    )
    with doors.contact("front") as contact:
        assert pull.fetch(contact, tmp_path / "out", erase=True).clips == 3
    assert waiting == [3, 2, 1, 0]
    assert sorted(contents(tmp_path / "out" / "clips").values()) == [bytes([number]) * 100 for number in range(3)]


@pytest.mark.parametrize("name", ["clips/../../x", "clips/.ssh/config", "sightings/x.jpg", "/x", ".fetched/x"])
def test_a_door_cannot_choose_where_a_file_goes(doors, tmp_path, monkeypatch, name):
    doors.add("front")
    monkeypatch.setattr(records, "pictures", lambda *_: (PictureBatch([], False), zip_of({name: b"face"})))
    with doors.contact("front") as contact, pytest.raises(DoorfaceError):
        pull.fetch(contact, tmp_path / "deep" / "out")
    assert b"face" not in contents(tmp_path).values()


def test_a_damaged_ledger_is_the_workstation_s_fault_and_loses_nothing(doors, tmp_path):
    doors.add("front")
    doors.store("front").new_clip(ANNA, "first").write_bytes(b"clip")
    succeeded(doors.train("pull", "-o", tmp_path / "out"))
    (ledger,) = (tmp_path / "out" / pull.LEDGERS).glob("*.json")
    ledger.write_bytes(b'["clips/\xff')
    result = succeeded(doors.train("pull", "-o", tmp_path / "out", "--erase"))
    assert f"{ledger} on this workstation was damaged" in rows(result)["front"]
    assert list(contents(tmp_path / "out" / "clips").values()) == [b"clip"]


def test_a_damaged_state_is_repaired_from_the_workstation_with_its_revocations(doors):
    doors.add("front")
    succeeded(doors.train("push", KEPT))
    succeeded(door(doors.store("front").folder, "revoke", ANNA))
    (doors.store("front").folder / "state").write_bytes(b"rot")
    assert "repair" in rows(doors.train("push", KEPT))["front"]
    succeeded(doors.train("repair"))
    succeeded(doors.train("push", KEPT))
    assert doors.residents("front") == {BEN, CLEO}
