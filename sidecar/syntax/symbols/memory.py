"""Remembers the answers to questions that ask each other, so that no answer depends on what was asked before it.

An answer that was reached inside a circle of questions rests on a stand-in, and is kept only until the circle's first
question is answered. One that ran into a limit is kept until the outermost question is, so none is worked out twice.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

# A step takes up to seven of the interpreter's thousand frames.
_DEEPEST = 100
_MOST_PENDING = 1000


class _Settled(NamedTuple):
    """`height` is how many steps it needed. It does not hold while a question of its `circle` is open."""

    answer: Any
    height: int
    circle: frozenset[Hashable]


class Memory:
    def __init__(self) -> None:
        self._settled: dict[Hashable, _Settled] = {}
        # The open questions and the answers that rest on one, each with the first place here that it rests on.
        self._pending: dict[Hashable, tuple[int, Any]] = {}
        self._depth = 0
        # Of the question in hand: the greatest depth that it has reached, and the first pending place that it has read.
        self._reach = 0
        self._earliest = 0

    def recall(self, key: tuple[Any, ...], owner: object, stand_in: Any) -> Any:
        """The result of `key[0](owner, *key[1:])`, or `stand_in` if that leads back to itself or too far."""
        pending, depth = self._pending, self._depth
        known = self._settled.get(key)
        if known is None or depth + known.height > _DEEPEST:
            known = None if pending else self._settled.get((depth, key))
        if known is not None and (not known.circle or pending.keys().isdisjoint(known.circle)):
            self._reach = max(self._reach, depth + known.height)
            return known.answer
        if key in pending:
            place, answer = pending[key]
            self._earliest = min(self._earliest, place)
            return answer

        if len(pending) >= _MOST_PENDING:
            self._reach = _DEEPEST + 1
            return stand_in

        place, outer_reach, outer_earliest = len(pending), self._reach, self._earliest
        pending[key] = place, stand_in
        self._reach, self._earliest = depth, place
        try:
            answer = self.step(stand_in, key[0], owner, *key[1:])
        except BaseException:
            pending.clear()
            raise
        if self._reach > _DEEPEST:
            self._earliest = 0
        if self._earliest < place:
            pending[key] = self._earliest, answer
        else:
            circle = [pending.popitem()[0] for _ in range(len(pending) - place)]
            settled = _Settled(answer, self._reach - depth, frozenset(circle[:-1]))
            self._settled[(depth, key) if self._reach > _DEEPEST else key] = settled
        self._reach, self._earliest = max(self._reach, outer_reach), min(self._earliest, outer_earliest)
        return answer

    def step(self, stand_in: T, work: Callable[..., T], *arguments: Any) -> T:
        """Runs `work` one level deeper, unless that is too deep."""
        self._reach = max(self._reach, self._depth + 1)
        if self._depth >= _DEEPEST:
            return stand_in
        self._depth += 1
        try:
            return work(*arguments)
        finally:
            self._depth -= 1
