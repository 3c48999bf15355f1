"""A site folder whose doors are real stores on this machine, linked by a thread in place of a process."""

import os
import threading
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest

from doorface.bundle.archive import write_bundle
from doorface.errors import DoorfaceError
from doorface.link.messages import OTHER_VERSION
from doorface.link.serve import serve
from doorface.link.this_door import ThisDoor
from doorface.store.store import Store
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import unit
from doorface_trainer.doors import link
from doorface_trainer.doors.contact import Contact
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts_editing import add_door, find_door
from drawn import ANNA, kept
from sshd import train


class Served:
    """Stands in for the process of `doorface sync`. With `refusal`, it says that and ends with `status`."""

    def __init__(self, door, complaints, refusal=None, status=0):
        (requests, self.stdin), (self.stdout, self._replies) = _pipe(), _pipe()
        self._status = status

        def run():
            with suppress(OSError, DoorfaceError), requests, self._replies:
                if refusal:
                    complaints.write(refusal.encode())
                else:
                    serve(door, requests, self._replies)

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def cut(self):
        self._status = 255
        with suppress(OSError):
            self._replies.close()

    def terminate(self):
        pass

    def wait(self, timeout=None):
        self._thread.join(0 if self._status else timeout)
        return self._status


def _pipe():
    reading, writing = os.pipe()
    return os.fdopen(reading, "rb"), os.fdopen(writing, "wb")


class LocalDoors:
    """Doors in `away` do not answer, and those in `outdated` answer as earlier releases do."""

    def __init__(self, folder, monkeypatch):
        self.root, self.site, self.away, self.outdated = folder, Site(folder / "site"), set(), set()
        self.links = []
        self._monkeypatch, self._start = monkeypatch, link.start
        self.site.folder.mkdir()
        monkeypatch.chdir(self.site.folder)
        monkeypatch.setattr(link, "start", self._link)

    def add(self, name, people=None, settings=""):
        config = self.root / name / "doorface.toml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(f"device_id = '{name}'\nstate_dir = 'state'\n{settings}")
        return add_door(self.site, name, people=people, config=config)

    def unlisted(self, host, settings=""):
        """A door that no hosts file lists, which answers to that ssh destination."""
        (self.root / host).mkdir()
        (self.root / host / "doorface.toml").write_text(f"state_dir = 'state'\n{settings}")

    def move_to(self, folder_name, with_hosts=True):
        """Another workstation, which has at most the hosts file."""
        hosts, self.site = self.site.hosts_file.read_text(), Site(self.root / folder_name)
        self.site.folder.mkdir()
        self._monkeypatch.chdir(self.site.folder)
        if with_hosts:
            self.site.hosts_file.write_text(hosts)

    def enter(self, folder):
        self._monkeypatch.chdir(folder)

    def store(self, name):
        return Store(self.root / name / "state")

    def state(self, name):
        return self.store(name).read().state

    def residents(self, name):
        """Those whose faces it holds."""
        store, members = self.store(name), self.state(name).members.values()
        return {each.person.name for each in members if store.files.content(each.file)}

    def unplug(self, name):
        """It goes away, also for those who are linked to it."""
        self.away.add(name)
        for door, served in self.links:
            if door == name:
                served.cut()

    def die(self, name):
        """Its replacement has an empty store."""
        self.store(name).folder.rename(self.root / name / "dead")

    def contact(self, name):
        return closing(Contact(self.site, find_door(self.site, name)))

    train = staticmethod(train)

    def _link(self, door, complaints):
        config = door.local_config or self.root / door.host / "doorface.toml"
        if not (door.local_config or (not door.ssh_config and config.exists())):
            return self._start(door, complaints)
        name = config.parent.name
        refusals = dict.fromkeys(self.outdated, (OTHER_VERSION, 1)) | dict.fromkeys(
            self.away, ("No route to host", 255)
        )
        served = Served(ThisDoor(self.store(name), config), complaints, *refusals.get(name, ()))
        self.links.append((name, served))
        return served


@pytest.fixture
def doors(tmp_path, monkeypatch):
    return LocalDoors(tmp_path, monkeypatch)


def drawn(name):
    return next(each for each in kept().residents if each.person.name == name)


def called(resident, name):
    """The same face under another name."""
    return replace(resident, person=Person(name, name))


def made_up(name, *seeds):
    """Anna's file with other features. Faces that share no seed are unlike, and twins share all but one of many."""
    manifold = drawn(ANNA).manifold
    face = unit(sum(np.random.default_rng(seed).standard_normal(manifold.means.shape[1]) for seed in seeds))
    means = np.tile(face, (len(manifold.means), 1)).astype(manifold.means.dtype)
    return replace(called(drawn(ANNA), name), manifold=replace(manifold, means=means))


def bundle_of(path, *residents, day=2, models=None, rules=None):
    write_bundle(
        path, "home", f"2026-01-{day:02}T00:00:00+00:00", "gupta", kept().models | (models or {}), residents, rules
    )
    return path
