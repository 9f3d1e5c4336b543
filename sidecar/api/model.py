"""What others are told of the local model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Health:
    """What `status` and `doctor` show. `problem` is set when no call can succeed, and gives the fix."""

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
