"""Estimates how long the model will take for files of known sizes.

Reading takes time for each byte, and the rest for each call. With the two kept apart, a run of long or short files
does not move the estimate. Only files that were written about as many at once as the latest count.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low

from sidecar.model.values import Reply

_RECENT_FILES = 200
_LATEST_FILES = 7
_ALIKE = 1.4
_BYTES_A_TOKEN = 3
# What the instructions and the answer take of the room.
_FIXED_TOKENS = 1200
# The part of the instructions that Ollama cannot cache.
_FIXED_BYTES = 300


@dataclass(frozen=True)
class _Written:
    size: int
    calls: int
    reading_seconds: float
    other_seconds: float
    served_at_once: float


class Pace:
    """The recent work of one model."""

    def __init__(self) -> None:
        self._files: deque[_Written] = deque(maxlen=_RECENT_FILES)
        self._model = ""
        self._part_bytes = 1

    def record(self, size: int, room: int, replies: Sequence[Reply]) -> None:
        """`size` is how many bytes of code the model read, in requests of at most `room` tokens."""
        if replies[-1].model != self._model:
            self._model = replies[-1].model
            self._files.clear()
        self._part_bytes = max(room - _FIXED_TOKENS, _FIXED_TOKENS // 4) * _BYTES_A_TOKEN
        reading = sum(min(reply.reading_seconds, reply.seconds) / reply.calls_at_once for reply in replies)
        in_all = sum(reply.own_seconds for reply in replies)
        served = sum(reply.reading_seconds + reply.writing_seconds for reply in replies)
        at_once = max(1, served / in_all) if in_all else 1
        self._files.append(_Written(size + _FIXED_BYTES, self._calls_for(size), reading, in_all - reading, at_once))

    @property
    def is_known(self) -> bool:
        return bool(self._files)

    def seconds_for(self, sizes: Iterable[int]) -> float:
        now = median_low(file.served_at_once for file in list(self._files)[-_LATEST_FILES:])
        files = [file for file in self._files if now / _ALIKE <= file.served_at_once <= now * _ALIKE]
        a_byte = sum(file.reading_seconds for file in files) / sum(file.size for file in files)
        a_call = sum(file.other_seconds for file in files) / sum(file.calls for file in files)
        return round(sum((size + _FIXED_BYTES) * a_byte + self._calls_for(size) * a_call for size in sizes), 1)

    def _calls_for(self, size: int) -> int:
        """A call for each part, and one to merge them."""
        return 1 if size <= self._part_bytes else size // self._part_bytes + 2
