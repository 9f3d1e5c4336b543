"""Every test gets a throw-away HOME and its own Ollama URL, and fails if one of the daemon's catch-alls fired."""

import os
from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import settings
from typer.main import get_command

from tests.support.fake_ollama import FakeOllama
from tests.support.in_process import InProcessDaemon
from tests.support.project import UNEXPECTED, Project, isolated_environment

pytest_plugins = ["tests.support.live_fixture", "tests.support.postgres", "tests.support.windows"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SLOW_FIXTURES = {"live_ollama", "chromium", "postgres"}
SLOW_PATHS = (
    *("tests/soak/", "tests/team/", "tests/web/test_conformance.py", "tests/editors/test_typescript_client.py"),
    # These start or kill many processes.
    *("tests/backup/", "tests/client/", "tests/daemon/test_lifetime.py", "tests/dispatch/", "tests/notes/test_sync"),
    *("tests/editors/test_demo.py", "tests/tasks/test_contests.py", "tests/web/test_port.py"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Whatever drives many processes, a real model, a browser, Node.js or PostgreSQL is for `make test-slow`."""
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(SLOW_PATHS):
            item.add_marker("slow")


@pytest.fixture(autouse=True, scope="session")
def commands_built_once():
    """Typer's test runner would build every command anew for each run, which takes most of its time."""
    with patch("typer.testing._get_command", cache(get_command)):
        yield


@pytest.fixture
def ollama():
    with FakeOllama() as server:
        yield server


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, ollama, caplog):
    folder = tmp_path_factory.mktemp("home")
    environment = isolated_environment(folder, ollama.url) | {"SIDECAR_BRAINS_SETTLE_SECONDS": "0"}
    for name in os.environ.keys() - environment.keys() - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    yield folder
    assert [record.getMessage() for record in caplog.get_records("call") if UNEXPECTED in record.getMessage()] == []


@pytest.fixture
def make_project(tmp_path):
    projects = []

    def make(name="project", *, git=True):
        projects.append(Project.create(tmp_path / name, git=git))
        return projects[-1]

    yield make
    for project in projects:
        project.close()
    assert [line for project in projects for line in project.log().splitlines() if UNEXPECTED in line] == []


@pytest.fixture
def project(make_project):
    """An empty git repository. A daemon that the test started in it is stopped afterwards."""
    return make_project()


@pytest.fixture
def start(project):
    """Starts a real daemon on a thread of this process, and returns when the facts are on disk."""
    daemons = []

    def start_daemon(where=project, *, set_up=True, wait=True):
        daemons.append(InProcessDaemon(where, set_up=set_up))
        daemons[-1].start(wait=wait)
        return daemons[-1]

    yield start_daemon
    for daemon in daemons:
        daemon.stop()
