"""The work that needs the models: what enrolment makes of each person's files, and which visitors look alike."""

import threading
from dataclasses import dataclass
from pathlib import Path

from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.profile import Profile
from doorface.vision.model.resident import Resident
from doorface_trainer.console.work.jobs import Derived
from doorface_trainer.console.work.models import require_models
from doorface_trainer.console.work.pictures import Pulled, token_of
from doorface_trainer.enrol.cache import default_folder, forget_removed_files
from doorface_trainer.enrol.outcome import Enrolment, Outcome
from doorface_trainer.site.building import grouping_profile, review_enrolment
from doorface_trainer.site.folder import Site
from doorface_trainer.site.pending import Inputs
from doorface_trainer.site.removing import last_bundle
from doorface_trainer.site.settings import read_settings
from doorface_trainer.sync.grouping import face_in, group_faces
from doorface_trainer.sync.remote import Progress

MAX_GROUPED = 1000


@dataclass(frozen=True)
class Visitor:
    """Pictures that probably show one person."""

    tokens: list[str]
    resembles: Person | None = None
    is_clear: bool = True


class Faces:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.reading = threading.Lock()
        """Held while people's files are read, so that a build waits, and then finds them in the cache."""
        self.enrolment: Derived[Outcome] = Derived("Looking at the pictures")
        self.visitors: Derived[list[Visitor]] = Derived("Sorting visitors by likeness")
        self._models: tuple[object, Profile, list[Resident]] | None = None
        self._features: dict[str, Floats | None] = {}

    def enrolments(self, inputs: Inputs) -> tuple[dict[str, Enrolment], bool]:
        """By person id, and whether they are from the folder as it is now."""
        files = {key: (each.name, each.files) for key, each in inputs.people.items()}
        is_fresh = not files or self.enrolment.refresh((inputs.settings, inputs.strangers, files), self._review)
        outcome = self.enrolment.value
        return {each.person.id: each for each in (outcome.enrolments if outcome else ())}, is_fresh

    def unnamed_visitors(self, pulled: Pulled) -> tuple[list[Visitor], bool]:
        """Of the newest pictures that are still there, and whether all of those have been sorted."""
        newest = sorted(pulled.unnamed, key=lambda token: str(pulled.items[token].time or ""))[-MAX_GROUPED:]
        paths = {token: pulled.items[token].path for token in newest}
        inputs = (paths, self._models_key())
        is_fresh = not paths or self.visitors.refresh(inputs, lambda progress: self._group(paths, progress))
        left = (
            Visitor([token for token in each.tokens if token in paths], each.resembles, each.is_clear)
            for each in self.visitors.value or ()
        )
        return [each for each in left if each.tokens], is_fresh

    def _review(self, progress: Progress) -> Outcome:
        require_models(self._site)
        with self.reading:
            try:
                return review_enrolment(self._site, progress)
            finally:
                # Someone may have been removed meanwhile.
                forget_removed_files(default_folder())

    def _group(self, paths: dict[str, Path], progress: Progress) -> list[Visitor]:
        profile, residents = self._load_models()
        self._features = {token: features for token, features in self._features.items() if token in paths}
        new = [token for token in paths if token not in self._features]
        for count, token in enumerate(new):
            progress("Comparing", count, len(new))
            self._features[token] = face_in(paths[token], profile)
        groups = group_faces({paths[token]: self._features[token] for token in paths}, profile.thresholds, residents)
        visitors = [Visitor([token_of(path.name) for path in each.pictures], each.resembles) for each in groups]
        return [*visitors, Visitor([token for token in paths if self._features[token] is None], is_clear=False)]

    def _models_key(self) -> object:
        return read_settings(self._site), self._site.bundle.exists() and self._site.bundle.stat().st_mtime_ns

    def _load_models(self) -> tuple[Profile, list[Resident]]:
        if not self._models or self._models[0] != self._models_key():
            key, bundle = self._models_key(), last_bundle(self._site)
            if not bundle:
                require_models(self._site)
            profile = grouping_profile(self._site)
            if self._models and self._models[1].thresholds != profile.thresholds:
                self._features = {}
            self._models = key, profile, list(bundle.unpack().residents) if bundle else []
        return self._models[1:]
