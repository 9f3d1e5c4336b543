from contextlib import closing

import pytest

from sidecar.web import app as web_app
from tests.support.browser import chromium, open_window
from tests.support.client_site import client_site
from tests.support.pages import visitor

__all__ = ["chromium", "open_window"]


@pytest.fixture
def owner(served):
    """The owner's browser, signed in."""
    with closing(visitor(served.daemon)) as person:
        yield person


@pytest.fixture
def described(tmp_path, monkeypatch):
    """The site that serves every metadata document. Ask for it before `served`, which would use the real fetcher."""
    with client_site(tmp_path) as site:
        monkeypatch.setattr(web_app, "PublicFetcher", site.fetcher)
        yield site
