"""The hosts file."""

import pytest

from doorface.errors import DoorfaceError
from doorface.service.installed import PROGRAM, InstalledDoor
from doorface_trainer.site.hosts import read_hosts
from drawn import KEPT, NAMES
from sshd import rows, train
from stores import at_boot
from support import succeeded

HOSTS = """\
mqtt = "mqtt://hub"  # the broker
mqtt_password_file = "password"

[doors.porch]
host = "doorface@porch.local"

[doors.store]
people = ["Bén #2", "anna"]
"""


@pytest.fixture(autouse=True)
def hosts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "doors.toml"


def doors(*chosen):
    return [(door.name, door.host, door.people) for door in read_hosts(None, chosen).doors]


def test_a_file_saved_on_windows_is_found_and_read(hosts):
    hosts.write_text(HOSTS.replace("\n", " \n"), encoding="utf-8-sig", newline="\r\n")
    hosts.with_name("password").write_text("s3cret\r\n")
    assert doors() == [("porch", "doorface@porch.local", None), ("store", "store", ("Bén #2", "anna"))]
    login = read_hosts(hosts, ()).login()
    assert (login.address.host, login.username, login.password) == ("hub", "technician", "s3cret")


@pytest.mark.parametrize("spelling", ["store", "STORE", "doorface@store"])
def test_a_listed_door_keeps_its_people_however_it_is_named(hosts, spelling):
    hosts.write_text(HOSTS, encoding="utf-8")
    assert doors(spelling, "store", "new") == [("store", "store", ("Bén #2", "anna")), ("new", "new", None)]


def test_hosts_need_no_file():
    assert doors("a", "ssh://doorface@b:2222") == [("a", "a", None), ("ssh://doorface@b:2222",) * 2 + (None,)]
    with pytest.raises(DoorfaceError, match="--hosts FILE"):
        doors()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("porch.local\nback.local\n", "not valid TOML"),
        ("", "lists no doors"),
        ("[door.porch]", "unknown key 'door'"),
        ("[doors.porch]\npeple = []", "unknown key 'peple'"),
        ("[doors.porch]\nmqtt = 'mqtt://hub'", "unknown key 'mqtt'"),
        ("[doors.porch]\npeople = 'anna, ben'", "must be a list"),
        ("[doors.porch]\npeople = [101]", "in quotes"),
        ("[doors]\nporch = 'porch.local'", "must be a table"),
        ("[[doors]]\nhost = 'porch'", "must be a table"),
        ("[doors.'a/#']", "device id"),
        ("[doors.a]\nhost = '-oProxyCommand=x'", "is not a host"),
        ("[doors.a]\nhost = 'a;b'", "is not a host"),
        ("[doors.a]\nhost = 'b'\n[doors.b]", "the same host"),
    ],
)
def test_a_bad_file_gets_a_line_that_names_the_cause(hosts, content, cause):
    hosts.write_text(content)
    with pytest.raises(DoorfaceError, match=cause):
        doors()


def test_two_doors_on_one_machine_are_never_confused(hosts):
    hosts.write_text("[doors.front]\nhost = 'doorface@pi'\n[doors.back]\nhost = 'doorface-back@pi'\npeople = ['anna']")
    assert [name for name, *_ in doors("doorface-back@PI", "root@pi", "doorface-shed@pi")] == [
        "back",
        "front",
        "doorface-shed@pi",
    ]
    with pytest.raises(DoorfaceError, match="pi has several doors; name one of front, back"):
        doors("pi")


def test_a_door_on_this_machine_is_pushed_to_without_ssh(hosts, monkeypatch):
    monkeypatch.setenv("PATH", "")
    hosts.with_name("door.toml").write_text("state_dir = 'state'")
    hosts.write_text("[doors.porch]\nconfig = 'door.toml'")
    succeeded(train("push", KEPT))
    assert at_boot(hosts.with_name("state"))[1] == set(NAMES)


def test_an_installed_door_on_this_machine_is_asked_as_its_own_user(hosts, monkeypatch):
    """The stand-in for sudo refuses, and repeats what it was asked."""
    hosts.with_name("sudo").write_text('#!/bin/sh\necho "sudo: $*" >&2; exit 1')
    hosts.with_name("sudo").chmod(0o700)
    monkeypatch.setenv("PATH", str(hosts.parent))
    monkeypatch.setenv("LOGNAME", "pi")
    monkeypatch.setattr("doorface_trainer.site.hosts.installed_doors", lambda: [InstalledDoor(), InstalledDoor("back")])
    hosts.write_text("[doors.front]\nlocal = true\n[doors.back]\nlocal = true")
    asked = rows(train("push", KEPT))
    assert f"-n -u doorface {PROGRAM} sync;" in asked["front"] and f"-u doorface-back {PROGRAM}" in asked["back"]
