from doorface.vision.visit import Visit
from scripted import WALL, ScriptedCamera, Shown, like
from support import directions, resident

ANN, STRANGER = directions(2)
NOISY_ANN = [Shown(like(ANN, 0.48, seed)) for seed in range(20)]


class Watched:
    def __init__(self):
        self.camera, self.time_s = ScriptedCamera(), 0.0
        profile, household = self.camera.profile(), [resident("ann", [ANN])]
        self.visit = Visit(1, profile, profile.matcher(household), household, 0, keep_portrait=True)

    def look(self, faces, is_noisy=False):
        for shown in faces:
            self.camera.shown, self.time_s = [shown], self.time_s + 0.1
            self.view = self.visit.look(WALL, shown.face, self.time_s, True, is_noisy)
            self.visit.verdict.announce(self.time_s)
        return self

    @property
    def matches(self):
        return self.visit.matches(self.view)


def test_views_are_averaged_only_in_a_noisy_picture():
    assert Watched().look(NOISY_ANN, is_noisy=True).visit.verdict.person
    assert not Watched().look(NOISY_ANN).visit.verdict.person


def test_a_name_from_averaged_views_does_not_make_a_poor_view_count_for_liveness():
    assert not Watched().look(NOISY_ANN, is_noisy=True).matches


def test_a_residents_earlier_views_lend_nothing_to_a_stranger():
    watched = Watched().look([Shown(ANN)] * 10, is_noisy=True).look([Shown(STRANGER)], is_noisy=True)
    assert watched.visit.verdict.is_unconfirmed


def test_no_view_counts_for_liveness_while_the_name_has_lapsed():
    watched = Watched().look([Shown(ANN)] * 3)
    assert watched.matches
    assert not watched.look([Shown(like(ANN, 0.4), yaw_deg=70)] * 35).look([Shown(ANN)]).matches
    assert watched.look([Shown(ANN)] * 2).matches


def test_no_view_counts_for_liveness_after_a_clear_view_of_someone_else():
    watched = Watched().look([Shown(ANN)] * 3)
    own = watched.view
    assert not watched.look([Shown(STRANGER)]).visit.matches(own)


def test_a_track_whose_name_has_lapsed_leaves_no_picture():
    assert Watched().look([Shown(ANN)] * 3).visit.close()[-1].portrait is not None
    lapsed = Watched().look([Shown(ANN)] * 3).look([Shown(like(ANN, 0.4), yaw_deg=70)] * 35)
    assert lapsed.visit.close()[-1].portrait is None
