"""The command before it does anything: its help, and what it loads."""

import re
import subprocess
import sys

import typer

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
