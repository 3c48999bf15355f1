"""Learning in the running console, and its questions about pictures, in a browser."""

import cv2
from playwright.sync_api import expect

from browsing import add_visit, dialog, folder_of, follow, go, press, sees
from door import eventually
from doorface_trainer.site.settings import read_settings
from enrolling import ANN, BOB, CAL, EVE, album, portrait, save, together
from sightings import come
from support import succeeded


def jpeg(person, shot):
    return cv2.imencode(".jpg", together(portrait(person, shot)))[1].tobytes()


def test_a_visit_is_learned_and_sent_alone_and_can_be_corrected_deleted_and_switched_off(home, visit):
    site, ann = home.site, folder_of(home.site, "Ann").person.id
    album(site.people / "Cal", CAL, 2)
    page = visit(site)
    go(page, "People")
    follow(page, "Ann")
    sees(page, "Nothing yet.")
    learned = page.locator("#learned li")
    come(home, ann, jpeg(ANN, 5), "front")
    expect(learned).to_have_count(1)
    eventually(lambda: home.state("back").members[ann].learned)
    assert home.residents("back") == {"Ann", "Bob"}

    for path in (*site.pulled.rglob("*.jpg"), *home.store("front").sightings.iterdir()):
        path.unlink()
    follow(learned, "At front")
    sees(page, "the pictures learned from their visits")
    press(page, "A stranger")
    sees(page, "You said: a stranger.")
    eventually(lambda: not home.state("back").members[ann].learned and not list(site.learned.rglob("*.jpg")))
    press(page.locator("#decided"), "Undo")
    sees(page, "Undone.")

    page.goto(f"/people/{ann}")
    come(home, ann, jpeg(ANN, 8), "front")
    press(page, "Delete the learned picture")
    press(dialog(page), "Delete")
    expect(learned).to_have_count(0)
    come(home, ann, jpeg(ANN, 8), "front")
    expect(learned).to_have_count(1)
    go(page, "People")
    press(page, "Turn off")
    press(dialog(page), "Turn off")
    sees(page, "Learning from visits is off")
    eventually(lambda: not home.state("back").members[ann].learned and not list(site.learned.rglob("*.jpg")))
    assert not read_settings(site).learning


def test_the_console_asks_which_of_two_faces_is_the_person(home, visit):
    save(home.site.people / "Cal" / "a.png", together(portrait(CAL)))
    save(home.site.people / "Cal" / "b.png", together(portrait(EVE)))
    page = visit(home.site)
    go(page, "People")
    sees(page, "Shows two faces")
    follow(page, "Cal")
    sees(page, "Which of these is Cal?")
    other = page.context.new_page()
    other.goto(page.url)
    for picture in page.locator("#which img").all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
    press(page.locator("#which li", has_text="b.png"), "This one")
    expect(page.locator("#files li", has_text="a.png")).to_contain_text("does not match")
    expect(other.locator("#which")).to_have_count(0)
    expect(page.locator("#files li", has_text="b.png").get_by_text("Used", exact=True)).to_be_visible()
    succeeded(home.train("rename", "Cal", "Calvin"))
    assert "Calvin/a.png: the face does not match" in succeeded(home.train("apply")).stderr


def test_a_damaged_video_leaves_the_photos_in_use(home, visit):
    (home.site.people / "Ann" / "bad.mp4").write_bytes(b"junk" * 999)
    page = visit(home.site)
    go(page, "People")
    sees(page, "A file is left out")
    follow(page, "Ann")
    expect(page.locator("#files .chip")).to_have_text(["Not used", "Used", "Used"])


def test_a_correction_says_whether_it_was_used(home, visit):
    add_visit(home.site, "unknown", face=(BOB, 0))
    page = visit(home.site)
    page.locator(".visit").first.click()
    for name, words in (("Ann", "It looks more like Bob."), ("Bob", "The doors learn from it once you")):
        press(page, "Someone I know")
        dialog(page).get_by_label("Person").select_option(label=name)
        press(page, "Save")
        sees(page.locator("#decided"), words)
        assert ("doors learn" in page.locator("main").inner_text()) == (name == "Bob")
        press(page.locator("#decided"), "Undo")


def test_review_offers_the_likely_misses_of_a_resident_who_is_often_missed_first(home, visit):
    for face in [(CAL, 0)] * 4 + [(ANN, 0)] * 3:
        add_visit(home.site, "unknown", face=face)
    page = visit(home.site)
    go(page, "Review")
    expect(page.locator(".group h2")).to_have_text(["Is this Ann?", "Seen 4 times"])
