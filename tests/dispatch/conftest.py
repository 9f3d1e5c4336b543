"""A daemon in a repository with one commit, whose dispatcher retries at once."""

import pytest

from tests.dispatch.driver import DispatchDriver


@pytest.fixture(autouse=True)
def no_rest_after_a_search(monkeypatch):
    """A new daemon's first search compiles its queries, and nine times that would pass before each test's task."""
    monkeypatch.setattr("sidecar.dispatch.dispatcher.REST_PER_SEARCH", 0)


@pytest.fixture
def driver(project, start, tmp_path):
    project.write("cart.py", '"""Prices a basket."""\n\n\ndef total():\n    return 1\n')
    project.commit()
    return DispatchDriver(start(set_up=False), tmp_path)
