"""Keeps leases in step with the clock and with the proxies. With no live lease it sleeps until something changes."""

import asyncio
from contextlib import suppress

from sidecar.executors import Executor
from sidecar.signals import on_this_loop
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work

_SECONDS_BETWEEN_PASSES = 0.2
_RETRY_SECONDS = 5
# A timer stands still while the machine sleeps, and leases do not. Nor does a daemon say that it has died.
_LONGEST_WAIT_SECONDS = 30


class LeaseTimer:
    """The background work that ends leases when they are due. Make and use it on the event loop."""

    def __init__(self, work: Work) -> None:
        self._work = work
        self._changed = asyncio.Event()
        self._proxies_changed = True

    def proxy_came(self, holder_id: str) -> None:
        self._work.leases.proxy_came(holder_id)
        self._look_at_proxies()

    def proxy_went(self, holder_id: str) -> None:
        self._work.leases.proxy_went(holder_id)
        self._look_at_proxies()

    def wake(self) -> None:
        self._changed.set()

    async def run(self) -> None:
        self._work.changed.subscribe(on_this_loop(self.wake))
        self._work.state.returned.subscribe(on_this_loop(self._look_at_proxies))
        while True:
            self._changed.clear()
            seconds = await self._pass()
            await asyncio.sleep(_SECONDS_BETWEEN_PASSES)
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._changed.wait()

    def _look_at_proxies(self) -> None:
        self._proxies_changed = True
        self.wake()

    async def _pass(self) -> float | None:
        """Gives the seconds until the next pass is due."""
        must_follow, self._proxies_changed = self._proxies_changed, False
        try:
            if must_follow:
                await Executor.CLAIMS.run(self._work.follow_proxies)
            await Executor.CLAIMS.run(self._work.lost_leases.delete_told)
            end = await Executor.CLAIMS.run(self._work.end_due_leases)
        except StateUnavailable:
            self._proxies_changed = True
            return _RETRY_SECONDS
        return None if end is None else min(end - self._work.now(), _LONGEST_WAIT_SECONDS)
