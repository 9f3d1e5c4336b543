"""The command line in this process."""

import shlex

from typer.testing import CliRunner

from sidecar.cli.app import build_app
from tests.support.project import ON_WINDOWS

app = build_app()


def run_line(project, line, status=0):
    """What it printed. An error of Sidecar's is raised."""
    words = shlex.split(line.replace("\\", "\\\\") if ON_WINDOWS else line)
    result = CliRunner().invoke(app, [*words, "--root", str(project.root)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
