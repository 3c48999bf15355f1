"""What owners type or paste for a camera, and which of its streams is chosen."""

from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doorface.cameras.source import Source
from doorface.errors import DoorfaceError
from doorface_trainer.doors.cameras import trial
from doorface_trainer.doors.cameras.addresses import pasted_source, sources_of_make
from doorface_trainer.doors.cameras.trial import Trial, ranked


@pytest.mark.parametrize(
    ("pasted", "address"),
    [
        (" RTSP://cam/stream1\n", "rtsp://cam/stream1"),
        ("rtsp://admin:p@ss#w/rd?@cam:554/live", "rtsp://admin:p%40ss%23w%2Frd%3F@cam:554/live"),
        ("rtsp://admin:p%40ss@cam/live", "rtsp://admin:p%40ss@cam/live"),
        ("        - path: rtsp://hub:8554/porch # the door", "rtsp://hub:8554/porch"),
        ('porch: "ffmpeg:rtsp://cam/live#video=copy#audio=aac"', "rtsp://cam/live"),
        ("- rtsp://me:pw@cam/a?channel=1&subtype=0#backchannel=0", "rtsp://me:pw@cam/a?channel=1&subtype=0"),
        ("rtspx://nvr:7441/TOKEN", "rtsps://nvr:7441/TOKEN"),
        ("rtsps://nvr:7441/TOKEN?enableSrtp", "rtsps://nvr:7441/TOKEN"),
        ("http://hub:1984/stream.html?src=front_door&mode=mse", "rtsp://hub:8554/front_door"),
        ("http://hub:1984/api/stream.mp4?src=porch", "rtsp://hub:8554/porch"),
        ("http://hub:5000/api/porch", "rtsp://hub:8554/porch"),
        ("https://hub:8971/#porch", "rtsp://hub:8554/porch"),
        ("http://cam/flv?port=1935&user=me&password=a@b", "http://cam/flv?port=1935&user=me&password=a%40b"),
        ("http://cam:8080/video.mjpg", "http://cam:8080/video.mjpg"),
    ],
)
def test_a_pasted_address_gives_the_stream_that_it_means(pasted, address):
    assert pasted_source(pasted).location == address


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("rtsp://admin:{FRIGATE_RTSP_PASSWORD}@cam/live", "placeholder"),
        ("rtmp://admin:s3cret@cam/live", "cannot read rtmp://"),
        ("rtsp://admin:s3cret@cam:port/live", "port"),
        ("rtsp://admin:s3cret@cam/one rtsp://cam/two", "one address"),
        ("rtsp://admin:s3cret@cam/" + "x" * 3000, "limit"),
    ],
)
def test_a_refusal_names_the_cause_and_no_password(pasted, cause):
    with pytest.raises(DoorfaceError, match=cause) as refusal:
        pasted_source(pasted)
    assert "s3cret" not in str(refusal.value)


def test_a_typed_password_takes_a_placeholders_place():
    assert pasted_source("rtsp://me:{FRIGATE_PW}@cam/live", "", "a b").location == "rtsp://me:a%20b@cam/live"


@given(st.text(st.characters(exclude_categories=["Cs"]), min_size=1, max_size=20))
def test_any_password_reaches_the_camera_and_stays_out_of_its_name(password):
    for source in sources_of_make("dahua", " http://192.168.1.20:8080/login.html ", "admin", password):
        assert (source.name, unquote(urlsplit(source.location).password)) == ("rtsp://192.168.1.20:554", password)


def stream(width, face_share=None, **fields):
    return Trial(Source.parse(f"rtsp://cam/{width}"), size=(width, width), face_share=face_share, **fields)


@pytest.mark.parametrize(
    ("trials", "best"),
    [
        ([stream(640), stream(2560), stream(1280)], 1280),
        ([stream(640), stream(2560, 0.15)], 640),
        ([stream(640), stream(1280, 0.04), stream(2560)], 2560),
        ([stream(320), stream(640)], 640),
        ([stream(640), stream(2560, problem="no")], 640),
    ],
)
def test_the_smallest_stream_with_large_enough_faces_is_chosen(trials, best):
    assert ranked(trials)[0].size[0] == best


def test_a_refused_login_is_not_tried_on_the_next_stream(monkeypatch):
    tried = []
    monkeypatch.setattr(trial, "try_stream", lambda each, _: tried.append(each) or Trial(each, "refused", True))
    (result,) = trial.try_streams(sources_of_make("tapo", "cam", "me", "wrong"), lambda: None, lambda *_: None)
    assert (result.problem, len(tried)) == ("refused", 1)
