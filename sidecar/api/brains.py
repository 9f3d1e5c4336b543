"""Reading brains, having them written, and how far they are."""

from dataclasses import dataclass, field

from sidecar.api.codec import omitted
from sidecar.api.model import Stall
from sidecar.api.operation import Operation, argument
from sidecar.api.search import CodeOperation


@dataclass(frozen=True)
class PathReason:
    path: str
    reason: str


@dataclass(frozen=True)
class QueueReport:
    """The files that wait for the model. `held_by` names the git operation that holds them.

    While they are `stalled`, none is `in_hand` and there is no estimate. The counts of calls are since the daemon
    started.
    """

    files: int
    in_hand: list[str]
    held_by: str | None
    stalled: Stall | None
    seconds_left: float | None
    calls: int
    calls_saved: int


@dataclass(frozen=True)
class BrainsReport:
    """The state of a worktree's brains. `files` have one; the `facts_only` count as fresh, since no prose is owed."""

    root: str
    indexing: bool
    files: int
    facts_only: int
    prose: dict[str, int]
    queue: QueueReport
    skipped: list[PathReason]
    failed: list[PathReason]
    watches: int
    polling: bool
    problems: list[str]


@dataclass(frozen=True)
class Synced:
    """`packagers` has advice for each packager that would ship the brains."""

    packagers: list[str]


@dataclass
class ScanReport:
    """What a scan did. `skipped` and `failed` give each path's reason, and `problem` why the `queued` ones wait."""

    generated: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    queued: list[str] = field(default_factory=list)
    problem: str | None = None

    def headline(self) -> str:
        total = len(self.generated) + len(self.skipped) + len(self.failed) + len(self.queued)
        return (
            f"Scanned {total} files: {len(self.generated)} generated, "
            f"{len(self.skipped)} skipped, {len(self.failed)} failed."
        )


@dataclass(frozen=True, kw_only=True)
class ShownBrain:
    """The answer for a file, or with `files` that for a folder."""

    path: str
    source_hash: str = omitted(default="")
    prose: str = omitted(default="")
    model: str | None = omitted(default="")
    text: str
    files: tuple[str, ...] | None = omitted(default=None)


class GetBrain(CodeOperation[str], name="get_brain", tool="get_brain"):
    """Outlines files or folders: definitions with lines and signatures, gotchas, importers, tests, notes and claims."""

    paths: list[str] = argument(min_length=1, max_length=200)
    cursor: str | None = None


class ShowBrain(CodeOperation[ShownBrain], name="brain"):
    """The answer for one path, unpaged, with the state of its prose."""

    path: str


class SyncBrains(Operation[Synced], name="sync", needs_state=False):
    """Returns when every file's current facts are on disk."""


class WaitForProse(Operation[None], name="wait", needs_state=False):
    """Returns when the model has nothing left to write in the worktree, and fails if it cannot write."""


class ScanFiles(Operation[ScanReport], name="scan", needs_state=False):
    """Has the model describe files or folders now. This alone updates brains that git tracks."""

    paths: list[str]
    force: bool = False
