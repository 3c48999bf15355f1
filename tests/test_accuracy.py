"""The `learned` profile on real video. Accuracy may not fall below these floors."""

import pytest

from doorface.cameras.video_file import VideoFile
from doorface.pipeline import Pipeline
from doorface.replay import play
from measure.tracking import measure_clip
from measure.visits import run_protocol, tally


def test_residents_are_named_and_nobody_wrongly(study):
    quick = run_protocol(study, "learned", "nrc") + run_protocol(study, "learned", "nuaa")
    total = tally(quick + run_protocol(study, "learned", "vidtimit"))
    assert (total.residents, total.strangers) == (117, 227)
    assert total.wrong == 0
    assert total.named >= 0.97 * total.residents
    assert total.residents_unknown <= 0.05 * total.residents
    assert tally(quick).median_delay_s <= 0.6


@pytest.mark.parametrize("clip", ["david", "man", "doorway"])
def test_faces_are_covered_and_strangers_reported(study, clip):
    result = measure_clip(study, "learned", clip)
    assert result.covered >= 0.92
    assert result.boxes_per_label <= 2
    assert not any(event.person for event in result.events)
    if clip == "doorway":
        assert len(result.unknowns_by_person.keys() - {None}) >= 22
        assert result.unknowns_by_person.total() <= 30


def test_an_empty_doorway_gives_no_event(study):
    pipeline = Pipeline(study.profile("learned"), study.residents("learned", "nrc"))
    assert list(play(pipeline, VideoFile(study.clip("doorway-empty")))) == []
