"""Estimates how long the model will take for files of known sizes.

Reading takes time for each byte, and the rest for each call. With the two kept apart, a run of long or short files
does not move the estimate. Only the later half of the files counts, since the first are written with few calls at once.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sidecar.model.values import Reply

_RECENT_FILES = 400
_FEWEST_FILES = 8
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
        in_all = sum(reply.own_seconds for reply in replies)
        served = sum(reply.reading_seconds + reply.writing_seconds for reply in replies)
        # In proportion, so that a wait in Ollama's queue does not pass for writing.
        reading = in_all * sum(reply.reading_seconds for reply in replies) / served if served else 0
        self._files.append(_Written(size + _FIXED_BYTES, self._calls_for(size), reading, in_all - reading))

    @property
    def is_known(self) -> bool:
        return bool(self._files)

    def seconds_for(self, sizes: Iterable[int]) -> float:
        files = list(self._files)[-max(_FEWEST_FILES, len(self._files) // 2) :]
        a_byte = sum(file.reading_seconds for file in files) / sum(file.size for file in files)
        a_call = sum(file.other_seconds for file in files) / sum(file.calls for file in files)
        return round(sum((size + _FIXED_BYTES) * a_byte + self._calls_for(size) * a_call for size in sizes), 1)

    def _calls_for(self, size: int) -> int:
        """A call for each part, and one to merge them."""
        return 1 if size <= self._part_bytes else size // self._part_bytes + 2
