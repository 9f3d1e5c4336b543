"""Assembles the commands, and turns every failure into one sentence and an exit status."""

import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import sidecar
from sidecar.cli.output import say
from sidecar.errors import SidecarError
from sidecar.system.console import set_up_output

_SUMMARY = "Gives your coding agents current summaries of the code, shared notes, and tasks. Start with `sidecar up`."
# The sections of the help that give each command a line. A command names its section with `rich_help_panel`.
_EVERYDAY = ("Setting up", "Watching", "Code", "Knowledge", "Work")
# The modules that hold top-level commands, each with its commands.
_MODULES = {
    "status": ["status"],
    "lifecycle": ["up", "init", "down", "clean", "serve"],
    "code": ["brain", "scan", "search", "map"],
    "symbols": ["show", "refs"],
    "impact": ["impact"],
    "doctor": ["doctor"],
    "logs": ["logs"],
    "ui": ["ui"],
    "editors": ["mcp", "hook", "connect", "disconnect"],
    "backup": ["backup", "restore"],
}
# Each group of commands, with its module and its section.
_GROUPS = {
    "model": ("model", "Code"),
    "notes": ("notes.notes", "Knowledge"),
    "proposals": ("notes.proposals", "Knowledge"),
    "tasks": ("tasks.tasks", "Work"),
    "claims": ("tasks.claims", "Work"),
    "agent": ("tasks.agents", "Work"),
    "telegram": ("telegram", "Work"),
    "projects": ("projects", "Running"),
    "service": ("service", "Running"),
    "state": ("state", "Running"),
    "principal": ("access.principals", "Access"),
    "space": ("access.spaces", "Access"),
    "grant": ("access.grants", "Access"),
    "token": ("access.tokens", "Access"),
    "audit": ("access.audit", "Access"),
    "oauth": ("access.oauth", "Access"),
}


class CommandList(TyperGroup):
    """The list in `sidecar --help`: a line for each everyday command, and only the names of the rest."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        _summarise_commands(self)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, dict[str, str]] = {heading: {} for heading in _EVERYDAY}
        width = max(map(len, self.commands))
        for name, command in self.commands.items():
            if not command.hidden:
                heading = getattr(command, "rich_help_panel", None) or "Other"
                sections.setdefault(heading, {})[name] = command.short_help or ""
        for heading in _EVERYDAY:
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in sections.pop(heading).items()])
        with formatter.section("More"):
            formatter.write_dl([(heading.ljust(width), ", ".join(names)) for heading, names in sections.items()])


def _summarise_commands(group: TyperGroup) -> None:
    """Every list shows a command's first sentence whole, where Typer would cut it at the edge of the screen."""
    for command in group.commands.values():
        command.short_help = " ".join((command.help or "").split()).partition(". ")[0].rstrip(".")
        if isinstance(command, TyperGroup):
            _summarise_commands(command)


def build_app(wanted: str = "") -> typer.Typer:
    """With every command, unless `wanted` names one: then only its module is imported."""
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
    modules = [module for module, commands in _MODULES.items() if wanted in commands]
    groups = [wanted] if wanted in _GROUPS else []
    if not modules and not groups and wanted != "--version":
        modules, groups = list(_MODULES), list(_GROUPS)
    for module in modules:
        app.registered_commands += import_module(f"sidecar.cli.{module}").app.registered_commands
    for name in groups:
        module, section = _GROUPS[name]
        app.add_typer(import_module(f"sidecar.cli.{module}").app, name=name, rich_help_panel=section)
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
    set_up_output()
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
