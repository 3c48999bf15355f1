"""A real console on loopback, a headless Chromium to use it, and sites to show in it."""

import http.client
import ssl
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from playwright.sync_api import expect

from broker import PATIENCE_S
from door import door
from doorface.store.history.visit import Visit
from doorface_trainer.console.access import Access
from doorface_trainer.console.server import serving
from doorface_trainer.console.state import Console
from doorface_trainer.site.history import site_history
from doorface_trainer.site.members import find_person, read_people
from enrolling import portrait, save, together

PHONE, DESK = {"width": 390, "height": 844}, {"width": 1400, "height": 900}

expect.set_options(timeout=PATIENCE_S * 1000)


@contextmanager
def console_of(site, **access):
    """Yields its address."""
    with serving(Console(site), Access(port=0, **access)) as address:
        yield address


class Client:
    """Speaks plain HTTP to a console, as its own pages would unless a header is given. None leaves a header out."""

    def __init__(self, address, port=None, certificate=None):
        self.address, self.cookie = urlsplit(address), None
        self.port, self._certificate = port or self.address.port, certificate
        self.origin = f"{self.address.scheme}://{self.address.netloc}"

    def signed_in(self):
        assert self.get(f"/?{self.address.query}").status == 303
        return self

    def get(self, path, **headers):
        return self.send("GET", path, None, headers)

    def answers(self, path):
        with suppress(OSError, http.client.HTTPException):
            return self.get(path).status
        return None

    def post(self, path, body=None, **headers):
        form = {} if isinstance(body, bytes) else {"Content-Type": "application/x-www-form-urlencoded"}
        content = urlencode(body or {}, doseq=True) if form else body
        return self.send("POST", path, content, {"Origin": self.origin, **form, **headers})

    def connect(self):
        if not self._certificate:
            return http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE_S)
        context = ssl.create_default_context(cafile=self._certificate)
        context.verify_flags = 0
        return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE_S, context=context)

    def send(self, method, path, body, headers):
        wanted = {"Host": self.address.netloc, "Cookie": self.cookie} | headers
        connection = self.connect()
        connection.request(method, path, body, {key.replace("_", "-"): each for key, each in wanted.items() if each})
        response = connection.getresponse()
        response.text = response.read().decode(errors="replace")
        connection.close()
        self.cookie = response.getheader("Set-Cookie", self.cookie or "").partition(";")[0]
        return response


def folder_of(site, name):
    return read_people(site).with_id(find_person(site, name).id).folder


def person_folders(site):
    return [each.folder for each in read_people(site).members]


def press(scope, name):
    getattr(scope, "page", scope).wait_for_load_state("domcontentloaded")
    scope.get_by_role("button", name=name).filter(visible=True).first.click()


def follow(scope, name):
    scope.get_by_role("link", name=name).first.click()


def go(page, name):
    follow(page.get_by_role("navigation", name="Main"), name)
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def sees(scope, text):
    expect(scope.get_by_text(text).filter(visible=True).first).to_be_visible()


def dialog(page):
    return page.get_by_role("dialog")


def add_someone(page, name):
    press(page, "Add someone")
    dialog(page).get_by_label("Name").fill(name)
    press(dialog(page), "Continue")


def add_visit(site, verdict, person=None, door="front", age_s=0, face=None, **fields):
    """`face` is a person and a shot of the ORL set, for the visit's picture."""
    start_s, number = time.time() - age_s, time.perf_counter_ns() % 10**9
    if face:
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(start_s))
        fields["sighting"] = f"{stamp}-{number}{f'.{person.id}' if person else ''}.jpg"
        save(site.pulled / "ungrouped" / f"{door}@{fields['sighting']}", together(portrait(*face)))
    start_ms, who = round(start_s * 1000), (person.name, person.id) if person else (None, None)
    with site_history(site, create=True) as history:
        history.add([Visit(f"{number:x}", door, start_ms, start_ms + 4000, verdict, *who, **fields)])


@contextmanager
def daemon(name, state, video, **settings):
    """A real daemon that a workstation can ask things."""
    with ExitStack() as parts:
        runtime = Path(parts.enter_context(tempfile.TemporaryDirectory()))
        yield parts.enter_context(door(device_id=name, state_dir=state, runtime_dir=runtime, source=video, **settings))
