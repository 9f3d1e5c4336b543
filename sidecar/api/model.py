"""What others are told of the local model."""

from dataclasses import dataclass, field
from enum import StrEnum

from sidecar.api.operation import Operation


class Stall(StrEnum):
    """Why background work gets nowhere. Each ends the sentence "The model is ..."."""

    PAUSED = "paused"
    UNAVAILABLE = "unavailable"
    FAILING = "failing"


@dataclass(frozen=True)
class Health:
    """What `status` and `doctor` show. `problem` is set when no call can succeed, and gives the fix.

    `gpu_share` is None while the model is not loaded. `is_failing` says that the last call went wrong, a short while
    ago; one of the `warnings` then says how.
    """

    name: str | None
    reachable: bool
    gpu_share: float | None
    installed: tuple[str, ...]
    url: str
    window: int | None
    problem: str | None
    warnings: tuple[str, ...]
    tokens_per_second: float | None
    paused: bool
    running: int
    waiting: int
    is_failing: bool


@dataclass(frozen=True)
class TriedFile:
    """The prose for one file, or the `problem` that kept it from having any, and what it cost."""

    path: str
    purpose: str = ""
    gotchas: list[str] = field(default_factory=list)
    conventions: list[str] = field(default_factory=list)
    problem: str | None = None
    calls: int = 0
    tokens: int = 0
    seconds: float = 0
    writing_seconds: float = 0


@dataclass(frozen=True)
class Backlog:
    """`seconds` is an estimate for one call at a time."""

    files: int
    seconds: float | None


@dataclass(frozen=True)
class ModelTrial:
    """`tokens_per_second` counts the time for reading too. `backlog` is what this model would have to write now."""

    model: str
    files: list[TriedFile]
    tokens_per_second: float | None
    writing_tokens_per_second: float | None
    gpu_share: float | None
    backlog: Backlog
    everything: Backlog
    warnings: list[str]


class TryModel(Operation[ModelTrial], name="model.test", needs_state=False):
    """Has a model describe a few files, and saves nothing."""

    paths: list[str]
    model: str | None = None
