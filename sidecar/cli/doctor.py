"""`sidecar doctor`: checks each thing that Sidecar stands on, with or without a daemon, and gives the fix."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import typer
from rich.text import Text

from sidecar.api.codec import to_json
from sidecar.api.daemon import ShownSetting
from sidecar.api.model import Health
from sidecar.api.status import DaemonStatus, GetStatus
from sidecar.cli.options import AsJson, Root, ask_running
from sidecar.cli.output import console, print_json, say
from sidecar.cli.status import NOT_SET_UP, extras_in
from sidecar.client.location import Location, locate, pause_marker
from sidecar.errors import BadSetting, DaemonUnavailable
from sidecar.text import counted, printable

if TYPE_CHECKING:
    from sidecar.config.load import Loaded
    from sidecar.config.settings import Settings

_STYLES = {"ok": "green", "warning": "bold yellow", "problem": "bold red"}
_MARKS = {"ok": "✓", "warning": "!", "problem": "✗"}
_ASCII_MARKS = {"ok": "+", "warning": "!", "problem": "x"}
_ALWAYS_SHOWN = ("ollama.url", "ollama.model", "brains.placement")

app = typer.Typer()


@dataclass(frozen=True)
class Check:
    name: str
    result: Literal["ok", "warning", "problem"]
    message: str


@app.command("doctor", rich_help_panel="Watching")
def doctor(root: Root = None, as_json: AsJson = False) -> None:
    """Diagnose the set-up, with a fix for each fault. It also shows where each setting comes from."""
    checks, settings = _examine(locate(root))
    is_healthy = all(check.result != "problem" for check in checks)
    if as_json:
        print_json({"healthy": is_healthy, "checks": checks, "settings": settings})
    else:
        marks = _ASCII_MARKS if console().options.ascii_only else _MARKS
        for check in checks:
            mark = (marks[check.result], _STYLES[check.result])
            line = Text.assemble(mark, (f" {check.name:<11}", "cyan"), printable(check.message))
            console().print(line, soft_wrap=True)
        _say_settings(settings)
    raise typer.Exit(0 if is_healthy else 1)


def _say_settings(settings: Mapping[str, ShownSetting]) -> None:
    if settings:
        say("")
        say("Settings (the rest are at their defaults; --json lists all):", "bold")
    for key, setting in settings.items():
        if setting.origin != "default" or key in _ALWAYS_SHOWN:
            value = "unset" if setting.value is None else json.dumps(setting.value, ensure_ascii=False)
            say(f"  {key} = {value}  ({setting.origin})")


def _examine(location: Location) -> tuple[list[Check], Mapping[str, ShownSetting]]:
    from sidecar.config.load import load_settings
    from sidecar.model.from_settings import with_model

    checks = list(_repository(location))
    report = None
    try:
        report = ask_running(location, GetStatus())
        checks += _daemon(report)
    except DaemonUnavailable as error:
        checks.append(Check("daemon", "problem", str(error)))
    try:
        loaded = load_settings(location, os.environ)
    except BadSetting as error:
        checks = [check for check in checks if not check.message.startswith(str(error))]
        return [*checks, Check("settings", "problem", str(error))], report.settings if report else {}
    known = {check.message for check in checks}
    checks += [Check("settings", "warning", warning) for warning in loaded.warnings if warning not in known]
    settings = loaded.described()
    if report is None:
        checks += _model(with_model(loaded, lambda model: model.health()))
    else:
        checks += _model(report.model)
        checks += _differences(settings, report.settings)
        settings = report.settings
    of_notes = list(_notes(location, loaded))
    checks = [check for check in checks if all(check.message != each.message for each in of_notes)]
    return checks + of_notes + _packagers(location, loaded.settings), settings


def _notes(location: Location, loaded: "Loaded") -> Iterator[Check]:
    from sidecar.notes.storage.exposure import placement

    notes = placement(location, loaded)
    if notes.folder is not None and not notes.leaks:
        yield Check("notes", "ok", str(notes.folder))
    yield from (Check("notes", "problem", leak) for leak in notes.leaks)
    yield from (Check("notes", "warning", warning) for warning in notes.warnings)


def _repository(location: Location) -> Iterator[Check]:
    from sidecar.git.checkout import GitFailed, run_git

    if location.git_dir is None:
        yield Check("repository", "ok", f"{location.worktree} (not in git; state is kept in {location.state})")
    else:
        try:
            run_git(location.worktree, "rev-parse", "--git-dir")
            yield Check("repository", "ok", str(location.worktree))
        except GitFailed as error:
            yield Check("repository", "problem", str(error))
    if os.path.lexists(location.state) and not os.access(location.state, os.W_OK):
        yield Check("state", "problem", f"{location.state} cannot be written, so the daemon cannot start here.")
    elif not location.set_up_marker.exists():
        yield Check("set-up", "warning", NOT_SET_UP)


def _daemon(report: DaemonStatus | None) -> Iterator[Check]:
    if report is None:
        yield Check("daemon", "warning", "It is not running; run `sidecar up`.")
        return
    yield Check("daemon", "ok", f"pid {report.pid}, version {report.version}, at {report.address}")
    yield Check("brains", "ok", f"{counted(report.files, 'file')}, {report.prose['fresh']:,} with fresh prose")
    for heading, line, is_in_trouble in extras_in(report):
        yield Check(heading.lower(), "warning" if is_in_trouble else "ok", line.plain)
    state = report.state
    for problem in report.problems:
        is_of_state = state and not state.usable and state.path and problem.startswith(str(state.path))
        yield Check("state", "problem", problem) if is_of_state else Check("daemon", "warning", problem)
    if failed := report.failed:
        first = f"{failed[0].path}: {failed[0].reason.rstrip('.')}"
        yield Check("prose", "warning", f"{counted(len(failed), 'file')} failed ({first}); `sidecar scan` tries again.")


def _model(health: Health) -> Iterator[Check]:
    if health.reachable:
        yield Check("ollama", "ok", f"{health.url}, with {counted(len(health.installed), 'model')}")
    if health.problem:
        yield Check("model" if health.reachable else "ollama", "problem", health.problem)
    else:
        share = health.gpu_share
        place = "not loaded now" if share is None else f"{share:.0%} on the GPU"
        yield Check("model", "ok", f"{health.name}, a window of {health.window:,} tokens, {place}")
    for warning in health.warnings:
        yield Check("model", "warning", warning)
    if pause_marker().exists():
        yield Check("model", "warning", "It is paused; `sidecar model resume` starts it again.")


def _differences(here: Mapping[str, ShownSetting], in_daemon: Mapping[str, ShownSetting]) -> Iterator[Check]:
    for key, setting in here.items():
        if setting.origin in os.environ and to_json(setting.value) != to_json(in_daemon.get(key, setting).value):
            message = f"{setting.origin} gives {key} another value than the daemon has; `sidecar up` applies it."
            yield Check("settings", "warning", message)


def _packagers(location: Location, settings: "Settings") -> list[Check]:
    from sidecar.brains.files.exposure import git_hints, packager_hints
    from sidecar.brains.set_up import survey_of
    from sidecar.git.checkout import checkout_of
    from sidecar.packagers import Package

    hints = packager_hints(Package(location.worktree), survey_of(location, settings.brains).files, settings.brains)
    return [Check("packaging", "warning", hint) for hint in git_hints(checkout_of(location)) + hints]
