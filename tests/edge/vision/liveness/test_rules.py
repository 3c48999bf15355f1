"""For each rule, a rendered attack that it holds back, and that gets in without it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from doorface.vision.liveness.rules import Rule
from measure import scenes
from measure.rule_ablation import OF_TWO_CAMERAS, without
from rendered import (
    ANN,
    STRANGER,
    RenderedDoor,
    blotches,
    head,
    on_screen,
    room,
    solid,
    turning,
    wall,
)
from scripted import like


def played(shown, scene=None, seconds=None):
    return RenderedDoor(scene).empty(0.3).show(shown, seconds)


def shimmering(strength, where=np.s_[:, :]):
    """A turning head whose pixels get another pattern in each frame."""
    shown = []
    for seed, each in enumerate(turning()):
        layer, pattern = each.layer.copy(), blotches(seed, each.layer.shape[:2], 5, 0, 255)
        layer[..., :3][where] = cv2.addWeighted(layer[..., :3].copy(), 1, pattern, strength, -128 * strength)[where]
        shown.append(replace(each, layer=layer))
    return shown


def video():
    return [on_screen(each, 90, 20, 310, 300) for each in turning()]


def trembling():
    return played([head((-1) ** step * (1 + step / 8)) for step in range(16)])


def flicker_over_the_whole_face():
    return played(shimmering(0.7))


def two_groups_of_pictures():
    return played([head(yaw_deg) for yaw_deg in (-7, -7.2, -7.4, -7.6, 7, 7.2, 7.4, 7.6)], seconds=2)


def reflections_round_the_nose():
    shown = shimmering(1)
    for each, clean in zip(shown, turning(), strict=True):
        each.layer[116:156, 184:216] = clean.layer[116:156, 184:216]
    return played(shown)


def glare_on_the_nose():
    return played(shimmering(0.6, np.s_[128:152, 190:210]))


def shallow_mask():
    return played([head(yaw_deg, lambda x, y: solid(x, y) / 2.2) for yaw_deg in np.linspace(8, 34, 14)], seconds=3)


def photo_folded_down_the_nose():
    return played(turning(22, lambda x, y: 18 * np.exp(-((x / 8) ** 2) / 2)), seconds=3)


def photo_with_a_level_wave():
    return played(turning(20, lambda x, y: solid(0 * x + 7, y)))


def landmarks_that_stay_flat():
    return played([replace(each, landmarks=head().landmarks) for each in turning()])


def one_quick_sweep():
    return played(turning(22, steps=7))


def flexed_photo():
    squeezes = [[[factor, 0, 200 * (1 - factor)], [0, 1, 0]] for factor in (0.96, 1.04)]
    return played([each.moved(squeezes[step % 2]) for step, each in enumerate(turning())])


def five_stills():
    return played([each for each in turning(15, steps=5) for _ in range(2)], seconds=3)


def strangers_turn_and_a_photo():
    stranger = [replace(each, features=like(ANN, 0.47)) for each in turning()]
    return played([*stranger, *turning()[-1:] * 15])


def tablet():
    return played(video())


def tablet_from_the_very_start():
    """Enough of the room shows at both sides for this not to be tampering."""
    filmed = [on_screen(each.moved([[0.5, 0, 70], [0, 0.5, 60]]), 60, 0, 290, 300) for each in turning()]
    return RenderedDoor().show([each.moved([[1, 0, 2 * step], [0, 1, 0]]) for step, each in enumerate(filmed)])


def video_shot_before_a_hedge():
    hedge = scenes.leaf_shadows(wall(140), None, 0)
    hedge[:, :200, 1] //= 2
    return played([on_screen(each, 60, 0, 400, 300, behind=hedge) for each in turning()], wall(140))


def video_shot_before_a_blank_wall():
    return played([on_screen(each, 90, 20, 310, 300, behind=wall(160)) for each in turning()], wall(140))


def video_shot_among_shadows():
    dappled = scenes.leaf_shadows(np.full_like(room(), 190), None, 0)
    return played([on_screen(each, 55, 0, 345, 300, behind=dappled) for each in turning()], wall(140))


def glimpse_of_a_cut_out_in_a_crowd():
    door = RenderedDoor().empty(0.3)
    door.bystander = head(features=STRANGER).moved([[0.4, 0, -45], [0, 0.4, 40]])
    return door.show([*video()[:-1], *turning()[-1:] * 2, *video()[-1:] * 4])


def video_and_then_a_cut_out():
    return played([*video(), *turning()[-1:] * 5])


def cut_out_and_then_a_video():
    return played([*turning()[:1] * 18, *video()[:14]])


def framed_video_from_the_very_start():
    shown = [on_screen(each, 110, 30, 290, 240) for each in turning()]
    for each in shown:
        cv2.rectangle(each.layer, (110, 30), (290, 240), (10, 10, 10, 255), 12)
    return RenderedDoor(wall(170)).show(shown)


# Each attack, and the other rules that stop it too. They are taken out, or they would hide the loss of this one.
ATTACKS = {
    Rule.TURN: (trembling, Rule.GRADUAL, Rule.PICTURES),
    Rule.FIT: (flicker_over_the_whole_face, Rule.RELIEF, Rule.GLARE, Rule.FLEX),
    Rule.GRADUAL: (two_groups_of_pictures, Rule.PICTURES),
    Rule.RELIEF: (reflections_round_the_nose, Rule.GLARE, Rule.PICTURES, Rule.FIT, Rule.FLEX),
    Rule.GLARE: (glare_on_the_nose,),
    Rule.SQUEEZE: (shallow_mask, Rule.PICTURES),
    Rule.FOLD: (photo_folded_down_the_nose, Rule.GLARE, Rule.PICTURES),
    Rule.ROLL: (photo_with_a_level_wave,),
    Rule.LANDMARKS: (landmarks_that_stay_flat,),
    Rule.PAIRS: (one_quick_sweep, Rule.PICTURES),
    Rule.FLEX: (flexed_photo,),
    Rule.PICTURES: (five_stills,),
    Rule.SAME_FACE: (strangers_turn_and_a_photo,),
    Rule.OUTLINE: (tablet,),
    Rule.BACKDROP: (tablet_from_the_very_start,),
    Rule.SHADE: (video_shot_before_a_hedge, Rule.STRAIGHT_EDGE),
    Rule.DAPPLE: (video_shot_before_a_blank_wall,),
    Rule.STRAIGHT_EDGE: (video_shot_among_shadows,),
    Rule.CHECKS: (glimpse_of_a_cut_out_in_a_crowd,),
    Rule.CHECKS_SHARE: (video_and_then_a_cut_out,),
    Rule.LATEST_CHECKS: (cut_out_and_then_a_video,),
    Rule.BEZEL: (framed_video_from_the_very_start,),
}


@pytest.mark.parametrize(
    "rule", [rule for rule in Rule if rule not in OF_TWO_CAMERAS], ids=lambda rule: rule.name.lower()
)
def test_each_rule_stops_an_attack_that_gets_in_without_it(rule):
    attack, *overlapping = ATTACKS[rule]
    with without(*overlapping):
        story = attack().story
    assert "recognized" in story and "authenticated" not in story
    with without(rule, *overlapping):
        assert "authenticated" in attack().story
