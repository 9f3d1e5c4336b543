"""Decides whose call runs, since Ollama itself serves strictly in order of arrival.

At most `concurrency` calls run, and the rest wait by priority, then arrival. A background call that is interrupted,
by a caller or a pause, keeps its place and starts again from the beginning. A timer runs only while there are calls.

Where the limit is a guess, or the caller is another daemon's, calls that were sent may stand in Ollama's queue ahead of
the caller. So only those that are writing go on, less one for each caller, until the callers have gone.
"""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from sidecar.model.ollama.error_messages import stopping
from sidecar.model.values import CallPriority, Pacing

T = TypeVar("T")


@dataclass(eq=False)
class _Call:
    priority: CallPriority
    arrival: int
    work: Callable[[], Coroutine[Any, Any, Any]]
    is_writing: Callable[[], bool]
    outcome: asyncio.Future[Any]
    interrupted: bool = False

    @property
    def background(self) -> bool:
        return self.priority is not CallPriority.CALLER

    @property
    def place(self) -> tuple[int, int]:
        return (self.priority, self.arrival)


@dataclass
class _GivingWay:
    """`slots` were seen to serve this daemon's background work, which may keep `kept` of them."""

    slots: int
    kept: int
    until: float | None = None


class CallQueue:
    """The calls that run and wait. For use on one event loop."""

    def __init__(self, pacing: Pacing, backoff_left: Callable[[], float], callers_elsewhere: Callable[[], int]) -> None:
        """Background work sits out `backoff_left`. A caller's slot is kept a moment for its next request."""
        self.concurrency = 1
        self.is_guess = False
        self.paused = False
        self._grace = pacing.caller_grace
        self._poll = pacing.caller_poll
        self._callers_elsewhere = callers_elsewhere
        self._giving_way: _GivingWay | None = None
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

    async def run(
        self, priority: CallPriority, work: Callable[[], Coroutine[Any, Any, T]], is_writing: Callable[[], bool]
    ) -> T:
        if self._closed:
            raise stopping()
        outcome: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        call = _Call(priority, next(self._arrivals), work, is_writing, outcome)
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
        self._give_way()
        while self._waiting and len(self._running) < self.concurrency and self._admits(self._waiting[0]):
            self._start(self._waiting.pop(0))
        self._make_room_for_callers()
        if self._timer is None and any(call.background for call in self._running):
            self._review_in(self._poll)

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
        background = sum(other.background for other in self._running)
        if background == self.concurrency - 1:
            delay = max(delay, self._reserved_until - loop.time())
        if self._giving_way and background >= self._giving_way.kept:
            delay = max(delay, self._poll)
        if delay > 0:
            self._review_in(min(delay, self._poll) if background else delay)
        return delay <= 0

    def _review_in(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self.review)

    def _give_way(self) -> None:
        calls = [*self._running, *self._waiting]
        elsewhere = self._callers_elsewhere() if any(call.background for call in calls) else 0
        callers = elsewhere + sum(not call.background for call in calls)
        way = self._giving_way
        if elsewhere or (callers and self.is_guess):
            staying = [call for call in self._running if call.background and not call.interrupted]
            staying.sort(key=lambda call: (not call.is_writing(), call.place))
            slots = way.slots if way else sum(call.is_writing() for call in staying)
            self._giving_way = _GivingWay(slots, max(0, min(way.kept if way else slots, slots - callers)))
            for call in staying[self._giving_way.kept :]:
                self._interrupt(call)
        elif way:
            now = asyncio.get_running_loop().time()
            way.until = way.until or now + self._grace
            if now >= way.until:
                self._giving_way = None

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
