"""`sidecar tasks`: filing work for agents, watching it, and deciding on it."""

import sys
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import typer

from sidecar.api import tasks as api
from sidecar.api.operation import R
from sidecar.api.task_values import ActionClass, Mode, Priority, Risk, Status, TaskType
from sidecar.api.tasks import FirstStatus, ReviewDecision, SettableStatus
from sidecar.cli.options import AsJson, Root, as_typed, report
from sidecar.cli.tasks.output import print_board, print_change, print_task, print_tasks, print_tree
from sidecar.client.location import locate
from sidecar.system.process import terminal_name
from sidecar.text import decode

app = typer.Typer(help="File tasks for agents, watch them, and review the work.", no_args_is_help=True)

_ONLY_IF = "Decide only if the task is still at this version. Default: the one that `tasks show` last gave."
_VERDICT = typer.Argument(case_sensitive=False, metavar="accept|reject", help="Your verdict.")
Version = Annotated[int | None, typer.Option("--if-version", min=1, metavar="N", help=_ONLY_IF)]


def choice(name: str, kind: type[StrEnum], meaning: str = "") -> Any:
    """The choices go in the help text, where they can wrap."""
    return typer.Option(name, case_sensitive=False, metavar="NAME", help=f"{meaning} {', '.join(kind)}.".strip())


def _text(name: str, metavar: str, meaning: str) -> Any:
    return typer.Option(name, metavar=metavar, help=meaning)


TaskId = Annotated[str, typer.Argument(metavar="ID", help="The task, such as t-4f9c01ab.")]
Note = Annotated[str, _text("--note", "TEXT", "Why; it goes into the history.")]
InSpace = Annotated[str | None, _text("--space", "SPACE", "Only in this space.")]
Limit = Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="The most to show.")]

Description = Annotated[str | None, _text("--description", "TEXT", "What is to be done; `-` reads standard input.")]
OfType = Annotated[TaskType | None, choice("--type", TaskType)]
OfPriority = Annotated[Priority | None, choice("--priority", Priority, "The most urgent first:")]
After = Annotated[list[str] | None, _text("--after", "ID", "A task that must be completed first. Repeat it for more.")]
Target = Annotated[str | None, _text("--target", "REF", "What it is about, such as a file.")]
Tags = Annotated[list[str] | None, _text("--tag", "WORD", "Repeat it for more.")]
OfMode = Annotated[Mode | None, choice("--mode", Mode, "The least oversight:")]
OfRisk = Annotated[Risk | None, choice("--risk", Risk)]
OfClass = Annotated[ActionClass | None, choice("--class", ActionClass, "The kind of action:")]
Agent = Annotated[str | None, _text("--agent", "NAME", "The agent that should do it.")]
Capabilities = Annotated[list[str] | None, _text("--capability", "WORD", "What its agent needs. Repeat it for more.")]


@app.command("list")
def list_tasks(
    status: Annotated[list[Status] | None, choice("--status", Status, "Repeat it for more:")] = None,
    task_type: OfType = None,
    runnable: Annotated[bool, typer.Option("--runnable", help="Only those that can be claimed now.")] = False,
    space: InSpace = None,
    limit: Limit = 100,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the tasks by priority, then age."""
    asked = api.ListTasks(statuses=tuple(status or ()), type=task_type, runnable=runnable, space=space, limit=limit)
    _ask(root, as_json, asked, print_tasks)


@app.command()
def show(task_id: TaskId, root: Root = None, as_json: AsJson = False) -> None:
    """Show a task with its result and history."""
    _ask(root, as_json, api.GetTask(task_id=task_id), print_task)


@app.command()
def board(space: InSpace = None, limit: Limit = 10, root: Root = None, as_json: AsJson = False) -> None:
    """Show the tasks by status, with those that wait for you first."""
    _ask(root, as_json, api.ShowBoard(space=space, limit=limit), print_board)


@app.command()
def tree(
    task_id: Annotated[str | None, typer.Argument(metavar="ID", help="Default: every unfinished task.")] = None,
    space: InSpace = None,
    limit: Limit = 500,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show below each task those that it depends on."""
    _ask(root, as_json, api.ShowTree(task_id=task_id, space=space, limit=limit), print_tree)


@app.command()
def create(
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What is to be done, in a line.")],
    space: Annotated[str, typer.Option("--space", metavar="SPACE", help="Who may see it.")] = "shared",
    description: Description = None,
    task_type: OfType = None,
    priority: OfPriority = None,
    after: After = None,
    target: Target = None,
    tags: Tags = None,
    mode: OfMode = None,
    risk: OfRisk = None,
    action_class: OfClass = None,
    agent: Agent = None,
    capabilities: Capabilities = None,
    is_open: Annotated[bool, typer.Option("--open", help="Keep it from agents for now.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """File a task."""
    asked = api.CreateTask(
        space=space,
        title=title,
        status=FirstStatus.OPEN if is_open else FirstStatus.READY,
        description=_described(description) or "",
        type=task_type,
        priority=priority or Priority.P3,
        dependencies=_words(after) or (),
        target_ref=_typed(root, target),
        tags=_words(tags) or (),
        execution_mode=mode,
        risk_level=risk,
        action_class=action_class,
        preferred_agent=agent,
        required_capabilities=_words(capabilities) or (),
    )
    _ask(root, as_json, asked, print_change)


@app.command()
def edit(
    task_id: TaskId,
    title: Annotated[str | None, typer.Option("--title", metavar="TEXT", help="A new title.")] = None,
    status: Annotated[SettableStatus | None, choice("--status", SettableStatus)] = None,
    description: Description = None,
    task_type: OfType = None,
    priority: OfPriority = None,
    after: After = None,
    target: Target = None,
    tags: Tags = None,
    mode: OfMode = None,
    risk: OfRisk = None,
    action_class: OfClass = None,
    agent: Agent = None,
    capabilities: Capabilities = None,
    note: Note = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Change a task. A list replaces the old one, and an empty word, as in --after "", clears it."""
    asked = api.UpdateTask(
        task_id=task_id,
        title=title,
        status=status,
        description=_described(description),
        type=task_type,
        priority=priority,
        dependencies=_words(after),
        target_ref=_typed(root, target),
        tags=_words(tags),
        execution_mode=mode,
        risk_level=risk,
        action_class=action_class,
        preferred_agent=agent,
        required_capabilities=_words(capabilities),
        note=note,
    )
    if not (asked.changes or status or note):
        raise typer.BadParameter("Nothing to change; give an option such as --title or --priority.")
    _ask(root, as_json, asked, print_change)


@app.command()
def reopen(task_id: TaskId, note: Note = "", root: Root = None, as_json: AsJson = False) -> None:
    """Offer a task to agents again. One that needs an approval needs a new one."""
    _ask(root, as_json, api.ReopenTask(task_id=task_id, note=note), print_change)


@app.command()
def cancel(task_id: TaskId, note: Note = "", root: Root = None, as_json: AsJson = False) -> None:
    """Withdraw a task, even from its holder. Those that depend on it wait until it is reopened or dropped."""
    _ask(root, as_json, api.UpdateTask(task_id=task_id, status=SettableStatus.CANCELLED, note=note), print_change)


@app.command()
def review(
    task_id: TaskId,
    decision: Annotated[ReviewDecision, _VERDICT],
    rework: Annotated[bool, typer.Option("--rework", help="With reject: have it done again.")] = False,
    note: Note = "",
    version: Version = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Accept or reject finished work."""
    asked = api.ReviewTask(task_id=task_id, decision=decision, rework=rework, note=note, version=version)
    _ask(root, as_json, asked, print_change)


@app.command()
def approve(
    task_id: TaskId, note: Note = "", version: Version = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Let a task begin, as it now stands."""
    _ask(root, as_json, api.ApproveTask(task_id=task_id, note=note, version=version), print_change)


@app.command()
def reject(
    task_id: TaskId, note: Note = "", version: Version = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Refuse a task its approval."""
    _ask(root, as_json, api.RejectTask(task_id=task_id, note=note, version=version), print_change)


@app.command()
def release(task_id: TaskId, note: Note = "", root: Root = None, as_json: AsJson = False) -> None:
    """Take a task away from its holder, by force."""
    _ask(root, as_json, api.ForceReleaseTask(task_id=task_id, note=note), print_change)


def _ask(root: Root, as_json: bool, asked: api.TaskOperation[R], show: Callable[[R], None]) -> None:
    report(root, as_json, replace(asked, terminal=terminal_name()), show)


def _described(description: str | None) -> str | None:
    if description == "-" and (description := decode(sys.stdin.buffer.read())) is None:
        raise typer.BadParameter("Standard input is not text; pipe in a text file.")
    return description


def _words(given: list[str] | None) -> tuple[str, ...] | None:
    """An empty word is dropped, so `--after ""` empties that list."""
    return None if given is None else tuple(filter(None, given))


def _typed(root: Root, target: str | None) -> str | None:
    return as_typed(locate(root), target) if target else target
