"""A pytest plugin with the `live_ollama` fixture. Without a real Ollama its tests skip, but in CI they fail."""

import os

import pytest

from tests.support.live_ollama import serve_ollama, why_unavailable


@pytest.fixture(scope="module")
def live_ollama():
    """A server for each file of tests, since Sidecar keeps the window that an earlier test loaded the model with."""
    if reason := why_unavailable():
        if os.environ.get("CI"):
            pytest.fail(f"CI may not skip the tests that need a real Ollama. {reason}", pytrace=False)
        pytest.skip(reason)
    with serve_ollama() as server:
        yield server
