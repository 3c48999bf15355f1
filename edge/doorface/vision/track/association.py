"""Decides which detection continues which track."""

import math

from doorface.vision.model.geometry import Face
from doorface.vision.track.track import Track

# In face sizes. A face unseen for longer may have gone further.
BASE_REACH = 0.6
REACH_PER_S = 2.0
MAX_REACH = 1.6
MAX_SIZE_RATIO = 1.7
# A track that was just seen has the better claim.
COST_PER_MISS = 0.1


def associate(tracks: list[Track], faces: list[Face], time_s: float) -> dict[Track, Face]:
    """Pairs the nearest first, each track and each face at most once."""
    pairs = [
        (cost, track, face) for track in tracks for face in faces if (cost := _cost(track, face, time_s)) < math.inf
    ]
    matches: dict[Track, Face] = {}
    for _, track, face in sorted(pairs, key=lambda pair: pair[0]):
        if track not in matches and face not in matches.values():
            matches[track] = face
    return matches


def _cost(track: Track, face: Face, time_s: float) -> float:
    expected = track.face.box
    distance = expected.distance(face.box)
    growth = abs(math.log(face.box.size / expected.size))
    reach = min(MAX_REACH, BASE_REACH + REACH_PER_S * (time_s - track.seen_s))
    if distance > reach or growth > math.log(MAX_SIZE_RATIO):
        return math.inf
    return distance + growth + COST_PER_MISS * track.misses
