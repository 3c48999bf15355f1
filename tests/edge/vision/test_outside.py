"""A face well outside the zone is reported as kept out, and gets no track."""

import numpy as np

from doorface.vision.model.box import Box
from doorface.vision.model.events import Reason
from doorface.vision.model.frame import Frame
from doorface.vision.model.watch import Watch
from doorface.vision.pipeline import Pipeline
from doorface.vision.profiles import load_profile
from drawn import ANNA, SIDE_PX, face, kept


def test_a_face_far_outside_the_zone_is_reported_and_raises_no_event():
    profile = load_profile(kept().profile, kept().models)
    pipeline, reasons = Pipeline(profile, kept().residents, Watch(Box(0, 0, 0.2, 1))), []
    for step in range(30):
        image = np.full((SIDE_PX, 5 * SIDE_PX, 3), 90, np.uint8)
        if 5 <= step < 20:
            image[:, 360 + step : 360 + step + SIDE_PX] = face(ANNA)
        assert pipeline.step(Frame(image, step / 5)) == pipeline.tracks == []
        reasons.append([reason for _, reason in pipeline.scene.ignored])
    assert (reasons[0], reasons[17], reasons[-1]) == ([], [Reason.OUTSIDE_ZONE], [])
