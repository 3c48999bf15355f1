"""Tells the daemon whom to recognise, and when that changes."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from doorface.bundle.archive import Archive, Bundle
from doorface.bundle.manifest import Manifest
from doorface.bundle.rules import Rules
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.store.look_alikes import thresholds_for, with_thresholds
from doorface.store.state import LookAlikes, State
from doorface.store.store import Store
from doorface.vision.model.events import Person
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident

RETRY_S = 30.0

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Loaded:
    manifest: Manifest
    profile: Profile
    residents: Sequence[Resident]

    @property
    def bundle_id(self) -> str:
        return self.manifest.id


class BundleLoader:
    """Follows a store. Only `suspend`, `admits` and `rules` may be called from another thread than `poll`."""

    def __init__(self, store: Store | None) -> None:
        self._store = store
        self._state = State()
        self._stamp: bytes | None = None
        self._retry_at_s: float | None = None
        self._lock = threading.Lock()
        self._unsaved: dict[str, str] = {}
        self._unerased: list[Resident] = []
        self._has_news = True
        self._whole: Loaded | None = None
        self.current: Loaded | None = None
        """Without the suspended and the revoked. None until a bundle has loaded."""
        self.problem: str | None = None

    @classmethod
    def of_file(cls, path: Path) -> "BundleLoader":
        """One bundle and no store, so that a suspension lasts until the process ends. Refuses a bad bundle."""
        loader, archive = cls(None), Archive.open(path)
        manifest, bundle = archive.manifest, archive.unpack()
        # Or the zip's bytes would add to the peak while the models load.
        del archive
        loader._state = State(manifest)
        loader._take(manifest, bundle)
        return loader

    def poll(self) -> Loaded | None:
        """The residents, the first time and whenever they change. Never raises, and is cheap between changes."""
        stamp = self._store.state_file.stamp() if self._store else b""
        is_retry = self._retry_at_s is not None and time.monotonic() >= self._retry_at_s
        if stamp == self._stamp and not self._has_news and not is_retry:
            return None
        self._has_news, self._stamp = False, stamp
        if self._store:
            self._follow(self._store)
        if not self._whole:
            return None
        # If nothing newer would load, the old residents stay, less anyone whom the store no longer holds.
        ids = {listed.id for listed in self._state.held}
        present = [each for each in self._whole.residents if each.person.id in ids and self.admits(each.person)]
        manifest = self._whole.manifest.only({each.person.id for each in present})
        residents = with_thresholds(present, self._look_alikes(self._whole, present))
        self._unerased = []
        if self.current and self.current.manifest == manifest and _scores(self.current.residents) == _scores(residents):
            return None
        self.current = Loaded(manifest, self._whole.profile, residents)
        log.info("bundle %s, with %d resident(s)", manifest.id, len(residents))
        return self.current

    def suspend(self, person_id: str, order: str) -> None:
        """`admits` knows of it at once, and the next `poll` stores it."""
        with self._lock:
            state = self._state.suspending(person_id, order)
            if state is not self._state:
                self._state, self._unsaved[person_id], self._has_news = state, order, True

    def admits(self, person: Person) -> bool:
        state = self._state
        return person.id not in state.suspended and person.id not in state.revoked

    def rules(self, person: Person) -> Rules | None:
        """From the newest bundle that lists them, even while a damaged file makes the door run the one before."""
        return next((listed.rules for listed in self._state.held if listed.id == person.id), None)

    @property
    def newest_bundle_time(self) -> datetime | None:
        return self._state.current.time if self._state.current else None

    @property
    def suspended(self) -> tuple[str, ...]:
        """Only people whom the door holds: for anyone else there is nothing to erase or to lift."""
        return tuple(sorted({listed.id for listed in self._state.held}.intersection(self._state.suspended)))

    @property
    def revoked(self) -> tuple[str, ...]:
        return tuple(sorted(self._state.revoked))

    def _look_alikes(self, whole: Loaded, present: Sequence[Resident]) -> LookAlikes:
        """The stored thresholds, and those for everyone absent whose face the door still has."""
        state, ids = self._state, {each.person.id for each in present}
        absent = [each for each in whole.residents if each.person.id not in ids]
        if self._store:
            absent += self._store.files.residents(listed for listed in state.held if listed.id not in ids)
            absent += self._unerased
        return state.raising(thresholds_for(whole.manifest.profile, absent, present)).look_alikes

    def _follow(self, store: Store) -> None:
        try:
            self._read_state(store)
            self._unerased = store.files.unerased(self._state)
            problem = self._load(store)
        except (DoorfaceError, OSError) as error:
            # Without the revocations, nobody may be named.
            problem = str(error)
            with self._lock:
                self._state = replace(self._state, current=None, previous=None)
        if store.state_file.stamp() != self._stamp:
            # A command was at work meanwhile, and may have erased a file under us.
            self._has_news = True
            return
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
        is_working = self._whole and self._state.current and not self._unsaved
        self._retry_at_s = None if is_working else time.monotonic() + RETRY_S
        with suppress(DoorfaceError, OSError):
            store.tidy()

    def _read_state(self, store: Store) -> None:
        with self._lock:
            try:
                for person_id, order in list(self._unsaved.items()):
                    store.suspend(person_id, order)
                    del self._unsaved[person_id]
            except (DoorfaceError, OSError) as error:
                log.warning("a suspension holds only until a restart, since it cannot be stored: %s", error)
            self._stamp = store.state_file.stamp()
            state = store.state_file.read()
            for person_id, order in self._unsaved.items():
                state = state.suspending(person_id, order)
            self._state = state

    def _load(self, store: Store) -> str | None:
        """The current bundle, or else the one before. Returns the problem, if there is one."""
        failures: list[str] = []
        for manifest in self._state.bundles:
            try:
                if not self._whole or self._whole.manifest != manifest:
                    self._take(manifest, store.load(manifest))
            except DoorfaceError as error:
                failures.append(str(error))
            else:
                return f"using the previous bundle {manifest.id}: {failures[0]}" if failures else None
        return failures[0] if failures else "waiting for a bundle: push one, or run `doorface install BUNDLE`"

    def _take(self, manifest: Manifest, bundle: Bundle) -> None:
        old = self._whole
        same_models = old and (old.manifest.profile, old.manifest.models) == (manifest.profile, manifest.models)
        profile = tested_profile(bundle, old.profile if old and same_models else None)
        self._whole = Loaded(manifest, profile, bundle.residents)


def _scores(residents: Sequence[Resident]) -> list[float]:
    return [resident.min_score for resident in residents]
