"""Which pattern plays when, for scripted faces and a scripted clock."""

from hypothesis import given
from hypothesis import strategies as st

from doorface.service.feedback.patterns import ACCEPTED, PLEASE_TURN, SEEN, Feedback
from doorface.vision.model.events import Event, EventType, Person, Withheld
from doorface.vision.pipeline import TrackState

ANNA, STEP_S = Person("Anna", "anna"), 0.25
UNANSWERED = [(0, SEEN), *((each, PLEASE_TURN) for each in (2, 5, 8, 11, 14))]


class Doorway:
    def __init__(self):
        self.now_s, self.played = 0.0, []
        self.feedback = Feedback(lambda pattern: self.played.append((self.now_s, pattern)), lambda: self.now_s)

    def show(self, seconds, *tracks):
        for _ in range(round(seconds / STEP_S)):
            self.feedback.note_tracks(tracks, None)
            self.now_s += STEP_S

    def say(self, kind, track=1, person=ANNA):
        self.feedback.note_event(Event(EventType(kind), track, person), {}, None)


def face(number=1):
    return TrackState(number, None, None, False)


def test_a_resident_is_seen_asked_to_turn_and_accepted_once():
    door = Doorway()
    door.show(2.5, face())
    for _ in range(5):
        door.say("authenticated")
        door.show(5, face())
    assert door.played == [(0, SEEN), (2, PLEASE_TURN), (2.5, ACCEPTED)]


def test_a_face_that_stays_is_asked_five_times():
    door = Doorway()
    door.show(600, face())
    assert door.played == UNANSWERED


def test_nobody_is_asked_after_leaving_and_the_next_is_seen_anew():
    door = Doorway()
    door.show(1, face())
    door.show(59)
    door.show(3, face(2))
    assert door.played == [(0, SEEN), (60, SEEN), (62, PLEASE_TURN)]


def test_a_face_that_is_lost_for_a_moment_has_not_arrived_again():
    door = Doorway()
    for number in range(20):
        door.show(0.25, face(number))
        door.show(0.75)
    assert door.played == UNANSWERED


def test_someone_who_joins_a_face_that_never_leaves_is_prompted_too():
    door = Doorway()
    door.show(60, face())
    door.show(3, face(), face(2))
    assert door.played == [*UNANSWERED, (60, SEEN), (62, PLEASE_TURN)]


def test_a_newcomer_does_not_cut_accepted_short():
    door = Doorway()
    door.show(1, face())
    door.say("authenticated")
    door.show(6, face(), face(2))
    assert [pattern for _, pattern in door.played] == [SEEN, ACCEPTED, PLEASE_TURN]


tracks = st.builds(
    TrackState,
    st.integers(1, 3),
    st.none(),
    st.sampled_from([None, ANNA]),
    st.booleans(),
    st.booleans(),
    withheld=st.sampled_from([None, *Withheld]),
)


@given(st.lists(st.tuples(tracks, st.sampled_from(["recognized", "unknown", "left"])), min_size=16, max_size=16))
def test_everyone_who_is_not_authenticated_gets_the_same_patterns_at_the_same_times(seconds):
    door = Doorway()
    for track, kind in seconds:
        door.say(kind, track.number, track.person)
        door.show(1, track)
    assert door.played == UNANSWERED
