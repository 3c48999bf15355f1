"""The faces that the log has sent to the doors, with the models to compare a picture with them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from doorface.access.entries import Resembles, Sent, derived_id
from doorface.access.log import Log
from doorface.access.state import Member, State, state_at
from doorface.files.npz import from_npz
from doorface.vision.model.arrays import Floats
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.profiles import thresholds_of
from doorface_trainer.enrol import background
from doorface_trainer.enrol.cache import Cache, default_folder, recipe
from doorface_trainer.enrol.findings import Findings
from doorface_trainer.enrol.learning import Rivals
from doorface_trainer.enrol.people import sort_files
from doorface_trainer.enrol.reading import Reader
from doorface_trainer.site.building import sent_faces, sent_models
from doorface_trainer.site.edits import strangers_signature
from doorface_trainer.site.folder import Site
from doorface_trainer.site.progress import Progress, quiet
from doorface_trainer.site.recorded import NO_FILES, site_record


@dataclass(frozen=True)
class Household:
    """Each part is read when it is first needed, since most visits need none of them."""

    site: Site
    log: Log
    sent: Sent
    """The rollout whose models are meant."""

    @cached_property
    def members(self) -> dict[str, Member]:
        """By id, as the whole site has them or, failing that, as a door does."""
        return {key: member for state in self._states for key, member in state.members.items()}

    @cached_property
    def digest(self) -> str:
        """Changes with any enrolled face or marked stranger."""
        return derived_id(sorted(each.file for each in self.members.values()), self._marked_files)

    @cached_property
    def look_alikes(self) -> set[str]:
        """The ids of those whom the log has noted to resemble someone, even someone who has been removed."""
        entries = (
            each for key in (*self.log.person_ids, *self.log.removed) for each in self.log.standing(Resembles, key)
        )
        return {key for each in entries if each.margins for key in (each.subject, *each.margins)}

    @property
    def thresholds(self) -> Thresholds:
        return thresholds_of(self.sent.profile)

    @cached_property
    def rivals(self) -> Rivals:
        """What a learned picture must stay clear of: every enrolled face, also the revoked's, and marked strangers."""
        return Rivals(self._residents(with_learned=False), self._marked, self.thresholds)

    @cached_property
    def all_rivals(self) -> Rivals:
        """What a new picture must be clear of: also what others have learned, and marks that wait to be sent."""
        marks = self._waiting_marks
        findings = self._read(marks, is_cached=True).values() if self.reader else ()
        waiting = [face.features for found in findings for face in found.appearances]
        return Rivals(self._residents(with_learned=True), [*self._marked, *waiting], self.thresholds)

    @cached_property
    def reader(self) -> Reader | None:
        """None unless the site has the doors' models."""
        models = sent_models(self.site, self.sent)
        return Reader(self.sent.profile, models, set(self._waiting_marks)) if models else None

    def main_faces(self, paths: Iterable[Path], is_cached: bool) -> dict[str, Floats]:
        """The features of each picture's main face, by the file's name. A picture without a usable face is left out."""
        findings = self._read(sorted(paths), is_cached)
        return {file.name: found.main_face.features for file, found in sorted(findings.items()) if found.main_face}

    def _read(self, files: list[Path], is_cached: bool) -> dict[Path, Findings]:
        assert self.reader
        if not files:
            return {}
        return background.call(_read, self.reader, files, self._cache if is_cached else None, progress=quiet)

    @cached_property
    def _states(self) -> list[State]:
        states = (state_at(self.log, door) for door in (*self.log.doors, None))
        return [each for each in states if each.sent and each.sent.models_id == self.sent.models_id]

    def _residents(self, with_learned: bool) -> list[Resident]:
        return list(sent_faces(self.site, self.log, self.sent.models_id, with_learned).values())

    @cached_property
    def _marked_files(self) -> list[str]:
        return sorted({file for state in self._states for file in state.strangers})

    @cached_property
    def _marked(self) -> list[Floats]:
        contents = filter(None, map(self.site.files.content, self._marked_files))
        return [face for content in contents for face in from_npz(content)["features"]]

    @cached_property
    def _waiting_marks(self) -> list[Path]:
        is_edited = strangers_signature(self.site) != (site_record(self.site).strangers or NO_FILES)
        return sort_files(self.site.strangers)[0] if is_edited and self.site.strangers.is_dir() else []

    @cached_property
    def _cache(self) -> Cache:
        assert self.reader
        return Cache(default_folder(), recipe(self.sent.profile, self.reader.models))


def _read(reader: Reader, files: list[Path], cache: Cache | None, _: Progress) -> dict[Path, Findings]:
    return reader.read(files, cache, 1, None)
