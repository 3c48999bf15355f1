"""Failed checks add up across tracks."""

from doorface.vision.liveness.failures import REMEMBERED_S, Failures
from doorface.vision.liveness.rules import Rule
from doorface.vision.model.events import Person
from measure.rule_ablation import without
from rendered import RenderedDoor, head, turning


def after_failures(count):
    door = RenderedDoor().empty()
    for _ in range(count):
        door.show([head()], 3, fps=3).empty(2, fps=3)
    door.events.clear()
    return door


# The count of different pictures would hide the size of the turn that is asked.
@without(Rule.PICTURES)
def test_three_failures_are_reported_and_ask_for_a_larger_turn():
    slight = turning(5.5)
    door = after_failures(2)
    assert not door.pipeline.scene.repeated_failures
    assert "authenticated" in door.show(slight).story
    door = after_failures(3).show(slight)
    assert (door.story, door.withheld) == (["recognized"], "repeated_failures")
    assert door.pipeline.scene.repeated_failures
    assert "authenticated" in door.show(turning()[::-1]).story
    assert not door.pipeline.scene.repeated_failures


def test_failures_are_counted_by_name_and_forgotten():
    failures = Failures()
    for name in "abcaa":
        assert not failures.are_repeated(0)
        failures.add(Person(name, name), 0)
    assert failures.are_repeated(REMEMBERED_S - 1)
    assert not failures.are_repeated(REMEMBERED_S)
