"""Assembles the commands, and turns every failure into one sentence and an exit status."""

import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import sidecar
from sidecar.cli import (
    access,
    agents,
    autostart,
    backup,
    code,
    doctor,
    editors,
    knowledge,
    lifecycle,
    logs,
    model,
    oauth,
    projects,
    search,
    state,
    status,
    telegram,
    ui,
    work,
)
from sidecar.cli.output import say
from sidecar.cli.overview import Overview
from sidecar.errors import SidecarError

app = typer.Typer(
    cls=Overview,
    help="Gives your coding agents current summaries of the code, shared notes, and tasks. Start with `sidecar up`.",
    epilog="`sidecar COMMAND --help` explains each.",
    rich_markup_mode=None,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)

_SECTIONS: dict[str, tuple[Callable[..., None], ...]] = {
    "Setting up": (lifecycle.up, editors.connect, editors.disconnect, lifecycle.down, lifecycle.clean),
    "Watching": (status.status, doctor.doctor, logs.logs),
    "Code": (code.brain, code.scan),
    "Running": (lifecycle.init, lifecycle.serve),
}
for _section, _commands in _SECTIONS.items():
    for _command in _commands:
        app.command(rich_help_panel=_section)(_command)
app.add_typer(model.app, name="model", rich_help_panel="Code")
for _group in (
    ui,
    search,
    editors,
    knowledge,
    work,
    agents,
    access,
    oauth,
    telegram,
    backup,
    projects,
    autostart,
    state,
):
    _group.add_commands(app)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"sidecar {sidecar.__version__}")
        raise typer.Exit


@app.callback()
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
        app(_with_help_last(_with_root_last(sys.argv[1:])), prog_name="sidecar")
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
