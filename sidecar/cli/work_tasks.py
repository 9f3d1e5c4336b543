"""`sidecar tasks`: filing work for agents, watching it, and deciding on it."""

import os
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer

from sidecar.cli import work_options as option
from sidecar.cli.access_asking import answer
from sidecar.cli.options import AsJson, Root, as_typed
from sidecar.cli.work_options import Decision, InSpace, Limit, Note, Settable, TaskId
from sidecar.cli.work_output import print_board, print_change, print_task, print_tasks, print_tree
from sidecar.client.location import locate
from sidecar.work.values import Status

app = typer.Typer(help="File tasks for agents, watch them, and review the work.", no_args_is_help=True)

_ONLY_IF = "Decide only if the task is still at this version. Default: the one that `tasks show` last gave."
Version = Annotated[int | None, typer.Option("--if-version", min=1, metavar="N", help=_ONLY_IF)]


@app.command("list")
def list_tasks(
    status: Annotated[list[Status] | None, option.choice("--status", Status, "Repeat it for more:")] = None,
    task_type: option.OfType = None,
    runnable: Annotated[bool, typer.Option("--runnable", help="Only those that can be claimed now.")] = False,
    space: InSpace = None,
    limit: Limit = 100,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the tasks by priority, then age."""
    wanted = {"statuses": status or [], "type": task_type, "runnable": runnable, "space": space}
    _ask(root, as_json, print_tasks, "task.list", limit=limit, **wanted)


@app.command()
def show(task_id: TaskId, root: Root = None, as_json: AsJson = False) -> None:
    """Show a task with its result and history."""
    _ask(root, as_json, print_task, "task.show", task_id=task_id)


@app.command()
def board(space: InSpace = None, limit: Limit = 10, root: Root = None, as_json: AsJson = False) -> None:
    """Show the tasks by status, with those that wait for you first."""
    _ask(root, as_json, print_board, "task.board", space=space, limit=limit)


@app.command()
def tree(
    task_id: Annotated[str | None, typer.Argument(metavar="ID", help="Default: every unfinished task.")] = None,
    space: InSpace = None,
    limit: Limit = 500,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show below each task those that it depends on."""
    _ask(root, as_json, print_tree, "task.tree", task_id=task_id, space=space, limit=limit)


@app.command()
def create(
    title: Annotated[str, typer.Argument(metavar="TITLE", help="What is to be done, in a line.")],
    space: Annotated[str, typer.Option("--space", metavar="SPACE", help="Who may see it.")] = "shared",
    description: option.Description = None,
    task_type: option.OfType = None,
    priority: option.OfPriority = None,
    after: option.After = None,
    target: option.Target = None,
    tags: option.Tags = None,
    mode: option.OfMode = None,
    risk: option.OfRisk = None,
    action_class: option.OfClass = None,
    agent: option.Agent = None,
    capabilities: option.Capabilities = None,
    is_open: Annotated[bool, typer.Option("--open", help="Keep it from agents for now.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """File a task."""
    fields = option.given(
        title=title, space=space, description=description, type=task_type, priority=priority, dependencies=after
    )
    fields |= option.given(execution_mode=mode, risk_level=risk, action_class=action_class, tags=tags)
    fields |= option.given(preferred_agent=agent, required_capabilities=capabilities, target_ref=_typed(root, target))
    _ask(root, as_json, print_change, "task.create", status=Status.OPEN if is_open else Status.READY, **fields)


@app.command()
def edit(
    task_id: TaskId,
    title: Annotated[str | None, typer.Option("--title", metavar="TEXT", help="A new title.")] = None,
    status: Annotated[Settable | None, option.choice("--status", Settable)] = None,
    description: option.Description = None,
    task_type: option.OfType = None,
    priority: option.OfPriority = None,
    after: option.After = None,
    target: option.Target = None,
    tags: option.Tags = None,
    mode: option.OfMode = None,
    risk: option.OfRisk = None,
    action_class: option.OfClass = None,
    agent: option.Agent = None,
    capabilities: option.Capabilities = None,
    note: Note = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Change a task. A list replaces the old one, and an empty word, as in --after "", clears it."""
    fields = option.given(
        title=title, status=status, description=description, type=task_type, priority=priority, dependencies=after
    )
    fields |= option.given(action_class=action_class, risk_level=risk, execution_mode=mode, note=note or None)
    fields |= option.given(tags=tags, target_ref=_typed(root, target))
    fields |= option.given(preferred_agent=agent, required_capabilities=capabilities)
    if not fields:
        raise typer.BadParameter("Nothing to change; give an option such as --title or --priority.")
    _ask(root, as_json, print_change, "task.update", task_id=task_id, **fields)


@app.command()
def reopen(task_id: TaskId, note: Note = "", root: Root = None, as_json: AsJson = False) -> None:
    """Offer a task to agents again. One that needs an approval needs a new one."""
    _ask(root, as_json, print_change, "task.reopen", task_id=task_id, note=note)


@app.command()
def cancel(task_id: TaskId, note: Note = "", root: Root = None, as_json: AsJson = False) -> None:
    """Withdraw a task, even from its holder. Those that depend on it wait until it is reopened or dropped."""
    _ask(root, as_json, print_change, "task.update", task_id=task_id, status=Status.CANCELLED, note=note)


@app.command()
def review(
    task_id: TaskId,
    decision: Annotated[Decision, typer.Argument(case_sensitive=False, metavar="accept|reject", help="Your verdict.")],
    rework: Annotated[bool, typer.Option("--rework", help="With reject: have it done again.")] = False,
    note: Note = "",
    version: Version = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Accept or reject finished work."""
    verdict = {"accept": decision is Decision.ACCEPT, "rework": rework, "note": note, "version": version}
    _ask(root, as_json, print_change, "task.review", task_id=task_id, **verdict)


@app.command()
def approve(
    task_id: TaskId, note: Note = "", version: Version = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Let a task begin, as it now stands."""
    _ask(root, as_json, print_change, "task.approve", task_id=task_id, note=note, version=version)


@app.command()
def reject(
    task_id: TaskId, note: Note = "", version: Version = None, root: Root = None, as_json: AsJson = False
) -> None:
    """Refuse a task its approval."""
    _ask(root, as_json, print_change, "task.reject", task_id=task_id, note=note, version=version)


@app.command()
def release(task_id: TaskId, note: Note = "", root: Root = None, as_json: AsJson = False) -> None:
    """Take a task away from its holder, by force."""
    _ask(root, as_json, print_change, "task.release", task_id=task_id, note=note)


def _ask(root: Root, as_json: bool, show: Callable[[Any], None], command: str, **arguments: object) -> None:
    """Each terminal is a connection of its own, so that what another reads or edits does not count as seen here."""
    terminal = "" if sys.platform == "win32" else f"terminal-{os.getsid(0)}"
    answer(root, as_json, show, command, terminal=terminal, **arguments)


def _typed(root: Root, target: str | None) -> str | None:
    return as_typed(locate(root), target) if target else target
