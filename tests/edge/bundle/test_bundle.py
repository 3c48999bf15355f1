import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import ModelProto, helper

from bad_bundles import BAD, POSE_FILE, graph, kept_files, model, outside_tensor, with_array, with_files, with_model
from doorface.bundle.archive import Archive, read_bundle, write_bundle
from doorface.bundle.graph_check import check_self_contained
from doorface.bundle.person_file import to_arrays
from doorface.bundle.self_test import tested_profile as profile_of
from doorface.errors import DoorfaceError
from doorface.files.names import normal_name
from doorface.files.zipped import MAX_ENTRIES, Zipped
from doorface.vision.model.events import Person
from doorface.vision.model.profile import find_faces
from doorface.vision.model.resident import Resident
from drawn import KEPT, NAMES, face, kept
from support import assert_refused, command, directions, near, resident

ANN = resident("ann", near(directions(1)[0], 3))
MODELS = {"net.onnx": model(graph([]))}
DATE = "2026-01-01T00:00:00+00:00"
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["id", "name", "x"]), inner),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.doorface"
    write_bundle(path, "home", DATE, "learned", MODELS, [ANN])
    return path


def unpack(content):
    return Archive(io.BytesIO(content), "test").unpack()


def refusal_of(content):
    """None if the bundle runs. Any error but a refusal of one line fails the test."""
    try:
        profile_of(unpack(content))
    except DoorfaceError as error:
        assert str(error).isprintable()
        return str(error)
    return None


def assert_whole(bundle):
    assert (bundle.site, bundle.created, bundle.profile, bundle.models) == ("home", DATE, "learned", MODELS)
    (ann,) = bundle.residents
    assert ann.person == ANN.person
    for name, array in vars(ANN.manifold).items():
        assert np.array_equal(getattr(ann.manifold, name), array)


def test_a_bundle_reads_back_whole_and_only_for_its_owner(small):
    assert_whole(read_bundle(small))
    assert small.stat().st_mode & 0o777 == 0o600


def test_the_kept_bundle_of_format_1_opens_and_still_means_the_same():
    bundle = kept()
    assert (bundle.id, bundle.site, bundle.created) == ("1bdb7ecadb4c", "home", DATE)
    profile, people = profile_of(bundle), [each.person.name for each in bundle.residents]
    for name in NAMES:
        view = profile.aligner.align(face(name), find_faces(profile.detector, face(name), 24)[0])
        scores = profile.matcher(bundle.residents).scorer().scores(view, profile.extractor.extract(view), 0)
        assert people[scores.argmax()] == name
        assert scores.max() > 0.85


def test_a_bundle_that_was_unzipped_and_zipped_again_is_the_same(tmp_path):
    with zipfile.ZipFile(tmp_path / "again.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in ({"people/": b"", "models/": b""} | kept_files()).items():
            archive.writestr(name, content)
    assert read_bundle(tmp_path / "again.zip").id == kept().id


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=80))
def test_any_name_comes_back_in_its_one_spelling(small, name):
    path = small.with_name("named.doorface")
    write_bundle(path, name, DATE, "learned", {}, [Resident(Person(name, "x"), ANN.manifold)])
    bundle = read_bundle(path)
    assert (bundle.site, bundle.residents[0].person.name) == (name, normal_name(name) or name)


def test_a_bundle_that_no_door_would_take_is_not_written(tmp_path):
    with pytest.raises(DoorfaceError, match="site: it must be text"):
        write_bundle(tmp_path / "bundle", "", DATE, "learned", {}, [ANN])
    assert not (tmp_path / "bundle").exists()


@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(1, 255)), min_size=1), st.booleans())
def test_damage_anywhere_is_refused_or_harmless(small, flips, truncate):
    content = bytearray(small.read_bytes())
    for place, flip in flips[:3]:
        index = int(place * len(content))
        content[index] ^= flip
    try:
        bundle = unpack(bytes(content[:index] if truncate else content))
    except DoorfaceError as error:
        assert "damaged" in str(error) or "limit" in str(error)
    else:
        assert_whole(bundle)


@given(st.sampled_from(sorted(json.loads(kept_files()["manifest.json"]))), ANY_JSON)
def test_any_value_in_the_manifest_is_refused_unless_it_is_valid(key, value):
    is_valid = (key == "site" and isinstance(value, str) and value and "\0" not in value) or (
        key == "format_version" and repr(value) in ("1", "2")
    )
    assert (refusal_of(with_files({}, **{key: value})) is None) == bool(is_valid)


@given(
    st.sampled_from([f"{part}.{key}" for part in ("manifold", "crops") for key in vars(ANN.manifold)]),
    st.lists(st.sampled_from([0, 1, 2, 3, 40, 576]), max_size=3).filter(lambda shape: np.prod(shape) < 10**5),
)
def test_an_array_of_any_other_shape_is_refused(key, shape):
    same = to_arrays(next(each for each in kept().residents if each.person.id == "anna"))[key].shape == tuple(shape)
    assert (refusal_of(with_array(key, lambda array: np.resize(array, shape))) is None) == same


@given(st.integers(0, len(kept_files()[POSE_FILE]) - 1), st.integers(1, 255))
def test_a_graph_that_was_damaged_before_it_was_hashed_gets_one_line_or_runs(index, flip):
    content = bytearray(kept_files()[POSE_FILE])
    content[index] ^= flip
    refusal = refusal_of(with_model("pose.onnx", bytes(content)))
    assert refusal is None or "damaged" in refusal


def hiding_places():
    constant = helper.make_node("Constant", [], ["y"], value=outside_tensor())
    sparse = helper.make_sparse_tensor(outside_tensor(), helper.make_tensor("at", 7, [1], [0]), [4])
    with_sparse = graph([])
    with_sparse.sparse_initializer.append(sparse)
    yield model(graph([constant]))
    yield model(with_sparse)
    yield model(graph([helper.make_node("Constant", [], ["y"], sparse_value=sparse)]))
    yield model(graph([helper.make_node("If", ["x"], ["y"], then_branch=graph([], [outside_tensor()]))]))
    yield ModelProto(functions=[helper.make_function("own", "f", [], ["y"], [constant], [])]).SerializeToString()
    # Protobuf merges messages that follow each other.
    yield model(graph([])) + model(graph([], [outside_tensor()]))


@pytest.mark.parametrize("content", list(hiding_places()), ids=range(6))
def test_an_outside_file_is_found_wherever_the_graph_names_it(content):
    with pytest.raises(ValueError, match="outside the bundle"):
        check_self_contained(content)


def test_a_network_that_sees_everyone_alike_fails_the_self_test(bundle, tmp_path):
    same = helper.make_node("Constant", [], ["y"], value=helper.make_tensor("v", 1, [1, 128], directions(1)[0]))
    write_bundle(
        tmp_path / "blind", "home", DATE, "learned", {**bundle.models, "sface.onnx": model(graph([same]))}, [ANN]
    )
    assert "the same features" in refusal_of((tmp_path / "blind").read_bytes())


def test_an_entry_that_understates_its_size_is_not_inflated():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("small", bytes(2**24))
        archive.infolist()[0].file_size = 10
    with pytest.raises(zipfile.BadZipFile, match="CRC"):
        Zipped(buffer.getvalue()).read("small")


def test_a_zip_of_countless_entries_is_refused_before_it_is_listed():
    assert f"limit of {MAX_ENTRIES} files" in refusal_of(b"PK\x01\x02" * (MAX_ENTRIES + 1) + KEPT.read_bytes())


@pytest.mark.parametrize("fault", ["flipped byte", "outside weights", "graph of another shape", "wrong width"])
def test_replay_and_run_refuse_in_one_line_too(tmp_path, carl_visit, fault):
    make, cause = BAD[fault]
    (tmp_path / "bad").write_bytes(make())
    assert_refused(command("doorface", "replay", "--bundle", tmp_path / "bad", carl_visit), cause)
    assert_refused(command("doorface", "run", "--bundle", tmp_path / "bad", "--source", carl_visit), cause)


def test_a_missing_bundle_or_another_kind_of_file_gets_one_line(tmp_path, carl_visit):
    assert_refused(command("doorface", "replay", "--bundle", tmp_path / "absent", carl_visit), "absent", "No such file")
    assert_refused(command("doorface", "run", "--bundle", carl_visit, "--source", carl_visit), "not a bundle")
