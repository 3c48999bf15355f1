"""What release 0.3 stored still opens, and means the same."""

import gzip
import shutil

import pytest

from doorface.store.clock import Clock
from doorface.store.loader import BundleLoader
from doorface_trainer.console.login import Login
from doorface_trainer.doors.own_doors import Broker, read_broker
from doorface_trainer.site.edits import edits
from doorface_trainer.site.folder import Site
from doorface_trainer.site.members import read_people
from drawn import KEPT, kept
from households import admitted
from local_doors import doors  # noqa: F401
from support import succeeded

FOLDER = KEPT.parent


@pytest.fixture
def porch(doors):  # noqa: F811
    """The store of the kept site's one door, which is empty."""
    doors.add("porch")
    shutil.copytree(FOLDER / "site-2", doors.site.folder, dirs_exist_ok=True)
    (doors.site.recovered_models / "gupta").mkdir(parents=True)
    for name, content in kept().models.items():
        (doors.site.recovered_models / "gupta" / name).write_bytes(content)
        doors.site.files.write(content)
    return doors.store("porch")


def assert_is_as_kept(store):
    """Ben was revoked, Cleo's stay has ended, and Dan was removed."""
    assert {each.person.name for each in admitted(BundleLoader(store))} == {"Mum/Dad", "Eve"}
    rules = {each.person.name: each.rules for each in store.read().state.members.values()}
    assert (rules.keys(), rules["Cleo"].hours) == ({"Mum/Dad", "Cleo", "Eve"}, ("Tue 09:00-13:00",))


def test_a_kept_site_has_nothing_waiting_and_gives_a_new_door_its_people(doors, porch):  # noqa: F811
    assert edits(doors.site, read_people(doors.site).members) == []
    succeeded(doors.train("apply", "--keep-expired"))
    assert_is_as_kept(porch)


def test_a_kept_state_admits_the_same_people(doors, porch):  # noqa: F811
    shutil.copytree(doors.site.records / "files", porch.folder / "files")
    (porch.folder / "state").write_bytes(gzip.decompress((FOLDER / "state-3.gz").read_bytes()))
    assert_is_as_kept(porch)


def test_a_kept_latest_time_still_holds_back_an_earlier_clock(tmp_path, monkeypatch):
    monkeypatch.setattr(Clock, "_is_set", lambda _: True)
    assert Clock(tmp_path).now(None)
    shutil.copy(FOLDER / "latest-time-1", tmp_path / "latest-time")
    assert Clock(tmp_path).now(None) is None


def test_the_kept_password_and_broker_open(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    box = shutil.copytree(FOLDER / "box-1", tmp_path / "doorface")
    login = Login(file=box / "console" / "login.json")
    assert (login.is_right("a kept password"), login.is_right("another"), login.first_key) == (True, False, None)
    (tmp_path / "doors.toml").write_text('box = "0a1b2c3d"\n')
    assert read_broker(Site(tmp_path)) == Broker("mqtt://hub.example:1883", "door", "a kept password")
