"""Random chores from two copies of a site, on three doors, against a short model of who may enter.

DOORFACE_CHORES_S=3600 runs it with new seeds for an hour.
"""

import itertools
import os
import random
import shutil
import threading
import time
from collections import namedtuple
from contextlib import contextmanager, suppress
from datetime import date, timedelta

import pytest

from doorface.access.entries import Named, Reinstated, Removed, Revoked
from doorface.errors import DoorfaceError
from doorface.store.loader import BundleLoader
from doorface_trainer.doors.standing import read_standing
from doorface_trainer.site.folder import Site
from doorface_trainer.site.hosts_editing import set_door_people
from doorface_trainer.site.members import read_people
from doorface_trainer.site.people import add_person
from households import Household, admitted, is_face, put_face
from local_doors import LocalDoors
from sightings import come, looks, script_sightings
from stores import door as at_door

DOORS, COPIES, NAMES = ("porch", "back", "shed"), ("site", "copy"), ("ann", "Ben", "Mum/Dad", "Zoë")
SEEDS, STEPS = range(3), 30
NEVER = 10**6

Event = namedtuple("Event", "number kind subject door value seen")


def standing(known, kinds, subject, door=None):
    """The rule of the model: an event counts unless a later one about the same thing was made knowing of it."""
    about = [each for each in known if each.kind in kinds and each.subject == subject and each.door in (None, door)]
    return [each for each in about if not any(each.number in other.seen for other in about)]


def last_day(known, person):
    return min(each.value for each in standing(known, ["until"], person))


def list_of(known, door):
    lists = [each.value for each in standing(known, ["list"], door) if each.value is not None]
    removed = {each.subject for each in known if each.kind == "remove"}
    return frozenset.intersection(*lists) - removed if lists else None


def faces_of(known, person):
    return {each.value for each in standing(known, ["face"], person)}


def may_enter(known, door):
    """Each person's face, by their id."""
    return {
        person: min(faces_of(known, person))
        for person in {each.subject for each in known if each.kind == "face"}
        if len(faces_of(known, person)) == 1
        and not standing(known, ["remove"], person)
        and not any(each.kind == "revoke" for each in standing(known, ["revoke", "reinstate"], person, door))
        and last_day(known, person) >= 0
        and (list_of(known, door) is None or person in list_of(known, door))
    }


class Killed(BaseException):
    pass


class World:
    def __init__(self, doors, seed, monkeypatch):
        self.doors, self.random, self._monkeypatch, self.numbers = (
            doors,
            random.Random(seed),
            monkeypatch,
            itertools.count(2),
        )
        script_sightings(monkeypatch)
        # The model is of merging, so each owner accepts at once what the other has decided. test_relay.py has the rest.
        monkeypatch.setattr("doorface.access.relay._may_widen", lambda *_: False)
        self.home, self.story = Household(doors, *DOORS, ann=0, Ben=1), []
        self.sites = {"site": self.home.site, "copy": self.home.copy()}
        self.known = {name: set() for name in (*DOORS, *COPIES)}
        for member in read_people(doors.site).members:
            self.added("site", member.person.id, int(member.person.name == "Ben"))
        self.known = {name: set(self.known["site"]) for name in self.known}
        self.images = {door: [(None, set())] for door in DOORS}
        self.daemons = {door: BundleLoader(doors.store(door)) for door in DOORS}
        self.last_heard = {(copy, door): may_enter(self.known[door], door) for copy in COPIES for door in DOORS}

    def happen(self, place, kind, subject, door=None, value=None):
        seen = frozenset(each.number for each in self.known[place])
        self.known[place].add(Event(next(self.numbers), kind, subject, door, value, seen))

    def added(self, copy, person, face):
        self.happen(copy, "face", person, value=face)
        self.happen(copy, "until", person, value=NEVER)

    def catch_up(self, copy, doors=DOORS):
        self.known[copy] = self.known[copy].union(*(self.known[door] for door in doors if door not in self.doors.away))

    def send(self, copy, doors=DOORS):
        for door in set(doors) - self.doors.away:
            self.known[door] |= self.known[copy]
            self.last_heard[copy, door] = self.at(door)

    def at(self, door):
        faces = {each.value for known in self.known.values() for each in known if each.kind == "face"}
        residents = admitted(self.daemons[door])
        return {each.person.id: next(face for face in faces if is_face(each, face)) for each in residents}

    def someone(self, copy):
        members = [each for each in read_people(Site(self.sites[copy])).members if each.has_folder]
        return self.random.choice(members) if members else None

    def run(self, copy, *words):
        """A third of the commands are killed at some write. Whoever ran one then tries `apply`."""
        self.story.append((copy, *words, f"away: {sorted(self.doors.away)}"))
        if self.random.random() < 1 / 3:
            with suppress(Killed), self.killed_at(self.random.randrange(40)) as was_killed:
                done = self.home.run(*words, site=self.sites[copy])
            if not was_killed():
                return done
            self.story.append("killed")
            words = words if words[0] == "apply" else ("apply", "--keep-expired")
        return self.home.run(*words, site=self.sites[copy])

    @contextmanager
    def killed_at(self, count):
        writes, is_dead, threads = itertools.count(), threading.Event(), set(threading.enumerate())

        def guarded(function):
            def write(*arguments, **options):
                if is_dead.is_set() or next(writes) == count:
                    is_dead.set()
                    threading.Thread(target=lambda: [each.cut() for _, each in self.doors.links]).start()
                    raise Killed
                return function(*arguments, **options)

            return write

        with self._monkeypatch.context() as patch:
            patch.setattr(threading, "excepthook", lambda _: None)
            for name in ("replace", "rename", "unlink", "fsync", "rmdir"):
                patch.setattr(os, name, guarded(getattr(os, name)))
            try:
                yield is_dead.is_set
            finally:
                for thread in set(threading.enumerate()) - threads:
                    if thread.name.endswith(("(run)", "(reply)")):
                        thread.join(30)
                self.doors.links.clear()

    def apply(self, copy, *options):
        done = self.run(copy, "apply", "--keep-expired", *options)
        self.catch_up(copy)
        return done

    def finish(self, copy, done):
        """After `apply`: what it reports as done, the doors do."""
        self.send(copy)
        if not done.returncode:
            assert all(self.at(door) == may_enter(self.known[copy], door) for door in DOORS)

    def order(self, copy, kind, entry_kind, *words, door=None):
        """By the name that this copy knows. A command may refuse a name that has changed hands, but not mistake it."""
        if not (member := self.someone(copy)):
            return
        log = Site(self.sites[copy]).log
        before = {
            key for each in (log.read(), *(self.doors.store(name).read().log for name in DOORS)) for key in each.ids
        }
        steps = len(self.story)
        done = self.run(copy, kind, member.person.name, *words)
        is_killed, chosen = len(self.story) > steps + 1, [door] if door else DOORS
        is_done = any(each.id not in before for each in log.read().of_kind(entry_kind))
        if kind == "rename" and not is_killed:
            return
        self.catch_up(copy, chosen)
        if is_done and kind != "rename":
            self.happen(copy, kind, member.person.id, door)
        if is_killed:
            self.catch_up(copy)
        if is_done or is_killed:
            self.send(copy, DOORS if is_killed else chosen)
        else:
            assert done.returncode
            self.link(copy)

    def link(self, copy):
        self.home.run("status", site=self.sites[copy])
        self.catch_up(copy)
        self.send(copy)

    def has_dispute(self, known):
        return any(len(faces_of(known, each.subject)) > 1 for each in known)

    # The chores.

    def add(self, copy):
        site, face = Site(self.sites[copy]), next(self.numbers)
        with suppress(DoorfaceError):
            person = add_person(site, self.random.choice(NAMES))
            put_face(read_people(site).with_id(person.id).folder.path, face)
            done = self.apply(copy)
            self.added(copy, person.id, face)
            self.finish(copy, done)

    def change_dates(self, copy):
        if not (member := self.someone(copy)):
            return
        person, days = member.person.id, self.random.choice((-1, 1)) * next(self.numbers)
        (member.folder.path / "person.toml").write_text(f"until = {date.today() + timedelta(days)}\n")
        before, done = last_day(self.known[copy], person), self.apply(copy)
        now = last_day(self.known[copy], person)
        if now == before or days < now:
            self.happen(copy, "until", person, value=days)
        self.finish(copy, done)

    def lose_rules(self, copy):
        if (member := self.someone(copy)) and member.rules:
            (member.folder.path / "person.toml").write_text("")
            self.finish(copy, self.apply(copy))
            if member := read_people(Site(self.sites[copy])).with_id(member.person.id):
                (member.folder.path / "person.toml").write_text(member.logged_rules.to_toml())

    def swap_face(self, copy):
        """It takes --yes."""
        self.link(copy)
        if (member := self.someone(copy)) and not self.has_dispute(self.known[copy]):
            put_face(member.folder.path, face := next(self.numbers))
            self.finish(copy, self.apply(copy))
            done = self.apply(copy, "--yes")
            self.happen(copy, "face", member.person.id, value=face)
            self.finish(copy, done)

    def change_list(self, copy):
        site, door = Site(self.sites[copy]), self.random.choice(DOORS)
        everyone = [each.person for each in read_people(site).members]
        # The list is typed as ids, and a word that is also someone's name means them.
        names = {each.name for each in everyone if each.name != each.id}
        people = frozenset(each.id for each in everyone if self.random.random() < 0.7) - names
        wanted = None if self.random.random() < 0.4 else people
        set_door_people(site, door, wanted and sorted(wanted))
        before, done = set(self.known[copy]), self.apply(copy)
        removed = {each for each in self.known[copy] if each.kind == "remove"}
        was, now = list_of(before | removed, door), list_of(self.known[copy], door)
        wanted = wanted and wanted - {each.subject for each in removed}
        if now != was:
            wanted = now if wanted in (None, was) else wanted if now is None else wanted & now
        if wanted != now:
            self.happen(copy, "list", door, value=wanted)
        self.finish(copy, done)

    def revoke(self, copy):
        door = self.random.choice((None, *DOORS))
        self.order(copy, "revoke", Revoked, *filter(None, [door]), door=door)

    def reinstate(self, copy):
        door = self.random.choice((None, None, *DOORS))
        self.order(copy, "reinstate", Reinstated, *filter(None, [door]), door=door)

    def remove(self, copy):
        self.order(copy, "remove", Removed, "--yes")

    def rename(self, copy):
        self.order(copy, "rename", Named, self.random.choice(NAMES))

    def roll_back(self, copy):
        """It lets nobody more in, and `apply` undoes it."""
        self.settle()
        if not self.has_dispute(self.known[copy]):
            self.story.append((copy, "rollback"))
            self.home.run("rollback", site=self.sites[copy])
            assert all(self.at(door).items() <= may_enter(self.known[door], door).items() for door in DOORS)
            self.finish(copy, self.apply(copy, "--yes"))
            self.settle()

    def revoke_at_a_door(self, _copy):
        door = self.random.choice(DOORS)
        if people := sorted(self.at(door)):
            self.story.append((door, "revokes", person := self.random.choice(people)))
            if not at_door(
                self.doors.store(door).folder, "revoke", self.doors.state(door).members[person].person.name
            ).returncode:
                self.happen(door, "revoke", person, door)

    def learn(self, copy):
        """Someone is authenticated in a new light. What is learned from it changes nobody's right to enter."""
        door = self.random.choice(DOORS)
        if people := sorted(self.at(door).items()):
            person, face = self.random.choice(people)
            self.story.append((door, "authenticates", person))
            come(self.doors, person, looks(face, next(self.numbers)), door)
            self.finish(copy, self.apply(copy))

    def come_or_go(self, _copy):
        self.doors.away ^= {self.random.choice(DOORS)}

    def restart(self, _copy):
        door = self.random.choice(DOORS)
        self.daemons[door] = BundleLoader(self.doors.store(door))

    def take_or_restore_image(self, _copy):
        door = self.random.choice(DOORS)
        folder = self.doors.store(door).folder
        if folder.exists() and self.random.random() < 0.5:
            self.images[door].append((shutil.copytree(folder, f"{folder}-{next(self.numbers)}"), set(self.known[door])))
            return
        image, known = self.random.choice(self.images[door])
        self.story.append((door, "is restored from", image))
        shutil.rmtree(folder, ignore_errors=True)
        if image:
            shutil.copytree(image, folder)
        self.known[door], self.daemons[door] = set(known), BundleLoader(self.doors.store(door))

    def settle(self):
        """With every door back and both copies linked, each door lets in exactly those whom the model does."""
        self.doors.away.clear()
        for copy in (*COPIES, COPIES[0]):
            self.link(copy)
        assert all(self.at(door) == may_enter(self.known[door], door) for door in DOORS)

    def check(self):
        for door in DOORS:
            wanted, found = may_enter(self.known[door], door), self.at(door)
            assert found.items() <= wanted.items(), door
            # A door may lack a face that only the other copy has, and then says so.
            assert found == wanted or self.daemons[door].problem, door
        for (copy, door), found in self.last_heard.items():
            site = Site(self.sites[copy])
            if read_standing(site, door).stage(site.log.read(), door) == "confirmed":
                assert found == may_enter(self.known[copy], door), (copy, door)


CHORES = (
    *(World.add, World.change_dates, World.come_or_go, World.learn) * 3,
    *(World.revoke, World.reinstate, World.rename, World.take_or_restore_image, World.link) * 2,
    *(World.remove, World.lose_rules, World.swap_face, World.change_list, World.roll_back),
    *(World.revoke_at_a_door, World.restart),
)


def live_through(seed, folder, steps):
    with pytest.MonkeyPatch.context() as patch:
        folder.mkdir()
        world = World(LocalDoors(folder, patch), seed, patch)
        try:
            for _ in range(steps):
                world.random.choice(CHORES)(world, world.random.choice(COPIES))
                world.check()
            world.settle()
        except AssertionError as error:
            raise AssertionError("\n".join(map(str, [f"seed {seed}: {error}", *world.story]))) from error
    shutil.rmtree(folder)


@pytest.mark.parametrize("seed", SEEDS)
def test_doors_admit_whom_the_model_does(seed, tmp_path):
    live_through(seed, tmp_path / "world", STEPS)


def test_the_same_for_as_long_as_is_asked(tmp_path, capsys):
    deadline_s = time.monotonic() + float(os.environ.get("DOORFACE_CHORES_S", 0))
    for seed in itertools.count(int(os.environ.get("DOORFACE_CHORES_SEED", 1000))):
        live_through(seed, tmp_path / str(seed), 2 * STEPS if time.monotonic() < deadline_s else 5)
        capsys.readouterr()
        if time.monotonic() >= deadline_s:
            break
    with capsys.disabled():
        print(f" up to seed {seed}" * ("DOORFACE_CHORES_S" in os.environ), end="")
