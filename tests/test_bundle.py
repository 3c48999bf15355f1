import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.bundle import read_bundle, write_bundle
from doorface.errors import DoorfaceError
from support import assert_refused, command, directions, near, resident

ANN = resident("ann", near(directions(1)[0], 3))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "small.doorface"
    write_bundle(path, "home", "2026-01-01T00:00:00+00:00", "learned", {"net.onnx": b"\x08\x08"}, [ANN])
    return path


def edited(source, target, name, edit):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, edit(old.read(entry)) if entry == name else old.read(entry))
    return target


def with_manifest(source, target, **changes):
    return edited(source, target, "manifest.json", lambda content: json.dumps(json.loads(content) | changes))


def assert_whole(bundle):
    assert (bundle.site, bundle.profile, bundle.models) == ("home", "learned", {"net.onnx": b"\x08\x08"})
    (ann,) = bundle.residents
    assert ann.person == ANN.person
    for name, array in vars(ANN.manifold).items():
        assert np.array_equal(getattr(ann.manifold, name), array)


def test_a_bundle_reads_back_whole(small):
    assert_whole(read_bundle(small))


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_damage_anywhere_is_refused_or_harmless(small, place, flip, truncate):
    content = bytearray(small.read_bytes())
    index = int(place * len(content))
    content[index] ^= flip
    damaged = small.with_name("damaged.doorface")
    damaged.write_bytes(content[:index] if truncate else content)
    try:
        bundle = read_bundle(damaged)
    except DoorfaceError as error:
        assert "damaged" in str(error) or "limit" in str(error)
    else:
        assert_whole(bundle)


def test_a_swapped_file_is_caught_by_its_hash(small, tmp_path):
    with pytest.raises(DoorfaceError, match=r"models/net\.onnx does not match its hash"):
        read_bundle(edited(small, tmp_path / "swapped", "models/net.onnx", lambda _: b"other"))


def test_a_zip_that_unpacks_to_too_much_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb", "w") as archive:
        archive.writestr("manifest.json", "{}")
        archive.infolist()[0].file_size = 2**30
    with pytest.raises(DoorfaceError, match="limit of 256 MB"):
        read_bundle(tmp_path / "bomb")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2, "people": "laid out anew"}, "newer"),
        ({"people": []}, "damaged"),
        ({"profile": "future"}, "upgrade doorface"),
        ({}, "lacks the model"),
    ],
)
def test_a_bundle_that_cannot_run_gets_one_line(small, tmp_path, carl_visit, changes, cause):
    path = with_manifest(small, tmp_path / "edited", **changes)
    assert_refused(command("doorface", "replay", "--bundle", path, carl_visit), cause)


def test_a_missing_bundle_or_another_kind_of_file_gets_one_line(tmp_path, carl_visit):
    assert_refused(command("doorface", "replay", "--bundle", tmp_path / "absent", carl_visit), "absent", "No such file")
    assert_refused(command("doorface", "run", "--bundle", carl_visit, "--source", carl_visit), "not a bundle")
