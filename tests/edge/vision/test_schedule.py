from doorface.vision.schedule import choose
from scripted import ScriptedDoor, Shown
from support import directions, resident

ANN, BOB, STRANGER = directions(3)
HOUSEHOLD = [resident("ann", [ANN]), resident("bob", [BOB])]


def test_under_a_low_budget_the_smaller_of_two_named_faces_is_still_checked():
    near, far = Shown(ANN, size_px=90), Shown(BOB, x=240)
    # At one frame in 1.4 s, both are due in every frame.
    door = ScriptedDoor(HOUSEHOLD, fps=1 / 1.4, effort=0.2).show(14, near, far)
    door.camera.extracted.clear()
    door.show(14, near, far)
    assert door.camera.extracted.count(near) == door.camera.extracted.count(far) == 5
    assert sorted(door.names) == ["ann", "bob"]


def test_a_face_that_cannot_be_decided_does_not_take_every_look():
    named, turned = Shown(ANN), Shown(STRANGER, yaw_deg=85, size_px=90, x=240)
    door = ScriptedDoor(HOUSEHOLD, fps=2, effort=0.2).show(2, named).show(7, named, turned)
    assert door.names == ["ann", None]


def test_with_nothing_due_nothing_is_chosen():
    assert choose({}, 0, 0.5) == []
