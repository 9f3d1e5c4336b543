"""The `service` group. What it needs is imported in its commands, since every import delays every command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidecar.cli.options import AsJson, Root
from sidecar.cli.output import print_json, say, warn
from sidecar.client.location import Location, locate
from sidecar.client.socket import CONTROL_GREETING, connect

if TYPE_CHECKING:
    from sidecar.system.autostart.manager import ServiceManager

app = typer.Typer(help="Start the daemon at login, and again after a crash.", no_args_is_help=True)


@app.command()
def install(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the unit, and change nothing.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Set the repository up, and install and start its systemd unit, launchd agent or scheduled task."""
    from sidecar.system.autostart import install

    location = locate(root)
    system = _system_for(location.main)
    if dry_run:
        _print_definition(system, as_json)
        return
    system.check()
    warnings = _prepare(location)
    other = None if system.is_running() else _daemon_pid(location)
    is_changed = install.install(system)
    if as_json:
        print_json({"file": system.file, "changed": is_changed, "standing_by_for": other, "warnings": warnings})
        return
    say(f"Installed {system.file}." if is_changed else f"{system.file} is installed already.", "green")
    if other is None:
        say("Sidecar starts now, at each login, and after a crash.")
    else:
        say(f"The daemon that runs (pid {other}) goes on. The service takes over when it ends, and at each login.")
    for warning in warnings:
        warn(warning)


@app.command()
def uninstall(root: Root = None, as_json: AsJson = False) -> None:
    """Stop the service and remove it. --root may name a repository that has been moved or deleted."""
    from sidecar.system.autostart import install

    system = _system_for(_root_named(root))
    was_there = system.file.exists()
    warnings = install.uninstall(system) if was_there else []
    if as_json:
        print_json({"file": system.file, "removed": was_there, "warnings": warnings})
        return
    say(f"Removed {system.file}." if was_there else "This repository has no service.")
    for warning in warnings:
        warn(warning)


@app.command()
def status(root: Root = None, as_json: AsJson = False) -> None:
    """Say whether the service is installed and running."""
    from sidecar.daemon.under_service import is_resting

    folder = _root_named(root)
    system = _system_for(folder)
    is_installed = system.file.exists()
    is_running = is_installed and system.is_running()
    rests = is_running and folder.is_dir() and is_resting(locate(folder))
    if as_json:
        print_json({"file": system.file, "installed": is_installed, "running": is_running, "resting": rests})
    elif rests:
        say(f"{system.file} is installed, and rests since Sidecar was stopped; `sidecar up` starts it.")
    elif is_running:
        say(f"{system.file} is installed and running.")
    elif is_installed:
        say(f"{system.file} is installed, but not running; the next login or `sidecar service install` starts it.")
    else:
        say("This repository has no service; `sidecar service install` makes one.")


@app.command(hidden=True)
def run(root: Root = None) -> None:
    """What the system starts."""
    from sidecar.daemon.under_service import run_as_service

    raise typer.Exit(run_as_service(root))


def _system_for(root: Path) -> "ServiceManager":
    from sidecar.editors.program import installed_program
    from sidecar.system.autostart.install import system_for

    return system_for(root, installed_program())


def _root_named(root: Path | None) -> Path:
    """The very folder if it has a service or has gone, and else the repository around it."""
    folder = Path(os.path.realpath(os.path.expanduser(root or ".")))
    return folder if not folder.exists() or _system_for(folder).file.exists() else locate(root).main


def _print_definition(system: "ServiceManager", as_json: bool) -> None:
    text = system.definition().decode()
    if as_json:
        print_json({"file": system.file, "text": text})
    else:
        say(f"Would write {system.file}:", stderr=True)
        print(text, end="")


def _prepare(location: Location) -> list[str]:
    """Gives warnings. Of the settings that this shell's variables give, only a few are remembered."""
    from sidecar.config.load import load_settings
    from sidecar.daemon.set_up import prepare

    prepare(location)
    location.stopped_marker.unlink(missing_ok=True)
    here, there = load_settings(location, os.environ), load_settings(location, {}).settings
    return [
        f"The service does not see {origin}; set {key} in {location.state / 'config.toml'}."
        for key, origin in here.origins.items()
        if here.settings.value_of(key) != there.value_of(key)
    ]


def _daemon_pid(location: Location) -> int | None:
    link = connect(location, CONTROL_GREETING)
    if link is None:
        return None
    link.close()
    return int(link.welcome["pid"])
