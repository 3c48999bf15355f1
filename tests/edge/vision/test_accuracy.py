"""The `learned` profile on real video. Accuracy may not fall below these floors."""

from itertools import islice

import pytest

from doorface.cameras.video_file import VideoFile
from doorface.playback.replay import play
from doorface.vision.pipeline import Pipeline
from measure.attacks import STILLS
from measure.families import family_visits
from measure.liveness import live
from measure.strangers import fairface_visits
from measure.tracking import measure_clip
from measure.trials import outcomes
from measure.twins import both, sister_removed, twin_visits
from measure.visits import misnamed, named, reported_unknown, run_protocol, tally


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


def test_dim_noisy_grey_visits_are_named_and_nobody_wrongly(study):
    """The two hardest sets; `scripts/measure` adds the third."""
    total = tally([visit for name in ("nrc", "nuaa") for visit in run_protocol(study, "learned", name, dim=True)])
    assert total.wrong == 0
    assert total.named >= 0.65 * total.residents


def test_fairface_visitors_are_unknown_and_never_named(study):
    visits = fairface_visits(study, every=5)
    assert misnamed(visits).count == 0
    assert reported_unknown(visits).count >= 0.8 * len(visits)


@pytest.mark.parametrize("household", [both, sister_removed])
def test_a_twin_who_is_or_was_enrolled_never_gets_her_sisters_name(study, household):
    own, sisters = twin_visits(study, household, lights="t")
    assert len(own) == len(sisters) == 20
    assert misnamed(own + sisters).count == 0
    assert named(own).count >= 12


def test_most_families_visits_are_named_and_hardly_any_relatives(study):
    visits = family_visits(study, count=20, others=40)
    assert named(visits.own).count >= 0.7 * len(visits.own)
    assert misnamed(visits.relatives).count <= 1
    assert misnamed(visits.own + visits.others).count == 0


@pytest.mark.parametrize(
    ("visit_set", "pattern", "least"), [("nrc", "nrc/whole/*/*.mp4", 5), ("vidtimit", "head-turns/*.mp4", 3)]
)
def test_live_heads_are_authenticated(study, visit_set, pattern, least):
    assert sum(each.authenticated_s is not None for each in outcomes(study, live(study, visit_set, pattern))) >= least


def test_real_prints_are_recognised_but_not_authenticated(study):
    seen = list(outcomes(study, live(study, "nuaa", "nuaa/print/*/day03*.mp4")))
    assert len(seen) >= 20
    assert all(each.recognized for each in seen)
    assert all(each.authenticated_s is None for each in seen)


@pytest.mark.parametrize("attack", [name for name in STILLS if "ut-out" in name])
def test_stills_are_recognised_but_not_authenticated(study, attack):
    (seen,) = outcomes(study, islice(STILLS[attack](study), 1))
    assert (seen.recognized, seen.authenticated_s) == (True, None)
