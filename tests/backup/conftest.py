import os
import shutil

import pytest

from sidecar.cli import lifecycle
from tests.backup.archives import BYTES_NAME, PICTURE, Commands
from tests.backup.make_sample import fill
from tests.support.fake_ollama import FakeOllama
from tests.support.project import Project, isolated_environment


@pytest.fixture(autouse=True)
def no_flush_of_every_disk(monkeypatch):
    """It would wait for whatever else the machine is writing, and no test cuts the power."""
    monkeypatch.setattr(os, "sync", lambda: None, raising=False)


@pytest.fixture(autouse=True)
def patience_with_a_slow_daemon(monkeypatch):
    """One that is slow to stop is killed, and here it is the test's own process."""
    monkeypatch.setattr(lifecycle, "STOP_SECONDS", 600)


@pytest.fixture
def cli(project):
    return Commands(project)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A stopped project with something of every kind, and `archive`, its backup."""
    base = tmp_path_factory.mktemp("original")
    with FakeOllama() as ollama, pytest.MonkeyPatch.context() as patch:
        environment = isolated_environment(tmp_path_factory.mktemp("home"), ollama.url)
        for name in os.environ.keys() - environment.keys() - {"PYTEST_CURRENT_TEST"}:
            patch.delenv(name)
        for name, value in (environment | {"SIDECAR_BRAINS_SETTLE_SECONDS": "0"}).items():
            patch.setenv(name, value)
        project = Project.create(base / "shop")
        fill(project)
        project.write(project.location.notes_folder / "team/pictures/plan.png", PICTURE)
        project.write(project.location.notes_folder / f"team/{BYTES_NAME}", "x").chmod(0o755)
        (project.location.state / "config.toml").write_text("# password: swordfish\n")
        project.archive = base / "shop.tar.gz"
        project.summary = Commands(project).json("backup", project.archive)
    return project


@pytest.fixture
def used(original, project):
    """`project` as a copy of the original, with files that a restore would take away."""
    shutil.copytree(original.root, project.root, symlinks=True, dirs_exist_ok=True)
    project.write(project.location.notes_folder / "team/newer.md", "Written after the backup.\n")
    return project
