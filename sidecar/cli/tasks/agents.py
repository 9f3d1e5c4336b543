"""`sidecar agent`: the dispatcher, the agents that it hands tasks to, and their jobs."""

from typing import Annotated

import typer

from sidecar.api import dispatch as api
from sidecar.api.dispatch import AgentStatus, Explanation, JobRecord, JobStatus, Overview
from sidecar.cli.options import AsJson, Root, report, span_seconds
from sidecar.cli.output import duration, local_time, print_fields, print_table, say, warn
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
    report(root, as_json, api.ListAgents(), _print_overview)


@app.command()
def show(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Show an agent, and what keeps it from working."""
    report(root, as_json, api.ShowAgent(agent_name=name), _print_agent)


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
    report(root, as_json, _options(api.AddAgent, name, worker, capabilities, concurrency, timeout), _print_added)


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
    asked = _options(api.ChangeAgent, name, worker, capabilities, concurrency, timeout)
    if not asked.options():
        raise typer.BadParameter("Give --worker, --capability, --concurrency or --timeout.")
    report(root, as_json, asked, _print_agent)


@app.command()
def enable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Let an agent take tasks again."""
    report(root, as_json, api.EnableAgent(agent_name=name), _print_state)


@app.command()
def disable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Give an agent no more tasks. Its running jobs finish."""
    report(root, as_json, api.DisableAgent(agent_name=name), _print_state)


@app.command()
def remove(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Remove an agent and stop its jobs. Its principal and its history stay."""
    report(root, as_json, api.RemoveAgent(name=name), lambda agent: say(f"Removed {agent.name}."))


@app.command()
def pause(
    now: Annotated[bool, typer.Option("--now", help="Stop the running jobs too, and requeue their tasks.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Start no more jobs until `sidecar agent resume`, even after a restart."""
    report(root, as_json, api.PauseDispatcher(now=now), _print_paused)


@app.command()
def resume(root: Root = None, as_json: AsJson = False) -> None:
    """Start handing runnable tasks to the agents, and reset their breakers."""
    report(root, as_json, api.ResumeDispatcher(), _print_overview)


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
    report(root, as_json, api.ListJobs(task_id=task, agent=agent, status=status, limit=limit), _print_jobs)


@app.command()
def job(job_id: Annotated[str, typer.Argument(metavar="JOB")], root: Root = None, as_json: AsJson = False) -> None:
    """Show one attempt: how it ended, and where its work lies."""
    report(root, as_json, api.ShowJob(job_id=job_id), _print_job)


@app.command()
def why(task_id: Annotated[str, typer.Argument(metavar="TASK")], root: Root = None, as_json: AsJson = False) -> None:
    """Say why no agent has taken a task."""
    report(root, as_json, api.ExplainTask(task_id=task_id), _print_explanation)


def _options(
    kind: type[api.AgentOptions],
    name: str,
    worker: str | None,
    words: list[str] | None,
    jobs: int | None,
    span: str | None,
) -> api.AgentOptions:
    seconds = None if span is None else span_seconds(span)
    capabilities = None if words is None else tuple(words)
    return kind(name=name, worker=worker, capabilities=capabilities, concurrency=jobs, timeout_seconds=seconds)


def _agent_cells(agent: AgentStatus) -> tuple[object, ...]:
    load = f"{len(agent.running_tasks)} of {agent.concurrency}"
    return agent.name, agent.worker, agent.state, load, duration(agent.timeout_seconds), agent.capabilities


def _print_overview(overview: Overview) -> None:
    say("The dispatcher is paused; `sidecar agent resume` starts it." if overview.paused else "The dispatcher is on.")
    print_table(_AGENT_HEADINGS, map(_agent_cells, overview.agents), empty=_NO_AGENTS)
    for agent in overview.agents:
        _print_problem(agent)


def _print_agent(agent: AgentStatus) -> None:
    fields = dict(zip(_AGENT_HEADINGS, _agent_cells(agent), strict=True))
    print_fields(fields | {"working on": agent.running_tasks, "failures in a row": agent.failures})
    _print_problem(agent)


def _print_added(agent: AgentStatus) -> None:
    say(f"Added {agent.name}, with the worker {agent.worker}. It takes tasks while the dispatcher is on.")
    say("`sidecar agent list` shows whether it is, and `sidecar agent resume` turns it on.")
    _print_problem(agent)


def _print_state(agent: AgentStatus) -> None:
    say(f"{agent.name} is {'enabled' if agent.enabled else 'disabled'}.")
    _print_problem(agent)


def _print_problem(agent: AgentStatus) -> None:
    if agent.problem:
        warn(f"{agent.name}: {agent.problem}")


def _print_paused(overview: Overview) -> None:
    say("The dispatcher is paused.")
    if running := sum(len(agent.running_tasks) for agent in overview.agents):
        say(f"{counted(running, 'running job')} will finish; `sidecar agent pause --now` stops that too.")


def _job_cells(job: JobRecord) -> tuple[object, ...]:
    return job.job_id, job.task_id, job.agent, job.attempt, job.status, local_time(job.started_at)


def _print_jobs(jobs: list[JobRecord]) -> None:
    """With no room for details in 80 columns, it points to those of the latest job that went wrong."""
    print_table(_JOB_HEADINGS, map(_job_cells, jobs), empty="There are no such jobs.")
    if latest := next((job for job in jobs if job.status not in (JobStatus.RUNNING, JobStatus.SUCCEEDED)), None):
        say(f"`sidecar agent job {latest.job_id}` has more on: {clip(one_line(latest.detail), _DETAIL_BYTES)}")


def _print_job(job: JobRecord) -> None:
    moments = {"heartbeat": job.heartbeat_at, "ended": job.ended_at, "retry": job.retry_at}
    times = {name: local_time(moment) for name, moment in moments.items()}
    print_fields(dict(zip(_JOB_HEADINGS, _job_cells(job), strict=True)) | times | {"pid": job.pid})
    for text in filter(None, (job.detail, job.note)):
        for line in ("", *text.expandtabs().splitlines()):
            say(line)


def _print_explanation(explanation: Explanation) -> None:
    for hold in explanation.holds:
        say(hold)
    rows = ((name, reason or "It takes such a task when it has room.") for name, reason in explanation.agents.items())
    print_table(("agent", "verdict"), rows, empty=_NO_AGENTS)
