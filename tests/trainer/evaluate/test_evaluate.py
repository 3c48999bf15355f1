import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from doorface.errors import DoorfaceError
from doorface.vision.model.events import Event, EventType, Person, Reason, Withheld
from doorface_trainer.demo import samples
from doorface_trainer.evaluate.output import as_table
from doorface_trainer.evaluate.playback import Played
from doorface_trainer.evaluate.results import Fault, Result
from doorface_trainer.evaluate.run import run_evaluation
from doorface_trainer.evaluate.summary import Summary
from doorface_trainer.evaluate.visits import Kind, Sources, Visit, find_visits
from enrolling import ANN, BOB, EVE, Page, portrait, save, together
from support import assert_refused, command, succeeded

OLGA = ANN
IDA, UNKNOWN = Person("Ida", "ida_1"), Person("unknown", "unknown")


@pytest.fixture(scope="module")
def evaluated(bundle_file, carl_visit, stranger_visit, tmp_path_factory):
    root = tmp_path_factory.mktemp("evaluation")
    for folder, video in {"visits/carl": carl_visit, "visits/postman": stranger_visit}.items():
        (root / folder).mkdir(parents=True)
        shutil.copy(video, root / folder)
    # As macOS spells her name.
    save(root / "visits" / "Olga O\u0308" / "later.png", together(portrait(OLGA, 4)))
    save(root / "visits" / "carl" / "wall.png", portrait(OLGA) * 0)
    save(root / "strangers" / "bob.png", together(portrait(BOB)))
    save(root / "strangers" / "<b>olga.png", together(portrait(OLGA, 5)))
    (root / "strangers" / "empty.jpg").touch()
    samples.write_video(root / "spoofs" / "print.mp4", samples.walk_past(samples.orl_photos(OLGA)[0], 1))
    arguments = ["visits", "--strangers", "strangers", "--spoofs", "spoofs", "--json", "e.json", "--report", "e.html"]
    result = succeeded(
        command("doorface-train", "evaluate", "--bundle", bundle_file, *arguments, "--jobs", 2, cwd=root)
    )
    return root, result


def test_the_table_gives_counts_with_bounds_and_lists_wrong_names(evaluated):
    _, result = evaluated
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Readable strangers given a name 1 of 3 33.3% 0.84% to 90.6%" in lines
    assert "Residents named 2 of 3 66.7% 9.4% to 99.16%" in lines
    assert lines[-1].startswith("strangers/<b>olga.png: recognized as Olga Ö")
    assert "counted as strangers: postman" in result.stderr
    assert "empty.jpg" in result.stderr


def test_the_json_holds_every_visit(evaluated):
    document = json.loads((evaluated[0] / "e.json").read_text())
    counts = {key: (rate["count"], rate["total"]) for key, rate in document["rates"].items()}
    assert counts["strangers_unknown"] == (2, 3)
    assert counts["spoofs_authenticated"] == (0, 1)
    assert [(row["visitor"], row["named"], row["unknown"], row["no_verdict"]) for row in document["confusion"]] == [
        ("Olga Ö", {"Olga Ö": 1}, 0, 0),
        ("carl", {"carl": 1}, 0, 1),
        (None, {"Olga Ö": 1}, 2, 0),
    ]
    visits = {Path(visit["file"]).name: visit for visit in document["visits"]}
    assert visits["wall.png"]["miss"] == {"fault": "not_named", "reason": "no face was found"}
    assert visits["carl.mp4"]["scores"][1] > 0.6 > visits["carl.mp4"]["scores"][0]
    assert document["delays_s"]["recognized"]["median"] < 1
    assert list(document["unreadable"]) == ["strangers/empty.jpg"]


def test_the_report_is_private_and_has_its_charts_and_a_picture_of_each_miss(evaluated):
    root, _ = evaluated
    page = Page(root / "e.html")
    misses = [visit for visit in json.loads((root / "e.json").read_text())["visits"] if visit["miss"]]
    assert [(root / name).stat().st_mode & 0o077 for name in ("e.html", "e.json")] == [0, 0]
    assert page.is_self_contained
    assert "b" not in page.tags
    assert len(page.pictures("svg+xml")) == 3
    assert len(page.pictures()) == len(misses) >= 2
    assert all(f"{visit['file']} {visit['miss']['reason']}" in page.text for visit in misses)


@pytest.mark.parametrize("kind", ["labelled", "strangers", "spoofs"])
def test_a_single_photo_of_any_kind_gives_a_report(bundle_file, tmp_path, kind):
    save(tmp_path / "in" / "carl" / "one.png", together(portrait(EVE)))
    evaluation = run_evaluation(bundle_file, Sources(**{kind: [tmp_path / "in"]}), tmp_path / "e.html", None, None)
    assert "0 of 1" in as_table(evaluation.summary)
    assert "It needs readable visits by both residents and strangers" in Page(tmp_path / "e.html").text


def test_an_undecodable_video_gets_one_line(bundle_file, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"junk" * 999)
    result = command("doorface-train", "evaluate", "--bundle", bundle_file, "--strangers", tmp_path)
    assert_refused(result, "bad.mp4", "cannot decode")


def test_no_output_replaces_the_bundle_or_a_visit(bundle_file, tmp_path):
    photo = save(tmp_path / "one.png", portrait(EVE))
    for report, cause in ((bundle_file, "given twice"), (photo, "named like a video or photo")):
        with pytest.raises(DoorfaceError, match=cause):
            run_evaluation(bundle_file, Sources(strangers=[tmp_path]), report, None, None)


def test_labels_that_would_spoil_the_counts_are_refused(tmp_path):
    save(tmp_path / "ida" / "one.png", portrait(EVE))
    with pytest.raises(DoorfaceError, match="almost the name of 'Ida'"):
        find_visits(Sources([tmp_path]), [IDA])
    with pytest.raises(DoorfaceError, match="given twice"):
        find_visits(Sources([tmp_path], [tmp_path / "ida"]), [Person("ida", "ida")])
    assert len(find_visits(Sources([tmp_path], [tmp_path / "ida"]), [UNKNOWN]).visits) == 1


def result(who, *events, scores=None):
    """A visit whose face is first seen 10 s into the clip, with an event each second after."""
    visit = Visit(Path("clip.mp4"), *((who, None) if isinstance(who, Kind) else (Kind.RESIDENT, who)))
    timed = [(11.0 + index, Event(kind, 1, *rest)) for index, (kind, *rest) in enumerate(events)]
    return Result(visit, Played(timed, {1: 10.0}, None if scores is None else np.array(scores)))


NAMED, PROVEN, ALERT = (EventType.RECOGNIZED, IDA), (EventType.AUTHENTICATED, IDA), (EventType.UNKNOWN,)
FLAT = (EventType.LEFT, IDA, None, None, Withheld.FLAT_FACE)
TOO_DARK = (EventType.LEFT, None, None, Reason.TOO_DARK)


@pytest.mark.parametrize(
    ("visit", "fault", "reason"),
    [
        (result(IDA, NAMED, PROVEN), None, None),
        (result(IDA, NAMED), Fault.NOT_AUTHENTICATED, "recognized, but not authenticated"),
        (result(IDA, NAMED, FLAT), Fault.NOT_AUTHENTICATED, "recognized, but not authenticated: flat face"),
        (result(IDA, ALERT, NAMED, PROVEN), Fault.FALSE_ALERT, "reported unknown"),
        (result(IDA, TOO_DARK), Fault.NOT_NAMED, "left with no verdict: too dark"),
        (result(IDA, NAMED, (EventType.RECOGNIZED, UNKNOWN)), Fault.WRONG_NAME, "recognized as unknown"),
        (result(UNKNOWN, ALERT), Fault.NOT_NAMED, "reported unknown"),
        (result(Kind.STRANGER, ALERT), None, None),
        (result(Kind.STRANGER, ALERT, NAMED, PROVEN), Fault.WRONG_NAME, "authenticated as Ida"),
        (result(Kind.STRANGER, TOO_DARK), Fault.NO_ALERT, "left with no verdict: too dark"),
        (result(Kind.SPOOF, NAMED), None, None),
        (result(Kind.SPOOF, NAMED, PROVEN), Fault.SPOOF_AUTHENTICATED, "authenticated as Ida"),
    ],
)
def test_each_miss_has_its_reason(visit, fault, reason):
    miss = visit.miss(can_authenticate=True)
    assert (miss and miss.fault, miss and miss.reason) == (fault, reason)


def test_the_trade_off_the_delays_and_the_totals_by_hand():
    own = [result(IDA, NAMED, PROVEN, scores=[0.8, 0.1]), result(IDA, scores=[0.4, 0.2]), result(IDA), result(IDA)]
    strangers = [result(Kind.STRANGER, ALERT, scores=scores) for scores in ([0.1, 0.2], [0.6, 0.1])]
    summary = Summary([IDA, UNKNOWN], [*own, *strangers, result(Kind.STRANGER)], can_authenticate=True)
    thresholds, accepted, missed = summary.trade_off()
    assert thresholds.tolist() == [-1, 0.2, 0.4, 0.6, 0.8]
    assert accepted.tolist() == [1, 0.5, 0.5, 0, 0]
    assert missed.tolist() == [0.5, 0.5, 0.75, 0.75, 1]
    assert {delay.key: delay.seconds for delay in summary.delays} == {
        "recognized": [1],
        "authenticated": [2],
        "unknown": [1, 1],
    }
    totals = {measure.key: measure.rate.total for measure in summary.measures}
    assert (totals["strangers_named"], totals["strangers_unknown"]) == (2, 3)


@pytest.mark.parametrize(("seen_s", "is_bystander"), [((1, 4), True), ((4.8, 8), False)])
def test_an_unknown_beside_the_named_resident_is_a_bystanders_and_one_after_them_is_their_own(seen_s, is_bystander):
    events = [(1, Event(EventType.RECOGNIZED, 1, IDA)), (seen_s[1], Event(EventType.UNKNOWN, 2))]
    played = Played(events, {1: 0, 2: seen_s[0]}, last_seen_s={1: 5, 2: seen_s[1]})
    visit = Result(Visit(Path("clip.mp4"), Kind.RESIDENT, IDA), played)
    assert visit.raised_unknown is not is_bystander
    assert (visit.miss(can_authenticate=False) is None) is is_bystander


def test_a_renamed_resident_is_found_by_name(tmp_path):
    save(tmp_path / "Ida" / "one.png", portrait(EVE))
    assert find_visits(Sources([tmp_path]), [IDA]).visits[0].resident == IDA
