"""Finds how many calls Ollama serves at once, which its API does not tell.

The limit doubles after a round of calls that did not queue, and stays if more tokens then arrive. When calls queue, it
falls to the number that were being served. It is tried higher now and then, since others may have been using Ollama.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean

from sidecar.model.values import Reply

MOST_AT_ONCE = 32

_SMALLEST_ROUND = 3
# In a shorter call, the way to Ollama and back hides any wait there.
_SHORTEST_SECONDS = 0.05
_SERVED_SHARE_WITHOUT_QUEUE = 0.8
_USED_SHARE_OF_LIMIT = 0.7
_LEAST_GAIN = 1.1
_FIRST_REST_ROUNDS = 4
_LONGEST_REST_ROUNDS = 64


@dataclass(eq=False)
class Overlap:
    """One call's `seconds`, and its `share` of them: a second among four calls counts a quarter."""

    seconds: float = 0
    share: float = 0

    @property
    def calls_at_once(self) -> float:
        return self.seconds / self.share if self.share else 1


class CallsInFlight:
    """Divides the time that passes among the calls that run."""

    def __init__(self) -> None:
        self._calls: set[Overlap] = set()
        self._since = 0.0

    @contextmanager
    def one_more(self) -> Iterator[Overlap]:
        """The overlap is complete when the block has ended."""
        self._divide()
        overlap = Overlap()
        self._calls.add(overlap)
        try:
            yield overlap
        finally:
            self._divide()
            self._calls.remove(overlap)

    def _divide(self) -> None:
        now = time.monotonic()
        for overlap in self._calls:
            overlap.seconds += now - self._since
            overlap.share += (now - self._since) / len(self._calls)
        self._since = now


class ConcurrencySearch:
    """The limit for one model on one Ollama."""

    def __init__(self) -> None:
        self.limit = 1
        self._round: list[Reply] = []
        self._round_trip = math.inf
        self._before_raise: tuple[int, float] | None = None
        self._rest = 0
        self._next_rest = _FIRST_REST_ROUNDS

    def record(self, reply: Reply, limit_at_start: int) -> None:
        if limit_at_start != self.limit or _served_seconds(reply) < _SHORTEST_SECONDS:
            return
        self._round_trip = max(0, min(self._round_trip, reply.seconds - _served_seconds(reply)))
        self._round.append(reply)
        if len(self._round) >= max(_SMALLEST_ROUND, self.limit):
            self._judge(self._round)
            self._round = []

    def fall_to(self, limit: int) -> None:
        self.limit = max(1, min(limit, self.limit))
        self._round = []
        self._rest = self._next_rest
        if self._before_raise:
            self._next_rest = min(2 * self._next_rest, _LONGEST_REST_ROUNDS)
        self._before_raise = None

    def _judge(self, replies: list[Reply]) -> None:
        sent = fmean(reply.calls_at_once for reply in replies)
        at_ollama = sum(max(reply.seconds - self._round_trip, _served_seconds(reply)) for reply in replies)
        served = sent * sum(map(_served_seconds, replies)) / at_ollama
        # By the speed of writing alone, so that a round of long prompts does not pass for a slow one.
        writing = sum(reply.writing_seconds for reply in replies)
        speed = served * sum(reply.output_tokens for reply in replies) / max(writing, _SHORTEST_SECONDS)

        if sent < _USED_SHARE_OF_LIMIT * self.limit:
            return
        if served < _SERVED_SHARE_WITHOUT_QUEUE * sent:
            self.fall_to(math.ceil(served - 0.1))
        elif self._before_raise and speed < _LEAST_GAIN * self._before_raise[1]:
            self.fall_to(self._before_raise[0])
        elif self._rest:
            self._rest -= 1
        else:
            if self._before_raise:
                self._next_rest = _FIRST_REST_ROUNDS
            self._before_raise = (self.limit, speed) if self.limit < MOST_AT_ONCE else None
            self.limit = min(2 * self.limit, MOST_AT_ONCE)


def _served_seconds(reply: Reply) -> float:
    return reply.reading_seconds + reply.writing_seconds
