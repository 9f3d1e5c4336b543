import json
import os
import shutil

import pytest
from typer.testing import CliRunner

from sidecar.errors import SidecarError
from tests.support.command_line import app
from tests.support.project import paths_below


class Commands:
    """The command line in this process, on one project."""

    def __init__(self, project):
        self.project = project

    def __call__(self, *arguments, fails=False, status=0):
        result = CliRunner().invoke(app, [*arguments, "--root", str(self.project.root)])
        assert isinstance(result.exception, SidecarError) if fails else result.exit_code == status, result.exception
        return result.output + str(result.exception or "")

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def snapshot(self):
        """Every file, link and folder of the worktree and of git's hooks, but for the repository's own set-up."""
        root = self.project.root
        skipped = (".git", ".brain", "sidecar.toml")
        paths = [path for path in paths_below(root) if path.relative_to(root).parts[0] not in skipped]
        return {path.relative_to(root).as_posix(): _content(path) for path in (*paths, *root.glob(".git/hooks/*"))}


def _content(path):
    if path.is_symlink():
        return os.readlink(path)
    return (path.read_bytes() if path.is_file() else None, path.stat().st_mode)


@pytest.fixture
def cli(project):
    return Commands(project)


@pytest.fixture(scope="session")
def missing():
    """Skips a test for want of a tool, but fails it in CI."""

    def skip_or_fail(reason):
        if os.environ.get("CI"):
            pytest.fail(f"CI may not skip this test. {reason}", pytrace=False)
        pytest.skip(reason)

    return skip_or_fail


@pytest.fixture(scope="session")
def node(missing):
    return shutil.which("node") or missing("Node.js is not on PATH; install version 20 or later.")
