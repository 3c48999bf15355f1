"""Tells the daemon whom to recognise, and when that changes."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from doorface.access.entries import Entry, Sent, Suspended
from doorface.access.log import Log
from doorface.access.orders import suspension
from doorface.access.permission import allowed_for_s, objection, rollout_time
from doorface.access.state import Member, State, earlier_state, with_margins
from doorface.bundle.archive import Archive, Bundle, checked_model, refusing_damage
from doorface.bundle.manifest import names
from doorface.bundle.person_file import from_arrays, to_arrays
from doorface.bundle.self_test import tested_profile
from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS
from doorface.files.npz import from_npz, to_npz
from doorface.store.chores import bundle_entries
from doorface.store.clock import Clock
from doorface.store.store import Store
from doorface.store.stored import Stored
from doorface.vision.look_alikes import min_score
from doorface.vision.model.events import Person, Withheld
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident

RETRY_S = 30.0
# Whoever can write to the broker must not be able to use up the room that a revocation needs.
MAX_SUSPENSIONS = 2000
WAITING = "waiting for a bundle: push one, or run `doorface install BUNDLE`"

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Loaded:
    sent: Sent
    profile: Profile
    residents: Sequence[Resident]

    @property
    def bundle_id(self) -> str:
        return self.sent.bundle


class BundleLoader:
    """Follows a store. Only `suspend`, `admits` and `objection` may be called from another thread than `poll`."""

    def __init__(self, store: Store | None) -> None:
        self._store, self._stored = store, Stored()
        self._content: Callable[[str], bytes | None] = store.files.content if store else lambda _: None
        self._stamp: bytes | None = None
        self._retry_at_s: float | None = None
        self._lock = threading.Lock()
        self._unsaved: list[tuple[str, str]] = []
        self._has_news = True
        self._profile: tuple[object, Profile] | None = None
        self._faces: dict[str, Resident] = {}
        self._running: object = None
        self._rolled_out: datetime | None = None
        self.clock = Clock(store.folder if store else None)
        self.state = State()
        """What the log asks for."""
        self.current: Loaded | None = None
        """Without the suspended and the revoked. None until a bundle has loaded."""
        self.problem: str | None = None
        """Why the door runs anything but `state`."""

    @classmethod
    def of_file(cls, path: Path) -> "BundleLoader":
        """One bundle and no store, so that a suspension lasts until the process ends. Refuses a bad bundle."""
        loader, archive = cls(None), Archive.open(path)
        manifest, bundle = archive.manifest, archive.unpack()
        # Free the zip's bytes first, which lowers the peak while the models load.
        del archive
        profile, files = tested_profile(bundle), {each.id: each.sha256 for each in manifest.people}
        faces = {files[each.person.id]: to_npz(to_arrays(each)) for each in bundle.residents}
        loader._stored = Stored(log=Log(bundle_entries(Stored(), manifest, faces)))
        state = loader._stored.state
        assert state.sent
        loader._profile = (state.sent.models_id, state.strangers), profile
        loader._faces = {files[each.person.id]: each for each in bundle.residents}
        return loader

    def poll(self) -> Loaded | None:
        """The residents, the first time and whenever they change. Never raises, and is cheap between changes."""
        stamp = self._store.state_file.stamp() if self._store else b""
        is_retry = self._retry_at_s is not None and time.monotonic() >= self._retry_at_s
        if stamp == self._stamp and not self._has_news and not is_retry:
            return None
        self._has_news, self._stamp, before = False, stamp, self.current
        try:
            stored = self._read()
            problem = self._load(stored.state, earlier_state(stored.log, stored.door))
        except (DoorfaceError, OSError) as error:
            # Without the revocations, nobody may be named.
            problem, self.state, self._running = str(error), State(settings=self.state.settings), None
            if self.current and self.current.residents:
                self.current = replace(self.current, residents=[])
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
        self._retry_at_s = time.monotonic() + RETRY_S if problem or self._unsaved else None
        return None if self.current is before else self.current

    def suspend(self, person_id: str, order: str) -> None:
        """`admits` knows of it at once, and the next `poll` stores it."""
        with self._lock:
            stored, message = self._stored, (person_id, order)
            count = len(self._unsaved) + len(stored.log.of_kind(Suspended))
            is_new = message not in self._unsaved and suspension(stored.log, stored.door, *message)
            # A resident who is suspended already needs no more room.
            if is_new and (count < MAX_SUSPENSIONS or self._is_admitted(person_id)):
                self._unsaved.append(message)
                self._has_news = True

    def admits(self, person: Person) -> bool:
        return self._is_admitted(person.id)

    def objection(self, person: Person, when: datetime | None = None) -> Withheld | None:
        """Why their dates and hours keep this person out now, or did when a picture was taken."""
        state = self.state
        if not (member := state.members.get(person.id)) or not member.rules:
            return None
        now = self.now()
        if why := objection(member.rules, now, state.time_zone):
            # A restart with an earlier clock must not undo this.
            self.clock.save(step_s=1)
        return why or objection(member.rules, when or now, state.time_zone)

    def allowed_for_s(self, person: Person, when: datetime) -> int:
        state = self.state
        member = state.members.get(person.id)
        return allowed_for_s(member.rules, when, state.time_zone) if member else 0

    def is_name_reused(self, person: Person) -> bool:
        return self._stored.log.is_name_reused(person)

    def now(self) -> datetime | None:
        """None while the clock cannot be trusted."""
        return self.clock.now(self._rolled_out)

    def _is_admitted(self, person_id: str) -> bool:
        member = self.state.members.get(person_id)
        return member is not None and not member.is_suspended and all(key != person_id for key, _ in self._unsaved)

    def _read(self) -> Stored:
        with self._lock:
            stored = self._store.read() if self._store else self._stored
            entries: list[Entry] = [
                each for message in self._unsaved for each in suspension(stored.log, stored.door, *message)
            ]
            self._stored = stored = replace(stored, log=stored.log.merged(entries))
            self.state, self._rolled_out = stored.state, rollout_time(stored.log, stored.door)
            try:
                # Also with no entries, this finishes any erasing that a killed command left undone.
                if self._store and (entries or self._stamp):
                    self._store.take(entries)
                self._unsaved = []
            except (DoorfaceError, OSError) as error:
                if entries:
                    log.warning("a suspension holds only until a restart, since it cannot be stored: %s", error)
        return stored

    def _load(self, state: State, earlier: State | None) -> str | None:
        """Loads the state, or as much of it as the files allow. Returns the problem, if there is one."""
        if not state.sent:
            raise DoorfaceError(WAITING)
        try:
            return self._run(state, state, earlier)
        except DoorfaceError as error:
            if not earlier or not earlier.sent:
                raise
            with suppress(DoorfaceError):
                self._run(earlier, state, earlier)
                return f"using the previous bundle {earlier.sent.bundle}: {error}"
            raise

    def _run(self, models: State, state: State, earlier: State | None) -> str | None:
        """Runs the people of `state` on the models of `models`. An earlier file of the same face will do."""
        sent, chosen, lacking = models.sent, {}, []
        assert sent
        faces = dict(self._faces)
        for key, member in state.members.items():
            wanted = replace(member, file=member.learned) if member.learned else member
            choices = [wanted, member, earlier.members.get(key, member) if earlier else member]
            fitting = (each for each in choices if (each.origin, each.models) == (member.origin, sent.models_id))
            if found := next((each for each in fitting if self._read_face(each, faces)), None):
                chosen[key] = replace(member, file=found.file)
            if found is not wanted:
                lacking.append(member.person)
        chosen = with_margins(self._stored.log, chosen)
        faces = {each.file: faces[each.file] for each in chosen.values()}
        profile = self._tested(sent, models.strangers, faces)
        running = (sent.bundle, sent.models_id, models.strangers, chosen)
        if running != self._running:
            residents = [
                _resident(faces[each.file], each, profile) for each in chosen.values() if not each.is_suspended
            ]
            self._running, self.current = running, Loaded(sent, profile, residents)
            log.info("bundle %s, with %d resident(s)", sent.bundle, len(residents))
        return f"the door lacks the face of {names(lacking)}; send or install the bundle again" if lacking else None

    def _read_face(self, member: Member, faces: dict[str, Resident]) -> bool:
        if member.file not in faces and (content := self._content(member.file)):
            with suppress(DoorfaceError), refusing_damage(member.file):
                faces[member.file] = from_arrays(member.person, from_npz(content))
        return member.file in faces

    def _tested(self, sent: Sent, strangers: Sequence[str], faces: dict[str, Resident]) -> Profile:
        key = (sent.models_id, strangers)
        profile = self._profile[1] if self._profile and self._profile[0] == key else None
        if not profile or faces.keys() - self._faces.keys():
            models = {} if profile else self._models(sent, strangers)
            bundle = Bundle(sent.bundle, sent.site, sent.created, sent.profile, models, list(faces.values()))
            profile = tested_profile(bundle, profile)
        self._profile, self._faces = (key, profile), faces
        return profile

    def _models(self, sent: Sent, strangers: Sequence[str]) -> dict[str, bytes]:
        def read(name: str, digest: str) -> bytes:
            if (content := self._content(digest)) is None:
                raise DoorfaceError(f"{name} of the bundle {sent.bundle} is damaged, or has not arrived yet")
            return checked_model(name, content, sent.bundle)

        models = {name: read(name, digest) for name, digest in sent.models.items()}
        # Two copies of a site may each have marked some.
        if marked := [read(STRANGERS, digest) for digest in strangers]:
            with refusing_damage(sent.bundle, STRANGERS):
                models[STRANGERS] = to_npz(
                    {"features": np.concatenate([from_npz(each)["features"] for each in marked])}
                )
        return models


def _resident(face: Resident, member: Member, profile: Profile) -> Resident:
    score = min_score(member.margin, profile.thresholds) if member.margin else face.min_score
    return replace(face, person=member.person, min_score=score)
