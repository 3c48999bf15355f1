import os
import shutil

import pytest

from doorface_trainer.enrol import cache, reading
from doorface_trainer.enrol.build import Options, build
from doorface_trainer.enrol.extraction import extract
from doorface_trainer.networks.profile_models import profile_models
from enrolling import ANN, BOB, EVE, album, people_files, portrait, save, together
from support import assert_refused, command, succeeded


@pytest.fixture
def rebuild(bundle, tmp_path, monkeypatch):
    """Builds tmp_path/people, and returns the files that had to be read."""

    def run(models=bundle.models, strangers=None):
        read = []
        monkeypatch.setattr(reading, "extract", lambda file, *rest: read.append(file) or extract(file, *rest))
        options = Options(strangers, cache=tmp_path / "cache", jobs=1)
        build(tmp_path / "people", tmp_path / "home", "learned", lambda: models, "home", options)
        return read

    return run


def test_only_new_and_changed_files_are_read_again(rebuild, tmp_path):
    ann = album(tmp_path / "people" / "ann", ANN)
    assert rebuild() == ann
    bob = album(tmp_path / "people" / "bob", BOB, 1)
    assert rebuild() == bob
    # Other bytes of the same length and date, as some sync tools leave them.
    before = bob[0].stat()
    bob[0].write_bytes(save(tmp_path / "other.jpg", together(portrait(EVE))).read_bytes().ljust(before.st_size))
    os.utime(bob[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rebuild() == bob
    assert len(list((tmp_path / "cache").iterdir())) == 4


def test_a_damaged_entry_is_read_again(rebuild, tmp_path):
    ann = album(tmp_path / "people" / "ann", ANN)
    rebuild()
    expected = people_files(tmp_path / "home")
    spoilers = [
        lambda _: b"",
        lambda content: content[:-40],
        lambda content: content[:900] + bytes(300) + content[1200:],
    ]
    for entry, spoil in zip((tmp_path / "cache").iterdir(), spoilers, strict=True):
        entry.write_bytes(spoil(entry.read_bytes()))
    assert rebuild() == ann
    assert people_files(tmp_path / "home") == expected


def test_the_key_covers_the_profile_the_models_and_the_code(tmp_path, monkeypatch):
    keys = [cache.recipe("learned", {"a": b"1"}), cache.recipe("classic", {"a": b"1"})]
    keys.append(cache.recipe("learned", {"a": b"2"}))
    for package in (cache.doorface, cache.doorface_trainer):
        copy = shutil.copytree(package.__path__[0], tmp_path / package.__name__)
        monkeypatch.setattr(package, "__file__", str(copy / "__init__.py"))
        assert cache.recipe("learned", {"a": b"1"}) in keys
        with next(copy.rglob("manifold.py")).open("a") as source:
            source.write("SETTING = 1")
        keys.append(cache.recipe("learned", {"a": b"1"}))
    assert len(set(keys)) == 5


def test_other_models_are_not_served_from_the_cache(rebuild, bundle, tmp_path):
    ann = album(tmp_path / "people" / "ann", ANN, 1)
    rebuild()
    assert rebuild({**bundle.models, "other.npz": bundle.models["yunet.onnx"]}) == ann


def test_the_cache_is_private_and_forgets_a_removed_person_even_if_the_build_fails(weights, tmp_path):
    album(tmp_path / "people" / "ann", ANN, 2)
    album(tmp_path / "elsewhere", BOB, 3)
    (tmp_path / "people" / "bob").symlink_to(tmp_path / "elsewhere")
    arguments = ["doorface-train", "build", "people", "-o", "home", "--weights", weights]
    surroundings = {"cwd": tmp_path, "env": os.environ | {"XDG_CACHE_HOME": str(tmp_path / "caches")}}
    succeeded(command(*arguments, **surroundings))
    folder = tmp_path / "caches" / "doorface"
    assert [path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())] == [0] * 6

    (tmp_path / "people" / "bob").unlink()
    (tmp_path / "people" / "dora").mkdir()
    assert_refused(command(*arguments, **surroundings), "dora")
    assert [b"/people/ann/" in entry.read_bytes() for entry in folder.iterdir()] == [True, True]


def test_what_a_killed_build_left_is_erased_and_other_files_are_not(tmp_path):
    abandoned, busy, foreign = (
        tmp_path / name for name in (f".doorface-1{cache.SUFFIX}", f".doorface-2{cache.SUFFIX}", "notes.npz")
    )
    for path in (abandoned, busy, foreign):
        path.touch()
    os.utime(abandoned, (0, 0))
    cache.forget_removed_files(tmp_path)
    assert set(tmp_path.iterdir()) == {busy, foreign}


@pytest.mark.parametrize("profile", ["learned", "classic"])
def test_people_are_the_same_bytes_with_or_without_the_cache_and_workers(profile, people, request, tmp_path):
    models = request.getfixturevalue("bundle").models if profile == "learned" else profile_models(profile)
    results = []
    for options in (Options(jobs=1), Options(cache=tmp_path / "cache", jobs=2), Options(cache=tmp_path / "cache")):
        build(people, tmp_path / "home", profile, lambda: models, "home", options)
        _, _, report = (tmp_path / "home.html").read_text().partition("UTC")
        results.append((people_files(tmp_path / "home"), report))
    assert results[0] == results[1] == results[2]
    assert "data:image/jpeg" in results[0][1]
