"""The task and claim services over one database, and the upkeep of their leases."""

from sqlalchemy import Connection

from sidecar.store.state.work_tables import claims, tasks
from sidecar.work.board import Board
from sidecar.work.book import TaskBook
from sidecar.work.claims import Claims
from sidecar.work.deciding import Deciding
from sidecar.work.desk import TOPIC, Desk
from sidecar.work.leases import cut_short, next_end, sites_followed
from sidecar.work.lost_leases import LostLeases
from sidecar.work.planning import Planning
from sidecar.work.working import Working

_LEASED = (tasks, claims)


class Work:
    """Every call takes the actor first, checks its rights, and blocks: make it on a thread.

    Add to `listeners` to learn that a task or a lease has changed, and so that a task may have become runnable. They
    are called on any thread, for a teammate's change too, and must neither block nor raise.
    """

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._book = TaskBook(desk)
        self.state = desk.state
        self.now = desk.state.now
        self.leases = desk.leases
        self.listeners = desk.listeners
        self.planning = Planning(self._book)
        self.working = Working(self._book)
        self.deciding = Deciding(self._book)
        self.board = Board(self._book)
        self.claims = Claims(desk)
        self.lost_leases = LostLeases(desk)
        desk.state.followers[TOPIC].append(desk.announce)

    def follow_proxies(self) -> None:
        """Call it at the start, and after telling `leases` that a proxy came or went. It writes only what differs."""
        with self._desk.turn() as turn:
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
        with self._desk.turn() as turn:
            # Asked again, since one that has come back meanwhile may have seen to its leases already.
            absent = self._absent(turn.connection)
            for table in _LEASED:
                cut_short(turn.connection, table, absent, turn.now)

    def _absent(self, connection: Connection) -> set[str]:
        sites = {site for table in _LEASED for site in sites_followed(connection, table, self.now())}
        return self.state.absent(connection, sites - {self.state.seat.site})

    def _next_end(self) -> float | None:
        with self._desk.state.reading() as connection:
            return min(filter(None, (next_end(connection, table) for table in _LEASED)), default=None)
