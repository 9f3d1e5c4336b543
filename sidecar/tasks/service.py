"""The task and claim services over one database, and the upkeep of their leases."""

from pathlib import Path

from sqlalchemy import Connection

from sidecar.claims.leases import cut_short, next_end, sites_followed
from sidecar.claims.lost_leases import LostLeases
from sidecar.claims.service import Claims
from sidecar.claims.transaction import TOPIC, Transactions
from sidecar.store.state.tables import claims, tasks
from sidecar.tasks.claim import TaskClaims
from sidecar.tasks.edit import TaskEditor
from sidecar.tasks.query import TaskQuery
from sidecar.tasks.review import TaskDecisions
from sidecar.tasks.store import TaskStore

_LEASED = (tasks, claims)


class Work:
    """Every call takes the actor first, checks its rights, and blocks: make it on a thread.

    `changed` says, on any thread, that a task or a lease has changed, here or at a teammate's.
    """

    def __init__(self, transactions: Transactions, reads_file: Path | None = None) -> None:
        self._transactions = transactions
        self._book = TaskStore(transactions)
        self.state = transactions.state
        self.now = transactions.state.now
        self.leases = transactions.leases
        self.changed = transactions.changed
        self.editor = TaskEditor(self._book)
        self.task_claims = TaskClaims(self._book)
        self.decisions = TaskDecisions(self._book, reads_file)
        self.query = TaskQuery(self._book)
        self.claims = Claims(transactions)
        self.lost_leases = LostLeases(transactions)
        transactions.state.news[TOPIC].subscribe(transactions.changed.emit)

    def follow_proxies(self) -> None:
        """Call it at the start, and after telling `leases` that a proxy came or went. It writes only what differs."""
        with self._transactions.turn() as turn:
            for table in _LEASED:
                self.leases.follow_proxies(turn.connection, table, turn.now)

    def end_due_leases(self) -> float | None:
        """Gives the moment at which the next lease ends, if any is live."""
        self._book.catch_up()
        if self.state.is_shared:
            self._cut_leases_of_absent_daemons()
        end = self._next_end()
        if end is None or end > self.now():
            return end
        with self._book.writing() as turn:
            self.claims.expire(turn)
        return self._next_end()

    def _cut_leases_of_absent_daemons(self) -> None:
        with self.state.reading() as connection:
            if not self._absent(connection):
                return
        with self._transactions.turn() as turn:
            # Asked again, since one that has come back meanwhile may have seen to its leases already.
            absent = self._absent(turn.connection)
            for table in _LEASED:
                cut_short(turn.connection, table, absent, turn.now)

    def _absent(self, connection: Connection) -> set[str]:
        sites = {site for table in _LEASED for site in sites_followed(connection, table, self.now())}
        return self.state.absent(connection, sites - {self.state.member.site})

    def _next_end(self) -> float | None:
        with self._transactions.state.reading() as connection:
            return min(filter(None, (next_end(connection, table) for table in _LEASED)), default=None)
