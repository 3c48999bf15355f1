import csv
import json
import os
import re
import shutil
from datetime import datetime, timedelta

import numpy as np
import pytest

from doorface.cameras.video_file import VideoFile
from doorface.vision.model.box import Box
from doorface.vision.model.geometry import bounds
from doorface_trainer.demo.samples import write_video
from measure.study import images_of
from support import assert_refused, command, events_of, ffmpeg, story, succeeded

NAMED = [("recognized", "carl"), ("left", "carl")]


@pytest.fixture
def replay(bundle_file):
    return lambda *arguments, **options: command("doorface", "replay", "--bundle", bundle_file, *arguments, **options)


def test_events_carry_the_documented_fields(replay, bundle, carl_visit):
    event, *_ = events_of(replay("./carl.mp4", cwd=carl_visit.parent))
    assert datetime.fromisoformat(event.pop("time")).utcoffset() == timedelta(0)
    assert 0.65 < event.pop("score") <= 1
    assert re.fullmatch("[0-9a-f]{16}", event.pop("visit"))
    assert event == {
        "event_type": "recognized",
        "person": "carl",
        "person_id": "carl",
        "track": 1,
        "reason": None,
        "withheld": None,
        "device": "replay",
        "bundle": bundle.id,
        "source": "./carl.mp4",
        "offset_s": 0.1,
    }


def test_left_says_why_a_resident_was_not_authenticated_and_by_what_margins(replay, carl_visit):
    *_, left = events_of(replay(carl_visit))
    assert (left["withheld"], left["margins"]["pairs"]) == ("no_head_turn", -1)


def test_each_file_is_a_fresh_scene_and_every_run_the_same(replay, carl_visit, stranger_visit):
    events = events_of(replay(carl_visit, stranger_visit, carl_visit))
    assert story(events) == [*NAMED, ("unknown", None), ("left", None), *NAMED]
    alone = events_of(replay(carl_visit))
    assert events[: len(alone)] == alone
    assert [event | {"visit": alone[0]["visit"]} for event in events[-len(alone) :]] == alone
    assert len({event["visit"] for event in events}) == 3


def test_tracks_and_annotation_cover_every_frame(replay, learned, carl_visit, tmp_path):
    succeeded(replay("--tracks", tmp_path / "tracks.csv", "--annotate", tmp_path / "seen.mp4", carl_visit))
    header, *rows = csv.reader((tmp_path / "tracks.csv").read_text().splitlines())
    assert header == ["frame", "id", "x", "y", "w", "h"]
    assert [row[:2] for row in rows] == [[str(frame), "1"] for frame in range(60)]
    for row, image in zip(rows, images_of(carl_visit), strict=True):
        assert Box(*map(float, row[2:])).iou(learned.detector.scan(image, bounds(image), 24)[0].box) > 0.5
    annotated = images_of(tmp_path / "seen.mp4")
    assert len(annotated) == 60
    green = [(np.abs(image.astype(int) - (80, 220, 80)).max(axis=2) < 40).sum() for image in annotated]
    assert green[0] == 0
    assert green[-1] > 500


@pytest.mark.parametrize("b_frames", ["b-adapt=0:bframes=3", "b-adapt=0:bframes=3:b-pyramid=none"])
def test_spare_frames_go_undecoded_and_observing_them_changes_no_event(replay, carl_visit, tmp_path, b_frames):
    ffmpeg("-i", carl_visit, "-preset", "veryfast", "-x264-params", b_frames, video := tmp_path / "b.mp4")
    kept = [round(frame.time_s * 30) for frame in VideoFile(video).thinned(15)]
    assert len(kept) < 42 and sorted(np.diff(kept))[-3] == 2
    assert len(list(VideoFile(video).thinned(15, wants_all=lambda: True))) == 60
    events = events_of(replay(video))
    assert story(events) == NAMED and events_of(replay("--tracks", tmp_path / "tracks.csv", video)) == events
    _, *rows = csv.reader((tmp_path / "tracks.csv").read_text().splitlines())
    assert [int(row[0]) for row in rows] == list(range(60))


@pytest.mark.parametrize("period", [2, 3, 6])
def test_a_resident_is_named_under_a_strobe_whose_dark_frames_keep_step_with_the_search(
    replay, carl_visit, tmp_path, period
):
    images = [image if index % period == 1 else image // 30 for index, image in enumerate(images_of(carl_visit))]
    assert story(events_of(replay(write_video(tmp_path / "strobe.mp4", images)))) == NAMED


def test_squeezed_pixels_are_stretched_by_the_setting_where_the_video_says_nothing(replay, carl_visit, tmp_path):
    ffmpeg("-i", carl_visit, "-vf", "scale=iw/2:ih,setsar=1", "-preset", "ultrafast", tmp_path / "squeezed.mp4")
    assert story(events_of(replay("--pixel-aspect", "2:1", tmp_path / "squeezed.mp4"))) == NAMED


def test_a_phone_video_stored_sideways_in_hevc_gives_the_same_result(replay, carl_visit, tmp_path):
    ffmpeg(
        "-i", carl_visit, "-vf", "transpose=1", "-c:v", "libx265", "-x265-params", "log-level=0", tmp_path / "raw.mp4"
    )
    phone = tmp_path / "12:30 é%d.MOV"
    content = (tmp_path / "raw.mp4").read_bytes()
    # The track header's display matrix, which FFmpeg's versions set with different options.
    start = content.rindex(b"tkhd") + 44
    quarter_turn = np.array([0, -(2**16), 0, 2**16, 0, 0, 0, 0, 2**30], ">i4").tobytes()
    phone.write_bytes(content[:start] + quarter_turn + content[start + 36 :])
    assert story(events_of(replay(phone.name, cwd=tmp_path))) == NAMED


def test_a_variable_frame_rate_keeps_its_timestamps(carl_visit, tmp_path):
    ffmpeg("-i", carl_visit, "-vf", r"select=lt(n\,10)+gt(n\,49)", "-vsync", "vfr", tmp_path / "gap.mkv")
    times = [frame.time_s for frame in VideoFile(tmp_path / "gap.mkv").frames()]
    assert times == pytest.approx([frame / 30 for frame in (*range(10), *range(50, 60))], abs=0.002)


def test_a_missing_or_undecodable_video_gets_one_line_before_any_event(replay, carl_visit, tmp_path):
    assert_refused(replay(carl_visit, tmp_path / "absent.mp4"), "absent.mp4", "No such file")
    assert_refused(replay(tmp_path), "Is a directory")
    for content in (b"", b"junk" * 999, carl_visit.read_bytes()[:20000]):
        (tmp_path / "bad.mp4").write_bytes(content)
        assert_refused(replay(tmp_path / "bad.mp4"), "bad.mp4", "cannot decode")


def test_a_half_copied_video_is_reported(replay, carl_visit, tmp_path):
    ffmpeg("-i", carl_visit, "-c", "copy", "-movflags", "faststart", tmp_path / "half.mp4")
    os.truncate(tmp_path / "half.mp4", (tmp_path / "half.mp4").stat().st_size // 3)
    result = replay(tmp_path / "half.mp4")
    assert result.returncode == 1
    assert "cut short" in result.stderr
    assert story(map(json.loads, result.stdout.splitlines())) == NAMED


def test_a_name_that_is_not_utf8_is_read(replay, carl_visit, tmp_path):
    assert story(events_of(replay(shutil.copy(carl_visit, tmp_path / os.fsdecode(b"caf\xe9.mp4"))))) == NAMED


def test_outputs_never_overwrite_inputs(replay, bundle_file, carl_visit, tmp_path):
    assert_refused(replay("--annotate", carl_visit, carl_visit), "overwrite")
    assert_refused(replay("--tracks", bundle_file, carl_visit), "overwrite")
    assert_refused(replay("--tracks", tmp_path / "tracks.csv", carl_visit, carl_visit), "one video")
    assert_refused(replay("--annotate", tmp_path / "seen.txt", carl_visit), ".mp4")
    assert list(tmp_path.iterdir()) == []


def test_the_demo_tells_the_whole_story(weights, tmp_path):
    events = events_of(command("doorface-train", "demo", "--weights", weights, cwd=tmp_path))
    resident = [(kind, "resident") for kind in ("recognized", "authenticated", "left")]
    assert story(events) == [*resident, *[("unknown", None), ("left", None)] * 2]
    assert len(images_of(tmp_path / "demo-output" / "annotated.mp4")) == 180


def test_the_benchmark_accounts_for_every_stage(bundle_file, carl_visit):
    output = succeeded(command("doorface", "benchmark", "--bundle", bundle_file, carl_visit)).stdout
    for expected in ("decoding", "scans", "close looks", "alignment", "features", "Peak memory", "1 recognized carl"):
        assert expected in output
