"""The door's folder: files by hash, and one state file that points at them."""

import fcntl
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from doorface.bundle.archive import MANIFEST, Archive, Bundle, assemble
from doorface.bundle.manifest import Manifest, encode_manifest, names, person_file
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.files.atomic import remove_abandoned_drafts
from doorface.files.zipped import zip_of
from doorface.names import normal_name, printable
from doorface.store.erasing import CLIPS, SIGHTINGS, erase, traces
from doorface.store.files import Files
from doorface.store.look_alikes import thresholds_for
from doorface.store.state import LookAlikes, Revocation, State, changed_rules, changes
from doorface.store.state_file import DamagedState, StateFile
from doorface.vision.model.events import Person


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state_file = StateFile(folder / "state")
        self.sightings = folder / SIGHTINGS
        self.clips = folder / CLIPS
        self.files = Files(folder)

    def load(self, manifest: Manifest) -> Bundle:
        return self.files.load(manifest)

    def content(self, digest: str) -> bytes | None:
        return self.files.content(digest)

    def intact(self, hashes: Collection[str]) -> set[str]:
        return {digest for digest in hashes if self.content(digest) is not None}

    def export(self) -> bytes:
        """The current bundle as a zip, with this door's people and their rules. It gets an id of its own."""
        held = self.state_file.read().current
        if not held or not held.people:
            raise DoorfaceError("this door holds no bundle with anybody in it")
        files = self.files.read_all(held)
        assemble(held, files, held.id)
        manifest = encode_manifest(held.site, held.created, held.profile, held.models, held.people)
        return zip_of({MANIFEST: manifest, **files})

    def install(
        self,
        archive: Archive,
        people: Collection[str] | None = None,
        force: bool = False,
        look_alikes: LookAlikes | None = None,
        revoked: Mapping[str, Revocation] | None = None,
    ) -> str:
        """Files that the archive lacks are taken from the store. Returns a line that says what was done.

        `revoked` are the site's revocations, which hold even if the install fails. `look_alikes` are the thresholds
        for people whose files the archive leaves out.
        """
        for key, revocation in (revoked or {}).items():
            self._revoke(Person(revocation.name, key), revocation.hashes, {})
        offered = archive.manifest
        chosen = self.state_file.read().admit(offered, people, force)
        files = {
            name: (None if archive.holds(name) else self.content(digest)) or archive.read(name)
            for name, digest in chosen.files.items()
        }
        # Outside the lock, so that a model that hangs cannot hold up a revocation.
        bundle = assemble(chosen, files, archive.origin)
        tested_profile(bundle)
        with self._changing():
            # Frees the space first.
            before, _ = self._sweep()
            chosen = before.admit(offered, [listed.id for listed in chosen.people], force)
            absent = [each for each in offered.people if each not in chosen.people]
            sent = archive.residents([listed for listed in absent if archive.holds(person_file(listed.id))])
            found = thresholds_for(chosen.profile, sent, bundle.residents)
            lacking = [name for name, digest in chosen.files.items() if self.content(digest) is None]
            for name in lacking:
                self.files.write(files[name])
            # A damaged bundle is nothing to fall back on.
            previous = next((each for each in before.bundles if each != chosen and self.files.is_whole(each)), None)
            self.state_file.change(
                lambda state: state.raising(look_alikes or {}).raising(found).installing(chosen, previous)
            )
        verb = "installed" if chosen != before.current else "repaired" if lacking else "already had"
        return f"{verb} {chosen.id}: {changes(before, offered, chosen)}"

    def roll_back(self, only_from: str | None = None) -> str:
        """With `only_from`, a door on any other bundle stays as it is."""
        with self._changing():
            before = self.state_file.read()
            if only_from and not (before.current and before.current.id == only_from):
                return f"not on {only_from}, so left as it is"
            if not (earlier := before.previous):
                raise DoorfaceError("this door has no earlier bundle to return to")
            bundle = self.load(earlier)
            tested_profile(bundle)
            kept = {listed.id for listed in earlier.people}
            lost = [listed for listed in before.residents if listed.id not in kept]
            found = thresholds_for(earlier.profile, self.files.residents(lost), bundle.residents)
            self.state_file.change(lambda state: replace(state.raising(found), current=earlier, previous=None))
        retimed = changed_rules(before, earlier)
        return (
            f"rolled back to {earlier.id}"
            + (f", which lacks {names(lost)}" if lost else "")
            + (f", with the earlier dates and hours of {names(retimed)}" if retimed else "")
        )

    def revoke(self, person: Person, hashes: Iterable[str] = (), look_alikes: LookAlikes | None = None) -> str:
        """Raises if something of theirs cannot be erased. They are revoked all the same."""
        state, stuck = self._revoke(person, hashes, look_alikes or {})
        name = printable(state.revoked[person.id].name)
        if theirs := [path for path in traces(self.folder, state, {person.id}) if path in stuck]:
            raise DoorfaceError(
                f"revoked {name}, but cannot erase {printable(str(theirs[0]))}: {stuck[theirs[0]]}; delete it with sudo"
            )
        return f"revoked and erased {name}"

    def reinstate(self, person: Person) -> str:
        with self._changing():
            # A revocation that was cut short is finished while the state still says whose files these are.
            self._sweep()
            state = self.state_file.change(lambda state: state.reinstating(person))
        is_held = any(listed.id == person.id for listed in state.residents)
        return f"reinstated {names([person])}" + ("" if is_held else ", who is back with the next push or install")

    def suspend(self, person_id: str, order: str) -> None:
        """It touches no other file, so it does not wait for an install."""
        self.prepare()
        self.state_file.change(lambda state: state.suspending(person_id, order))

    def repair(self, archive: Archive | None = None) -> str:
        """Replaces a damaged state by its spare copy. Failing that, it starts again from a bundle.

        A revocation erases a person's file, so only those whose file is still here are known not to be revoked.
        Everyone else in the bundle counts as revoked, until they are reinstated.
        """
        with suppress(DamagedState):
            self.state_file.read()
            return "the state is not damaged, so nothing was changed"
        with self._lock():
            if spare := self.state_file.read_spare():
                self.state_file.reset(spare)
                return f"restored the state from its spare copy; revoked: {names(spare.revoked_people)}"
            if not archive:
                raise DoorfaceError(
                    "the state's spare copy is lost too; run `doorface repair BUNDLE` with the bundle last installed"
                )
            state = State(archive.manifest)
            for listed in archive.manifest.people:
                if self.content(listed.sha256) is None:
                    state = state.revoking(listed.person)
            self.state_file.reset(state)
        done = self.install(archive)
        if not state.revoked:
            return done
        return f"{done}. This door did not hold them; `doorface reinstate` any who belong here, and install again"

    def new_clip(self, name: str, file_name: str) -> Path:
        """Where to record a person, so that `pull` fetches the clip and revoking them erases it."""
        state = self.state_file.read()
        person = state.person_for_clip(name)
        if person and person.id in state.revoked:
            raise DoorfaceError(f"{names([person])} is revoked at this door; reinstate them first")
        name = person.name if person and _is_folder_name(person.name) else normal_name(name)
        if not _is_folder_name(name):
            raise DoorfaceError(f"{name!r} cannot be the name of a person's folder")
        for folder in (self.folder, self.clips, self.clips / name):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        return self.clips / name / file_name

    def prepare(self) -> None:
        if not (self.folder / "state").exists():
            with self._changing():
                pass

    def tidy(self) -> None:
        """Finishes what a killed command left undone, unless a live one is about to."""
        with suppress(BlockingIOError), self._lock(fcntl.LOCK_NB):
            self._sweep()

    def _revoke(self, person: Person, hashes: Iterable[str], look_alikes: LookAlikes) -> tuple[State, dict[Path, str]]:
        """The revocation is written before anything that can fail. From then on, whoever next sweeps erases."""
        with self._changing(sweep=False):
            self.state_file.change(lambda state: state.revoking(person, hashes))
            self.state_file.change(lambda state: state.raising(look_alikes))
            return self._sweep()

    @contextmanager
    def _changing(self, sweep: bool = True) -> Iterator[None]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self._lock():
            self.state_file.create()
            try:
                yield
            finally:
                # Erases what is no longer needed, or takes back half an install.
                if sweep:
                    self._sweep()

    @contextmanager
    def _lock(self, flags: int = 0) -> Iterator[None]:
        """On the folder itself, which needs no space, and is released however its holder dies."""
        descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | flags)
            yield
        finally:
            os.close(descriptor)

    def _sweep(self) -> tuple[State, dict[Path, str]]:
        """Erases what the state no longer needs. Returns the state, and why anything could not be erased."""
        state, found = self.state_file.read(), {}
        # This is the last chance to compare a revoked person's face with the others.
        if state.current and (revoked := self.files.unerased(state)):
            found = dict(thresholds_for(state.current.profile, revoked, self.files.residents(set(state.held))))
        # It also makes the two halves agree, so that neither points at a file that is about to go.
        state = self.state_file.change(lambda state: state.raising(found))
        remove_abandoned_drafts(self.folder)
        return state, erase({*self.files.unused(state), *traces(self.folder, state, state.revoked)})


def _is_folder_name(name: str) -> bool:
    return bool(name) and not name.startswith(".") and "/" not in name and name.isprintable()
