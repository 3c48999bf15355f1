"""Real faces and the real models, and `doorface run` against a real broker."""

import itertools

import pytest

from broker import Subscriber
from door import EVENT, door, events_in, eventually, status_when
from doorface_trainer.demo import samples
from measure import scenes, spoofs
from measure.study import images_of
from rendered import room
from support import command, shared, story, succeeded


@pytest.fixture(scope="module")
def turning():
    """A resident's first five seconds, at 10 frames a second."""
    return images_of(shared("data") / "visits/nrc/whole/p04/take2.mp4")[:100:2]


def test_a_real_head_turn_reaches_the_broker(turning, weights, port, tmp_path):
    samples.write_video(tmp_path / "people" / "pat" / "clip.mp4", turning[:25], spoofs.FPS)
    succeeded(command("doorface-train", "build", tmp_path / "people", "-o", tmp_path / "b", "--weights", weights))
    visit = samples.write_video(tmp_path / "visit.mp4", itertools.islice(scenes.forth_and_back(turning), 400), 10)
    with Subscriber(port) as hub, door(bundle=tmp_path / "b", source=visit, port=port, test_authenticate_files=True):
        messages = hub.until(EVENT) + hub.until(EVENT)
    assert story(events_in(messages)) == [("recognized", "pat"), ("authenticated", "pat")]


def test_tampering_outlasts_a_restart_and_reaches_the_broker_until_it_is_accepted(bundle_file, port, tmp_path):
    state = tmp_path / "state"
    succeeded(command("doorface", "install", bundle_file, "--state-dir", state))
    usual, other = (samples.write_video(tmp_path / f"{seed}.mp4", [room(seed)] * 300, 5) for seed in (0, 3))
    with door(source=usual, state_dir=state):
        eventually((state / "scene").exists)
    with Subscriber(port) as hub, door(source=other, state_dir=state, port=port):
        status_when(hub, tamper="changed")
        succeeded(command("doorface", "accept-scene", "--state-dir", state))
        status_when(hub, tamper=None)
