"""The command line in this process."""

import shlex

from typer.testing import CliRunner

from sidecar.cli.app import build_app

app = build_app()


def run_line(project, line, status=0):
    """What it printed. An error of Sidecar's is raised."""
    result = CliRunner().invoke(app, [*shlex.split(line), "--root", str(project.root)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stdout
