"""The options that commands share, times as people type them, and the way from them to the daemon."""

import os
import re
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from sidecar.api.codec import from_json, to_json
from sidecar.api.operation import Operation, R
from sidecar.cli.output import print_json
from sidecar.client.launch import connect_or_start
from sidecar.client.location import Location, locate
from sidecar.client.socket import CONTROL_GREETING, DaemonSocket, OnProgress, connect, run_command
from sidecar.system.paths import way_to

_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d|w|y)")
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 7 * 86400, "y": 365 * 86400}
_LONGEST_SPAN = 1000 * _SECONDS["y"]
Root = Annotated[
    Path | None,
    typer.Option("--root", metavar="DIR", help="The repository. Default: the one around the working folder."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="The principal.")]
SpaceKey = Annotated[str, typer.Argument(metavar="SPACE", help="The space: a top folder of the notes.")]


def span_seconds(text: str) -> float:
    match = _SPAN.fullmatch(text.strip().lower())
    if match is None or (seconds := float(match[1]) * _SECONDS[match[2]]) > _LONGEST_SPAN:
        raise typer.BadParameter(f"`{text}` is not a span of time; write one such as 30m, 12h or 90d.")
    return seconds


def past_moment(text: str) -> float:
    """A span counts back from now."""
    return max(0.0, _moment(text, -1))


def future_moment(text: str) -> float:
    """A span counts on from now."""
    return _moment(text, 1)


def _moment(text: str, direction: int) -> float:
    if _SPAN.fullmatch(text.strip().lower()):
        return time.time() + direction * span_seconds(text)
    try:
        return min(datetime.fromisoformat(text.strip()).timestamp(), time.time() + _LONGEST_SPAN)
    except (ValueError, OverflowError, OSError):
        raise typer.BadParameter(
            f"`{text}` is not a time; write a span such as 90d, or a date such as 2027-01-31 or 2027-01-31T09:00."
        ) from None


def link_if_running(location: Location) -> DaemonSocket | None:
    """An older daemon leaves when it hears of this release, so it is found with the lowest, and then replaced."""
    found = connect(location, {**CONTROL_GREETING, "release": [0]})
    if found is None:
        return None
    found.close()
    return connect_or_start(location, CONTROL_GREETING, deliberate=False)


def as_typed(location: Location, path: str) -> str:
    """A path as the daemon needs it: relative to the working folder if it is found there, else to the root."""
    here = Path.cwd()
    if here.is_relative_to(location.worktree) and os.path.lexists(here / path):
        return way_to(here / path, location.worktree)
    return path


def ask(location: Location, asked: Operation[R], on_progress: OnProgress | None = None) -> R:
    """Runs an operation in the daemon, which is started if need be."""
    return ask_on(connect_or_start(location, CONTROL_GREETING, deliberate=True), asked, on_progress)


def ask_running(location: Location, asked: Operation[R]) -> R | None:
    """Runs an operation in the daemon, or gives None if there is none."""
    link = link_if_running(location)
    return None if link is None else ask_on(link, asked)


def ask_on(link: DaemonSocket, asked: Operation[R], on_progress: OnProgress | None = None) -> R:
    result: R = from_json(asked.spec.result, run_command(link, asked.spec.name, to_json(asked), on_progress))
    return result


def report(root: Path | None, as_json: bool, asked: Operation[R], show: Callable[[R], None]) -> R:
    """Runs an operation, and prints its result as JSON or through `show`."""
    result = ask(locate(root), asked)
    if as_json:
        print_json(result)
    else:
        show(result)
    return result
