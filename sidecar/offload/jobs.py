"""Work that may outlast a call, and how its result or failure is told. Once its first call answers, a job runs alone.

A guest holds a token and is no ADMIN. The model's failures name hosts and files, which are not a guest's business.

To anyone but the principal that started it, a job does not exist. Results live in memory only, for a bounded time and
size. Nothing runs while no job does.
"""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sidecar.api.actors import Actor
from sidecar.api.offload import FollowJob
from sidecar.api.operation import Call, Progress
from sidecar.api.paging import PAGE_BYTES, position_of
from sidecar.config.settings import OffloadSettings
from sidecar.errors import InvalidRequest, NotFound, RateLimited, SidecarError, error_from
from sidecar.model.errors import ModelTrouble, ModelUnavailable
from sidecar.signals import Signal, wait_for
from sidecar.text import clip, counted, one_line

WARNING = "[codebrain warning]"
FOR_GUESTS = "The model did not answer; try again later, or ask whoever runs this Sidecar to see `sidecar doctor`."
_log = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_MOST_KEPT = 1000
_SHARE_FOR_LOCAL_CALLERS = 1 / 8
_LONG_LINE = 2000
_REASON_BYTES = 3000


class Unfinished(SidecarError):
    """The work failed, but its job keeps `text` for the caller to fetch."""

    def __init__(self, message: str, text: str) -> None:
        super().__init__(message)
        self.text = text


@contextmanager
def discreetly(*, is_guest: bool) -> Iterator[None]:
    try:
        yield
    except (ModelUnavailable, ModelTrouble) as failure:
        if is_guest:
            raise type(failure)(FOR_GUESTS) from None
        raise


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


async def first_answer(jobs: Jobs, call: Call, work: Work, *, grace: float = 0) -> str:
    job = await jobs.start(call, work, grace=grace)
    result = job.result
    if result is not None and not (result.failure and result.text) and _fits(result.text):
        jobs.forget(job.id)  # Nobody is told its id.
    return _answer(job, None)


def later_answer(job: OffloadJob, asked: FollowJob) -> str:
    if asked.cancel and job.task.cancelled():
        return f"The job is stopped.{_how_to_fetch(job)}"
    return _answer(job, asked.cursor)


def _answer(job: OffloadJob, cursor: str | None) -> str:
    result = job.result
    if result is None:
        return f"Still working ({job.progress}). Call codebrain_result to wait for it.\njob_id: {job.id}"
    if result.failure is not None and not (cursor and result.text):
        raise error_from(result.failure.code, clip(str(result.failure), _REASON_BYTES) + _how_to_fetch(job))
    if not position_of(cursor) and _fits(result.text):
        return result.text
    return _page(job.id, result.text, cursor)


def _how_to_fetch(job: OffloadJob) -> str:
    if job.result is None or not job.result.text:
        return ""
    return f' The text so far is kept: call codebrain_result with cursor "0".\njob_id: {job.id}'


def _fits(text: str) -> bool:
    return len(text) <= PAGE_BYTES and len(text.encode(errors="replace")) <= PAGE_BYTES


def _page(job_id: str, text: str, cursor: str | None) -> str:
    """The cursor counts characters. A page ends at a line's end, unless the line is very long."""
    start = position_of(cursor)
    if start >= len(text):
        raise InvalidRequest("That cursor is past the end of the result; pass next_cursor as it came, or none.")
    page = text[start : start + PAGE_BYTES].encode(errors="replace")[:PAGE_BYTES].decode(errors="ignore")
    if start + len(page) == len(text):
        return page
    page = page[: page.rfind("\n", -_LONG_LINE) + 1] or page
    return f"{page}\n[Call codebrain_result for the rest.]\njob_id: {job_id}\nnext_cursor: {start + len(page)}\n"
