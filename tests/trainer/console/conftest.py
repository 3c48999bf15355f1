from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from broker import PATIENCE_S
from browsing import DESK, console_of
from doorface_trainer.console.work import monitor
from doorface_trainer.site.settings import create_site
from enrolling import ANN, BOB, album
from first_steps import camera, folder, photos  # noqa: F401
from local_doors import doors  # noqa: F401
from support import program, succeeded


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(monitor, "RETRY_S", 0.5)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def visit(browser, monkeypatch):
    """Opens a site or an address. A script error, a broken policy or a request elsewhere fails the test."""
    faults = []
    with ExitStack() as parts:

        def open_page(site, **options):
            address = site if isinstance(site, str) else parts.enter_context(console_of(site))
            own = address.rpartition("/")[0]
            page = parts.enter_context(browser.new_context(**{"viewport": DESK, "base_url": own} | options)).new_page()
            page.set_default_timeout(PATIENCE_S * 1000)
            page.on("pageerror", faults.append)
            page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
            page.on("request", lambda sent: sent.url.startswith((own, "data:")) or faults.append(sent.url))
            page.on("response", lambda answer: answer.status >= 500 and faults.append(answer.url))
            page.goto(address)
            return page

        yield open_page
    assert not faults


@pytest.fixture
def home(doors):  # noqa: F811
    """Ann and Bob, at two doors that hold real stores and run no daemon."""
    create_site(doors.site.folder, "elm", "classic")
    for name, person in (("Ann", ANN), ("Bob", BOB)):
        album(doors.site.people / name, person, 2)
    doors.add("front")
    doors.add("back")
    succeeded(doors.train("apply"))
    return doors
