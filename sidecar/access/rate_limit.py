"""Counts what each caller does in a minute. It reads and writes memory only, on the event loop."""

import math
import time
from collections import OrderedDict, deque
from collections.abc import Callable

from sidecar.errors import RateLimited

_WINDOW_SECONDS = 60
_MOST_KEYS = 10_000


class Rate:
    """A sliding window for each key. `limit` gives the setting's present value, or None for no limit."""

    def __init__(
        self, limit: Callable[[], int | None], what: str, setting: str, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._limit = limit
        self._what = what
        self._setting = setting
        self._clock = clock
        self._moments: OrderedDict[str, deque[float]] = OrderedDict()

    def spend(self, key: str) -> None:
        self.check(key)
        self.count(key)

    def check(self, key: str) -> None:
        """Raises `RateLimited` if `key` is at its limit."""
        limit, moments, now = self._limit(), self._moments.get(key, deque()), self._clock()
        while moments and moments[0] <= now - _WINDOW_SECONDS:
            moments.popleft()
        if limit is not None and len(moments) >= limit:
            seconds = math.ceil(moments[-limit] + _WINDOW_SECONDS - now)
            raise RateLimited(
                f"`{key}` is past {limit} {self._what} a minute (`{self._setting}`); try again in {seconds} s.",
                retry_after=seconds,
            )

    def count(self, key: str) -> None:
        if self._limit() is None:
            return
        now = self._clock()
        self._moments.setdefault(key, deque()).append(now)
        self._moments.move_to_end(key)
        while (oldest := next(iter(self._moments))) != key and self._is_dispensable(oldest, now):
            del self._moments[oldest]

    def _is_dispensable(self, key: str, now: float) -> bool:
        moments = self._moments[key]
        return not moments or moments[-1] <= now - _WINDOW_SECONDS or len(self._moments) > _MOST_KEYS
