"""Assembles the commands, and turns every failure into one sentence and an exit status."""

import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

import sidecar
from sidecar.cli.help import SUMMARIES, CommandList
from sidecar.cli.output import say
from sidecar.errors import SidecarError

_SUMMARY = "Gives your coding agents current summaries of the code, shared notes, and tasks. Start with `sidecar up`."
# By section of the help: each command's function, or its group, in `sidecar.cli`. A run imports only its own.
_COMMANDS = {
    "Setting up": {
        "up": "lifecycle.up",
        "connect": "editors.connect",
        "disconnect": "editors.disconnect",
        "down": "lifecycle.down",
        "clean": "lifecycle.clean",
    },
    "Watching": {"status": "status.status", "doctor": "doctor.doctor", "logs": "logs.logs", "ui": "ui.ui"},
    "Code": {
        "brain": "code.brain",
        "scan": "code.scan",
        "search": "code.search",
        "map": "code.repo_map",
        "model": "model.app",
    },
    "Knowledge": {"notes": "notes.notes.app", "proposals": "notes.proposals.app"},
    "Work": {
        "tasks": "tasks.tasks.app",
        "claims": "tasks.claims.app",
        "agent": "tasks.agents.app",
        "telegram": "telegram.app",
    },
    "Running": {
        "init": "lifecycle.init",
        "serve": "lifecycle.serve",
        "backup": "backup.backup",
        "restore": "backup.restore",
        "projects": "projects.app",
        "service": "service.app",
        "state": "state.app",
    },
    "Editors": {"mcp": "editors.run_mcp", "hook": "editors.run_hook"},
    "Access": {
        "principal": "access.principals.app",
        "space": "access.spaces.app",
        "grant": "access.grants.app",
        "token": "access.tokens.app",
        "audit": "access.audit.app",
        "oauth": "access.oauth.app",
    },
}
# The editors' two commands parse their own arguments, since editors reach them without Typer.
_UNPARSED: dict[str, Any] = {
    "add_help_option": False,
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
}


def build_app(wanted: str = "") -> typer.Typer:
    """With every command, unless `wanted` is the name of one. For `--help` and `--version` they are only listed."""
    app = typer.Typer(
        cls=CommandList,
        help=_SUMMARY,
        epilog="`sidecar COMMAND --help` explains each.",
        rich_markup_mode=None,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_options)
    commands = [(section, name, place) for section, names in _COMMANDS.items() for name, place in names.items()]
    for section, name, place in [each for each in commands if each[1] == wanted] or commands:
        if wanted in ("--help", "-h", "--version"):
            app.command(name, help=SUMMARIES.get(name), rich_help_panel=section)(lambda: None)
            continue
        module, _, attribute = place.rpartition(".")
        command = getattr(import_module(f"sidecar.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=section)
        else:
            app.command(name, rich_help_panel=section, **(_UNPARSED if section == "Editors" else {}))(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        say(f"sidecar {sidecar.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def run() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A pipe on Windows, or an ASCII locale, lacks many characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _with_help_last(_with_root_last(sys.argv[1:]))
        build_app(arguments[0] if arguments else "--help")(arguments, prog_name="sidecar")
    except SidecarError as error:
        _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _fail(f"{error.filename or 'The system'}: {error.strerror or error}; check the permissions and the free space.")
    except Exception as error:
        _fail(f"Something unexpected went wrong ({error!r}); run `sidecar doctor`, and please report it.")


def _with_root_last(arguments: list[str]) -> list[str]:
    """Lets `--root DIR` stand before the command too, as git's `-C` does."""
    count = 2 if arguments[:1] == ["--root"] else 1 if arguments and arguments[0].startswith("--root=") else 0
    return arguments[count:] + arguments[:count]


def _with_help_last(arguments: list[str]) -> list[str]:
    """Lets `help COMMAND` stand for `COMMAND --help`."""
    return [*arguments[1:], "--help"] if arguments[:1] == ["help"] else arguments


def _fail(message: str) -> None:
    say(f"sidecar: {message}", "red", stderr=True)
    sys.exit(1)
