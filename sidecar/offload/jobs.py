"""Work that may outlast a call. A job belongs to its first call until that answers; from then on it runs by itself.

To anyone but the principal that started it, a job does not exist. Results live in memory only, for a bounded time and
size. Nothing runs while no job does.
"""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from sidecar.api.actors import Actor
from sidecar.api.offload import FollowJob
from sidecar.api.operation import Call, Progress
from sidecar.config.settings import OffloadSettings
from sidecar.errors import NotFound, RateLimited, SidecarError, error_from
from sidecar.offload.failures import Unfinished
from sidecar.signals import Signal, wait_for
from sidecar.text import clip, counted, one_line

_log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_MOST_KEPT = 1000
_SHARE_FOR_LOCAL_CALLERS = 1 / 8


class JobProgress:
    """What a job is doing. `so_far` gives the text that is worth keeping if the job is stopped."""

    def __init__(self) -> None:
        self.tokens = 0
        self.so_far: Callable[[], str] = str
        self._stage = "Waiting for the model"
        self.changed: Signal[()] = Signal()

    def __str__(self) -> str:
        return f"{self._stage}, {counted(self.tokens, 'token')} written" if self.tokens else self._stage

    def reach(self, stage: str) -> None:
        self._stage = stage
        self.changed.emit()

    def count_token(self, _: int) -> None:
        self.tokens += 1


Work = Callable[[JobProgress], Awaitable[str]]


@dataclass(frozen=True)
class JobResult:
    """With a `failure`, `text` is what had been written by then, if anything."""

    text: str
    failure: SidecarError | None = None


class OffloadJob:
    """One piece of work, which starts when this is made."""

    def __init__(self, starter: Actor, work: Work) -> None:
        self.id = secrets.token_hex(8)
        self._starter = starter
        self.progress = JobProgress()
        self.task = asyncio.create_task(self._run(work))
        self.task.add_done_callback(lambda _: self.progress.changed.emit())

    @property
    def result(self) -> JobResult | None:
        if self.task.cancelled():
            return JobResult(self.progress.so_far(), SidecarError("The job was cancelled."))
        return self.task.result() if self.task.done() else None

    def belongs_to(self, actor: Actor) -> bool:
        return (actor.kind, actor.name) == (self._starter.kind, self._starter.name)

    async def wait(self, seconds: float, report: Progress) -> None:
        """Reports a number that only rises, as MCP demands; how far the work is stands in the message."""
        deadline = time.monotonic() + seconds
        reports = 0
        changed = asyncio.Event()
        with self.progress.changed.subscribe(changed.set):
            while not self.task.done() and (left := deadline - time.monotonic()) > 0:
                reports += 1
                changed.clear()
                await report(str(self.progress), reports, 0)
                await wait_for(changed, min(left, _HEARTBEAT_SECONDS))

    async def cancel(self) -> None:
        self.task.cancel()
        await asyncio.wait([self.task])

    async def _run(self, work: Work) -> JobResult:
        try:
            return JobResult(await work(self.progress))
        except Unfinished as failure:
            return JobResult(failure.text, error_from(failure.code, str(failure)))
        except SidecarError as failure:
            # A copy, since the traceback would keep the job's whole input alive.
            return JobResult("", error_from(failure.code, str(failure)))
        except Exception as error:
            _log.exception("Unexpected failure in an offload job")
            failed = SidecarError(f"The job failed unexpectedly ({error!r}); `sidecar logs` has the details.")
            return JobResult(self.progress.so_far(), failed)


class Jobs:
    """The running jobs, and the results that are kept for their callers. For use on the event loop."""

    def __init__(self, settings: Callable[[], OffloadSettings]) -> None:
        self._settings = settings
        self._jobs: dict[str, OffloadJob] = {}
        self._kept: dict[str, tuple[int, asyncio.TimerHandle]] = {}

    @property
    def running(self) -> int:
        return sum(not job.task.done() for job in self._jobs.values())

    async def start(self, call: Call, work: Work, *, grace: float = 0) -> OffloadJob:
        """Returns when the work is done or the answer time is over. If cancelled before then, it stops the work."""
        self._refuse_if_crowded(call.actor)
        job = OffloadJob(call.actor, work)
        self._jobs[job.id] = job
        job.task.add_done_callback(lambda _: self._keep(job))
        try:
            await job.wait(self._settings().answer_seconds + grace, call.progress)
        except BaseException:
            job.task.cancel()
            self.forget(job.id)
            raise
        return job

    async def follow(self, call: Call, asked: FollowJob) -> OffloadJob:
        """Waits for a job again. Cancelling this wait leaves the job running."""
        job = self._jobs.get(asked.job_id.strip())
        if job is None or not job.belongs_to(call.actor):
            raise NotFound(
                f"You have no job `{clip(one_line(asked.job_id), 60)}`: it has expired, the daemon has restarted, "
                "or the id is mistyped; make the original call again."
            )
        if asked.cancel:
            await job.cancel()
        await job.wait(self._settings().answer_seconds, call.progress)
        return job

    def forget(self, job_id: str) -> None:
        self._jobs.pop(job_id, None)
        if kept := self._kept.pop(job_id, None):
            kept[1].cancel()

    async def aclose(self) -> None:
        jobs = list(self._jobs.values())
        for job in jobs:
            self.forget(job.id)
        await asyncio.gather(*(job.cancel() for job in jobs))

    def _refuse_if_crowded(self, actor: Actor) -> None:
        """A token holder gets half of the places that others leave, and all of them together never the last few."""
        advice = "wait for one to end, or send the prompts as one batch"
        places = self._settings().running_jobs
        free = places - self.running
        if free <= 0:
            raise RateLimited(
                f"The model already has {counted(self.running, 'job')}, the most that offload.running_jobs allows; "
                f"{advice}."
            )
        own = sum(job.belongs_to(actor) and not job.task.done() for job in self._jobs.values())
        if own >= free and not actor.is_local:
            raise RateLimited(f"You already have {counted(own, 'job')}, your share of offload.running_jobs; {advice}.")
        if places > 1 and free <= math.ceil(places * _SHARE_FOR_LOCAL_CALLERS) and not actor.is_local:
            raise RateLimited(f"The last places of offload.running_jobs are kept for local callers; {advice}.")

    def _keep(self, job: OffloadJob) -> None:
        if job.id not in self._jobs or (result := job.result) is None:
            return
        settings = self._settings()
        size = len(result.text.encode(errors="replace"))
        while self._kept and (len(self._kept) >= _MOST_KEPT or size + self._kept_bytes() > settings.keep_bytes):
            self.forget(next(iter(self._kept)))
        self._kept[job.id] = (size, asyncio.get_running_loop().call_later(settings.keep_seconds, self.forget, job.id))

    def _kept_bytes(self) -> int:
        return sum(size for size, _ in self._kept.values())
