from contextlib import ExitStack
from functools import partial

import pytest
from jinja2 import Environment, FileSystemBytecodeCache

from tests.support.web import http_client, new_token, open_port


class Served:
    """A daemon with its port open, and a token that may do an AGENT's work in `shared`."""

    def __init__(self, daemon, stack):
        self.daemon = daemon
        self.url = open_port(daemon)
        self.token = new_token(daemon)
        self._stack = stack

    def http(self, token=None, **options):
        return self._stack.enter_context(http_client(self.url, token, **options))

    def configure(self, text):
        self.daemon.configure(text)
        self.url = open_port(self.daemon)


@pytest.fixture(scope="session")
def compiled_templates(tmp_path_factory):
    return FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))


@pytest.fixture(autouse=True)
def templates_compiled_once(monkeypatch, compiled_templates):
    caching = partial(Environment, bytecode_cache=compiled_templates)
    monkeypatch.setattr("sidecar.web.pages.render.Environment", caching)


@pytest.fixture
def served(project, start):
    project.write("cart.py", "class Cart:\n    pass\n")
    with ExitStack() as stack:
        yield Served(start(), stack)
