"""People taken from a bundle, and two versions of one person."""

from dataclasses import replace

import numpy as np
import pytest

from doorface.bundle.archive import Archive, read_bundle
from doorface.bundle.person_file import MAX_POSES, from_arrays, to_arrays
from doorface.errors import DoorfaceError
from doorface.files.names import STRANGERS
from doorface.files.npz import from_npz
from doorface.store.comparing import is_same_person
from doorface.vision.model.manifold import unit
from doorface.vision.profiles import LEARNED_THRESHOLDS, load_profile
from doorface_trainer.enrol.build import Options, build
from doorface_trainer.enrol.manifold import join_manifolds
from doorface_trainer.enrol.recovered import save_recovered
from doorface_trainer.networks.profile_models import profile_models
from enrolling import ANN, BOB, CAL, EVE, Page, album, household, people_files, remarks, score
from support import directions, near, resident

HER, OUTSIDER, COVER = directions(3)


def build_in(folder, profile="classic"):
    options = Options(folder / "strangers")
    return build(folder / "people", folder / "home", profile, lambda: profile_models(profile), "home", options)


@pytest.fixture(scope="module")
def lost(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lost")
    album(folder / "people" / "Zoë", ANN)
    album(folder / "strangers", EVE, 2)
    build_in(folder)
    return folder / "home"


@pytest.fixture
def site(lost, tmp_path):
    archive, profile = Archive.open(lost), load_profile("classic", read_bundle(lost).models)
    files, manifest = archive.by_hash(), archive.manifest
    save_recovered(tmp_path / "people" / "Zoë", files[manifest.people[0].sha256], profile)
    save_recovered(tmp_path / "strangers", files[manifest.models[STRANGERS]], profile)
    return tmp_path


def test_a_person_is_added_without_the_others_photos(lost, site):
    album(site / "people" / "bob", BOB)
    build_in(site)
    assert people_files(lost).items() < people_files(site / "home").items()
    before, after = (from_npz(read_bundle(path).models[STRANGERS])["features"] for path in (lost, site / "home"))
    assert (before @ after.T).max(axis=1) == pytest.approx([1, 1], abs=1e-4)
    assert "Recovered from a bundle" in Page(site / "home.html").text


def test_a_recovered_face_under_a_second_name_is_reported(site):
    album(site / "people" / "annie", ANN)
    assert [{pair.first.name, pair.second.name} for pair in build_in(site).alike] == [{"Zoë", "annie"}]


@pytest.mark.parametrize("whose", ["people/Zoë", "strangers"])
def test_a_damaged_recovered_file_stops_the_build(site, whose):
    album(site / "people" / "bob", BOB, 1)
    album(site / whose, ANN if whose != "strangers" else CAL, 1)
    (site / whose / "recovered.npz").write_bytes(b"junk")
    with pytest.raises(DoorfaceError, match=r"recovered\.npz is damaged"):
        build_in(site)


def test_features_of_another_profile_stop_the_build(site):
    with pytest.raises(DoorfaceError, match="another profile or other models"):
        build_in(site, "gupta")


def test_later_files_add_to_a_recovered_face_and_cannot_outvote_it():
    before = resident("ann", near(HER, 30))
    turned, covered = unit(HER + 1.3 * directions(1, seed=5)[0]), unit(HER + 2.6 * COVER)
    files = {f"people/ann/{index}.jpg": [face] for index, face in enumerate(near(OUTSIDER, 5))}
    files |= {"people/ann/turned.jpg": [turned], "people/ann/confirmed/mask.jpg": [covered]}
    (ann,) = household(files, recovered=[before]).enrolments
    assert set(remarks(ann.verdicts)) == {f"{index}.jpg" for index in range(5)}
    assert np.array_equal(ann.resident.manifold.means[:5], before.manifold.means)
    assert min(score(ann.resident, face) for face in (HER, turned, covered)) > 0.6
    assert score(ann.resident, OUTSIDER) < 0.3


def test_a_person_recovered_again_and_again_still_fits_a_bundle():
    ann = resident("ann", near(HER, 30))
    odd = resident("ann", [COVER]).manifold
    joined = join_manifolds([odd, *[ann.manifold] * 8])
    assert len(from_arrays(ann.person, to_arrays(replace(ann, manifold=joined))).manifold.means) == MAX_POSES
    assert np.array_equal(joined.means[0], odd.means[0])


@pytest.mark.parametrize(
    ("views", "is_same"),
    [
        (near(HER, 3, 0.07, seed=1), True),
        (near(HER, 60, 0.07, seed=1), True),
        (near(OUTSIDER, 3), False),
        (np.concatenate([near(HER, 50, seed=1), near(OUTSIDER, 6)]), False),
    ],
)
def test_other_photos_of_a_person_are_told_from_another_person(views, is_same):
    assert (
        is_same_person(
            *(unit(resident("ann", each).manifold.means) for each in (views, near(HER, 3, 0.07))), LEARNED_THRESHOLDS
        )
        is is_same
    )
