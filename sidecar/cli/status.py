"""`sidecar status`: the daemon's report, for people."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated

import typer
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from sidecar.api.brains import PathReason, QueueReport
from sidecar.api.model import Health
from sidecar.api.status import DaemonStatus, GetStatus, NotesStatus
from sidecar.cli.options import AsJson, Root, ask_running
from sidecar.cli.output import console, duration, local_time, print_json
from sidecar.client.location import Location, locate
from sidecar.errors import DaemonUnavailable, SidecarError
from sidecar.text import counted, printable

NOT_SET_UP = "This repository is not set up, so no brain is written; run `sidecar up`."

_MOST_PATHS = 8
_BAR_WIDTH = 20
_STATE_STYLES = {"fresh": "green", "stale": "yellow", "pending": "bright_black", "failed": "red"}

app = typer.Typer()


@app.command("status", rich_help_panel="Watching")
def status(
    watch: Annotated[bool, typer.Option("--watch", help="Keep it on screen, updated every second.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show the brains, the model, and anything that is wrong."""
    location = locate(root)
    if watch:
        _watch(location, as_json)
    report = ask_running(location, GetStatus())
    if as_json:
        print_json(report or _stopped_report(location))
    elif report:
        _print_dashboard(_dashboard(report))
    if report is None:
        raise DaemonUnavailable(_not_running(location))


def _stopped_report(location: Location) -> dict[str, object]:
    from sidecar.config.load import load_settings
    from sidecar.notes.storage.folder import folder_of

    folder = None
    with suppress(SidecarError, OSError):
        folder = folder_of(location, load_settings(location, os.environ)).path
    return {
        "running": False,
        "pid": None,
        "root": location.worktree,
        "files": None,
        "prose": dict.fromkeys(_STATE_STYLES),
        "skipped": [],
        "knowledge": {"folder": folder, "open": False},
        "model": {"name": None, "reachable": None, "gpu_share": None},
    }


def _not_running(location: Location) -> str:
    return f"Sidecar is not running in {location.worktree}; run `sidecar up`."


def _watch(location: Location, as_json: bool) -> None:
    from rich.live import Live

    def reports() -> Iterator[DaemonStatus | None]:
        while True:
            try:
                yield ask_running(location, GetStatus())
            except DaemonUnavailable:
                yield None
            time.sleep(1)

    def view(report: DaemonStatus | None) -> RenderableType:
        return _dashboard(report) if report else Text(_not_running(location))

    try:
        if console().is_terminal and not as_json:
            with Live(console=console(), auto_refresh=False) as live:
                for report in reports():
                    live.update(view(report), refresh=True)
        for report in reports():
            if as_json:
                print_json(report or _stopped_report(location), compact=True)
            else:
                _print_dashboard(view(report))
    except KeyboardInterrupt:
        raise typer.Exit from None


def prose_summary(report: DaemonStatus) -> str:
    counts = ", ".join(f"{count:,} {state}" for state, count in report.prose.items() if count) or "none needed"
    name = report.model.name
    if not name and report.queue.files:
        return f"{counts}, until there is a model; the facts, search, notes and tasks work without one."
    is_writing = name and report.queue.files and not (report.queue.stalled or report.queue.held_by)
    return f"{counts}; {name} is writing it in the background." if is_writing else f"{counts}."


def warnings_in(report: DaemonStatus) -> list[str]:
    model = report.model
    warnings = [model.problem, *model.warnings, *report.problems]
    if model.paused:
        warnings.append("The model is paused; `sidecar model resume` starts it again.")
    if not report.set_up:
        warnings.append(NOT_SET_UP)
    return [warning for warning in warnings if warning]


def _dashboard(report: DaemonStatus) -> RenderableType:
    rows = {
        "Daemon": _joined(
            f"pid {report.pid}",
            f"version {report.version}",
            f"up {duration(report.uptime_seconds)}",
            counted(report.editors, "editor"),
            len(report.worktrees) > 1 and counted(len(report.worktrees), "worktree"),
        ),
        "Brains": _joined(
            counted(report.files, "file"),
            report.facts_only and f"{report.facts_only:,} with facts only",
            f"{counted(report.watches, 'folder')} watched" + (", polling" if report.polling else ""),
            report.indexing and "still reading",
        ),
        "Prose": _prose_bar(report.prose),
        "Model": _model_line(report.model),
        "Queue": _queue_line(report.queue),
        "Notes": _notes_line(report.knowledge),
        "Tasks": _tasks_line(report.tasks or {}),
        "Workers": _workers_line(report),
        **{heading: line for heading, line, _ in extras_in(report)},
    }
    table = Table.grid(padding=(0, 1))
    table.add_column(style="cyan", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in (rows | {"Failed": _paths(report.failed), "Skipped": _paths(report.skipped)}).items():
        if value:
            table.add_row(name, value)
    for warning in warnings_in(report):
        table.add_row(Text("!", "bold yellow", justify="right"), Text(printable(warning)))
    return Group(Text(printable(report.root), "bold"), table)


def _print_dashboard(view: RenderableType) -> None:
    """In a pipe no line is wrapped or padded."""
    terminal = console()
    if terminal.is_terminal:
        terminal.print(view)
        return
    terminal.width = 10_000
    with terminal.capture() as captured:
        terminal.print(view)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def _joined(*parts: object) -> Text:
    return Text(printable(" · ".join(str(part) for part in parts if part)))


def _prose_bar(counts: Mapping[str, int]) -> Text:
    total = sum(counts.values())
    bar = Text()
    if total and console().is_terminal:
        covered = 0
        for state, style in _STATE_STYLES.items():
            covered += counts[state]
            bar.append(("█" if state != "pending" else "░") * (round(_BAR_WIDTH * covered / total) - len(bar)), style)
        bar.append(" ")
    return bar + _joined(*(f"{count:,} {state}" for state, count in counts.items()))


def _model_line(model: Health) -> Text:
    share, speed = model.gpu_share, model.tokens_per_second
    return _joined(
        model.name or ("none usable" if model.reachable else "Ollama is not reachable"),
        model.url,
        share is not None and f"{share:.0%} on the GPU",
        speed and f"{speed:.0f} tokens/s",
        model.paused and "paused",
    )


def _queue_line(queue: QueueReport) -> Text:
    return _joined(
        counted(queue.files, "file") if queue.files else "empty",
        queue.files and queue.seconds_left is not None and f"about {duration(queue.seconds_left)} left",
        queue.stalled and f"the model is {queue.stalled}",
        queue.held_by and f"held during the {queue.held_by}",
        f"{counted(queue.calls, 'call')} made, {queue.calls_saved:,} saved",
        queue.in_hand and f"now {queue.in_hand[0]}",
    )


def _notes_line(knowledge: NotesStatus) -> Text:
    return _joined(
        counted(knowledge.notes or 0, "note") if knowledge.open else "not open yet",
        knowledge.proposals and f"{counted(knowledge.proposals, 'proposal')} to decide",
        knowledge.folder,
    )


def _tasks_line(counts: Mapping[str, int]) -> Text:
    from sidecar.api.task_values import Status

    shown = {
        Status.AWAITING_APPROVAL: "to approve",
        Status.AWAITING_REVIEW: "to review",
        Status.CLAIMED: "in hand",
        Status.READY: "ready",
    }
    return _joined(*(f"{counts[state]:,} {words}" for state, words in shown.items() if counts.get(state)))


def _workers_line(report: DaemonStatus) -> Text:
    if not (dispatcher := report.dispatcher) or not dispatcher.agents:
        return Text()
    return _joined(counted(dispatcher.agents, "agent"), counted(dispatcher.jobs, "job"), dispatcher.paused and "paused")


def _paths(items: list[PathReason]) -> Text:
    """The rarest reasons first, since a hundred empty files would hide the one that matters."""
    kinds = Counter(item.reason.partition(":")[0] for item in items)
    items = sorted(items, key=lambda item: kinds[item.reason.partition(":")[0]])
    lines = [f"{item.path}: {item.reason}" for item in items[:_MOST_PATHS]]
    if len(items) > _MOST_PATHS:
        lines.append(f"and {len(items) - _MOST_PATHS:,} more; --json lists them all")
    return Text("\n".join(map(printable, lines)))


def extras_in(report: DaemonStatus) -> Iterator[tuple[str, Text, bool]]:
    """For each optional part that is on: its heading, its line, and whether it is among the report's `problems`."""
    if (state := report.state) and state.database == "postgresql":
        place = (f"project {state.project}", f"as {state.member}", state.server)
        yield "Team", _joined(*place, not state.usable and "unreachable"), not state.usable
    if sync := report.sync:
        line = _joined(
            sync.remote + (f" ({sync.branch})" if sync.branch else ""),
            sync.ahead and f"{sync.ahead:,} to push",
            sync.behind and f"{sync.behind:,} to merge",
            f"synced {local_time(sync.last_success)}" if sync.last_success else "not synced yet",
        )
        yield "Sync", line, bool(sync.fault)
    if http := report.http:
        behind = http.local_url != http.url and f"served from {http.local_url}"
        yield "HTTP", _joined(http.url, behind, counted(http.sessions, "MCP session")), False
    if bot := report.telegram:
        unsent = bot.unsent and f"{bot.unsent:,} not sent yet"
        yield "Telegram", _joined(f"bot {bot.bot}", f"{bot.waiting:,} to decide", unsent), bool(unsent)
    if (backup := report.backup) and backup.folder:
        newest = f"the newest is {backup.latest}" if backup.latest else backup.folder
        yield "Backups", _joined(f"{backup.kept:,} kept", newest), False
