"""Hours, names and removals, in a browser."""

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from werkzeug.datastructures import MultiDict

from browsing import dialog, folder_of, follow, go, press, sees
from doorface.bundle.rules import Rules
from doorface_trainer.console.pages.hours_form import DAYS, HoursRow, hours_rows, rules_from
from doorface_trainer.site.people import set_rules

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
