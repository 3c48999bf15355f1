"""The timeline, and what every page has in common, in a browser."""

import csv
import json
import re
from datetime import date, timedelta
from unittest.mock import Mock

from playwright.sync_api import expect

from broker import certificate
from browsing import PHONE, add_visit, console_of, dialog, folder_of, follow, go, press, sees
from doorface.store.history import reasons
from doorface.store.history.visit import Visit
from doorface.vision.model.events import Person
from doorface_trainer.console import state
from doorface_trainer.console.access import Access
from doorface_trainer.console.app import create_app
from doorface_trainer.console.words import advice, sentence
from doorface_trainer.site import review
from doorface_trainer.site.following import rename
from doorface_trainer.site.people import add_person
from doorface_trainer.site.review import confirm_resident
from doorface_trainer.site.settings import create_site
from enrolling import ANN, BOB
from support import succeeded

MARKUP = "<img src=x onerror=alert(1)>"


def test_visits_arrive_live_say_why_and_can_be_filtered(tmp_path, visit):
    site = create_site(tmp_path, profile="classic")
    ann = add_person(site, "Ann")
    add_visit(site, "undecided", door="back", age_s=3 * 86_400, reason="too_dark")
    for age_s in range(1, 51):
        add_visit(site, "authenticated", ann, age_s=age_s)
    page = visit(site)
    assert "key" not in page.url
    rows = page.locator(".visit")
    rows.first.focus()
    add_visit(site, "recognized", ann, face=(ANN, 0), withheld="no_head_turn")
    expect(rows.first).to_contain_text("Recognised, but not cleared to unlock: they did not turn their head.")
    expect(rows.nth(1)).to_be_focused()
    follow(page, "Older visits")
    expect(rows).to_have_count(2)

    page.get_by_label("Outcome").select_option(label="Recognised")
    expect(rows).to_have_count(1)
    expect(rows.locator("img")).not_to_have_js_property("naturalWidth", 0)
    with page.expect_download() as download:
        follow(page, "Download as a spreadsheet")
    assert len(download.value.path().read_text("utf-8-sig").splitlines()) == 2
    page.get_by_role("combobox", name="Door").select_option("back")
    sees(page, "No visits match")
    follow(page, "Clear the filters")
    page.get_by_label("To", exact=True).fill(str(date.today() - timedelta(2)))
    expect(rows).to_have_count(1)
    rows.click()
    sees(page, "The door could not tell who it was: it was too dark.")
    sees(page, "A porch light would help.")


def test_the_page_its_filters_and_every_export_give_the_same_rows_in_the_same_words(home, visit):
    site = home.site
    ann, bob = (folder_of(site, name).person for name in ("Ann", "Bob"))
    add_visit(site, "recognized", ann, age_s=40, face=(BOB, 2), withheld="no_liveness_check")
    confirm_resident(site, site.pulled.rglob("*.jpg"), bob)
    add_visit(site, "authenticated", bob, age_s=30)
    add_visit(site, "authenticated", Person("Cal", "cal"), age_s=20)
    add_visit(site, "authenticated", Person("Calvin", "cal"), age_s=10)
    rename(site, ann.id, "Annie")
    rename(site, bob.id, "Rob")
    page = visit(site)
    for person, names in ((None, ["Annie", "Rob", "Calvin", "Calvin"]), ("Rob", ["Annie", "Rob"])):
        if person:
            page.get_by_role("combobox", name="Person").select_option(label=person)
        expect(page.locator(".visit .who bdi")).to_have_text(names[::-1])
        with page.expect_download() as download:
            follow(page, "Download as a spreadsheet")
        words = ("history", "--offline", *(("--person", person) if person else ()))
        table, lines, sheet = (succeeded(home.train(*words, *how)).stdout for how in ((), ("--json",), ("--csv",)))
        downloaded = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert downloaded == list(csv.DictReader(sheet.splitlines()))
        for rows in (downloaded, list(map(json.loads, lines.splitlines()))):
            assert [row["person"] for row in rows] == names
            assert (rows[0]["correction"], rows[0]["corrected_id"]) == ("You said: this is Rob.", bob.id)
            said = [f"{row['why']} {row['correction'] or ''}".strip() for row in rows]
            expect(page.locator(".visit .why")).to_have_text(said[::-1])
            assert all(each in table for each in (*said, *names))


def test_names_stay_text_and_no_page_is_wider_than_a_phone(home, visit):
    name = "Zoë & 'Co' {{7}} " + "W" * 80
    folder_of(home.site, "Ann").path.rename(home.site.people / (name + MARKUP))
    add_visit(home.site, "recognized", Person(MARKUP, "gone"), door="d" * 64)
    page = visit(home.site, viewport=PHONE, has_touch=True, is_mobile=True, color_scheme="dark")
    person = folder_of(home.site, name + MARKUP).person.id
    one_visit = page.locator(".visit").get_attribute("href")
    for path in ("/", one_visit, "/people", f"/people/{person}", "/changes", "/review", "/doors", "/doors/front"):
        page.goto(path)
        if not path.startswith(("/review", "/doors")):
            sees(page.get_by_role("main"), MARKUP)
        expect(page.locator("img[src=x]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"], path


def test_someone_can_be_added_with_the_keyboard_alone_and_files_can_be_dropped(tmp_path, visit):
    page = visit(create_site(tmp_path, profile="classic"))
    page.goto("/people")
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(dialog(page).get_by_label("Name")).to_be_focused()
    page.keyboard.type("Ann\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Ann")
    page.wait_for_load_state()
    files = page.evaluate_handle(
        "() => { const d = new DataTransfer(); d.items.add(new File(['x'], 'ä.jpg')); return d }"
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": files})
    sees(page.locator("#files"), "ä.jpg")


def test_a_browser_signs_in_with_the_password_over_tls(tmp_path, visit):
    public, _ = certificate(tmp_path)
    tls = {"certificate": public, "private_key": public.with_suffix(".key")}
    with console_of(create_site(tmp_path / "site"), password="correct horse", **tls) as address:
        page = visit(address, ignore_https_errors=True)
        for password, answer in (("wrong", "That is not the password."), ("correct horse", "Welcome.")):
            page.get_by_label("Password").fill(password)
            press(page, "Sign in")
            sees(page, answer)
        page.go_back()
        assert page.url == "about:blank", "no form is left in the history, to be sent again"
        page.goto("/")
        press(page, "Sign out")
        sees(page, "Sign in to doorface")


def test_a_damaged_folder_is_explained_and_a_stopped_console_is_not_taken_for_live(tmp_path, visit):
    site = create_site(tmp_path)
    site.hosts_file.write_text("[doors.front\n")
    with console_of(site) as address:
        page = visit(address)
        follow(page, "Doors")
        sees(page, "doors.toml is not valid TOML")
        site.hosts_file.unlink()
        sees(page, "No doors yet")
        go(page, "People")
        press(page, "Add someone")
        dialog(page).get_by_label("Name").fill("Ann")
    sees(page, "The console is not answering")
    press(page, "Continue")
    sees(dialog(page), "may not have been done")
    expect(dialog(page).get_by_label("Name")).to_have_value("Ann")


def test_a_slip_in_the_days_is_explained_in_place_and_the_way_back_keeps_the_filters(tmp_path, visit):
    site = create_site(tmp_path, profile="classic")
    add_visit(site, "unknown")
    add_visit(site, "undecided", door="back")
    page = visit(site)
    page.goto("/?from=20277-01-01&door=back")
    sees(page, "a year of four digits")
    page.get_by_label("From").fill("2099-01-01")
    page.get_by_label("To", exact=True).fill("2098-01-01")
    sees(page, "The day under From is later than the one under To.")
    page.get_by_label("From").fill("2020-01-01")
    page.locator(".visit").click()
    page.locator(".back").click()
    expect(page.get_by_role("combobox", name="Door")).to_have_value("back")
    expect(page.locator(".visit")).to_have_count(1)


def test_a_visit_without_a_picture_gives_advice_and_asks_nothing(tmp_path, visit):
    site = create_site(tmp_path, profile="classic")
    add_visit(site, "recognized", add_person(site, "Ann"), withheld="flat_face")
    page = visit(site)
    page.locator(".visit").click()
    sees(page, "they should come a little nearer")
    sees(page, "None was kept")
    expect(page.get_by_role("main")).not_to_contain_text(re.compile("say (so|who)|Was the door wrong", re.IGNORECASE))


def test_losing_sight_of_someone_is_not_given_as_why_they_were_cleared():
    said = Visit("1", "front", 0, 0, "authenticated", reason="identity_changed").why
    assert said.startswith("Recognised, and cleared to unlock. Afterwards the door could no longer be sure")


def test_a_page_reads_the_people_and_the_decisions_once(home, monkeypatch):
    add_visit(home.site, "unknown", face=(ANN, 2))
    confirm_resident(home.site, home.site.pulled.rglob("*.jpg"), ann := folder_of(home.site, "Ann").person)
    monkeypatch.setattr(review, "decisions", decisions := Mock(wraps=review.decisions))
    monkeypatch.setattr(state, "read_people", people := Mock(wraps=state.read_people))
    monkeypatch.setattr(state.Recent.get, "__defaults__", (60,))
    client = create_app(console := state.Console(home.site), access := Access(port=0)).test_client()
    root = client.get(f"/?key={access.key}").location.rstrip("/")
    for path in ("/", f"/people/{ann.id}"):
        console.note_news()
        decisions.reset_mock()
        people.reset_mock()
        assert client.get(root + path).status_code == 200
        assert (decisions.call_count, people.call_count) == (1, 1), path


def test_every_reason_has_advice():
    for field, keys in (("reason", reasons.REASONS), ("withheld", reasons.WITHHELD)):
        assert [key for key in keys if not advice(Visit("1", "front", 0, 0, "undecided", **{field: key}))] == []


def test_advice_for_a_terminal_stays_out_of_the_pages(tmp_path):
    said = (
        "cannot download it; check the connection; or pass --weights DIR; run `doorface-train apply`; run `sudo a --b`"
    )
    assert sentence(said, tmp_path) == "Cannot download it; check the connection; run “sudo a --b”."


# The words of up to 20 letters that lie on two lines, and the links and buttons that are too small to tap.
LAYOUT_FAULTS = """() => {
  const faults = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (texts.nextNode()) {
    if (texts.currentNode.parentElement.closest("code, pre, .unseen, .skip")) continue;
    for (const word of texts.currentNode.data.matchAll(/(?<!\\p{L})\\p{L}{2,20}(?!\\p{L})/gu)) {
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (new Set([...range.getClientRects()].map((each) => Math.round(each.top))).size > 1) faults.push(word[0]);
    }
  }
  for (const each of document.querySelectorAll("main :is(a, button, summary)")) {
    const { height } = each.getBoundingClientRect();
    if (height && height < 40 && !each.closest("p.quiet, dd")) faults.push(`${each.textContent.trim()}: ${height} px`);
  }
  return faults;
}"""


def test_on_a_small_phone_no_word_is_broken_and_everything_can_be_tapped(home, visit):
    person = rename(home.site, folder_of(home.site, "Ann").person.id, "Maximiliane Featherstonehaugh")
    add_visit(home.site, "authenticated", person, face=(ANN, 0))
    add_visit(home.site, "unknown", face=(ANN, 3))
    page = visit(home.site, viewport={"width": 320, "height": 568}, has_touch=True, is_mobile=True)
    one_visit, faults = page.locator(".visit").last.get_attribute("href"), {}
    pages = ("/people", f"/people/{person.id}", "/changes", "/review?show=named", "/doors", "/doors/front")
    for path in ("/", "/?door=front", one_visit, *pages, "/add-camera", "/add-door", "/hub"):
        page.goto(path)
        expect(page.locator("[data-busy]")).to_have_count(0)
        faults[path] = page.evaluate(LAYOUT_FAULTS)
    assert not any(faults.values()), str(faults)
