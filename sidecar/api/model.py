"""What others are told of the local model."""

from dataclasses import dataclass
from enum import StrEnum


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
