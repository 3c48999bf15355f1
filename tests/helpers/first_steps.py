"""A camera on a real RTSP server, and what a newcomer does with it in the console."""

from contextlib import ExitStack

import cv2
import pytest
from playwright.sync_api import expect

from browsing import add_someone, go, press, sees
from mediamtx import mediamtx
from support import ffmpeg


@pytest.fixture(scope="module")
def camera(tmp_path_factory, carl_visit):
    """Answers as a Tapo does. Carl comes and goes, and his face is small in the sub-stream."""
    folder = tmp_path_factory.mktemp("camera")
    with mediamtx(folder) as server, ExitStack() as streams:
        for path, width in (("stream1", 384), ("stream2", 128)):
            coming = f"fps=10,scale={width}:-2,tpad=stop_duration=3:color=gray,noise=alls=4:allf=t"
            ffmpeg("-i", carl_visit, "-vf", coming, "-bf", 0, "-g", 10, folder / f"{path}.mp4")
            streams.enter_context(server.publishing(path, folder / f"{path}.mp4"))
        yield server


@pytest.fixture
def photos(tmp_path, carphone):
    for number in (10, 30, 50):
        cv2.imwrite(str(tmp_path / f"{number}.jpg"), carphone[number])
    return sorted(tmp_path.glob("*.jpg"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


def use_camera(page):
    press(page, "Test the camera")
    sees(page, "The camera works")
    expect(page.get_by_alt_text("A test picture")).not_to_have_js_property("naturalWidth", 0)
    sees(page, "% of one core")
    press(page, "Use this camera")
    press(page, "Keep pictures")
    expect(page.locator("#step-pictures")).to_have_class("done")


def add_carl(page, photos, door="front-door"):
    add_someone(page, "Carl")
    page.get_by_label("Choose files").set_input_files(photos)
    expect(page.locator("#files li", has_text="Used")).to_have_count(len(photos))
    press(page, f"Send to {door}")
    sees(page, f"Confirmed by {door}")
    expect(page.locator(".count.of-changes")).to_have_count(0)


def sees_carls_visit(page):
    go(page, "Visits")
    expect(page.locator(".visit:has(img)", has_text="Carl").first).to_be_visible()
