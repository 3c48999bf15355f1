import numpy as np
import pytest

from doorface.files.npz import to_npz
from doorface.vision.model.manifold import Subspaces, unit
from doorface.vision.profiles import LEARNED_THRESHOLDS
from doorface.vision.recognize.gallery import Gallery
from doorface_trainer.enrol.manifold import fit_manifold
from doorface_trainer.enrol.subject import AmbiguousSubjectError, choose_subject
from support import appearance, directions, near

ANN, BOB, EVE = directions(3)
POSES = unit(ANN + 0.8 * directions(5, seed=1))


def turning_head(views_per_pose=20, step_s=0.1):
    return appearance(
        np.concatenate([near(pose, views_per_pose, 0.02, seed) for seed, pose in enumerate(POSES)]), step_s=step_s
    )


def first_scores(gallery, features):
    return np.array([gallery.score(each, gallery.prior, 0)[0] for each in features])


def test_distance_to_a_subspace_by_hand():
    mean, basis = np.array([[1.0, 0, 0]]), np.array([[[0, 1.0, 0]]])
    inside, across = unit(np.array([[1, 0.01, 0], [0, 0, 1.0]]))
    assert Subspaces(mean, basis, np.array([[1.0]])).distances(inside) == pytest.approx([0], abs=1e-5)
    assert Subspaces(mean, basis, np.array([[1.0]])).distances(across) == pytest.approx([2**0.5])
    # The subspace ends at (1, 1, 0), which is 45 degrees short of this point.
    assert Subspaces(mean, basis, np.array([[1.0]])).distances(np.array([0, 1.0, 0])) == pytest.approx(
        [2 * np.sin(np.pi / 8)]
    )


def test_clusters_are_the_poses_and_transitions_follow_their_order():
    manifold = fit_manifold([turning_head()])
    order = (POSES @ manifold.means.T).argmax(axis=1)
    assert sorted(order) == list(range(5))
    # From the first pose: 19 stays and one move, each count smoothed by a half.
    assert manifold.transitions[order[0], order] == pytest.approx(np.array([19.5, 1.5, 0.5, 0.5, 0.5]) / 22.5)


def test_transitions_hardly_depend_on_the_frame_rate():
    fast, slow = (np.sort(np.diag(fit_manifold([turning_head(*rate)]).transitions)) for rate in ((50, 0.1), (10, 0.5)))
    assert fast == pytest.approx(slow, abs=0.01)


def test_photos_give_uniform_transitions():
    photos = [appearance([view.features], f"{index}.jpg") for index, view in enumerate(turning_head().views)]
    assert fit_manifold(photos).transitions == pytest.approx(np.full((5, 5), 0.2))


@pytest.mark.parametrize("features", [near(ANN, 1), near(ANN, 3), np.tile(ANN, (40, 1))])
def test_few_or_identical_views_give_one_pose_that_knows_its_owner(features):
    manifold = fit_manifold([appearance(features)])
    assert len(manifold.means) == 1
    own, other = first_scores(Gallery([manifold]), [ANN, BOB])[:, 0]
    assert own > 0.85
    assert other < 0.3


def test_a_large_manifold_is_no_nearer_to_strangers_than_a_small_one():
    gallery = Gallery([fit_manifold([turning_head()]), fit_manifold([appearance(near(BOB, 1))])])
    assert first_scores(gallery, directions(1000, seed=7)).mean(axis=0) == pytest.approx([0, 0], abs=0.02)


def test_the_posterior_remembers_the_last_pose_and_forgets_it_with_time():
    manifold = fit_manifold([turning_head()])
    gallery = Gallery([manifold])
    first, last = (POSES[[0, 3]] @ manifold.means.T).argmax(axis=1)
    _, posterior = gallery.score(POSES[0], gallery.prior, 0)
    between = unit(POSES[0] + POSES[3])
    soon, late = (gallery.score(between, posterior, elapsed_s)[1][0] for elapsed_s in (0.1, 3600))
    assert soon.sum() == pytest.approx(1)
    assert soon[first] / soon[last] > 20 * late[first] / late[last]


def test_a_score_does_not_depend_on_who_else_is_enrolled():
    small, large = fit_manifold([appearance(near(BOB, 3))]), fit_manifold([turning_head()])
    assert first_scores(Gallery([large, small]), [BOB])[0, 1] == pytest.approx(
        first_scores(Gallery([small]), [BOB])[0, 0]
    )


def test_the_same_views_give_the_same_bytes():
    assert to_npz(vars(fit_manifold([turning_head()]))) == to_npz(vars(fit_manifold([turning_head()])))


def test_the_subject_is_the_face_common_to_the_files_even_where_it_is_not_the_largest():
    own = [appearance([each], f"{index}.jpg") for index, each in enumerate(near(ANN, 3))]
    others = [appearance([BOB], "0.jpg", prominence=3), appearance([EVE], "misfiled.jpg")]
    assert choose_subject([*others, *own], LEARNED_THRESHOLDS) == own


def test_a_look_alike_in_the_same_picture_is_not_the_subject():
    own = [appearance([each], f"{index}.jpg") for index, each in enumerate(near(ANN, 3))]
    assert choose_subject([appearance([unit(ANN + BOB)], "0.jpg"), *own], LEARNED_THRESHOLDS) == own


def test_a_couple_in_every_picture_is_not_guessed_at():
    with pytest.raises(AmbiguousSubjectError):
        choose_subject(
            [appearance([face], f"{index}.jpg") for index in range(3) for face in (ANN, BOB)], LEARNED_THRESHOLDS
        )
