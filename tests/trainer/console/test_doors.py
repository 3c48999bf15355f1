"""One door with a real daemon, in a browser."""

import json
import re
from functools import partial

import numpy as np
import pytest
from playwright.sync_api import expect

from browsing import Client, daemon, dialog, folder_of, follow, go, press, sees
from door import eventually
from doorface.cameras.source import Source
from doorface.publish.status import Status
from doorface.service import prompts
from doorface.service.check.warnings import camera_warnings, config_warnings
from doorface.service.settings import Settings
from doorface.vision.model.geometry import rescale
from doorface_trainer.console.words import for_own_door, sentence
from doorface_trainer.console.work import door_tasks
from doorface_trainer.demo import samples


def test_a_door_of_the_first_release_asks_for_an_upgrade(home, visit):
    home.outdated.add("front")
    sees(open_front(visit, home), "Run the installer on it again.")


def open_front(visit, home):
    page = visit(home.site)
    go(page, "Doors")
    follow(page, "front")
    return page


def test_the_live_picture_the_checks_a_recording_and_the_zone(home, visit, long_visit, monkeypatch):
    monkeypatch.setattr(prompts, "STEP_S", 1)
    monkeypatch.setattr(door_tasks, "Record", partial(door_tasks.Record, step_s=1))
    with daemon("front", home.store("front").folder, long_visit, live_picture=True):
        page = open_front(visit, home)
        expect(page.get_by_alt_text("live picture")).to_have_js_property("naturalWidth", samples.WIDTH)
        sees(page.locator(".face"), " px")
        sees(page.locator("#health"), "% of budget")
        sees(page.locator("#running"), "2 people")
        press(page, "Run the checks")
        sees(page, "The source is a recording")

        press(page, "Record someone here")
        dialog(page).get_by_label("Who is it?").select_option(label="Bob")
        press(page, "Start recording")
        expect(page.locator(".prompter")).to_contain_text("slowly")
        sees(page, "The recording is saved.")
        assert [each.suffix for each in folder_of(home.site, "Bob").files].count(".mp4") == 1

        press(page, "Draw the zone")
        page.locator(".screen").scroll_into_view_if_needed()
        box = page.locator(".screen").bounding_box()
        page.mouse.move(box["x"] + 0.95 * box["width"], box["y"] + 0.9 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.1 * box["height"])
        page.mouse.up()
        press(page, "Save")
        sees(page, "The door has confirmed the new settings.")
        assert home.state("front").adjustments == {"zone": [0.7, 0.1, 0.95, 0.9]}
        sees(page.locator(".face"), "Outside the zone")


def test_a_door_shows_no_picture_unasked_and_takes_only_the_pictures_settings(home, visit, long_visit):
    with daemon("front", home.store("front").folder, long_visit):
        page = open_front(visit, home)
        sees(page, "This door does not share its picture")
        expect(page.get_by_role("button", name="Record someone")).to_have_count(0)
        client = Client(page.url)
        client.cookie = "{name}={value}".format(**page.context.cookies()[0])
        answer = eventually(lambda: json.loads(client.get("/doors/front/picture").text))
        assert list(answer) == ["problem"]
        assert "live_picture" in answer["problem"]
        wanted = {"min_face_px": 30, "rotation_deg": 0, "max_fps": 15}
        client.post("/doors/front/settings", wanted | {"live_picture": "true", "source": "picamera"})
        sees(page, "The door has confirmed the new settings.")
        assert home.state("front").adjustments == {"min_face_px": 30}
    sees(page, "doorface is not running on it")
    expect(page.locator("#health")).to_have_count(0)


@pytest.fixture
def moved_camera(tmp_path):
    """One empty scene for a while, and then another."""
    first, second = (rescale(each, 6) for each in np.random.default_rng(1).integers(40, 220, (2, 36, 48, 3), np.uint8))
    return samples.write_video(tmp_path / "moved.mp4", [first] * 25 + [second] * 600, 5)


def test_a_changed_view_is_shown_and_can_be_accepted(home, visit, moved_camera):
    with daemon("front", home.store("front").folder, moved_camera):
        page = open_front(visit, home)
        press(page, "Accept the new view")
        press(dialog(page), "Accept")
        sees(page.locator("#health"), "None seen")
        expect(page.get_by_text("View changed")).to_have_count(0)


def test_a_door_s_list_takes_someone_off_at_once_and_adds_only_when_the_changes_are_sent(home, visit):
    page = open_front(visit, home)
    for name in ("Bob", "Ann"):
        press(page, "Choose who may use it")
        dialog(page).get_by_label("Only these people").check()
        for each in ("Ann", "Bob"):
            dialog(page).get_by_label(each).set_checked(each == name)
        press(dialog(page), "Save")
        expect(page.locator("#running")).to_contain_text(f"Meant for{name}")
    eventually(lambda: not home.residents("front"), "an empty door")
    go(page, "Changes")
    press(page, "Send to front")
    sees(page, "Sent and confirmed")
    assert (home.residents("front"), home.residents("back")) == ({"Ann"}, {"Ann", "Bob"})


def test_no_page_claims_what_a_door_has_not_confirmed(home, visit):
    ann, page = folder_of(home.site, "Ann"), visit(home.site)
    sees(page, "No door is watching")
    (ann.path / "person.toml").write_text("until = 2020-01-01")
    page.goto(f"/people/{ann.person.id}")
    sees(page, "Not every door has that date yet.")
    home.unplug("back")
    press(page, "Erase from the doors")
    sees(page, "back: not confirmed")
    home.away.clear()
    sees(page, "back: erased")
    page.goto(f"/people/{ann.person.id}")
    sees(page, "Not at front and back")
    assert [name for name, _ in home.links].count("front") == 2, "one link for `apply`, and one for the console"


def test_two_tabs_undo_nothing_of_each_others_and_a_drawing_outlasts_them(home, visit, long_visit):
    def save(page, label, value):
        dialog(page).get_by_label(label).fill(value)
        press(dialog(page), "Save")

    with daemon("front", home.store("front").folder, long_visit):
        first = open_front(visit, home)
        second, drawing = first.context.new_page(), first.context.new_page()
        for page in (second, drawing):
            page.goto(first.url)
        for page in (first, second):
            press(page, "Picture settings")
        press(drawing, "Draw the zone")
        drawing.get_by_label("Left", exact=True).fill("25")

        save(first, "Smallest face", "3000")
        sees(dialog(first), "pixels at most")
        save(first, "Smallest face", "40")
        sees(first, "The door has confirmed the new settings.")
        save(second, "Pictures a second", "7")
        eventually(lambda: home.state("front").adjustments == {"min_face_px": 40, "max_fps": 7})
        expect(drawing.locator("[name=was-max_fps]")).to_have_value("7")
        expect(drawing.get_by_label("Left", exact=True)).to_have_value("25")

        press(second, "Draw the zone")
        second.get_by_label("Top", exact=True).fill("10")
        press(second, "Save")
        sees(first, "It watches only the zone")
        expect(drawing.locator("form.camera")).to_have_id(first.locator("form.camera").get_attribute("id"))
        expect(drawing.get_by_label("Left", exact=True)).to_have_value("25")

        drawing.route("**/zone", lambda route: route.abort())
        press(drawing, "Save")
        sees(drawing, "The console did not answer")
        drawing.reload()
        expect(drawing.get_by_label("Left", exact=True)).to_have_value("25")
    go(first, "Changes")
    for line in ("Set the smallest face to 40", "Set the pictures a second to 7", "Changed the zone"):
        sees(first.locator("#log"), line)


def test_a_door_whose_smallest_face_cannot_fit_is_not_called_working(home, visit, long_visit):
    with daemon("front", home.store("front").folder, long_visit, min_face_px=3000):
        sees(open_front(visit, home).get_by_role("heading", level=1), "Sees no faces")


def test_no_warning_about_the_camera_names_a_setting_or_a_command(tmp_path):
    settings = Settings(source=Source.parse("left.mp4"), second_source=Source.parse("right.mp4"), min_face_px=3000)
    status = Status(frame_size=(320, 240), decoding_over_budget=True, stale=True, too_dark=True, tamper="moved")
    findings = [*camera_warnings(settings, status, 1), *config_warnings(settings)]
    said = " ".join(sentence(for_own_door(each.text), tmp_path) for each in findings)
    assert len(findings) == 7
    assert not re.findall(r"\w+_\w+|doorface |authenticated|set '", said)
