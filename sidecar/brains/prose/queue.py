"""The files of one worktree that wait for the model, in order.

It is derived from the stored entries, so it survives any stop.
"""

import heapq
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from sidecar.files import stamp_of
from sidecar.model.values import CallPriority


@dataclass(frozen=True)
class QueuedFile:
    """`rank` orders jobs of one priority, lowest first. A job is not taken before `due`.

    `troubles` counts the calls that went wrong for this content; a `dormant` job has failed and awaits a late retry.
    """

    path: str
    digest: str
    priority: CallPriority
    rank: tuple[float, ...]
    due: float = 0
    troubles: int = 0
    force: bool = False
    dormant: bool = False


def sizes_of(root: Path, paths: Iterable[str], known: Mapping[str, int]) -> dict[str, int]:
    """Blocks, for those that are not `known`."""

    def size(path: str) -> int:
        stamp = stamp_of(f"{root}/{path}")
        return stamp.size if stamp else 0

    return {path: known[path] if path in known else size(path) for path in paths}


class ProseQueue:
    """At most one job for each path. Replaced jobs stay in the heaps and are dropped when they surface."""

    def __init__(self) -> None:
        self.jobs: dict[str, QueuedFile] = {}
        self.last_sizes: dict[str, int] = {}
        self._dormant: set[str] = set()
        self._resting: list[tuple[float, int, QueuedFile]] = []
        self._ready: list[tuple[CallPriority, tuple[float, ...], str, int, QueuedFile]] = []
        self._arrivals = count()

    def put(self, job: QueuedFile) -> None:
        if self.jobs.get(job.path) == job:
            return
        self.jobs[job.path] = job
        (self._dormant.add if job.dormant else self._dormant.discard)(job.path)
        if len(self._resting) + len(self._ready) > 2 * len(self.jobs) + 100:
            self._ready = []
            self._resting = sorted((each.due, next(self._arrivals), each) for each in self.jobs.values())
        else:
            heapq.heappush(self._resting, (job.due, next(self._arrivals), job))

    def remove(self, path: str) -> None:
        self.jobs.pop(path, None)
        self._dormant.discard(path)

    def count_with(self, others: Iterable[str]) -> int:
        """How many files have a job that is not dormant, or are among `others`."""
        extra = sum(path not in self.jobs or path in self._dormant for path in others)
        return len(self.jobs) - len(self._dormant) + extra

    def paths(self) -> set[str]:
        """Of the jobs that are not dormant."""
        return self.jobs.keys() - self._dormant

    def best(self, now: float) -> QueuedFile | None:
        """The first job that is due. It stays in the queue."""
        while self._resting and (self._resting[0][0] <= now or not self._is_live(self._resting[0][-1])):
            _, arrival, job = heapq.heappop(self._resting)
            heapq.heappush(self._ready, (job.priority, job.rank, job.path, arrival, job))
        while self._ready and not self._is_live(self._ready[0][-1]):
            heapq.heappop(self._ready)
        return self._ready[0][-1] if self._ready else None

    def next_due(self) -> float | None:
        """When, after the last call of `best`, another job comes due."""
        return self._resting[0][0] if self._resting else None

    def _is_live(self, job: QueuedFile) -> bool:
        return self.jobs.get(job.path) is job
