"""Colleagues' keys and doors' host keys, with a real sshd."""

import subprocess

import pytest

from broker import free_port
from doorface.access.entries import Keyed
from doorface.errors import DoorfaceError
from doorface.link.public_key import PublicKey
from doorface.link.this_door import ThisDoor
from doorface.service.installed import KEYS_FILE
from doorface.store.store import Store
from doorface_trainer.doors.host_keys import trust_host_key, untrusted_host_key
from doorface_trainer.site.hosts import read_hosts
from sshd import Site, new_key, rows, sshd, train
from support import assert_refused, program, succeeded


@pytest.fixture
def site(tmp_path):
    (tmp_path / "door").mkdir()
    with sshd(tmp_path / "door") as server:
        site = Site(tmp_path, server)
        site.add("front")
        site.write()
        yield site


def fingerprint(path):
    return subprocess.check_output([program("ssh-keygen"), "-lf", path], text=True).split()[1]


def test_a_colleague_s_key_is_restricted_and_can_remove_any_key_but_itself(site, tmp_path):
    colleague, mine = new_key(tmp_path / "colleague"), tmp_path / "door" / "technician.pub"
    assert rows(succeeded(site.train("keys", "add", colleague))) == {"front": "ok added"}
    assert_refused(site.train("keys", "remove", mine), "the key you log in with")

    site.identity = tmp_path / "colleague"
    assert f"{fingerprint(colleague)}  colleague (yours)" in succeeded(site.train("keys", "list")).stdout
    command = ["ssh", "-n", "-F", tmp_path / "ssh_config", "front.test", f"touch {tmp_path}/touched"]
    assert_refused(subprocess.run(command, capture_output=True, text=True), "only for `doorface-train`")
    assert not (tmp_path / "touched").exists()
    assert rows(succeeded(site.train("keys", "remove", "technician"))) == {"front": "ok removed"}

    site.identity = mine.with_suffix("")
    assert "Permission denied" in site.train("keys", "list").stdout


def test_a_key_that_was_removed_while_a_door_was_away_goes_when_it_is_next_linked(site, tmp_path):
    colleague, keys_file = new_key(tmp_path / "colleague"), tmp_path / "door" / KEYS_FILE
    succeeded(site.train("keys", "add", colleague))
    site.ssh_options["front"] = f"Port {free_port()}"
    assert site.train("keys", "remove", "colleague").returncode == 1
    assert "colleague" in keys_file.read_text()
    del site.ssh_options["front"]
    site.train("status")
    assert "colleague" not in keys_file.read_text()


@pytest.mark.parametrize(
    ("text_of", "cause"),
    [
        (lambda key: None, "its last key was not removed"),
        (lambda key: f"{key}\n{key}", "not one OpenSSH public key"),
        (lambda key: f'command="sh" {key}', "not one OpenSSH public key"),
        (lambda key: str(key)[:50], "not one OpenSSH public key"),
    ],
    ids=range(4),
)
def test_the_door_itself_refuses_a_lock_out_and_anything_but_a_bare_key(tmp_path, text_of, cause):
    line, keys_file = new_key(tmp_path / "only").read_text(), tmp_path / KEYS_FILE
    keys_file.parent.mkdir(parents=True)
    keys_file.write_text(line)
    this, key = ThisDoor(Store(tmp_path / "state"), tmp_path / "doorface.toml"), PublicKey.parse(line)
    this.take([Keyed(subject=key.fingerprint, key=text_of(key))])
    assert (cause in this.report().problem, keys_file.read_text()) == (True, line)


def test_a_private_key_is_refused_without_being_repeated(doors, tmp_path):
    doors.add("front")
    refused = doors.train("keys", "add", new_key(tmp_path / "colleague").with_suffix(""))
    assert_refused(refused, "ends in .pub")
    assert "PRIVATE" not in refused.stderr


def test_a_door_is_added_only_with_a_trusted_host_key_and_its_own_device_id(site, tmp_path):
    def add(device_id, *options, answer=None):
        return train("add-door", device_id, "front.test", "-C", tmp_path, *options, answer=answer)

    (tmp_path / "doors.toml").write_text("ssh_config = 'ssh_config'\n")
    (tmp_path / "door" / "doorface.toml").write_text("device_id = 'porch'")
    (tmp_path / "door" / "known_hosts").write_text(f"other.test {new_key(tmp_path / 'other').read_text().strip()}")
    assert_refused(add("porch"), fingerprint(tmp_path / "door" / "host.pub"), "--host-key")
    assert add("porch", answer="n").returncode == 1
    assert "device id is 'porch', not 'proch'" in add("proch", answer="y").stderr
    succeeded(add("porch"))
    assert [each.name for each in read_hosts(tmp_path / "doors.toml").doors] == ["porch"]


def test_a_replaced_door_s_host_key_is_trusted_only_by_its_fingerprint(site, tmp_path):
    front = read_hosts(tmp_path / "doors.toml").doors[0]
    assert untrusted_host_key(front) is None
    other = f"other.test {new_key(tmp_path / 'other').read_text()}"
    (tmp_path / "door" / "known_hosts").write_text(f"door {new_key(tmp_path / 'dead').read_text()}{other}")
    with pytest.raises(DoorfaceError, match="presents the host key"):
        trust_host_key(front, fingerprint(tmp_path / "dead.pub"))
    assert "Host key verification failed" in site.train("keys", "list").stdout
    trust_host_key(front, fingerprint(tmp_path / "door" / "host.pub"))
    succeeded(site.train("keys", "list"))
    assert other in (tmp_path / "door" / "known_hosts").read_text()
