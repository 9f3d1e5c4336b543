"""`sidecar agent`: the dispatcher, the agents that it hands tasks to, and their jobs."""

from collections.abc import Sequence
from typing import Annotated

import typer

from sidecar.cli.options import AsJson, Root, Row, answer
from sidecar.cli.output import duration, local_time, print_fields, print_table, say, warn
from sidecar.cli.times import span_seconds
from sidecar.text import clip, counted, one_line

app = typer.Typer(help="Agents that do tasks unattended, and the dispatcher that feeds them.", no_args_is_help=True)

_AGENT_HEADINGS = ("name", "worker", "state", "jobs", "time-out", "capabilities")
_JOB_HEADINGS = ("job", "task", "agent", "try", "status", "started")
_NO_AGENTS = "There are no agents; `sidecar agent add ollama` adds one that uses the local model."
_DETAIL_BYTES = 60

Name = Annotated[str, typer.Argument(metavar="NAME", help="The agent.")]
WorkerName = Annotated[
    str | None, typer.Option("--worker", metavar="WORKER", help="How it works: ollama, command, or one you installed.")
]
Capabilities = Annotated[
    list[str] | None,
    typer.Option("--capability", metavar="WORD", help="What a task may require of it. Repeat it, or use commas."),
]
Concurrency = Annotated[int | None, typer.Option("--concurrency", metavar="N", help="How many jobs it runs at once.")]
Timeout = Annotated[str | None, typer.Option("--timeout", metavar="SPAN", help="How long a job may run, such as 45m.")]


@app.command("list")
def list_agents(root: Root = None, as_json: AsJson = False) -> None:
    """List the agents, and say whether the dispatcher is paused."""
    answer(root, as_json, _print_overview, "agent.list")


@app.command()
def show(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Show an agent, and what keeps it from working."""
    answer(root, as_json, _print_agent, "agent.show", name=name)


@app.command()
def add(
    name: Name,
    worker: WorkerName = None,
    capabilities: Capabilities = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Add an agent. It acts as the local principal of the same name, whose grants `sidecar grant` sets."""
    answer(root, as_json, _print_added, "agent.add", name=name, **_given(worker, capabilities, concurrency, timeout))


@app.command("set")
def set_options(
    name: Name,
    worker: WorkerName = None,
    capabilities: Capabilities = None,
    concurrency: Concurrency = None,
    timeout: Timeout = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Change an agent. The capabilities given replace those that it has."""
    changes = _given(worker, capabilities, concurrency, timeout)
    if not changes:
        raise typer.BadParameter("Give --worker, --capability, --concurrency or --timeout.")
    answer(root, as_json, _print_agent, "agent.change", name=name, **changes)


@app.command()
def enable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Let an agent take tasks again."""
    answer(root, as_json, _print_state, "agent.change", name=name, enabled=True)


@app.command()
def disable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Give an agent no more tasks. Its running jobs finish."""
    answer(root, as_json, _print_state, "agent.change", name=name, enabled=False)


@app.command()
def remove(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Remove an agent and stop its jobs. Its principal and its history stay."""
    answer(root, as_json, lambda row: say(f"Removed {row['name']}."), "agent.remove", name=name)


@app.command()
def pause(
    now: Annotated[bool, typer.Option("--now", help="Stop the running jobs too, and requeue their tasks.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Start no more jobs until `sidecar agent resume`, even after a restart."""
    answer(root, as_json, _print_paused, "agent.pause", now=now)


@app.command()
def resume(root: Root = None, as_json: AsJson = False) -> None:
    """Start handing runnable tasks to the agents, and reset their breakers."""
    answer(root, as_json, _print_overview, "agent.resume")


@app.command()
def jobs(
    task: Annotated[str | None, typer.Option("--task", metavar="ID", help="Only this task's.")] = None,
    agent: Annotated[str | None, typer.Option("--agent", metavar="NAME", help="Only this agent's.")] = None,
    status: Annotated[str | None, typer.Option("--status", metavar="STATUS", help="Such as running or failed.")] = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N", min=1, max=100_000, help="At most this many.")] = 20,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the attempts at tasks, newest first."""
    answer(root, as_json, _print_jobs, "agent.jobs", task_id=task, agent=agent, status=status, limit=limit)


@app.command()
def job(job_id: Annotated[str, typer.Argument(metavar="JOB")], root: Root = None, as_json: AsJson = False) -> None:
    """Show one attempt: how it ended, and where its work lies."""
    answer(root, as_json, _print_job, "agent.job", job_id=job_id)


@app.command()
def why(task_id: Annotated[str, typer.Argument(metavar="TASK")], root: Root = None, as_json: AsJson = False) -> None:
    """Say why no agent has taken a task."""
    answer(root, as_json, _print_explanation, "agent.why", task_id=task_id)


def _given(worker: str | None, capabilities: list[str] | None, concurrency: int | None, timeout: str | None) -> Row:
    seconds = None if timeout is None else span_seconds(timeout)
    options = {"worker": worker, "capabilities": capabilities, "concurrency": concurrency, "timeout_seconds": seconds}
    return {name: value for name, value in options.items() if value is not None}


def _agent_cells(row: Row) -> tuple[object, ...]:
    load = f"{len(row['running_tasks'])} of {row['concurrency']}"
    return row["name"], row["worker"], row["state"], load, duration(row["timeout_seconds"]), row["capabilities"]


def _print_overview(overview: Row) -> None:
    say(
        "The dispatcher is paused; `sidecar agent resume` starts it." if overview["paused"] else "The dispatcher is on."
    )
    print_table(_AGENT_HEADINGS, map(_agent_cells, overview["agents"]), empty=_NO_AGENTS)
    for row in overview["agents"]:
        _print_problem(row)


def _print_agent(row: Row) -> None:
    fields = dict(zip(_AGENT_HEADINGS, _agent_cells(row), strict=True))
    print_fields(fields | {"working on": row["running_tasks"], "failures in a row": row["failures"]})
    _print_problem(row)


def _print_added(row: Row) -> None:
    say(f"Added {row['name']}, with the worker {row['worker']}. It takes tasks while the dispatcher is on.")
    say("`sidecar agent list` shows whether it is, and `sidecar agent resume` turns it on.")
    _print_problem(row)


def _print_state(row: Row) -> None:
    say(f"{row['name']} is {'enabled' if row['enabled'] else 'disabled'}.")
    _print_problem(row)


def _print_problem(row: Row) -> None:
    if row["problem"]:
        warn(f"{row['name']}: {row['problem']}")


def _print_paused(overview: Row) -> None:
    say("The dispatcher is paused.")
    if running := sum(len(row["running_tasks"]) for row in overview["agents"]):
        say(f"{counted(running, 'running job')} will finish; `sidecar agent pause --now` stops that too.")


def _job_cells(row: Row) -> tuple[object, ...]:
    return row["job_id"], row["task_id"], row["agent"], row["attempt"], row["status"], local_time(row["started_at"])


def _print_jobs(rows: Sequence[Row]) -> None:
    """With no room for details in 80 columns, it points to those of the latest job that went wrong."""
    print_table(_JOB_HEADINGS, map(_job_cells, rows), empty="There are no such jobs.")
    if latest := next((row for row in rows if row["status"] not in ("RUNNING", "SUCCEEDED")), None):
        say(f"`sidecar agent job {latest['job_id']}` has more on: {clip(one_line(latest['detail']), _DETAIL_BYTES)}")


def _print_job(row: Row) -> None:
    times = {name: local_time(row[f"{name}_at"]) for name in ("heartbeat", "ended", "retry")}
    print_fields(dict(zip(_JOB_HEADINGS, _job_cells(row), strict=True)) | times | {"pid": row["pid"]})
    for text in filter(None, (row["detail"], row["note"])):
        for line in ("", *text.expandtabs().splitlines()):
            say(line)


def _print_explanation(explanation: Row) -> None:
    for hold in explanation["holds"]:
        say(hold)
    rows = (
        (name, reason or "It takes such a task when it has room.") for name, reason in explanation["agents"].items()
    )
    print_table(("agent", "verdict"), rows, empty=_NO_AGENTS)
