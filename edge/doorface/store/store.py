"""The door's folder: files by hash, and one state file that points at them."""

import fcntl
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from doorface.bundle.archive import Archive, Bundle, assemble
from doorface.bundle.manifest import Manifest, is_called, names, sha256
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.files.atomic import DRAFT_PREFIX, replacing
from doorface.names import printable
from doorface.store.sightings import Sighting, sightings_in
from doorface.store.state import State, changes
from doorface.store.state_file import StateFile
from doorface.vision.model.events import Person


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.state_file = StateFile(folder / "state")
        self.sightings = folder / "sightings"
        self.clips = folder / "clips"
        self._files = folder / "files"

    def load(self, manifest: Manifest) -> Bundle:
        try:
            files = {name: (self._files / digest).read_bytes() for name, digest in manifest.files.items()}
        except OSError as error:
            raise DoorfaceError(
                f"cannot read {error.filename} of the bundle {manifest.id}: {error.strerror}"
            ) from error
        return assemble(manifest, files, manifest.id)

    def intact(self, hashes: Collection[str]) -> set[str]:
        return {digest for digest in hashes if self._content(digest) is not None}

    def install(self, archive: Archive, people: Collection[str] | None = None, force: bool = False) -> str:
        """Files that the archive lacks are taken from the store. Returns a line that says what was done."""
        offered = archive.manifest
        chosen = self.state_file.read().admit(offered, people, force)
        files = {
            name: (None if archive.holds(name) else self._content(digest)) or archive.read(name)
            for name, digest in chosen.files.items()
        }
        # Outside the lock, so that a model that hangs cannot hold up a revocation.
        tested_profile(assemble(chosen, files, archive.origin))
        with self._changing():
            before = self.state_file.read()
            chosen = before.admit(offered, [listed.id for listed in chosen.people], force)
            lacking = {digest: name for name, digest in chosen.files.items() if self._content(digest) is None}
            for digest, name in lacking.items():
                with replacing(self._files / digest) as draft:
                    draft.write_bytes(files[name])
            # A bundle that has rotted is nothing to fall back on.
            previous = next((each for each in before.bundles if each != chosen and self._is_whole(each)), None)
            self.state_file.change(
                lambda state: replace(state, current=chosen, previous=previous, installs=state.installs + 1)
            )
        verb = "installed" if chosen != before.current else "repaired" if lacking else "already had"
        return f"{verb} {chosen.id}: {changes(before, offered, chosen)}"

    def roll_back(self, only_from: str | None = None) -> str:
        """With `only_from`, a door on any other bundle stays as it is."""
        with self._changing():
            state = self.state_file.read()
            if only_from and not (state.current and state.current.id == only_from):
                return f"not on {only_from}, so left as it is"
            if not state.previous:
                raise DoorfaceError("this door has no earlier bundle to return to")
            tested_profile(self.load(state.previous))
            self.state_file.change(lambda state: replace(state, current=state.previous, previous=None))
        kept = {listed.id for listed in state.previous.people}
        lost = [listed for listed in state.residents if listed.id not in kept]
        return f"rolled back to {state.previous.id}" + (f", which lacks {names(lost)}" if lost else "")

    def revoke(self, person: Person) -> str:
        """The mark comes first: from then on nobody reads the files, and whoever next sweeps erases them."""
        with self._changing():
            state = self.state_file.change(lambda state: state.revoking(person))
        return f"revoked and erased {printable(state.revoked[person.id].name)}"

    def reinstate(self, person: Person) -> str:
        with self._changing():
            state = self.state_file.change(lambda state: state.reinstating(person))
        is_held = any(listed.id == person.id for listed in state.residents)
        return f"reinstated {names([person])}" + ("" if is_held else ", who is back with the next push or install")

    def suspend(self, person_id: str, order: str) -> None:
        """It touches no other file, so it does not wait for an install."""
        self.prepare()
        self.state_file.change(lambda state: state.suspending(person_id, order))

    def new_clip(self, name: str, file_name: str) -> Path:
        """Where to record a person, so that `pull` fetches the clip and revoking them erases it."""
        if not name.strip() or name.startswith(".") or "/" in name or not name.isprintable():
            raise DoorfaceError(f"{name!r} cannot be the name of a person's folder")
        if any(is_called(person, name) for person in _revoked(self.state_file.read())):
            raise DoorfaceError(f"{name} is revoked at this door; reinstate them first")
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

    @contextmanager
    def _changing(self) -> Iterator[None]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        with self._lock():
            self._files.mkdir(0o700, exist_ok=True)
            self.state_file.create()
            # Before, to free the space; after, to erase, or to take back half an install.
            self._sweep()
            try:
                yield
            finally:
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

    def _sweep(self) -> None:
        # Rewriting it makes the two halves agree, so that neither points at a file that is about to go.
        state = self.state_file.change(lambda state: state)
        wanted = state.hashes
        doomed = [path for path in self._files.glob("*") if path.name not in wanted]
        doomed += self.folder.glob(f"{DRAFT_PREFIX}*")
        doomed += [path for path in sightings_in(self.sightings) if Sighting.of(path.name).person_id in state.revoked]
        for path in doomed:
            path.unlink(missing_ok=True)
        for folder in self.clips.glob("*"):
            if folder.is_dir() and any(is_called(person, folder.name) for person in _revoked(state)):
                shutil.rmtree(folder)

    def _content(self, digest: str) -> bytes | None:
        with suppress(OSError):
            content = (self._files / digest).read_bytes()
            return content if sha256(content) == digest else None
        return None

    def _is_whole(self, manifest: Manifest) -> bool:
        return all(self._content(digest) is not None for digest in manifest.files.values())


def _revoked(state: State) -> list[Person]:
    return [Person(mark.name, key) for key, mark in state.revoked.items()]
