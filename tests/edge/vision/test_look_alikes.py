from dataclasses import replace

import pytest

from doorface.errors import DoorfaceError
from doorface.vision.look_alikes import look_alike_margins, min_score
from doorface.vision.profiles import LEARNED_THRESHOLDS, PROFILES, thresholds_of
from scripted import ScriptedDoor, Shown, like
from support import directions, near, resident

ANN, BOB = directions(2)
TWIN = like(ANN, 0.75)
ann, twin, bob = (
    resident(name, near(face, 5, 0.025, len(name) + ord(name[0])))
    for name, face in {"ann": ANN, "twin": TWIN, "bob": BOB}.items()
)


def story(residents, features):
    door = ScriptedDoor(residents, calibration=LEARNED_THRESHOLDS.calibration)
    for view in near(features, 80, 0.025, seed=7):
        door.show(0.1, Shown(view))
    return {name for _, name in door.story()}


def test_a_removed_twin_is_not_named_as_her_sister_who_still_is():
    margin = look_alike_margins([twin, ann, bob], LEARNED_THRESHOLDS)["twin"]["ann"]
    raised = replace(ann, min_score=min_score(margin, LEARNED_THRESHOLDS))
    assert story([ann, bob], TWIN) == {"ann"}
    assert story([raised, bob], TWIN) == {None}
    assert story([raised, bob], ANN) == {"ann"}


@pytest.mark.parametrize("profile", PROFILES)
def test_only_a_look_alike_gets_a_threshold(profile):
    copy = resident("copy", near(ANN, 5, 0.025))
    margins = look_alike_margins([copy, ann, bob], thresholds_of(profile))
    assert {key: set(each) for key, each in margins.items()} == {"copy": {"ann"}, "ann": {"copy"}, "bob": set()}


def test_an_unknown_profile_is_refused():
    with pytest.raises(DoorfaceError, match="upgrade doorface"):
        thresholds_of("future")
