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
class _Ticket:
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
    def __init__(self, concurrency: int, grace: float, backoff_left: Callable[[], float]) -> None:
        """`grace` is how long a caller's slot is kept for its next request; background work sits out `backoff_left`."""
        self.concurrency = concurrency
        self.paused = False
        self._grace = grace
        self._backoff_left = backoff_left
        self._arrivals = itertools.count()
        self._waiting: list[_Ticket] = []
        self._running: dict[_Ticket, asyncio.Task[Any]] = {}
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
        ticket = _Ticket(priority, next(self._arrivals), work, outcome)
        self._waiting.append(ticket)
        self.review()
        try:
            return await outcome
        except asyncio.CancelledError:
            if ticket in self._running:
                self._interrupt(ticket)
            self.review()
            raise

    def review(self) -> None:
        """Starts and interrupts calls to suit the present state. Call it after changing anything that it reads."""
        if self._timer:
            self._timer.cancel()
            self._timer = None
        self._waiting = [ticket for ticket in self._waiting if not ticket.outcome.done()]
        self._waiting.sort(key=lambda ticket: ticket.place)
        while self._waiting and len(self._running) < self.concurrency and self._admits(self._waiting[0]):
            self._start(self._waiting.pop(0))
        self._make_room_for_callers()

    def interrupt_background(self) -> list[asyncio.Task[Any]]:
        """Returns the interrupted calls, which take a moment to close their connections."""
        tickets = [ticket for ticket in self._running if ticket.background]
        for ticket in tickets:
            self._interrupt(ticket)
        return [self._running[ticket] for ticket in tickets]

    async def aclose(self) -> None:
        self._closed = True
        for ticket in [*self._waiting, *self._running]:
            if not ticket.outcome.done():
                ticket.outcome.set_exception(stopping())
        for ticket in self._running:
            self._interrupt(ticket)
        self.review()
        if self._running:
            await asyncio.wait(self._running.values())

    def _admits(self, ticket: _Ticket) -> bool:
        """Whether a free slot may go to this ticket now. If only time stands in the way, sets the timer."""
        if not ticket.background:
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
        callers = sum(not ticket.background for ticket in self._waiting)
        staying = [ticket for ticket in self._running if not ticket.interrupted]
        shortfall = min(callers, self.concurrency) + len(staying) - self.concurrency
        if not callers or shortfall <= 0:
            return
        background = sorted((ticket for ticket in staying if ticket.background), key=lambda ticket: ticket.place)
        for ticket in background[-shortfall:]:
            self._interrupt(ticket)

    def _start(self, ticket: _Ticket) -> None:
        ticket.interrupted = False
        task = asyncio.create_task(ticket.work())
        self._running[ticket] = task
        task.add_done_callback(lambda _: self._finish(ticket))

    def _interrupt(self, ticket: _Ticket) -> None:
        # A second cancellation would break into the closing of the connection.
        if not ticket.interrupted:
            ticket.interrupted = True
            self._running[ticket].cancel()

    def _finish(self, ticket: _Ticket) -> None:
        task = self._running.pop(ticket)
        if not ticket.background:
            self._reserved_until = task.get_loop().time() + self._grace
        if not task.cancelled():
            _settle(ticket.outcome, task)
        elif ticket.interrupted:
            self._waiting.append(ticket)
        else:
            ticket.outcome.cancel()
        self.review()


def _settle(outcome: asyncio.Future[Any], task: asyncio.Task[Any]) -> None:
    failure = task.exception()
    if outcome.done():
        return
    if failure is None:
        outcome.set_result(task.result())
    else:
        outcome.set_exception(failure)
