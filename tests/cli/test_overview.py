"""The command before it does anything: its help, and what it loads."""

import re
import subprocess
import sys

import typer

from sidecar.cli.app import build_app
from tests.support.command_line import app


def test_the_help_names_every_command_on_one_screen_with_up_first(project):
    text = project.sidecar("--help").stdout

    listed = text.partition("Setting up:\n")[2]
    assert listed.startswith("  up ")
    assert set(re.findall(r"(?:^  |  |, )([a-z]+)", listed, re.MULTILINE)) >= set(typer.main.get_command(app).commands)
    assert len(text.splitlines()) <= 50


def test_help_is_a_command_too(project):
    assert project.sidecar("help", "tasks", "list").stdout == project.sidecar("tasks", "list", "-h").stdout


def test_starting_loads_no_library_but_typer_and_rich():
    def packages(code):
        listing = [sys.executable, "-P", "-c", f"import sys, {code}; print(*sys.modules)"]
        return {name.partition(".")[0] for name in subprocess.check_output(listing, text=True).split()}

    added = packages("sidecar.cli.app; sidecar.cli.app.build_app()") - packages("typer, rich.console")

    assert added - (sys.stdlib_module_names - {"asyncio", "sqlite3"}) == {"sidecar"}


def test_a_command_is_built_without_the_other_modules_commands():
    every = typer.main.get_command(app).commands
    for name in every:
        assert name in (built := typer.main.get_command(build_app(name)).commands)
        assert len(built) < len(every) / 4


def test_a_brain_for_a_pipe_loads_neither_rich_nor_pydantic(project, start):
    project.write("cart.py", "def total(items):\n    return sum(items)\n")
    start()
    command = [sys.executable, "-X", "importtime", "-P", "-m", "sidecar", "brain", "cart.py"]
    done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)

    assert "def total(items)" in done.stdout
    assert not re.findall(r"\| +(rich|pydantic)\b", done.stderr)
