"""The dispatcher's agents and jobs. Nothing here touches the database."""

from dataclasses import dataclass
from enum import StrEnum

from sidecar.api.actors import Actor, Kind

VIA = "dispatcher"
# Looks at claims, and frees those that their agent no longer can. No worker is ever given it.
DISPATCHER = Actor("owner", Kind.OWNER, VIA)


@dataclass(frozen=True)
class Agent:
    """`name` is its principal's. `failures` counts its jobs that failed in a row; `tripped` is its breaker."""

    name: str
    worker: str
    capabilities: tuple[str, ...] = ()
    concurrency: int = 1
    timeout_seconds: float | None = None
    enabled: bool = True
    tripped: bool = False
    failures: int = 0


def acting_as(agent: str, job_id: str = "") -> Actor:
    """A local principal is never more than an AGENT, and access refuses this actor the name of any other."""
    return Actor(agent, Kind.LOCAL, VIA, job_id)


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
    """Times are ISO 8601. `note` is the worker's word on where its work lies, and `detail` says how the job ended."""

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
class JobOutcome:
    """How a job ended. `text` is the result or the reason; after a failure that `is_final`, no attempt follows."""

    status: JobStatus
    text: str
    refs: tuple[str, ...] = ()
    is_final: bool = False
