"""Real Chromium, driven by Playwright. A test fails on any console error, script error or breach of the CSP.

Playwright's synchronous API keeps an event loop running on the test's thread, which would break `asyncio.run` in other
tests. So a browser lasts for one module, and tests that use it go together in modules of their own.
"""

import os
import re
import shutil
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.web import open_port

_PATIENCE_MS = 60_000
# This list replaces Playwright's, so it begins with what matters of that. The rest draws a toolbar that nobody sees.
_FEATURES_OFF = (
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,"
    "LensOverlay,MediaRouter,PaintHolding,OptimizationHints,NetworkTimeServiceQuerying,AimEnabled,PreconnectToSearch,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,WebUIReloadButton,PreloadTopChromeWebUI,"
    "SpareRendererForSitePerProcess,RenderDocument"
)
_FLAGS = (
    f"--disable-features={_FEATURES_OFF}",
    "--disable-software-rasterizer",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
)
_REPORT_BREACHES = "addEventListener('securitypolicyviolation', (e) => console.error(`CSP: ${e.violatedDirective}`))"


@contextmanager
def launched_chromium(home):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on the PATH.")
    expect.set_options(timeout=_PATIENCE_MS)
    environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=_FLAGS, env=environment, timeout=180_000)
        try:
            yield browser
        finally:
            browser.close()


class Window:
    """One browser profile. `faults` gathers what must not happen; a status such as 409 is for the test to judge."""

    def __init__(self, browser, **options):
        self.context = browser.new_context(**{"viewport": {"width": 900, "height": 560}, **options})
        self.context.set_default_timeout(_PATIENCE_MS)
        self.context.add_init_script(_REPORT_BREACHES)
        self.context.on("console", self._heard)
        self.context.on("weberror", lambda failure: self.faults.append(str(failure.error)))
        self.context.on("request", self._asked)
        self.context.on("dialog", self._questioned)
        self.faults = []
        self.questions = []
        self.url = None
        self.page = self.context.new_page()

    def sign_in(self, daemon, token=None):
        """With no token, as the owner, by a link such as `sidecar ui` opens."""
        self.url = open_port(daemon)
        if token:
            # Once loaded, the page hides itself for a moment, and would drop what is being typed.
            self.page.goto(self.url + "/admin")
            self.page.get_by_label("Token or one-time link").fill(token)
            self.press("Sign in")
        else:
            self.page.goto(self.url + daemon.command("pages.link")["path"], wait_until="commit")
        self.page.wait_for_url(re.compile(r"/admin/~\w+$"))
        return self

    @property
    def home(self):
        """The address below which this profile's one session holds."""
        [path] = {cookie["path"] for cookie in self.context.cookies() if "~" in cookie["path"]}
        return self.url + path

    def go(self, address):
        """`address` lies below /admin."""
        return self.page.goto(self.home + address)

    def press(self, name, within=None):
        """Clicks a button or a link that leads to another page, and waits until that has loaded."""
        scope = within or self.page
        target = scope.get_by_role("button", name=name, exact=True).or_(
            scope.get_by_role("link", name=name, exact=True)
        )
        with self.page.expect_navigation():
            target.first.click()

    def shows(self, text):
        expect(self.page.locator("body")).to_contain_text(text)

    def close(self):
        self.context.close()

    def _heard(self, message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def _asked(self, request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost", None):
            self.faults.append(f"It asked for {request.url}")

    def _questioned(self, dialog):
        (self.questions if dialog.type in ("confirm", "beforeunload") else self.faults).append(dialog.message)
        dialog.accept()


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with launched_chromium(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def open_window(chromium, start):
    """Takes Playwright's options for a context. It asks for `start`, so that windows close before daemons stop."""
    windows = []
    with ExitStack() as stack:

        def opened(**options):
            windows.append(Window(chromium, **options))
            stack.callback(windows[-1].close)
            return windows[-1]

        yield opened
    assert [fault for window in windows for fault in window.faults] == []
