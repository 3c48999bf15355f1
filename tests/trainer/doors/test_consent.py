"""Changes that let a face in without adding a name need the same consent as adding one."""

from dataclasses import replace

import numpy as np
import pytest

from doorface.bundle.rules import Rules
from doorface.files.names import STRANGERS
from doorface.files.npz import to_npz
from doorface.vision.model.manifold import unit
from drawn import ANNA, BEN
from local_doors import bundle_of, drawn, made_up
from support import succeeded

WIDTH = drawn(ANNA).manifold.means.shape[1]
MARKED = unit(np.random.default_rng(0).standard_normal((3, WIDTH))).astype(np.float32)
GUEST = {ANNA: Rules(until="2030-01-01")}


def marked(rows):
    return {STRANGERS: to_npz({"features": rows})}


def with_new_pictures(resident):
    return replace(resident, manifold=replace(resident.manifold, means=resident.manifold.means * 0.99))


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"anna": made_up(ANNA, 1)}, f"lets ANOTHER FACE in as {ANNA}"),
        ({"models": {}}, "FORGETS every marked stranger"),
        ({"models": marked(MARKED[:1])}, "FORGETS 1 marked"),
        ({"rules": {}}, f"LIFTS all dates and hours of {ANNA}"),
        ({"anna": with_new_pictures(drawn(ANNA))}, None),
        ({"models": marked(MARKED)}, None),
    ],
    ids=["other face", "no strangers", "fewer strangers", "no rules", "new pictures", "more strangers"],
)
def test_a_push_asks_first(doors, tmp_path, change, doubt):
    def bundle(name, day, anna=None, models=marked(MARKED[:2]), rules=GUEST):  # noqa: B008
        return bundle_of(tmp_path / name, anna or drawn(ANNA), drawn(BEN), day=day, models=models, rules=rules)

    doors.add("front")
    succeeded(doors.train("push", bundle("first", 1)))
    before, update = doors.state("front"), bundle("next", 2, **change)
    declined = doors.train("push", update, answer="n")
    assert (doors.state("front") == before) == bool(doubt)
    if doubt:
        assert doubt in declined.stdout
        by_script = doors.train("push", update)
        assert (by_script.returncode, doubt in by_script.stderr, doors.state("front")) == (1, True, before)
        succeeded(doors.train("push", update, "--yes", answer="n"))
        assert doors.state("front") != before


def test_a_face_that_cannot_be_compared_is_in_doubt(doors, tmp_path):
    doors.add("front")
    succeeded(doors.train("push", bundle_of(tmp_path / "first", drawn(ANNA), day=1)))
    (doors.store("front").files.folder / doors.state("front").members[ANNA].file).unlink()
    refused = doors.train("push", bundle_of(tmp_path / "next", with_new_pictures(drawn(ANNA))))
    assert (refused.returncode, "cannot compare the new face of anna" in refused.stderr) == (1, True)
