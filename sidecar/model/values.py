"""The values that cross into and out of the Ollama adapter. All are immutable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

DEFAULT_MODEL = "qwen2.5-coder:14b"


@dataclass(frozen=True)
class ModelOptions:
    """Where Ollama is and how to use it.

    `url` has a scheme, and may have credentials and a path prefix. `model_trusted` is false when a cloned repository
    named the model: it is then used only if installed and local, and is never pulled. `timeout` is the seconds that
    one call may run, not counting its wait in the queue. `headers` are secret. `warning` is about these options.
    `concurrency` and `gpu_memory`, in GB, are found out if they are None.
    """

    url: str = field(repr=False)
    model: str | None = None
    model_trusted: bool = True
    window: int = 8192
    timeout: float = 300
    concurrency: int | None = None
    gpu_memory: float | None = None
    threads: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    ca_file: str | None = None
    warning: str | None = None


class CallPriority(IntEnum):
    """Lower goes first. Everything after CALLER is background work."""

    CALLER = 0
    WANTED = 1
    BACKLOG = 2
    REFRESH = 3


@dataclass(frozen=True)
class ModelRequest:
    """One question. Without `max_tokens`, the answer may take half the window."""

    prompt: str
    system: str = ""
    schema: Mapping[str, Any] | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int | None = None


@dataclass(frozen=True)
class Reply:
    """A whole answer.

    `seconds` is the time of the call that gave it, without the model's loading or a wait in Sidecar's queue. What was
    neither reading nor writing was spent on the way, or in Ollama's queue.
    """

    text: str
    model: str
    prompt_tokens: int
    output_tokens: int
    seconds: float
    reading_seconds: float
    writing_seconds: float
    calls_at_once: float = 1

    @property
    def own_seconds(self) -> float:
        """Its share of the time, so that calls which ran side by side add up to the time that passed."""
        return self.seconds / self.calls_at_once


@dataclass(frozen=True)
class Choice:
    """The model in use, and the window that Sidecar loads it with."""

    name: str
    window: int


@dataclass(frozen=True)
class Pacing:
    """The adapter's waits, in seconds. Tests shorten or lengthen them."""

    choice_lifetime: float = 60
    probe_timeout: float = 10
    health_timeout: float = 2
    first_backoff: float = 0.25
    longest_backoff: float = 30
    longest_probe_gap: float = 8
    caller_grace: float = 0.5
    caller_poll: float = 0.1
    placement_lifetime: float = 1
    spill_lifetime: float = 3600
    busy_retries: tuple[float, ...] = (0.2, 0.8)
