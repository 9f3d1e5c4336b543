"""The one way in which a part of the daemon hears of another's changes."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Generic, TypeVarTuple

Ts = TypeVarTuple("Ts")


class Signal(Generic[*Ts]):
    """News of one kind. Listeners are called on the thread that emits it, so they must neither block nor raise."""

    def __init__(self) -> None:
        self._listeners: list[Callable[[*Ts], object]] = []

    @property
    def is_heard(self) -> bool:
        return bool(self._listeners)

    def subscribe(self, listener: Callable[[*Ts], object]) -> ExitStack:
        """It lasts until the result is closed, as by a `with` block."""
        self._listeners.append(listener)
        subscription = ExitStack()
        subscription.callback(self._listeners.remove, listener)
        return subscription

    def emit(self, *news: *Ts) -> None:
        for listener in tuple(self._listeners):
            listener(*news)


def on_this_loop(listener: Callable[[*Ts], object]) -> Callable[[*Ts], None]:
    """A listener that any thread may call, and that runs `listener` on the event loop on which it was made."""
    loop = asyncio.get_running_loop()

    def hand_over(*news: *Ts) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(partial(listener, *news))

    return hand_over


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Returns when the event is set or the time is over. Subscribe its `set` before looking at what may change."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
