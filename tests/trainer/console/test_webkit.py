"""The main flows in WebKit, the engine of every iPhone, in a window of a phone's size."""

import os
import subprocess

import pytest
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from broker import PATIENCE_S
from browsing import PHONE, add_visit, console_of, folder_of
from doorface_trainer.site.settings import create_site
from enrolling import EVE
from support import program


@pytest.fixture
def webkit():
    screen = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1280x1024x24"]
    with subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as xvfb:
        try:
            variables = os.environ | {"DISPLAY": f":{xvfb.stdout.readline().strip()}", "NO_AT_BRIDGE": "1"}
            service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=variables)
            with webdriver.WebKitGTK(webdriver.WebKitGTKOptions(), service) as browser:
                browser.set_window_size(PHONE["width"], PHONE["height"] + 60)
                yield Phone(browser)
        finally:
            xvfb.terminate()


class Phone:
    def __init__(self, browser):
        self.browser = browser
        self._wait = WebDriverWait(browser, PATIENCE_S, 0.2, [WebDriverException])

    def press(self, text):
        """Within the open dialog, if there is one."""

        def click(browser):
            scope = "//dialog[@open]" if browser.find_elements(By.CSS_SELECTOR, "dialog[open]") else ""
            found = browser.find_elements(
                By.XPATH, f'{scope}//*[self::a or self::button or self::label][contains(., "{text}")]'
            )
            for each in (each for each in found if each.is_displayed()):
                browser.execute_script("arguments[0].scrollIntoView({block: 'center'})", each)
                each.click()
                return True
            return False

        self._wait.until(click, f"nothing to press for {text!r}")

    def type(self, selector, text):
        self._wait.until(
            lambda browser: browser.find_element(By.CSS_SELECTOR, selector).send_keys(text) or True, selector
        )

    def sees(self, text):
        self.until(f"document.body.innerText.includes({text!r})")
        self.until("document.documentElement.scrollWidth <= innerWidth && innerWidth < 500")

    def until(self, expression):
        self._wait.until(lambda browser: browser.execute_script(f"return {expression}"), expression)


def test_the_first_steps_a_correction_hours_and_a_removal(webkit, folder, camera, photos, weights):
    site = create_site(folder, weights=weights)
    with console_of(site) as address:
        webkit.browser.get(address)
        webkit.press("Add a camera")
        webkit.press("An address that I paste")
        webkit.type("[name=address]", camera.address("stream1"))
        webkit.press("Test the camera")
        webkit.press("Use this camera")
        webkit.press("Keep pictures")
        webkit.press("Add someone")
        webkit.type("dialog[open] [name=name]", "Carl")
        webkit.press("Continue")
        webkit.sees("Choose files")
        webkit.type("[type=file][multiple]", "\n".join(map(str, photos)))
        webkit.press("Send to front-door")
        webkit.sees("Confirmed by front-door")

        webkit.press("Set hours and dates")
        webkit.press("Add hours")
        webkit.press("Save")
        webkit.sees("Mon-Fri 09:00-17:00")
        assert folder_of(site, "Carl").rules.hours == ("Mon-Fri 09:00-17:00",)

        webkit.press("Doors")
        webkit.press("front-door")
        webkit.until("document.querySelector('.screen img').naturalWidth")
        webkit.press("Visits")
        webkit.sees("Recognised, but not cleared")
        add_visit(site, "unknown", door="front-door", face=(EVE, 0))
        webkit.press("Review")
        webkit.press("A stranger")
        webkit.sees("Lately decided")
        assert len(list(site.strangers.iterdir())) == 1

        webkit.press("People")
        webkit.press("Carl")
        webkit.press("Remove Carl")
        webkit.press("Remove now")
        webkit.sees("front-door: erased")
