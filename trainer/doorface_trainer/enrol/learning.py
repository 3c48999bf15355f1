"""Chooses which sightings of a resident to learn from, and adds them to the face."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from doorface.bundle.person_file import MAX_POSES
from doorface.vision.model.arrays import Floats
from doorface.vision.model.calibration import NEAREST_CENTRES
from doorface.vision.model.manifold import unit
from doorface.vision.model.resident import Resident
from doorface.vision.model.thresholds import Thresholds
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.likeness import sure_likeness
from doorface_trainer.enrol.manifold import with_poses

MAX_PICTURES = 6
# Each change is an entry in the log, which every door keeps for ever.
REPLACEMENT_INTERVAL = timedelta(days=30)
# Faces change slowly. Someone who fools a door for a week must not be able to move a face towards his own in steps.
VOUCHES_AFTER = timedelta(days=90)
# A picture's weight in its pose. The rest is that of the nearest pose that was already trusted.
PICTURE_WEIGHT = 0.45
# Averaging strengthens what a face shares with similar people, such as being a child. This much of it is taken out.
CROWD_WEIGHT = 0.2
# However many years pass, no learned pose is less like the owner's pictures than this.
MIN_ANCHOR_LIKENESS = 0.75


@dataclass(frozen=True, eq=False)
class Picture:
    key: str
    features: Floats
    time: datetime
    """When it was learned."""
    through: frozenset[str] = frozenset()
    """The keys of the earlier pictures without which it would not have been learned."""


class Rivals:
    """The faces that a resident must not be mistaken for: everyone else's, and the marked strangers'."""

    def __init__(self, residents: Sequence[Resident], marked: Sequence[Floats], thresholds: Thresholds) -> None:
        self._calibration = thresholds.calibration
        self._means = np.array([*(mean for each in residents for mean in each.manifold.means), *marked])
        self._owners = np.array(
            [*(each.person.id for each in residents for _ in each.manifold.means), *[""] * len(marked)]
        )
        self._offsets = np.zeros(len(self._means))
        if self._calibration and len(self._means):
            self._offsets = self._calibration.enrolled_offset(unit(self._means))

    def best_score(self, faces: Floats, besides: str) -> float:
        """The highest score of any of `faces`, (n, features), against anyone but the person with that id."""
        if not len(self._means):
            return -math.inf
        scores = faces @ self._means.T - self._offsets
        if self._calibration:
            scores -= self._calibration.view_offset(unit(faces))[:, np.newaxis]
        return float(scores[:, self._owners != besides].max(initial=-math.inf))


@dataclass(frozen=True)
class Learner:
    anchor: Resident
    """The face as it was enrolled from the owner's pictures. Learning never changes its poses."""
    rivals: Rivals
    thresholds: Thresholds

    def face(self, pictures: Sequence[Picture]) -> Resident:
        """The anchor with a further pose for each picture."""
        if not pictures:
            return self.anchor
        poses = [self._finished(pose) for pose, _ in self._poses(pictures)]
        return replace(self.anchor, manifold=with_poses(self.anchor.manifold, poses))

    def has_look_alike(self, face: Resident | None = None) -> bool:
        """Whether anyone else comes within the rival margin of matching this face, by default the anchor."""
        score = self.rivals.best_score((face or self.anchor).manifold.means, self.anchor.person.id)
        return score >= self.thresholds.match_score - self.thresholds.rival_margin

    def learn(self, pictures: Sequence[Picture], sightings: Mapping[str, Floats], now: datetime) -> list[Picture]:
        """The pictures to keep, given the features of new sightings from authenticated visits, by key."""
        kept, waiting = list(pictures), dict(sightings)
        while waiting and has_room([each.time for each in kept], now, self._limit):
            face = self.face(kept)
            # The sighting that the face matches least has the most to add.
            key = min(waiting, key=lambda each: self._score(face, waiting[each]))
            features = waiting.pop(key)
            if self._is_new(features, face, kept) and (picture := self._admitted(key, features, kept, now)):
                extended = self._fewest([*kept, picture])
                kept = kept if self.has_look_alike(self.face(extended)) else extended
        return kept

    def recheck(self, pictures: Sequence[Picture], is_new_anchor: bool) -> list[Picture]:
        """The pictures that may stay, now that the anchor or the rivals have changed."""
        kept: list[Picture] = []
        dropped: set[str] = set()
        for picture in pictures:
            score = self._score(self.face(_vouching(kept, picture.time)), picture.features)
            # It matched when it was learned, perhaps through a picture that has since been replaced. That holds no
            # longer with a new anchor: it may have matched a wrong photo, which the owner has now deleted.
            score = score if is_new_anchor else max(score, self.thresholds.match_score)
            extended = [*kept, picture]
            is_sound = self._is_clear_match(score, picture.features) and not self.has_look_alike(self.face(extended))
            if is_sound and dropped.isdisjoint(picture.through):
                kept = self._fewest(extended)
            else:
                dropped.add(picture.key)
        return kept

    @property
    def _limit(self) -> int:
        return min(MAX_PICTURES, MAX_POSES - len(self.anchor.manifold.means))

    def _admitted(self, key: str, features: Floats, kept: Sequence[Picture], now: datetime) -> Picture | None:
        """Returns a sighting if it may be learned. It is scored anew, since it may show a passer-by."""
        vouching = _vouching(kept, now)
        score, alone = (self._score(face, features) for face in (self.face(vouching), self.anchor))
        if not self._is_clear_match(score, features) or alone < self.thresholds.other_person_likeness:
            return None
        poses = self._poses(vouching) if alone < self.thresholds.match_score else []
        _, through = max(poses, key=lambda each: float(each[0] @ features), default=(None, frozenset()))
        return Picture(key, features, now, through)

    def _is_clear_match(self, score: float, features: Floats) -> bool:
        """Whether a sighting with this score matches, and leads every rival by twice the margin that a door needs."""
        rival = self.rivals.best_score(features[np.newaxis], self.anchor.person.id)
        return score >= max(self.thresholds.match_score, rival + 2 * self.thresholds.rival_margin)

    def _is_new(self, features: Floats, face: Resident, kept: Sequence[Picture]) -> bool:
        """Whether it shows a light, pose or look that the face lacks."""
        sure = sure_likeness(self.thresholds)
        return self._score(face, features) < (1 + sure) / 2 and all(each.features @ features < sure for each in kept)

    def _fewest(self, pictures: list[Picture]) -> list[Picture]:
        """Beyond the limit, drops the older of the two pictures that are most alike."""
        if len(pictures) <= self._limit:
            return pictures
        features = np.array([each.features for each in pictures])
        older = int(np.triu(features @ features.T + 1, 1).max(axis=1).argmax())
        return pictures[:older] + pictures[older + 1 :]

    def _poses(self, pictures: Sequence[Picture]) -> list[tuple[Floats, frozenset[str]]]:
        """Each picture's pose, with the keys of all the pictures that it rests on. The oldest picture comes first."""
        own = [(pose, frozenset[str]()) for pose in unit(self.anchor.manifold.means)]
        poses: dict[Picture, tuple[Floats, frozenset[str]]] = {}
        for picture in pictures:
            trusted = [*own, *(poses[each] for each in _vouching(list(poses), picture.time))]
            start, keys = trusted[int(np.argmax([pose @ picture.features for pose, _ in trusted]))]
            pose = unit(PICTURE_WEIGHT * picture.features + (1 - PICTURE_WEIGHT) * start)
            poses[picture] = pose, keys | picture.through | {picture.key}
        return list(poses.values())

    def _finished(self, pose: Floats) -> Floats:
        """Moves a pose away from the faces that crowd it, and back within reach of the anchor."""
        if calibration := self.thresholds.calibration:
            crowd = calibration.centres[np.argsort(calibration.centres @ pose)[-NEAREST_CENTRES:]]
            pose = unit(pose - CROWD_WEIGHT * crowd.mean(axis=0))
        own = unit(self.anchor.manifold.means)
        nearest = own[(own @ pose).argmax()]
        if (likeness := nearest @ pose) >= MIN_ANCHOR_LIKENESS:
            return pose
        return unit(
            MIN_ANCHOR_LIKENESS * nearest + math.sqrt(1 - MIN_ANCHOR_LIKENESS**2) * unit(pose - likeness * nearest)
        )

    def _score(self, face: Resident, features: Floats) -> float:
        gallery = Gallery([face.manifold], self.thresholds.calibration)
        return float(gallery.score(features, gallery.prior, 0)[0][0])


def has_room(times: Sequence[datetime], now: datetime, limit: int = MAX_PICTURES) -> bool:
    """Whether another picture may be learned now, given when the present ones were."""
    # A time far in the future came from a wrong clock, and must not stop learning until then.
    return len(times) < limit or all(abs(now - each) >= REPLACEMENT_INTERVAL for each in times)


def _vouching(pictures: Sequence[Picture], time: datetime) -> list[Picture]:
    return [each for each in pictures if time - each.time >= VOUCHES_AFTER]
