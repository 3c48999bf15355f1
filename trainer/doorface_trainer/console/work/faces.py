"""The work that needs the models: what enrolment makes of each person's files, and which visitors look alike."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from doorface.access.state import state_at
from doorface.vision.model.arrays import Floats
from doorface.vision.model.events import Person
from doorface.vision.model.thresholds import Thresholds
from doorface_trainer.console.work.jobs import Derived
from doorface_trainer.console.work.models import require_models
from doorface_trainer.console.work.pictures import Pulled, token_of
from doorface_trainer.enrol import background
from doorface_trainer.enrol.outcome import Enrolment, Outcome
from doorface_trainer.site.building import enrol_site, grouping_profile, last_sent, sent_face, site_models, site_profile
from doorface_trainer.site.edits import strangers_signature
from doorface_trainer.site.folder import Site
from doorface_trainer.site.grouping import face_in, group_faces
from doorface_trainer.site.members import Member
from doorface_trainer.site.progress import Progress
from doorface_trainer.site.review import Decision
from doorface_trainer.site.settings import read_settings

MAX_GROUPED = 1000
# A resident is often missed if this many unnamed pictures resemble them, and that is this share of all their pictures.
MIN_MISSES, MIN_SHARE_MISSED = 3, 0.2


@dataclass(frozen=True)
class Visitor:
    """Pictures that probably show one person."""

    tokens: list[str]
    resembles: Person | None = None
    is_clear: bool = True


def often_missed(visitors: Sequence[Visitor], pulled: Pulled) -> dict[str, int]:
    """How many unnamed pictures resemble each resident who is often missed, by id."""
    named, missed = Counter(item.person_id for item in pulled.items.values()), Counter[str]()
    for each in visitors:
        if each.resembles:
            missed[each.resembles.id] += len(each.tokens)
    return {
        key: count for key, count in missed.items() if count >= max(MIN_MISSES, MIN_SHARE_MISSED * (count + named[key]))
    }


class Faces:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.reading = threading.Lock()
        """Held while people's files are read, so that a build waits, and then finds them in the cache."""
        self.enrolment: Derived[Outcome] = Derived("Looking at the pictures")
        self.visitors: Derived[list[Visitor]] = Derived("Sorting visitors by likeness")
        self._features: dict[str, Floats | None] = {}
        self._read_with: tuple[object, Thresholds] | None = None

    def enrolments(self, members: list[Member]) -> tuple[dict[str, Enrolment], bool]:
        """By person id, and whether they are from the folder as it is now."""
        files = {each.person: (each.folder.sources, each.pictures, each.rules_problem) for each in members}
        inputs = (read_settings(self._site), strangers_signature(self._site), files)
        is_fresh = not files or self.enrolment.refresh(inputs, lambda progress: self._review(members, progress))
        outcome = self.enrolment.value
        return {each.person.id: each for each in (outcome.enrolments if outcome else ())}, is_fresh

    def unused(self, members: list[Member], decision: Decision) -> list[str] | None:
        """Why enrolment leaves out each of a decision's files that it does. None until it has looked at them."""
        enrolments, is_fresh = self.enrolments(members)
        if not is_fresh or not (outcome := self.enrolment.value):
            return None
        enrolment = enrolments.get(decision.person.id) if decision.person else None
        verdicts = enrolment.verdicts if enrolment else [] if decision.person else outcome.stranger_verdicts
        remarks = {each.file.name: each.remark for each in verdicts if not each.views}
        seen = {each.file.name for each in verdicts}
        return [
            remarks.get(name, "the file is no longer there")
            for name in decision.files
            if name in remarks or name not in seen
        ]

    def unnamed_visitors(self, pulled: Pulled) -> tuple[list[Visitor], bool]:
        """Of the newest pictures that are still there, and whether all of those have been sorted."""
        newest = sorted(pulled.unnamed, key=lambda token: str(pulled.items[token].time or ""))[-MAX_GROUPED:]
        paths = {token: pulled.items[token].path for token in newest}
        inputs = (paths, read_settings(self._site), state_at(self._site.log.read(), None).digest)
        is_fresh = not paths or self.visitors.refresh(inputs, lambda progress: self._group(paths, progress))
        left = (
            Visitor([token for token in each.tokens if token in paths], each.resembles, each.is_clear)
            for each in self.visitors.value or ()
        )
        return [each for each in left if each.tokens], is_fresh

    def _review(self, members: list[Member], progress: Progress) -> Outcome:
        require_models(self._site)
        with self.reading:
            return enrol_site(self._site, members, site_profile(self._site), site_models(self._site), progress)

    def _group(self, paths: dict[str, Path], progress: Progress) -> list[Visitor]:
        site, log = self._site, self._site.log.read()
        if not (sent := last_sent(log)):
            require_models(site)
        models = (read_settings(site), sent and sent.models_id)
        kept = self._features if self._read_with and self._read_with[0] == models else {}
        self._features = {token: kept[token] for token in paths if token in kept}
        if new := {token: path for token, path in paths.items() if token not in kept}:
            thresholds, features = background.call(_read_faces, site.folder, new, progress=progress)
            self._features, self._read_with = self._features | features, (models, thresholds)
        assert self._read_with
        members = state_at(log, None).members.values()
        residents = list(filter(None, (sent_face(site, each.person, each.learned or each.file) for each in members)))
        groups = group_faces({paths[token]: self._features[token] for token in paths}, self._read_with[1], residents)
        visitors = [Visitor([token_of(path.name) for path in each.pictures], each.resembles) for each in groups]
        return [*visitors, Visitor([token for token in paths if self._features[token] is None], is_clear=False)]


def _read_faces(
    folder: Path, paths: dict[str, Path], progress: Progress
) -> tuple[Thresholds, dict[str, Floats | None]]:
    profile, features = grouping_profile(Site(folder)), {}
    for count, (token, path) in enumerate(paths.items()):
        progress("Comparing", count, len(paths))
        features[token] = face_in(path, profile)
    return profile.thresholds, features
