"""The state of the brains at one moment, as `status` shows it."""

import filecmp
from contextlib import suppress
from pathlib import Path

from sidecar.api.brains import BrainsReport, PathReason, QueueReport
from sidecar.api.model import Stall
from sidecar.brains.prose.reuse import ProseSupplier
from sidecar.brains.prose.scheduler import Scheduler
from sidecar.brains.watch.loop import WatchLoop
from sidecar.client.location import SETTINGS_NAME
from sidecar.text import counted


def report_on(
    watch_loop: WatchLoop,
    scheduler: Scheduler,
    supplier: ProseSupplier,
    reuses: int,
    stall: Stall | None,
    seconds_left: float | None,
) -> BrainsReport:
    worktree = watch_loop.worktree
    counts = worktree.index.counts()
    skipped = worktree.index.skipped() | worktree.tree.last.skipped
    waiting = scheduler.outstanding(worktree) if scheduler.enabled else 0
    held_by = worktree.checkout.operation() if worktree.checkout else None
    stalled = stall if waiting else None
    return BrainsReport(
        root=str(worktree.root),
        indexing=not worktree.scanned.is_set(),
        files=sum(counts.states.values()),
        facts_only=counts.facts_only,
        prose={state.value: count for state, count in counts.states.items()},
        queue=QueueReport(
            files=waiting,
            in_hand=[] if stalled else scheduler.in_hand(worktree),
            held_by=held_by,
            stalled=stalled,
            seconds_left=None if held_by or stalled else seconds_left,
            calls=supplier.calls,
            calls_saved=supplier.reuses + reuses,
        ),
        skipped=[PathReason(path, skipped[path]) for path in sorted(skipped)],
        failed=[PathReason(path, counts.failed[path]) for path in sorted(counts.failed)],
        watches=watch_loop.plan.watcher.count,
        polling=watch_loop.plan.polling is not None,
        problems=_problems(watch_loop, sorted(counts.kept)),
    )


def unused_settings(root: Path, main: Path) -> str | None:
    """A warning if a linked worktree has settings of its own, which do not count."""
    own, used = root / SETTINGS_NAME, main / SETTINGS_NAME
    with suppress(OSError):
        if own.exists() and not (used.exists() and filecmp.cmp(own, used, shallow=False)):
            return f"{own} is not used, since all worktrees go by {used}; make the change there."
    return None


def _problems(watch_loop: WatchLoop, kept: list[str]) -> list[str]:
    worktree = watch_loop.worktree
    problems = [watch_loop.problem, watch_loop.plan.polling, worktree.tree.problem]
    if errors := list(worktree.write_queue.errors.items()):
        path, reason = errors[0]
        problems.append(f"{counted(len(errors), 'brain')} cannot be written ({path}: {reason}); MCP still serves them.")
    if stashed := worktree.brain_files.last_stashed:
        problems.append(f"git's stash holds {counted(stashed, 'brain')}, which return when it is popped or dropped.")
    if kept:
        problems.append(
            f"Keeping {counted(len(kept), 'outdated brain')} that something else wrote, such as that of {kept[0]}; "
            "`sidecar scan --force PATH` replaces one."
        )
    return [problem for problem in problems if problem]
