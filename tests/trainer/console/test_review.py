"""Saying who the doors' pictures show, in a browser."""

import os
import shutil

import pytest
from playwright.sync_api import expect

from browsing import add_visit, dialog, folder_of, follow, go, person_folders, press, sees
from doorface_trainer.console.work.pictures import drop_expired, token_of
from doorface_trainer.site.hosts_editing import find_door
from doorface_trainer.site.review import confirm_resident
from doorface_trainer.site.settings import create_site
from enrolling import ANN, CAL, EVE


def waiting(site):
    return len(list(site.pulled.rglob("*.jpg")))


def test_visitors_are_grouped_and_each_decision_takes_one_action_and_can_be_undone(home, visit):
    site = home.site
    for face in [(CAL, 0)] * 3 + [(EVE, 0)] * 2:
        add_visit(site, "unknown", face=face)
    page = visit(site)
    go(page, "Review")
    groups = page.locator(".group")
    expect(groups).to_have_count(2)
    assert [each.get_by_role("checkbox").count() for each in groups.all()] == [3, 2]

    groups.last.get_by_role("checkbox").first.uncheck()
    press(groups.first, "A stranger")
    expect(groups).to_have_count(1)
    assert len(list(site.strangers.iterdir())) == 3
    expect(groups.get_by_role("checkbox", checked=True)).to_have_count(1)
    press(groups, "Someone I know")
    dialog(page).get_by_label("Person").select_option(label="Bob")
    press(page, "Save")
    sees(page, "Saved as Bob.")
    assert len(folder_of(site, "Bob").confirmed) == 1
    press(page.locator("#toast"), "Undo")
    sees(page, "Undone.")
    assert not folder_of(site, "Bob").confirmed

    press(page.locator("#decisions"), "Undo")
    expect(groups).to_have_count(2)
    press(groups.first, "New person")
    dialog(page).get_by_label("Name").fill("ann")
    press(dialog(page), "Add")
    sees(dialog(page), "already has someone called Ann")
    dialog(page).get_by_label("Name").fill("Cal")
    press(dialog(page), "Add")
    sees(page, "Added Cal.")
    assert len(folder_of(site, "Cal").files) == 3
    press(page.locator("#toast"), "Undo")
    sees(page, "Undone.")
    assert (len(person_folders(site)), waiting(site)) == (2, 5)


def test_a_picture_that_arrives_later_joins_no_decision_unseen_and_two_windows_cannot_decide_twice(home, visit):
    site = home.site
    add_visit(site, "unknown", face=(CAL, 0))
    page = visit(site)
    go(page, "Review")
    expect(page.locator("#cards[data-keep]")).to_be_visible()
    other = page.context.new_page()
    other.goto("/review")
    add_visit(site, "unknown", face=(CAL, 0))
    sees(page, "Show the latest pictures")
    press(page, "A stranger")
    sees(page, "Marked as a stranger.")
    assert waiting(site) == 1
    press(other, "A stranger")
    sees(other, "dealt with already")
    assert waiting(site) == 1


def test_an_unticked_picture_stays_so_while_its_group_grows(home, visit):
    site = home.site
    for _ in range(2):
        add_visit(site, "unknown", face=(CAL, 0))
    page = visit(site)
    go(page, "Review")
    expect(page.locator("#cards[data-keep]")).to_be_visible()
    token, card = (
        page.get_by_role("checkbox").first.input_value(),
        page.locator(".group").get_attribute("id"),
    )
    page.locator(f"[value='{token}']").uncheck()
    # A card is named after its least token, and is made anew when that changes.
    while f"group-{min(token_of(each.name) for each in site.pulled.rglob('*.jpg'))}" == card and waiting(site) < 39:
        add_visit(site, "unknown", face=(CAL, 0))
    add_visit(site, "unknown", face=(CAL, 0))
    count = waiting(site)
    while page.get_by_role("checkbox").count() < count:
        press(page, "Show the latest pictures")
        page.wait_for_timeout(300)
    expect(page.locator(f"[value='{token}']")).not_to_be_checked()
    press(page, "A stranger")
    sees(page, "Marked as a stranger.")
    assert [token_of(each.name) for each in site.pulled.rglob("*.jpg")] == [token]


@pytest.mark.parametrize("order", ["first", "last"])
def test_undoing_both_cards_of_a_new_person_leaves_nobody_and_keeps_the_suggestions(home, visit, order):
    site = home.site
    for face in [(CAL, 0)] * 3 + [(EVE, 0)] * 2 + [(ANN, 0)]:
        add_visit(site, "unknown", face=face)
    page = visit(site)
    go(page, "Review")
    groups, decided = page.locator(".group"), page.locator("#decisions li")
    sees(page, "This is Ann")
    press(groups.first, "New person")
    dialog(page).get_by_label("Name").fill("Cal")
    press(dialog(page), "Add")
    expect(groups).to_have_count(2)
    press(groups.first, "Someone I know")
    dialog(page).get_by_label("Person").select_option(label="Cal")
    press(page, "Save")
    for left in (2, 1):
        expect(decided).to_have_count(left)
        press(getattr(decided, order), "Undo")
    expect(groups).to_have_count(3)
    sees(page, "This is Ann")
    assert (len(person_folders(site)), waiting(site)) == (2, 6)


def test_a_reviewed_picture_that_was_deleted_is_neither_shown_nor_said_to_be_back(home, visit):
    add_visit(home.site, "unknown", face=(ANN, 2))
    confirm_resident(home.site, home.site.pulled.rglob("*.jpg"), folder_of(home.site, "Ann").person)
    folder_of(home.site, "Ann").confirmed[0].unlink()
    page = visit(home.site)
    page.locator(".visit").click()
    sees(page, "You said: this is Ann.")
    sees(page, "no longer kept")
    expect(page.locator("img.thumb")).to_have_count(0)
    press(page, "Undo")
    sees(page, "1 deleted picture cannot be restored")


def test_the_door_was_wrong(home, visit):
    site = home.site
    ann = folder_of(site, "Ann").person
    add_visit(site, "recognized", ann, age_s=60, face=(ANN, 2))
    add_visit(site, "recognized", ann, face=(EVE, 0))
    page = visit(site)
    page.locator(".visit").first.click()
    sees(page, "Was the door wrong?")
    press(page, "A stranger")
    sees(page, "You said: a stranger.")
    page.reload()
    expect(page.locator("img.thumb")).not_to_have_js_property("naturalWidth", 0)
    go(page, "Review")
    follow(page, "Named by a door")
    press(page, "A stranger")
    sees(page, "Choose at least one picture first.")
    assert (len(list(site.strangers.iterdir())), waiting(site)) == (1, 1)
    press(page, "Pick all")
    press(page, "Delete the chosen pictures")
    press(dialog(page), "Delete")
    sees(page, "Deleted 1 picture.")
    assert waiting(site) == 0


def test_a_clip_recorded_at_a_door_is_offered_to_its_person(home, visit, carl_visit):
    (home.site.pulled / "clips" / "Bob").mkdir(parents=True)
    shutil.copy(carl_visit, home.site.pulled / "clips" / "Bob" / "front@clip.mp4")
    page = visit(home.site)
    go(page, "Review")
    press(page, "This is Bob")
    sees(page, "Saved as Bob.")
    assert [each.name.partition(".")[0] for each in folder_of(home.site, "Bob").confirmed] == ["front@clip"]


def test_fetched_pictures_are_kept_no_longer_than_the_door_keeps_them(doors):
    site = create_site(doors.site.folder)
    doors.add("front")
    for age_s in range(4):
        add_visit(site, "unknown", age_s=age_s * 10, face=(CAL, 0))
    add_visit(site, "unknown", door="other", face=(CAL, 0))
    _, old, second, newest = sorted(site.pulled.rglob("front@*"))
    os.utime(old, (0, 0))
    settings, front = (
        {"sightings": True, "sightings_max_count": 3, "sightings_max_age_days": 7},
        find_door(site, "front"),
    )
    assert drop_expired(site, front, {}) == 0
    drop_expired(site, front, settings)
    assert sorted(site.pulled.rglob("front@*")) == [second, newest]
    drop_expired(site, front, settings | {"sightings": False})
    assert waiting(site) == 1
