"""The dispatcher, its agents and their jobs. All of it is for ADMINs, and no tool can add an agent or set a command.

A change that gives the version that was `seen` is refused if that is no longer the one.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sidecar.api.codec import to_json_text
from sidecar.api.operation import Effect, Operation, argument
from sidecar.api.paging import list_page


@dataclass(frozen=True)
class Agent:
    """A name, a worker and some limits. `failures` counts its jobs that failed in a row; `tripped` is its breaker."""

    name: str
    worker: str
    capabilities: tuple[str, ...] = ()
    concurrency: int = 1
    timeout_seconds: float | None = None
    enabled: bool = True
    tripped: bool = False
    failures: int = 0


@dataclass(frozen=True)
class AgentStatus:
    """`state` is idle, working, disabled, tripped or unavailable; `problem` explains the last two."""

    name: str
    worker: str
    state: str
    enabled: bool
    capabilities: tuple[str, ...]
    concurrency: int
    timeout_seconds: float
    failures: int
    running_tasks: tuple[str, ...]
    problem: str | None
    version: str


@dataclass(frozen=True)
class Overview:
    paused: bool
    agents: list[AgentStatus]
    version: str


class JobStatus(StrEnum):
    RUNNING = "RUNNING"
    SUCCEEDED = "SUCCEEDED"
    FAILED = "FAILED"
    TIMED_OUT = "TIMED_OUT"
    CRASHED = "CRASHED"
    DEFERRED = "DEFERRED"
    STOPPED = "STOPPED"


@dataclass(frozen=True)
class JobRecord:
    """One attempt, with times in ISO 8601. `note` says where the worker left its work, and `detail` how it ended."""

    job_id: str
    task_id: str
    space: str
    agent: str
    status: JobStatus
    attempt: int
    started_at: str
    heartbeat_at: str
    ended_at: str | None = None
    retry_at: str | None = None
    pid: int | None = None
    note: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Explanation:
    """`holds` keep the task from every agent. `agents` has each one's own reason, or None if it would take the task."""

    task_id: str
    holds: list[str]
    agents: dict[str, str | None]


class DispatcherOperation(Operation[Overview]):
    def tool_text(self, result: Overview) -> str:
        return to_json_text({"paused": result.paused, "agents": result.agents})


class ListAgents(DispatcherOperation, name="agent.list", tool="list_agents", effect=Effect.READS):
    """Lists the dispatcher's agents, and says whether it is paused."""


class ShowAgent(Operation[AgentStatus], name="agent.show", tool="get_agent_status", effect=Effect.READS):
    """Gives an agent's state, its running tasks, and what keeps it from working."""

    agent_name: str


class AgentOptions(Operation[AgentStatus]):
    """What is None keeps its value, or gets its default."""

    name: str
    worker: str | None = None
    capabilities: tuple[str, ...] | None = None
    concurrency: int | None = None
    timeout_seconds: float | None = None
    enabled: bool | None = None
    seen: str | None = None

    def options(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None and key not in ("name", "seen")}


class AddAgent(AgentOptions, name="agent.add"):
    """With no `worker`, it is the one of the same name, or `command` if the settings have a command by the name."""


class ChangeAgent(AgentOptions, name="agent.change"):
    """A job that is running goes on, even if its agent is disabled."""


class SwitchAgent(Operation[AgentStatus]):
    agent_name: str
    seen: str | None = argument(default=None, in_tool=False)


class EnableAgent(SwitchAgent, name="agent.enable", tool="enable_agent"):
    """Lets an agent take tasks."""


class DisableAgent(SwitchAgent, name="agent.disable", tool="disable_agent"):
    """Gives an agent no more tasks. Its running jobs finish."""


class RemoveAgent(Operation[Agent], name="agent.remove"):
    """Stops its jobs too. Its principal and their records stay, since the history names them."""

    name: str
    seen: str | None = None


class ListJobs(Operation[list[JobRecord]], name="agent.jobs", effect=Effect.READS):
    task_id: str | None = None
    status: str | None = argument(default=None, description=", ".join(JobStatus))
    agent: str | None = argument(default=None, in_tool=False)
    limit: int = 50


class ListJobsInPages(ListJobs, name="agent.jobs.paged", tool="list_execution_jobs"):
    """Lists the dispatcher's attempts at tasks, newest first."""

    limit: int = argument(default=50, ge=1, le=1000)
    cursor: str | None = None

    def tool_text(self, result: list[JobRecord]) -> str:
        jobs = [{name: value for name, value in vars(job).items() if value is not None} for job in result]
        return list_page("jobs", jobs, self.cursor)


class ShowJob(Operation[JobRecord], name="agent.job", tool="get_execution_job", effect=Effect.READS):
    """Gives one attempt, and how it ended."""

    job_id: str


class PauseDispatcher(DispatcherOperation, name="agent.pause", tool="pause_dispatcher"):
    """Starts no more jobs. Running ones finish.

    With `now` they stop instead, and their tasks go back to the queue.
    """

    now: bool = argument(default=False, in_tool=False)


class ResumeDispatcher(DispatcherOperation, name="agent.resume", tool="resume_dispatcher"):
    """Hands tasks to agents again, and resets their breakers."""

    seen: str | None = argument(default=None, in_tool=False)


class ExplainTask(Operation[Explanation], name="agent.why", effect=Effect.READS):
    """Why a task is not being worked on."""

    task_id: str
