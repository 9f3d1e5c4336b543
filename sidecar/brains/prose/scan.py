"""A scan: someone asks for the prose of certain files now, and waits for it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sidecar.api.brains import ScanReport
from sidecar.api.operation import Progress
from sidecar.brains.index.entry import Entry
from sidecar.brains.prose.reuse import ProseOutcome
from sidecar.brains.prose.scheduler import Scheduler
from sidecar.brains.worktree import Worktree
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.model.errors import ModelUnavailable


@dataclass(frozen=True)
class Scan:
    """`force` rewrites prose that is current or someone else's. What is not done in `seconds` goes to the backlog."""

    paths: Sequence[str]
    force: bool = False
    seconds: float | None = None
    rewrites_tracked: bool = False


async def run_scan(scan: Scan, worktree: Worktree, scheduler: Scheduler, on_progress: Progress) -> ScanReport:
    report = ScanReport()
    deadline = None if scan.seconds is None else time.monotonic() + scan.seconds
    running: dict[asyncio.Task[ProseOutcome | SidecarError | None], str] = {}

    async def publish(path: str, *, is_left: bool = False) -> None:
        if scan.force and is_left:
            scheduler.want(worktree, path, force=True)
        if scan.rewrites_tracked or scan.force:
            force = scan.force and path in report.generated[-1:]
            await Executor.PROSE.run(worktree.publish_as_asked, path, tracked_too=scan.rewrites_tracked, force=force)

    async def finish_one() -> None:
        task = (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0].pop()
        path, outcome = running.pop(task), task.result()
        _note(report, path, outcome)
        await publish(path, is_left=isinstance(outcome, ModelUnavailable))

    try:
        for started, path in enumerate(scan.paths):
            while len(running) >= scheduler.concurrency:
                await finish_one()
            entry = worktree.entry(path)
            if entry is None:
                report.skipped[path] = worktree.index.skip_reason(path) or "gone"
            elif not scan.force and (reason := _reason_to_skip(entry)):
                report.skipped[path] = reason
                await publish(path)
            elif report.queued:
                report.queued.append(path)
                await publish(path, is_left=True)
            else:
                await on_progress(path, started - len(running), len(scan.paths))
                running[asyncio.create_task(_describe(worktree, entry, scheduler, scan.force, deadline))] = path
        while running:
            await finish_one()
    finally:
        for task in running:
            task.cancel()
    return report


def _reason_to_skip(entry: Entry) -> str | None:
    if entry.current:
        return "unchanged"
    if entry.facts_only:
        return "generated or vendored, so facts only"
    return None if entry.takes_prose else "its brain was written by something else; force replaces it"


async def _describe(
    worktree: Worktree, entry: Entry, scheduler: Scheduler, force: bool, deadline: float | None
) -> ProseOutcome | SidecarError | None:
    """The outcome, or None if the file is left to the background."""
    task = await scheduler.start_now(worktree, entry, force=force)
    try:
        await asyncio.wait([task], timeout=None if deadline is None else max(0, deadline - time.monotonic()))
    except asyncio.CancelledError:
        task.cancel()
        raise
    if not task.done():
        return None
    return ProseOutcome.OUTDATED if task.cancelled() else task.result()


def _note(report: ScanReport, path: str, outcome: ProseOutcome | SidecarError | None) -> None:
    if outcome is ProseOutcome.WRITTEN:
        report.generated.append(path)
    elif outcome is ProseOutcome.REUSED:
        report.skipped[path] = "this content was described before"
    elif outcome is ProseOutcome.OUTDATED:
        report.skipped[path] = "it changed meanwhile, and is queued again"
    elif outcome is None or isinstance(outcome, ModelUnavailable):
        report.queued.append(path)
        report.problem = None if outcome is None else str(outcome)
    else:
        report.failed[path] = str(outcome)
