"""Decides whose call runs, since Ollama itself serves strictly in order of arrival.

At most `concurrency` calls run, and the rest wait by priority, then arrival. A background call that is interrupted,
by a caller or a pause, keeps its place and starts again from the beginning. A timer runs only while someone waits.
"""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from sidecar.model.ollama.error_messages import stopping
from sidecar.model.values import CallPriority

T = TypeVar("T")


@dataclass(eq=False)
class _Call:
    priority: CallPriority
    arrival: int
    work: Callable[[], Coroutine[Any, Any, Any]]
    outcome: asyncio.Future[Any]
    interrupted: bool = False

    @property
    def background(self) -> bool:
        return self.priority is not CallPriority.CALLER

    @property
    def place(self) -> tuple[int, int]:
        return (self.priority, self.arrival)


class CallQueue:
    """The calls that run and wait. For use on one event loop."""

    def __init__(self, concurrency: int, grace: float, backoff_left: Callable[[], float]) -> None:
        """`grace` is how long a caller's slot is kept for its next request; background work sits out `backoff_left`."""
        self.concurrency = concurrency
        self.paused = False
        self._grace = grace
        self._backoff_left = backoff_left
        self._arrivals = itertools.count()
        self._waiting: list[_Call] = []
        self._running: dict[_Call, asyncio.Task[Any]] = {}
        self._reserved_until = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._closed = False

    @property
    def running(self) -> int:
        return len(self._running)

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    async def run(self, priority: CallPriority, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if self._closed:
            raise stopping()
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        call = _Call(priority, next(self._arrivals), work, outcome)
        self._waiting.append(call)
        self.review()
        try:
            return await outcome
        except asyncio.CancelledError:
            if call in self._running:
                self._interrupt(call)
            self.review()
            raise

    def review(self) -> None:
        """Starts and interrupts calls to suit the present state. Call it after changing anything that it reads."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._waiting = [call for call in self._waiting if not call.outcome.done()]
        self._waiting.sort(key=lambda call: call.place)
        while self._waiting and len(self._running) < self.concurrency and self._admits(self._waiting[0]):
            self._start(self._waiting.pop(0))
        self._make_room_for_callers()

    def interrupt_background(self) -> list[asyncio.Task[Any]]:
        """Returns the interrupted calls, which take a moment to close their connections."""
        calls = [call for call in self._running if call.background]
        for call in calls:
            self._interrupt(call)
        return [self._running[call] for call in calls]

    async def aclose(self) -> None:
        self._closed = True
        for call in [*self._waiting, *self._running]:
            if not call.outcome.done():
                call.outcome.set_exception(stopping())
        for call in self._running:
            self._interrupt(call)
        self.review()
        if self._running:
            await asyncio.wait(self._running.values())

    def _admits(self, call: _Call) -> bool:
        """Whether a free slot may go to this call now. If only time stands in the way, sets the timer."""
        if not call.background:
            return True
        if self.paused:
            return False
        loop = asyncio.get_running_loop()
        delay = self._backoff_left()
        if sum(other.background for other in self._running) == self.concurrency - 1:
            delay = max(delay, self._reserved_until - loop.time())
        if delay > 0:
            self._timer = loop.call_later(delay, self.review)
        return delay <= 0

    def _make_room_for_callers(self) -> None:
        callers = sum(not call.background for call in self._waiting)
        staying = [call for call in self._running if not call.interrupted]
        shortfall = min(callers, self.concurrency) + len(staying) - self.concurrency
        if not callers or shortfall <= 0:
            return
        background = sorted((call for call in staying if call.background), key=lambda call: call.place)
        for call in background[-shortfall:]:
            self._interrupt(call)

    def _start(self, call: _Call) -> None:
        call.interrupted = False
        task = asyncio.create_task(call.work())
        self._running[call] = task
        task.add_done_callback(lambda _: self._finish(call))

    def _interrupt(self, call: _Call) -> None:
        # A second cancellation would break into the closing of the connection.
        if not call.interrupted:
            call.interrupted = True
            self._running[call].cancel()

    def _finish(self, call: _Call) -> None:
        task = self._running.pop(call)
        if not call.background:
            self._reserved_until = task.get_loop().time() + self._grace
        if not task.cancelled():
            _settle(call.outcome, task)
        elif call.interrupted:
            self._waiting.append(call)
        else:
            call.outcome.cancel()
        self.review()


def _settle(outcome: asyncio.Future[Any], task: asyncio.Task[Any]) -> None:
    failure = task.exception()
    if outcome.done():
        return
    if failure is None:
        outcome.set_result(task.result())
    else:
        outcome.set_exception(failure)
