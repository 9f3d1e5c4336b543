"""How recent calls went: the last seen speed and GPU share, how long to hold off, and what a person must be told."""

from collections import defaultdict, deque
from collections.abc import Callable

from sidecar.api.model import Stall
from sidecar.model.concurrency import ConcurrencySearch
from sidecar.model.errors import ModelError, ModelRefused, ModelUnavailable
from sidecar.model.schema_use import SchemaUse
from sidecar.model.values import Choice, Pacing, Reply
from sidecar.signals import Signal

_RECENT_CALLS = 32


class Backoff:
    def __init__(self, first: float, longest: float, clock: Callable[[], float]) -> None:
        self._first = first
        self._longest = longest
        self._clock = clock
        self._delay = 0.0
        self._until: float | None = None

    def fail(self) -> None:
        self._delay = min(self._delay * 2 or self._first, self._longest)
        self._until = self._clock() + self._delay

    def left(self) -> float:
        return 0.0 if self._until is None else max(0.0, self._until - self._clock())

    def reset(self) -> None:
        self._delay = 0.0
        self._until = None


class Readiness:
    """Whether background calls should hold off, after an outage or after calls that went wrong."""

    def __init__(self, pacing: Pacing, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._outage = Backoff(pacing.first_backoff, pacing.longest_backoff, clock)
        self._trouble = Backoff(pacing.first_backoff, pacing.longest_backoff, clock)
        # Retries renew a refusal that still holds. One that nothing retries must not be reported for ever.
        self._refusal_lifetime = 2 * pacing.longest_backoff
        self._refusal: tuple[str, float] | None = None
        self._failure: tuple[str, float] | None = None
        self.stall: Stall | None = None
        self.improved: Signal[()] = Signal()

    def backoff_left(self) -> float:
        return max(self._outage.left(), self._trouble.left())

    def refusal(self) -> str | None:
        """Why Ollama lately would not run a model that it lists."""
        return self._if_recent(self._refusal)

    def failure(self) -> str | None:
        """How the last call went wrong, if it did so lately."""
        return self._if_recent(self._failure)

    def missing(self) -> None:
        """A probe found no usable model, which explains any failed call too."""
        self.stall, self._failure = Stall.UNAVAILABLE, None

    def failed(self, failure: ModelError) -> None:
        if self.stall is not Stall.UNAVAILABLE:
            self.stall, self._failure = Stall.FAILING, (str(failure), self._clock())
        if isinstance(failure, ModelRefused):
            self._refusal = (str(failure), self._clock())
        backoff = self._outage if isinstance(failure, ModelUnavailable) else self._trouble
        backoff.fail()

    def found(self) -> None:
        if self.stall is Stall.UNAVAILABLE:
            self.stall = None

    def reachable(self) -> None:
        """A probe found a usable model. That ends an outage, but says nothing of why calls went wrong."""
        if self.refusal() is None:
            self._outage.reset()
        self.improved.emit()

    def clear(self) -> None:
        self.stall = self._failure = self._refusal = None
        self._outage.reset()
        self._trouble.reset()
        self.improved.emit()

    def _if_recent(self, seen: tuple[str, float] | None) -> str | None:
        return seen[0] if seen and self._clock() - seen[1] < self._refusal_lifetime else None


class Performance:
    """What calls have shown of one model: its speed, its last seen place, and how it is best asked."""

    def __init__(self, choice: Choice) -> None:
        self.choice = choice
        self.gpu_share: float | None = None
        self.is_loaded = False
        self.always_thinks = False
        self.concurrency = ConcurrencySearch()
        self.schema_use: defaultdict[str, SchemaUse] = defaultdict(SchemaUse)
        self._calls: deque[tuple[int, float]] = deque(maxlen=_RECENT_CALLS)

    def record(self, reply: Reply) -> None:
        self._calls.append((reply.output_tokens, reply.own_seconds))

    def tokens_per_second(self) -> float | None:
        """Of all calls together, over the time in which any ran."""
        in_all = sum(seconds for _, seconds in self._calls)
        return sum(tokens for tokens, _ in self._calls) / in_all if in_all > 0 else None

    def warnings(self) -> tuple[str, ...]:
        name = self.choice.name
        if self.gpu_share is None or self.gpu_share >= 1:
            return ()
        runs, lies = ("runs", "is") if self.is_loaded else ("last ran", "last ran")
        if self.gpu_share == 0:
            return (
                f"{name} {runs} on the CPU, not a GPU, so it is slow; check the GPU driver, or use a smaller model.",
            )
        return (
            f"Only {min(self.gpu_share, 0.99):.0%} of {name} {lies} on the GPU, so it is slow; "
            "free GPU memory, or use a smaller model or window.",
        )
