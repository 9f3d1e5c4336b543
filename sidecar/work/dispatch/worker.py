"""What a worker is given, and what it must do. A third-party worker imports only this module.

The dispatcher owns the claim, the time-out, the retries and the review gate. A worker turns a task into a result, and
stops when it is cancelled.
"""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor
from sidecar.api.task_values import Task
from sidecar.brains.service import Brains
from sidecar.client.location import Location
from sidecar.config.settings import Settings
from sidecar.errors import SidecarError
from sidecar.model.service import Model
from sidecar.notes.service import Notes
from sidecar.templates import prompt


class WorkFailed(SidecarError):
    """This attempt failed, and another may succeed."""


class TaskUnfit(SidecarError):
    """No attempt can succeed until the task is changed. It fails at once."""


class WorkerUnavailable(SidecarError):
    """The fault is not the task's. It goes back to the queue, and the attempt does not count."""


@dataclass(frozen=True)
class Services:
    """The daemon's own, to be used on its event loop. Pass `Job.agent` wherever one takes an actor."""

    location: Location
    settings: Callable[[], Settings]
    access: Access
    model: Model
    brains: Brains
    knowledge: Notes


@dataclass(frozen=True)
class Job:
    """One attempt at a task.

    `leave_note` says where the work lies. The last note ends the result or the reason, however the job ends.
    `track_process` takes the pid of a process in a session of its own, to be ended if it outlives the daemon.
    `last_answer` is the result that a reviewer sent back. An `owner_only` worker gets only its own agent's.
    """

    job_id: str
    attempt: int
    agent: Actor
    task: Task
    leave_note: Callable[[str], Awaitable[None]]
    track_process: Callable[[int], Awaitable[None]]
    last_answer: str = ""


@dataclass(frozen=True)
class Result:
    text: str
    refs: tuple[str, ...] = ()


class Worker(ABC):
    """One instance serves all of its agents, on the daemon's event loop: send anything slow to a thread.

    `types` are the types of task that it takes, or None for all. `owner_only` keeps from it every task that the owner
    did not create or approve as it now stands.
    """

    types: Collection[str] | None = None
    owner_only = True

    def __init__(self, services: Services) -> None:
        self.services = services

    def refusal(self, task: Task) -> str | None:
        """Why it does not take this task, which then stays in the queue for others. It is called on a thread."""
        return None

    async def obstacle(self, agent: Actor) -> str | None:
        """Why it can do no task for this agent now. Nothing is claimed meanwhile."""
        return None

    @abstractmethod
    async def run(self, job: Job) -> Result:
        """Raises `WorkFailed`, `TaskUnfit` or `WorkerUnavailable`."""


def task_text(task: Task, last_answer: str = "") -> str:
    """The task in Markdown, for a model or an agent to read."""
    parts = [
        f"# {task.title}",
        task.description.strip(),
        task.target_ref and f"Target: {task.target_ref}",
        last_answer and prompt("worker_last_answer", answer=textwrap.indent(last_answer.strip(), "> ", bool)),
        task.feedback and prompt("worker_rework", remarks=task.feedback),
    ]
    return "\n\n".join(filter(None, parts))
