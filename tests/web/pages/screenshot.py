"""Remakes docs/images/inbox.png from sample data: `python -m tests.web.pages.screenshot`.

Given a folder, it saves every page there instead: light, dark, and as wide as a phone.
"""

import os
import sys
import tempfile
from pathlib import Path

from sidecar.daemon.demo import write_sources
from tests.support.browser import Window, launched_chromium
from tests.support.fake_ollama import FakeOllama
from tests.support.in_process import InProcessDaemon
from tests.support.project import Project, isolated_environment
from tests.web.pages.sample import addresses, fill

IMAGE = Path(__file__).parents[3] / "docs" / "images" / "inbox.png"
DESK = {"width": 1280, "height": 760}
LOOKS = {
    "light": {"viewport": DESK},
    "dark": {"viewport": DESK, "color_scheme": "dark"},
    "phone": {"viewport": {"width": 390, "height": 760}},
}


def main(folder):
    with tempfile.TemporaryDirectory() as scratch, FakeOllama() as ollama:
        home = Path(scratch)
        environment = isolated_environment(home, ollama.url) | {"SIDECAR_BRAINS_SETTLE_SECONDS": "0"}
        os.environ.clear()
        os.environ.update(environment)
        project = Project.create(home / "bookshop")
        write_sources(project.root)
        project.commit()
        daemon = InProcessDaemon(project)
        daemon.start()
        try:
            ids = fill(daemon)
            daemon.settle()
            with launched_chromium(home) as browser:
                _save_all(browser, daemon, addresses(ids), folder) if folder else _save_one(browser, daemon)
        finally:
            daemon.stop()


def _save_one(browser, daemon):
    window = Window(browser, viewport=DESK | {"height": 840}).sign_in(daemon)
    window.go("/inbox")
    window.page.screenshot(path=IMAGE)


def _save_all(browser, daemon, pages, folder):
    for look, options in LOOKS.items():
        window = Window(browser, **options).sign_in(daemon)
        for name, address in pages.items():
            assert window.go(address).ok, address
            window.page.screenshot(path=Path(folder, f"{name}-{look}.png"), full_page=True)
        assert window.faults == []
        window.close()


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
