"""Decides which file the model describes next, and what follows when that goes wrong.

Files just asked for or edited go first, once they have settled; then the backlog, most imported first and tests last;
then prose made by another model or prompt. One more job than the model can run is kept ready, so it never idles.
"""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sidecar.brains.index.entry import Entry, Failure, Recipe
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.prose.generate import CannotDescribe, prompts_version
from sidecar.brains.prose.queue import ProseQueue, QueuedFile, sizes_of
from sidecar.brains.prose.reuse import ProseOutcome, ProseSupplier, read_draft
from sidecar.brains.worktree import Worktree
from sidecar.config.settings import Settings
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import ModelTrouble, ModelUnavailable
from sidecar.model.service import Model
from sidecar.model.values import CallPriority

_log = logging.getLogger(__name__)

# The wait after each call that went wrong. From the third on the file shows as failed; after the last it stays so.
RETRY_SECONDS = (1, 3, 900, 3600, 6 * 3600)
_TROUBLES_UNTIL_FAILED = 3
# How often it looks whether a scan or a git operation still holds the queue.
HELD_SECONDS = 1.0


@dataclass
class _Running:
    job: QueuedFile
    task: "asyncio.Task[ProseOutcome | SidecarError]"
    fingerprint: str | None = None


class Scheduler:
    """Orders the model's work on all worktrees, on the event loop. Background work runs only while `enabled`."""

    def __init__(self, model: Model, supplier: ProseSupplier) -> None:
        self._model = model
        self._supplier = supplier
        self._queues: dict[Worktree, ProseQueue] = {}
        self._running: dict[tuple[Worktree, str], _Running] = {}
        self._taking_over: list[tuple[Worktree, str]] = []
        self._tasks: set[asyncio.Task[Any]] = set()
        self._news = asyncio.Event()
        self.recipe: Recipe | None = None
        self.enabled = False
        self._settle_seconds = 0.0

    @property
    def concurrency(self) -> int:
        return self._model.concurrency

    def add(self, worktree: Worktree) -> None:
        self._queues[worktree] = ProseQueue()

    def remove(self, worktree: Worktree) -> None:
        del self._queues[worktree]
        for (owner, _), running in self._running.items():
            if owner is worktree:
                running.task.cancel()
        self._news.set()

    def configure(self, settings: Settings, *, enabled: bool) -> None:
        self.enabled = enabled
        shift = settings.brains.settle_seconds - self._settle_seconds
        self._settle_seconds = settings.brains.settle_seconds
        for queue in self._queues.values():
            for job in [job for job in queue.jobs.values() if job.due and not job.troubles]:
                queue.put(replace(job, due=job.due + shift))
        self._news.set()

    def outstanding(self, worktree: Worktree) -> int:
        """How many files wait for the model or are with it."""
        return self._queues.get(worktree, ProseQueue()).count_with(self.in_hand(worktree))

    async def seconds_left(self, worktree: Worktree) -> float | None:
        """How long the outstanding files will take, once the model has written any."""
        queue = self._queues.get(worktree)
        if queue is None or not self._supplier.pace.is_known:
            return None
        paths = queue.paths().union(self.in_hand(worktree)) if self.enabled else set()
        queue.last_sizes = await Executor.PROSE.run(sizes_of, worktree.root, paths, queue.last_sizes)
        return self._supplier.pace.seconds_for(queue.last_sizes.values())

    def in_hand(self, worktree: Worktree) -> list[str]:
        return [path for owner, path in self._running if owner is worktree]

    def use_model(self, name: str) -> None:
        """Notes which model is in use, and queues what an earlier model or prompt wrote."""
        recipe = Recipe(name, prompts_version())
        if recipe != self.recipe:
            self.recipe = recipe
            for worktree in self._queues:
                self.review(worktree, [entry.path for entry in worktree.entries()])

    def review(self, worktree: Worktree, paths: Iterable[str]) -> None:
        """Queues, reorders or drops `paths` after their entries changed."""
        queue = self._queues.get(worktree)
        if queue is None:
            return
        for path in paths:
            entry = worktree.entry(path)
            queued = queue.jobs.get(path)
            if running := self._running.get((worktree, path)):
                if entry is None or entry.digest != running.job.digest:
                    self._spawn(self._cancel_if_outdated(worktree, running))
            elif (worktree, path) in self._taking_over:
                continue
            elif entry is None or not (self._needs_model(entry) or (queued and queued.force)):
                queue.remove(path)
            elif queued is None or queued.digest != entry.digest or not _was_arranged(queued):
                queue.put(replace(self._job_for(worktree, entry), force=queued is not None and queued.force))
        self._news.set()

    def want(self, worktree: Worktree, path: str, *, force: bool = False) -> None:
        """Moves a file that someone asked for to the front, or with `force` queues it to be written afresh."""
        queue = self._queues.get(worktree)
        entry = worktree.entry(path)
        if queue is None or entry is None or not self.enabled:
            return
        self.review(worktree, [path])
        job = queue.jobs.get(path)
        if force:
            queue.put(replace(self._job_for(worktree, entry), force=True))
        elif job is not None and job.priority is not CallPriority.REFRESH:
            queue.put(replace(job, priority=CallPriority.WANTED, rank=(-time.time(),)))

    async def start_now(
        self, worktree: Worktree, entry: Entry, *, force: bool
    ) -> "asyncio.Task[ProseOutcome | SidecarError]":
        """Starts on a file for a waiting caller, ahead of all background work. A failure is the task's result."""
        while running := self._running.get((worktree, entry.path)):
            if running.job.priority is CallPriority.CALLER and (running.job.force or not force):
                return running.task
            # Without this, the dispatcher would take the file again before this call could.
            self._taking_over.append((worktree, entry.path))
            running.task.cancel()
            try:
                await asyncio.wait([running.task])
            finally:
                self._taking_over.remove((worktree, entry.path))
                self.review(worktree, [entry.path])
        return self._start(worktree, QueuedFile(entry.path, entry.digest, CallPriority.CALLER, (), force=force))

    async def run(self) -> None:
        try:
            while True:
                if self.enabled:
                    await self._dispatch()
                else:
                    await self._news.wait()
                    self._news.clear()
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _dispatch(self) -> None:
        self.use_model((await self._model.wait_until_ready()).name)
        self._news.clear()
        now = time.time()
        candidates = []
        wake_times = []
        for worktree, queue in self._queues.items():
            job = queue.best(now)
            if job is not None and is_held(worktree):
                wake_times.append(now + HELD_SECONDS)
            elif job is not None:
                candidates.append((job, worktree))
            if (due := queue.next_due()) is not None:
                wake_times.append(due)
        if candidates:
            job, worktree = min(candidates, key=lambda pair: (pair[0].priority, pair[0].rank))
            ahead = sum(running.job.priority <= job.priority for running in self._running.values())
            # One job is prepared at a time, so that jobs reach the model in their order.
            if ahead <= self.concurrency and all(running.fingerprint for running in self._running.values()):
                self._start(worktree, job)
                return
        with suppress(TimeoutError):
            async with asyncio.timeout(min(wake_times) - now if wake_times else None):
                await self._news.wait()

    def _needs_model(self, entry: Entry) -> bool:
        """A model that stands in for a better one leaves that one's prose alone."""
        return entry.needs_model(self.recipe) and not (entry.current and self._model.is_on_fallback)

    def _job_for(self, worktree: Worktree, entry: Entry) -> QueuedFile:
        if entry.edited_at and not entry.current:
            due = min(entry.edited_at, time.time()) + self._settle_seconds
            return QueuedFile(entry.path, entry.digest, CallPriority.WANTED, (-entry.edited_at,), due)
        rank = (is_test(entry.path), -worktree.importer_count(entry.path))
        return QueuedFile(
            entry.path, entry.digest, CallPriority.REFRESH if entry.current else CallPriority.BACKLOG, rank
        )

    def _start(self, worktree: Worktree, job: QueuedFile) -> "asyncio.Task[ProseOutcome | SidecarError]":
        def finished(_: object) -> None:
            del self._running[worktree, job.path]
            self.review(worktree, [job.path])

        self._queues.get(worktree, ProseQueue()).remove(job.path)
        task = self._spawn(self._work(worktree, job))
        self._running[worktree, job.path] = _Running(job, task)
        task.add_done_callback(finished)
        return task

    def _spawn(self, work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _work(self, worktree: Worktree, job: QueuedFile) -> ProseOutcome | SidecarError:
        try:
            draft = await Executor.PROSE.run(read_draft, worktree, job.path)
            if draft is None or draft.digest != job.digest:
                return ProseOutcome.OUTDATED
            self._running[worktree, job.path].fingerprint = draft.shape.fingerprint
            self._news.set()
            return await self._supplier.write(worktree, draft, job.priority, force=job.force)
        except ModelUnavailable as error:
            self._queue_again(worktree, job)
            return error
        except ModelTrouble as error:
            await self._after_trouble(worktree, job, error)
            return error
        except CannotDescribe as error:
            await self._give_up(worktree, job, Failure(str(error), self.recipe))
            return error
        except Exception as error:
            _log.exception("Unexpected failure while describing %s", job.path)
            await self._give_up(worktree, job, Failure(repr(error), self.recipe))
            return SidecarError(repr(error))

    async def _after_trouble(self, worktree: Worktree, job: QueuedFile, error: ModelTrouble) -> None:
        troubles = job.troubles + 1
        if troubles > len(RETRY_SECONDS):
            await self._give_up(worktree, job, Failure(str(error), self.recipe))
            return
        dormant = troubles >= _TROUBLES_UNTIL_FAILED
        if dormant:
            await self._give_up(worktree, job, Failure(str(error)))
        due = time.time() + RETRY_SECONDS[job.troubles]
        self._queue_again(worktree, replace(job, troubles=troubles, due=due, dormant=dormant))

    async def _give_up(self, worktree: Worktree, job: QueuedFile, failure: Failure) -> None:
        _log.warning("No prose for %s: %s", job.path, failure.reason)
        await Executor.PROSE.run(worktree.note_failure, job.path, job.digest, failure)

    def _queue_again(self, worktree: Worktree, job: QueuedFile) -> None:
        if worktree in self._queues and job.priority is not CallPriority.CALLER:
            self._queues[worktree].put(job)

    async def _cancel_if_outdated(self, worktree: Worktree, running: _Running) -> None:
        """A call goes on through a reformat, since its answer will still fit."""
        draft = await Executor.PROSE.run(read_draft, worktree, running.job.path)
        if draft is None or draft.shape.fingerprint != running.fingerprint:
            running.task.cancel()


def is_held(worktree: Worktree) -> bool:
    """Whether its files are in passing states that are not worth describing."""
    return not worktree.scanned.is_set() or (
        worktree.checkout is not None and worktree.checkout.operation() is not None
    )


def _was_arranged(job: QueuedFile) -> bool:
    """Whether the job holds something that its entry does not: a request, a retry or an order to rewrite."""
    return job.priority is CallPriority.WANTED or job.troubles > 0 or job.force
