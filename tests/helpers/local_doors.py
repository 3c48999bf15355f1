"""A site folder whose doors are real stores on this machine, asked without a process for each request."""

import io
import subprocess
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from doorface.bundle.archive import write_bundle
from doorface.errors import DoorfaceError
from doorface.service.sync.protocol import UNKNOWN_REQUEST, decode, encode
from doorface.service.sync.serve import serve
from doorface.service.sync.this_door import ThisDoor
from doorface.store.store import Store
from doorface.vision.model.events import Person
from doorface.vision.model.manifold import unit
from doorface_trainer.site.hosts_editing import add_door
from doorface_trainer.site.folder import Site
from doorface_trainer.sync import remote
from drawn import ANNA, kept
from sshd import train

# The requests of version 0.1, and the fields that it read.
OLD_VERBS = ("describe", "install", "rollback", "revoke", "reinstate", "fetch")
OLD_FIELDS = ("verb", "people", "force", "bundle", "name", "id", "have", "erase")


class LocalDoors:
    """Doors in `away` do not answer, and those in `outdated` answer as version 0.1 did."""

    def __init__(self, folder, monkeypatch):
        self.root, self.site, self.away, self.outdated = folder, Site(folder / "site"), set(), set()
        self._monkeypatch = monkeypatch
        self.site.folder.mkdir()
        monkeypatch.chdir(self.site.folder)
        monkeypatch.setattr(remote, "subprocess", SimpleNamespace(**vars(subprocess) | {"run": self._answer}))

    def add(self, name, people=None, settings=""):
        config = self.root / name / "doorface.toml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(f"device_id = '{name}'\nstate_dir = 'state'\n{settings}")
        return add_door(self.site, name, people=people, config=config)

    def move_to(self, folder_name, with_hosts=True):
        """Another workstation, which has at most the hosts file."""
        hosts, self.site = self.site.hosts_file.read_text(), Site(self.root / folder_name)
        self.site.folder.mkdir()
        self._monkeypatch.chdir(self.site.folder)
        if with_hosts:
            self.site.hosts_file.write_text(hosts)

    def store(self, name):
        return Store(self.root / name / "state")

    def state(self, name):
        return self.store(name).state_file.read()

    def residents(self, name):
        return {listed.name for listed in self.state(name).residents}

    def die(self, name):
        """Its replacement has an empty store."""
        self.store(name).folder.rename(self.root / name / "dead")

    train = staticmethod(train)

    def _answer(self, command, **options):
        if not command[-1].startswith("--config="):
            return subprocess.run(command, **options)
        given = options["input"]
        state_dir, config = (Path(word.partition("=")[2]) for word in command[-2:])
        door, name = ThisDoor(Store(state_dir), config), config.parent.name
        if name in self.away:
            return subprocess.CompletedProcess(command, 255, b"", b"ssh: No route to host")
        try:
            reply = _as_outdated(door, given) if name in self.outdated else serve(door, io.BytesIO(given))
        except DoorfaceError as error:
            return subprocess.CompletedProcess(command, 1, b"", f"Error: {error}".encode())
        return subprocess.CompletedProcess(command, 0, reply, b"")


def _as_outdated(door, given):
    stream = io.BytesIO(given)
    request = {key: value for key, value in decode(stream).items() if key in OLD_FIELDS}
    if request["verb"] not in OLD_VERBS:
        raise DoorfaceError(UNKNOWN_REQUEST)
    stream = io.BytesIO(serve(door, io.BytesIO(encode(request, stream.read()))))
    newer = ("software",) if request["verb"] == "describe" else ("state",)
    return encode({key: value for key, value in decode(stream).items() if key not in newer}, stream.read())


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
