"""The plan, sending it and going back, in a browser."""

import re

from playwright.sync_api import expect

from browsing import Client, console_of, dialog, folder_of, go, press, sees
from door import eventually
from doorface.bundle.rules import Rules
from doorface_trainer.site.people import set_rules
from enrolling import CAL, album


def test_changes_go_out_with_one_action_show_each_doors_result_and_can_be_taken_back(home, visit):
    page = visit(home.site)
    go(page, "Changes")
    sees(page, "Nothing is waiting")
    home.unplug("back")
    album(home.site.people / "Cal", CAL, 2)
    sees(page.locator("#waiting"), "Add Cal")
    expect(page.locator(".newcomers img")).not_to_have_js_property("naturalWidth", 0)
    assert home.residents("front") == {"Ann", "Bob"}
    press(page, "Send to front")
    sees(page, "1 of 2 doors confirmed")
    sees(page.locator("#results"), "It cannot be reached")
    sees(page, "Not confirmed by back")
    sees(page.locator("#log li", has_text="Added Cal"), "Waiting for back")
    assert ("Cal" in home.residents("front"), "Cal" in home.residents("back")) == (True, False)

    home.away.clear()
    sees(page, "Nothing is waiting")
    sees(page.locator("#log li", has_text="Added Cal"), "Confirmed by front and back")
    assert "Cal" in home.residents("back")
    press(page, "Go back to before")
    press(dialog(page), "Go back")
    sees(page, "Gone back")
    sees(page, "Bring back into line")
    page.get_by_label("Try one door first").check()
    press(page, "Send to 2 doors")
    sees(page, "No door is fit to be the canary")
    assert home.residents("front") == home.residents("back") == {"Ann", "Bob"}


def test_a_plan_that_is_out_of_date_is_not_sent(home):
    album(home.site.people / "Cal", CAL, 2)
    with console_of(home.site) as address:
        client = Client(address).signed_in()
        client.post("/changes/plan")
        plan = eventually(lambda: re.search(r'name="plan" value="(\w+)"', client.get("/changes").text))[1]
        assert client.post("/changes/send", {"plan": "another"}).status == 400
        set_rules(home.site, folder_of(home.site, "Cal").person.id, Rules(hours=("Tue 09:00-13:00",)))
        assert "changed since" in client.post("/changes/send", {"plan": plan}).text
    assert home.residents("front") == {"Ann", "Bob"}
