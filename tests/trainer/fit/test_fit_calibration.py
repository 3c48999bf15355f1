import shutil

import numpy as np

from doorface.files.npz import from_npz
from doorface_trainer.fit.calibration import fit_centres
from doorface_trainer.fit.common import is_held_out
from support import assert_refused, command, directions, near, shared, succeeded


def test_no_centre_is_one_persons_face_even_an_outliers():
    crowd, *outliers = directions(11)
    people = np.concatenate([near(crowd, 110, 0.1), outliers])
    assert (fit_centres(people, 0) @ people.T).max() < 0.85


def test_the_command_writes_the_centres_and_a_card_and_refuses_too_few_people(weights, tmp_path):
    def fit(count):
        for photo in sorted((shared("data") / "fairface").glob("*.jpg"))[:count]:
            shutil.copy(photo, tmp_path)
        return command("doorface-train", "fit", "calibration", tmp_path, "-o", tmp_path / "out", "--weights", weights)

    assert_refused(fit(3), "too little data")
    succeeded(fit(110))
    centres = from_npz((tmp_path / "out" / "calibration.npz").read_bytes())["centres"]
    assert 10 <= len(centres) <= sum(not is_held_out(photo.name) for photo in tmp_path.glob("*.jpg")) // 6
    assert "at least 6" in (tmp_path / "out" / "calibration.md").read_text()
