"""The task and claim services over one database, and the timer that ends their leases by the clock and the proxies."""

import asyncio
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection

from sidecar.claims.leases import cut_short, next_end, sites_followed
from sidecar.claims.lost_leases import LostLeases
from sidecar.claims.operations import Claims
from sidecar.claims.transaction import TOPIC, Transactions
from sidecar.executors import Executor
from sidecar.signals import on_this_loop
from sidecar.store.state.database import StateUnavailable
from sidecar.store.state.tables import claims, tasks
from sidecar.tasks.claim import TaskClaims
from sidecar.tasks.edit import TaskEditor
from sidecar.tasks.handover import Handovers
from sidecar.tasks.query import TaskQuery
from sidecar.tasks.review import TaskDecisions
from sidecar.tasks.seen_versions import SeenVersions
from sidecar.tasks.store import TaskStore
from sidecar.tasks.views import TaskViews

_LEASED = (tasks, claims)
_SECONDS_BETWEEN_PASSES = 0.2
_RETRY_SECONDS = 5
# A timer stands still while the machine sleeps, and leases do not. Nor does a daemon say that it has died.
_LONGEST_WAIT_SECONDS = 30


class Work:
    """The parts that make up tasks and claims. Every call checks the caller's rights, and blocks: make it on a thread.

    `changed` says, on any thread, that a task or a lease has changed, here or at a teammate's.
    """

    def __init__(self, transactions: Transactions, reads_file: Path | None = None) -> None:
        self._transactions = transactions
        self._store = TaskStore(transactions)
        self.state = transactions.state
        self.now = transactions.state.now
        self.leases = transactions.leases
        self.changed = transactions.changed
        self.views = TaskViews(self._store, SeenVersions(transactions.access, reads_file))
        self.editor = TaskEditor(self._store, self.views)
        self.task_claims = TaskClaims(self._store)
        self.decisions = TaskDecisions(self._store, self.views)
        self.query = TaskQuery(self._store)
        self.handovers = Handovers(self._store)
        self.claims = Claims(transactions)
        self.lost_leases = LostLeases(transactions)
        transactions.state.news[TOPIC].subscribe(transactions.changed.emit)

    def follow_proxies(self) -> None:
        """Call it at the start, and after telling `leases` that a proxy came or went. It writes only what differs."""
        with self._transactions.writing() as tx:
            for table in _LEASED:
                self.leases.follow_proxies(tx.connection, table, tx.now)

    def end_due_leases(self) -> float | None:
        """Gives the moment at which the next lease ends, if any is live."""
        self._store.catch_up()
        if self.state.is_shared:
            self._cut_leases_of_absent_daemons()
        end = self._next_end()
        if end is None or end > self.now():
            return end
        with self._store.writing() as tx:
            self.claims.expire(tx)
        return self._next_end()

    def _cut_leases_of_absent_daemons(self) -> None:
        with self.state.reading() as connection:
            if not self._absent(connection):
                return
        with self._transactions.writing() as tx:
            # Asked again, since one that has come back meanwhile may have seen to its leases already.
            absent = self._absent(tx.connection)
            for table in _LEASED:
                cut_short(tx.connection, table, absent, tx.now)

    def _absent(self, connection: Connection) -> set[str]:
        sites = {site for table in _LEASED for site in sites_followed(connection, table, self.now())}
        return self.state.absent(connection, sites - {self.state.member.site})

    def _next_end(self) -> float | None:
        with self._transactions.state.reading() as connection:
            return min(filter(None, (next_end(connection, table) for table in _LEASED)), default=None)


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
