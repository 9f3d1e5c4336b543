"""Carries out the operations of `api/offload.py`."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Permission
from sidecar.api.brains import QueueReport
from sidecar.api.model import Health
from sidecar.api.offload import DraftContext, FollowJob, Generation, ScanFile, ScanFolder, ShowModel
from sidecar.api.operation import Call, handler
from sidecar.brains.index.path_rules import lineage
from sidecar.brains.service import Brains
from sidecar.brains.whereabouts import Followed
from sidecar.config.settings import Settings
from sidecar.errors import Forbidden, SidecarError
from sidecar.executors import Executor
from sidecar.model.service import Model
from sidecar.offload.generate import Generator, Requester
from sidecar.offload.jobs import FOR_GUESTS, JobProgress, Jobs, first_answer, later_answer
from sidecar.offload.scans import Scans
from sidecar.syntax.resolver import folder_of
from sidecar.text import clip, counted, one_line

_LIST_BYTES = 4000
# A scan keeps to the answer time by itself; it becomes a job only if reading the files takes this much longer.
_SCAN_GRACE_SECONDS = 5


def describe_status(health: Health, queue: QueueReport, jobs: int, *, set_up: bool) -> str:
    """Fails when no call could succeed, with the cause first and the rest of the state after it."""
    lines = [*_model_lines(health), _queue_line(health, queue, jobs)]
    if health.paused:
        lines.append("Background work is paused until `sidecar model resume`; calls are still answered.")
    if queue.held_by:
        lines.append(f"Background work waits for the unfinished {queue.held_by}.")
    if not set_up:
        lines.append("This repository is not set up, so nothing goes on in the background; run `sidecar up`.")
    lines += [f"Warning: {warning}" for warning in health.warnings]
    if health.problem:
        raise SidecarError("\n".join([health.problem, *lines]))
    return "\n".join(lines)


def describe_status_for_guest(health: Health) -> str:
    """What a call would meet, and nothing of the machine, its other models or the checkout."""
    if health.problem:
        raise SidecarError(FOR_GUESTS)
    return f"{_model_line(health)}\n{_calls_line(health)}"


def _model_line(health: Health) -> str:
    speed = "" if health.tokens_per_second is None else f", {health.tokens_per_second:.0f} tokens/s"
    return f"Model: {health.name} (window {health.window} tokens{speed})"


def _calls_line(health: Health) -> str:
    return f"Queue: {counted(health.running, 'call')} running, {health.waiting} waiting"


def _model_lines(health: Health) -> list[str]:
    if not health.reachable:
        return []
    installed = f"Installed: {clip(one_line(', '.join(health.installed)), _LIST_BYTES) or 'none'}"
    if health.name is None:
        return [installed]
    share = "unknown until the model is loaded" if health.gpu_share is None else f"{health.gpu_share:.0%}"
    return [_model_line(health), f"GPU share: {share}", installed]


def _queue_line(health: Health, queue: QueueReport, jobs: int) -> str:
    time_left = f" (about {queue.seconds_left:.0f} s)" if queue.seconds_left else ""
    files = counted(queue.files, "file")
    return f"{_calls_line(health)}; {counted(jobs, 'offload job')}; {files} to describe{time_left}"


async def _with_notice(there: Followed, work: Callable[[JobProgress], Awaitable[str]], progress: JobProgress) -> str:
    """It comes last, since programs go by how an answer starts."""
    text = await work(progress)
    return f"{text}\n{there.notice}" if there.notice else text


class OffloadOperations:
    """`check_save` may refuse a `save_to` path. It is asked before the model is called, and again before the write."""

    def __init__(
        self,
        main: Path,
        settings: Callable[[], Settings],
        model: Model,
        brains: Brains,
        access: Access,
        check_save: Callable[[Actor, Path, str], Awaitable[None]],
    ) -> None:
        self._settings = settings
        self._model = model
        self._brains = brains
        self._follow = brains.whereabouts.follow
        self._access = access
        self._check_save = check_save
        self._jobs = Jobs(lambda: settings().offload)
        self._scans = Scans(brains, settings, main)

    @handler
    async def generate(self, call: Call, asked: Generation) -> str:
        may_read_code = self._access.allows(call.actor, Permission.CODE)
        there = self._follow(call, asked.save_to or "")
        guard = partial(self._guard, there.call)
        requester = Requester(there.call.root, partial(self._follow, call), self._is_guest(call), may_read_code, guard)
        asked = replace(asked, save_to=there.given or None)

        def work(progress: JobProgress) -> Awaitable[str]:
            return Generator(self._model, self._brains, self._settings(), requester, asked, progress).run()

        return await first_answer(self._jobs, call, partial(_with_notice, there, work))

    @handler
    async def draft_context(self, call: Call, asked: DraftContext) -> str:
        there = self._follow(call, asked.root)
        drafted = await self._scans.draft_context(there.call.root, replace(asked, root=there.given))
        return there.noted(drafted)

    @handler
    async def scan_file(self, call: Call, asked: ScanFile) -> str:
        there = self._follow(call, asked.path)
        work = partial(self._scans.file, there.call.root, replace(asked, path=there.given), self._is_guest(call))
        return await first_answer(self._jobs, call, partial(_with_notice, there, work))

    @handler
    async def scan_folder(self, call: Call, asked: ScanFolder) -> str:
        there = self._follow(call, asked.root)
        work = partial(self._scans.folder, there.call.root, replace(asked, root=there.given), self._is_guest(call))
        return await first_answer(self._jobs, call, partial(_with_notice, there, work), grace=_SCAN_GRACE_SECONDS)

    @handler
    async def status(self, call: Call, asked: ShowModel) -> str:
        if self._is_guest(call):
            return describe_status_for_guest(await self._model.health())
        health = await self._model.health()
        queue = (await self._brains.report(call.root)).queue
        return describe_status(health, queue, self._jobs.running, set_up=self._brains.is_set_up)

    @handler
    async def follow(self, call: Call, asked: FollowJob) -> str:
        return later_answer(await self._jobs.follow(call, asked), asked)

    async def close(self) -> None:
        await self._jobs.aclose()

    async def _guard(self, call: Call, path: str) -> None:
        tree = (await self._brains.worktree(call.root)).tree
        if folder := await Executor.OFFLOAD.run(next, filter(tree.is_apart, lineage(folder_of(path))), None):
            raise Forbidden(f"{path} is inside {folder}, which is another repository or worktree; choose another path.")
        await self._check_save(call.actor, call.root, path)

    def _is_guest(self, call: Call) -> bool:
        return not (call.actor.is_local or self._access.allows(call.actor, Permission.ADMIN))
