"""Skips, on Windows alone, the tests that need what it lacks."""

import os
from contextlib import suppress

import pytest

from tests.support.project import ON_WINDOWS

# Each reason with its tests: by a test's name, or by the start of its path.
NOT_ON_WINDOWS = {}


def pytest_collection_modifyitems(items):
    for item in items if ON_WINDOWS else ():
        for reason, tests in NOT_ON_WINDOWS.items():
            if item.originalname in tests or item.name in tests or item.nodeid.startswith(tests):
                item.add_marker(pytest.mark.skip(reason=reason))


@pytest.fixture(autouse=ON_WINDOWS)
def links_and_pipes(monkeypatch):
    """A link takes a privilege on Windows, and wine only pretends to make one."""
    make_link = os.symlink

    def link_or_skip(target, link, *arguments, **options):
        with suppress(OSError):
            make_link(target, link, *arguments, **options)
        # pytest tries one of its own for each temporary folder.
        if not os.path.islink(link) and not os.fspath(link).endswith("current"):
            pytest.skip("this system makes no symbolic link")

    monkeypatch.setattr(os, "symlink", link_or_skip)
    monkeypatch.setattr(os, "mkfifo", lambda *_: pytest.skip("a folder on Windows holds no pipe"), raising=False)
