"""Hours, names and removals, in a browser."""

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from werkzeug.datastructures import MultiDict

from browsing import add_someone, dialog, folder_of, follow, go, press, sees
from doorface.bundle.rules import Rules
from doorface_trainer.console.pages.hours_form import DAYS, HoursRow, hours_rows, rules_from
from doorface_trainer.site.following import set_list
from doorface_trainer.site.people import set_rules
from doorface_trainer.site.settings import create_site
from support import succeeded

TIMES = st.sampled_from(["00:00", "00:30", "06:00", "09:15", "13:00", "22:00", "23:59"])


def test_hours_dates_and_a_name_are_saved_and_wait_for_the_doors(home, visit):
    page = visit(home.site)
    go(page, "People")
    follow(page, "Ann")
    sees(page, "Confirmed by front and back")
    press(page, "Set hours and dates")
    press(page, "Add hours")
    page.get_by_role("checkbox", name="Wed").uncheck()
    page.get_by_label("End", exact=True).fill("13:30")
    page.get_by_label("First day").fill("2999-01-10")
    page.get_by_label("Last day").fill("2999-01-08")
    press(page, "Save")
    sees(dialog(page), "must be later")
    page.get_by_label("Last day").fill("2999-01-12")
    press(page, "Save")
    sees(page, "Changes not yet at front and back")
    assert folder_of(home.site, "Ann").rules == Rules("2999-01-10", "2999-01-12", ("Mon-Tue, Thu-Fri 09:00-13:30",))

    press(page, "Set hours and dates")
    set_rules(home.site, folder_of(home.site, "Ann").person.id, Rules(until="2020-01-01"))
    sees(page, "Their stay has ended.")
    press(page, "Save")
    sees(dialog(page), "changed elsewhere")
    assert folder_of(home.site, "Ann").rules == Rules(until="2020-01-01")
    press(page, "Cancel")

    key = folder_of(home.site, "Ann").person.id
    press(page, "Rename")
    dialog(page).get_by_label("Name").fill("Annie")
    press(dialog(page), "Rename")
    expect(page.get_by_role("heading", level=1)).to_have_text("Annie")
    assert folder_of(home.site, "Annie").person.id == key
    press(page, "Erase from the doors")
    sees(page, "back: erased")
    assert home.residents("back") == {"Bob"}
    assert folder_of(home.site, "Annie").files


def test_a_removal_shows_each_doors_confirmation_and_reaches_a_door_that_comes_back(home, visit):
    home.unplug("back")
    page = visit(home.site)
    go(page, "People")
    follow(page, "Bob")
    press(page, "Remove Bob")
    press(page, "Remove now")
    sees(page, "Someone whom you removed is not erased")
    sees(page, "front: erased")
    sees(page, "back: not confirmed")
    assert (home.residents("front"), home.residents("back")) == ({"Ann"}, {"Ann", "Bob"})
    assert not (home.site.people / "Bob").exists()
    home.away.clear()
    sees(page, "back: erased")
    assert home.residents("back") == {"Ann"}


@given(st.sets(st.sampled_from(DAYS), min_size=1), st.tuples(TIMES, TIMES).filter(lambda span: span[0] != span[1]))
def test_hours_come_back_from_the_form_as_they_went_in(days, span):
    form = MultiDict(
        [
            ("row", "1"),
            ("start-1", span[0]),
            ("end-1", span[1]),
            ("overnight-1", "on"),
            *(("days-1", day) for day in days),
        ]
    )
    assert hours_rows(rules_from(form)) == [HoursRow(days, *span)]


def test_hours_that_run_into_the_next_day_are_said_so_and_asked_about(home, visit):
    page = visit(home.site)
    go(page, "People")
    follow(page, "Bob")
    press(page, "Set hours and dates")
    press(dialog(page), "Add hours")
    dialog(page).get_by_label("End", exact=True).fill("05:00")
    press(dialog(page), "Save")
    sees(dialog(page).get_by_role("alert"), "from 09:00 until 05:00 the next day")
    assert not folder_of(home.site, "Bob").rules
    dialog(page).get_by_label("until 05:00 the next day").check()
    press(dialog(page), "Save")
    sees(page, "Mon-Fri 09:00 until 05:00 the next day")
    sees(page, "Changes the hours of Bob (Mon-Fri 09:00 until 05:00 the next day)")


def test_any_name_is_taken_and_a_refusal_is_in_plain_words(home, visit):
    succeeded(home.train("revoke", "Bob"))
    page = visit(home.site)
    for name in ("Carl Jr.", "Mum/Dad", '<b>"Al"'):
        page.goto("/people")
        add_someone(page, name)
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
    page.goto("/people")
    press(page, "Add someone")
    for name, answer in (
        (" ", "A name must be one line of up to 200 characters."),
        ("bob", "The site already has someone called Bob."),
    ):
        dialog(page).get_by_label("Name").fill(name)
        press(page, "Continue")
        expect(dialog(page).get_by_role("alert")).to_have_text(answer)


def test_a_photo_with_no_face_does_not_tick_the_first_step(doors, visit, tmp_path):
    site = create_site(doors.site.folder, profile="classic")
    doors.add("front")
    page = visit(site)
    add_someone(page, "Carl Jr.")
    cv2.imwrite(str(tmp_path / "wall.jpg"), np.full((240, 320, 3), 120, np.uint8))
    page.get_by_label("Choose files").set_input_files(tmp_path / "wall.jpg")
    sees(page, "No usable face of Carl Jr.: no face was found.")
    go(page, "Visits")
    expect(page.locator("#step-person")).to_have_class("current")
    sees(page.locator("#step-person"), "Carry on with Carl Jr.")


def test_someone_on_no_list_is_led_to_the_lists_and_a_door_that_still_has_them_is_named(home, visit):
    ann, bob = (folder_of(home.site, name).person for name in ("Ann", "Bob"))
    home.unplug("back")
    for door in ("front", "back"):
        set_list(home.site, door, frozenset([ann.id]))
    assert f"REMOVAL NOT CONFIRMED: {bob.id}" in home.train("status").stdout
    page = visit(home.site)
    page.goto("/doors/back")
    sees(page, "It may still recognise 1 person who was removed from it.")
    page.goto(f"/people/{bob.id}")
    sees(page, "They may still be recognised at back.")
    home.away.clear()
    sees(page, "Not on the list of front and back")
    expect(page.get_by_text("may still be recognised")).to_have_count(0)
    expect(page.get_by_role("link", name="Add a")).to_have_count(0)
    follow(page, "Go to back")
    sees(page, "Choose who may use it")
