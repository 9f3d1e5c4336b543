"""A wait that doubles with each failure in a row, up to a cap."""

from collections.abc import Callable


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
