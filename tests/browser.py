"""Open pages in a real Chromium or Firefox, which is kept off the network."""

import base64
import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("pdftotext")), reason="needs Chromium and Poppler"
)
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
needs_firefox = pytest.mark.skipif(
    not (FIREFOX and shutil.which("pdftotext")), reason="needs Firefox and Poppler"
)
FLAGS = (
    "disable-gpu disable-quic no-first-run disable-background-networking disable-sync "
    "disable-component-update"
)
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in FLAGS.split()]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        yield browser
        browser.close()


def opened(browser, path, **options):
    """The page after its scripts have run. `page.complaints` gathers errors, and requests beyond the file."""
    page = browser.new_page(**{"viewport": {"width": 1200, "height": 800}, **options})
    page.complaints = []
    page.on("console", lambda message: page.complaints.append(message.text))
    page.on("pageerror", lambda error: page.complaints.append(str(error)))
    page.on("request", lambda request: request.url == path.as_uri() or page.complaints.append(request.url))
    page.goto(path.as_uri())
    return page


class ChromiumWindow:
    """The few things that tests do in both browsers. `run` gives the value of an expression."""

    def __init__(self, browser):
        self.page = browser.new_page()
        self.run, self.click, self.back = self.page.evaluate, self.page.click, self.page.go_back
        self.press, self.type = self.page.keyboard.press, self.page.type

    def open(self, path, width=1200):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(path.as_uri())

    def print_to(self, path):
        self.page.pdf(path=path, format="A4")


class FirefoxWindow:
    """The same through Marionette, since Playwright drives only its own build of Firefox."""

    def __init__(self, driver):
        self.driver, self.back = driver, driver.go_back

    def open(self, path, width=1200):
        self.driver.set_window_rect(width=width, height=900)
        self.driver.navigate(path.as_uri())

    def run(self, expression):
        """As a script of the page, since Marionette's own do not see the page's constants."""
        source = f"document.currentScript.dataset.value = JSON.stringify(({expression}) ?? null)"
        runner = """const script = document.createElement('script');
            script.text = arguments[0];
            document.head.append(script);
            return script.dataset.value"""
        return json.loads(self.driver.execute_script(runner, [source]))

    def click(self, selector):
        self.driver.find_element("css selector", selector).click()

    def type(self, selector, text):
        self.driver.find_element("css selector", selector).send_keys(text)

    def press(self, chord):
        from marionette_driver.keys import Keys

        keys = [getattr(Keys, key.upper(), key) for key in chord.split("+")]
        actions = self.driver.actions.sequence("key", "keyboard")
        for key in keys:
            actions.key_down(key)
        for key in reversed(keys):
            actions.key_up(key)
        actions.perform()

    def print_to(self, path):
        path.write_bytes(base64.b64decode(self.driver._send_message("WebDriver:Print", {}, key="value")))


@contextmanager
def firefox(folder):
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = {
        "headless": True,
        "prefs": {"network.dns.disabled": True},
        "gecko_log": str(folder / "firefox.log"),
    }
    driver = Marionette(bin=FIREFOX, port=port, workspace=str(folder), **options)
    try:
        driver.start_session()
        yield FirefoxWindow(driver)
    finally:
        profile = driver.instance.profile
        driver.cleanup()
        profile.cleanup()


def pdf_text(path):
    return subprocess.run(
        ["pdftotext", "-layout", path, "-"], capture_output=True, check=True
    ).stdout.decode()
