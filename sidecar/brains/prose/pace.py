"""Estimates how long the model will take for files of known sizes.

Reading takes time for each byte, and writing for each call. With the two kept apart, a run of long or short files
does not move the estimate. Their sum is divided by how many calls Ollama serves at once, which is found apart too,
since it changes while the concurrency is searched for. Only the later half of the work counts, for the same reason.
"""

import math
import time
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sidecar.model.values import Reply

T = TypeVar("T")

_MOST_KEPT = 400
_FEWEST_COUNTED = 8
_BYTES_A_TOKEN = 3
# What the instructions and the answer take of the room.
_FIXED_TOKENS = 1200
# The part of the instructions that Ollama cannot cache.
_FIXED_BYTES = 300
# A part ends with a definition, and keeps a margin.
_FILLED_SHARE_OF_PART = 0.85
# For a server that tells no times.
_SHORTEST_SECONDS = 0.001


@dataclass(frozen=True)
class _Written:
    size: int
    calls: int
    reading_seconds: float
    served_seconds: float


@dataclass(frozen=True)
class _Served:
    ended: float
    seconds: float
    own_seconds: float


class Pace:
    """The recent work of one model."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._files: deque[_Written] = deque(maxlen=_MOST_KEPT)
        self._calls: deque[_Served] = deque(maxlen=_MOST_KEPT)
        self._model = ""
        self._part_bytes = 1

    def record_call(self, reply: Reply) -> None:
        """As soon as it has ended."""
        if reply.model != self._model:
            self._model = reply.model
            self._files.clear()
            self._calls.clear()
        self._calls.append(_Served(self._clock(), _served_seconds(reply), reply.own_seconds))

    def record_file(self, size: int, room: int, replies: Sequence[Reply]) -> None:
        """`size` is how many bytes of code the model read, in recorded calls of at most `room` tokens."""
        self._part_bytes = max(room - _FIXED_TOKENS, _FIXED_TOKENS // 4) * _BYTES_A_TOKEN
        reading, served = sum(reply.reading_seconds for reply in replies), sum(map(_served_seconds, replies))
        self._files.append(_Written(size + _FIXED_BYTES, self._calls_for(size), reading, served))

    @property
    def is_known(self) -> bool:
        return bool(self._files)

    def seconds_for(self, sizes: Iterable[int]) -> float | None:
        if not self.is_known:
            return None
        files = _later_half(self._files)
        a_byte = sum(file.reading_seconds for file in files) / sum(file.size for file in files)
        a_call = sum(file.served_seconds - file.reading_seconds for file in files) / sum(file.calls for file in files)
        served = sum((size + _FIXED_BYTES) * a_byte + self._calls_for(size) * a_call for size in sizes)
        return round(served * self._seconds_a_served_second(), 1)

    def _seconds_a_served_second(self) -> float:
        """Less than one where calls run side by side, and more where they wait for someone else's.

        When more calls are sent than Ollama has slots, the first to end share their time with those that only waited,
        and seem too fast; the last seem too slow. So the most that were seen in service together set the pace, unless
        three calls in four were slower than that.
        """
        calls = _later_half(self._calls)
        starts, ends = sorted(call.ended - call.seconds for call in calls), [call.ended for call in calls]
        middles = (call.ended - call.seconds / 2 for call in calls)
        most = max(bisect_right(starts, middle) - bisect_left(ends, middle) for middle in middles)
        lower_quartile = sorted(call.own_seconds / call.seconds for call in calls)[len(calls) // 4]
        return max(1 / most, lower_quartile)

    def _calls_for(self, size: int) -> int:
        """A call for each part, and one to merge them."""
        return 1 if size <= self._part_bytes else math.ceil(size / self._part_bytes / _FILLED_SHARE_OF_PART) + 1


def _served_seconds(reply: Reply) -> float:
    return max(reply.reading_seconds + reply.writing_seconds, _SHORTEST_SECONDS)


def _later_half(work: deque[T]) -> list[T]:
    return list(work)[-max(_FEWEST_COUNTED, len(work) // 2) :]
