"""Making a site of an existing set-up, recovering one from a door, and replacing a door."""

import io
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from door import door as daemon
from door import eventually
from doorface.bundle.rules import Rules
from doorface.cli import main
from doorface.errors import DoorfaceError
from doorface.files.text_files import read_toml
from doorface.service import configure, installed
from doorface_trainer.demo import samples
from doorface_trainer.doors.configs import back_up_config, restore_settings
from doorface_trainer.doors.standing import read_standing
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts_editing import set_door_people
from doorface_trainer.site.members import find_person, read_people
from doorface_trainer.site.people import set_rules
from enrolling import CAL, EVE, album, portrait
from sshd import Site as RemoteDoors
from sshd import rows, sshd, train
from stores import contents
from support import succeeded


def faces(state):
    return {(each.person, each.file, each.rules) for each in state.members.values()}


def test_an_existing_set_up_becomes_a_site_with_the_doors_name_and_revocations(home):
    succeeded(home.train("revoke", "Bob"))
    old, before = home.site, faces(home.state("front"))
    home.move_to("new", with_hosts=False)
    (old.folder / "log.jsonl").unlink()
    for away, status in (({"front", "back"}, 1), (set(), 0)):
        home.away = away
        assert home.train("init", "--people", old.people, "--hosts", old.hosts_file).returncode == status
    assert read_toml(home.site.settings_file, "") == {"name": "elm", "profile": "gupta", "history_max_age_days": 365}
    assert read_toml(home.site.door_config("front"), "")["zone"] == [0.25, 0, 0.75, 1]
    home.away = {"back"}
    home.die("front")
    succeeded(home.train("apply", "front"))
    assert faces(home.state("front")) == before


def test_with_the_laptop_lost_a_door_gives_a_site_to_which_a_person_can_be_added(home, tmp_path):
    set_rules(home.site, find_person(home.site, "Bob").id, Rules(until="2099-01-01"))
    album(home.site.strangers, EVE, 1)
    album(home.site.people / "Dan", 1, 2)
    succeeded(home.train("rename", "Ann", "Anne"))
    succeeded(home.train("apply"))
    succeeded(home.train("revoke", "Dan"))
    before, folder = home.state("front"), tmp_path / "recovered"
    shutil.rmtree(home.site.people)
    with sshd(tmp_path / "front") as server:
        remote = RemoteDoors(tmp_path, server)
        remote.add("front", home.store("front").folder)
        remote.write()
        succeeded(train("recover", "front.test", "-C", folder, "--ssh-config", tmp_path / "ssh_config"))
        assert [(door.name, door.host) for door in Site(folder).hosts().listed] == [("front", "front.test")]
        assert [member.person.name for member in read_people(Site(folder)).members] == ["Anne", "Bob"]
        album(folder / "people" / "Cal", CAL, 2)
        assert "adds Cal (sent" in rows(succeeded(train("apply", "-C", folder)))["front"]
    after = home.state("front")
    assert faces(before) < faces(after)
    assert (after.revoked, bool(after.strangers)) == (before.revoked, True)
    assert "Dan" in (folder / "log.jsonl").read_text()


def test_a_bundle_stands_in_for_missing_folders_while_the_doors_are_away(home):
    bundle, people = home.site.bundle, home.site.people
    home.move_to("new")
    shutil.copytree(people / "Ann", home.site.people / "Ann")
    home.away = {"front", "back"}
    assert "without photos: Bob" in home.train("init", "--bundle", bundle).stderr
    home.away = set()
    assert rows(succeeded(home.train("apply")))["front"].startswith("ok already had")


def test_a_door_s_list_of_people_is_recovered_from_that_door_alone(home, tmp_path):
    set_door_people(home.site, "back", ["Bob"])
    succeeded(home.train("apply"))
    home.move_to("new", with_hosts=False)
    succeeded(home.train("recover", "back"))
    assert [door.people for door in home.site.hosts().listed] == [("Bob",)]


def backed_up(doors, name):
    with doors.contact(name) as contact:
        back_up_config(contact)


def test_a_door_s_passwords_are_never_copied_and_a_line_added_by_hand_stays(doors):
    door = doors.add("front", settings="source = 'rtsp://cam/s3cret'\nmqtt = 'mqtt://front:s3cret@hub'\nnoir = true")
    backed_up(doors, door.name)
    assert not any(b"s3cret" in content for content in contents(doors.site.folder).values())
    with doors.site.door_config("front").open("a") as copy:
        copy.write("source = 'rtsp://cam/mine'\n")
    backed_up(doors, door.name)
    expected = {"device_id": "front", "state_dir": "state", "noir": True, "source": "rtsp://cam/mine"}
    assert read_toml(doors.site.door_config("front"), "") == expected


def test_a_replacement_gets_the_picture_s_settings_and_cannot_overwrite_the_copy_of_the_rest(home, tmp_path):
    succeeded(home.train("revoke", "Bob"))
    saved, config = home.site.door_config("front").read_text(), tmp_path / "front" / "doorface.toml"
    home.die("front")
    config.write_text("device_id = 'front'\nstate_dir = 'state'\nsource = 'picamera'\n")
    assert "see `doorface-train replace front`" in succeeded(home.train("apply")).stderr
    assert home.site.door_config("front").read_text() == saved
    assert read_standing(home.site, "front").awaits_settings

    video = samples.write_video(tmp_path / "wall.mp4", [portrait(CAL)[:64, :64] * 0 + 120] * 600, fps=2)
    (tmp_path / "run").mkdir()
    with daemon(config=config, source=video, runtime_dir=tmp_path / "run", device_id="front"):
        eventually(lambda: rows(home.train("status"))["front"].startswith("online ok"), "the service")
        assert "canary, healthy" in rows(succeeded(canary(home)))["front"]
        replaced = home.train("replace", "front")
    assert "Settings restored: zone" in replaced.stderr
    assert (replaced.returncode, "in sightings; run this again with --admin" in replaced.stderr) == (1, True)
    shutil.copy(home.site.door_config("front"), config)
    succeeded(home.train("replace", "front"))
    assert (home.residents("front"), read_standing(home.site, "front").awaits_settings) == ({"Ann"}, False)


def canary(home):
    """Without a broker, the door itself is asked how it fares."""
    set_rules(home.site, find_person(home.site, "Ann").id, Rules(until="2099-01-01"))
    return home.train("apply", "--canary-s", 1)


def test_an_admin_login_restores_the_whole_config_and_keeps_the_new_door_s_camera_address(doors, tmp_path, monkeypatch):
    door = doors.add("doorface", settings="source = 'rtsp://old/a'\nsightings = true\nmin_face_px = 50")
    backed_up(doors, door.name)
    door.local_config.write_text(
        "# As installed\nstate_dir = 'state'\nsource = 'rtsp://me:s3cret@new/a'\nnoir = true\n"
    )
    door.local_config.chmod(0o640)
    monkeypatch.setattr(installed, "ETC", tmp_path)
    monkeypatch.setattr(configure, "SYSTEMD_RUNS", tmp_path / "no-systemd")

    def as_admin(command, given=b""):
        assert command[-2:-1] == ["pi@door"] and command[-1].startswith("sudo -n doorface ")
        result = CliRunner().invoke(main, command[-1].split()[3:], given)
        return subprocess.CompletedProcess(command, result.exit_code, result.stdout_bytes, result.stderr_bytes)

    monkeypatch.setattr("doorface_trainer.doors.configs.run", as_admin)
    with doors.contact("doorface") as contact:
        assert restore_settings(contact, "pi@door").differing == []
    restored = door.local_config.read_text()
    assert all(line in restored for line in ("# As installed", "me:s3cret@new", "sightings = true", "px = 50"))
    assert ("noir" in restored, door.local_config.stat().st_mode & 0o777) == (False, 0o640)
    with pytest.raises(DoorfaceError, match="unknown key"):
        configure.configure(installed.InstalledDoor(), io.BytesIO(b"sorce = 'picamera'"))
    assert door.local_config.read_text() == restored


def test_the_workstation_needs_nothing_that_only_posix_has():
    code = """
import pkgutil, sys, filelock, getpass, shutil, subprocess, tarfile
from importlib import import_module
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "termios", "resource"]))
for package in map(import_module, [f"doorface_trainer.{name}" for name in ("site", "doors", "commands")]):
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"{package.__name__}.{module.name}")
"""
    succeeded(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True))
