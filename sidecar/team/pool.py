"""Hands out a project's connections to PostgreSQL, and turns whatever goes wrong on them into Sidecar's errors.

A statement may take long as long as the server answers the listener. Once it does not, all that waits is given up.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

from sqlalchemy import Connection, create_engine, exc

from sidecar.errors import InvalidRequest
from sidecar.store.state.database import OutcomeUnknown, StateUnavailable
from sidecar.store.state.member import Member
from sidecar.store.state.storable import with_storable_texts
from sidecar.system.clock import steady
from sidecar.team.connections import LOCK_SECONDS, Error, Server, TimedConnection
from sidecar.team.listener import ChangeListener

_CONNECTIONS = 5
# After this much silence, the listener asks whether the server is there.
DOUBT_SECONDS = 0.5
_LONGEST_SILENCE_SECONDS = 60
# By SQLSTATE. A table or a right that is missing is the database's fault; any other wrong statement is Sidecar's.
_TOO_LARGE = ("22", "54")
_MISTAKES = ("23", "42", "P0")
_MISSING = ("42P01", "42501")
_CUT_OFF = ("08", "57P")


class Pool:
    """A project's connections. Safe in any thread; for a command that runs once, the listener need not be started."""

    def __init__(self, server: Server, listener: ChangeListener, schema: Callable[[], str], member: Member) -> None:
        self.server = server
        self.listener = listener
        self.last_failure: str | None = None
        self._schema = schema
        self._is_closed = False
        pool = {"pool_size": _CONNECTIONS, "max_overflow": 0, "pool_timeout": LOCK_SECONDS, "pool_use_lifo": True}
        options = {"execution_options": {"member": member}, "hide_parameters": True, "use_native_hstore": False}
        engine = create_engine("postgresql+psycopg://", creator=self._connect, **pool, **options)
        self._engine = with_storable_texts(engine)

    @staticmethod
    def session_of(connection: Connection) -> TimedConnection:
        return cast(TimedConnection, connection.connection.driver_connection)

    def close(self) -> None:
        self._is_closed = True
        self.listener.stop()
        self._engine.pool.dispose()

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        """What is not committed is rolled back. A failure in that does not hide the one that led there."""
        with self._translating():
            connection = self._checked_out()
            try:
                connection.begin()
                yield connection
            finally:
                if not connection.invalidated and (self.session_of(connection).closed or self._is_closed):
                    connection.invalidate()
                with suppress(exc.DBAPIError):
                    connection.rollback()
                connection.close()
                if self._is_closed:  # It may have closed since the look above.
                    self._engine.pool.dispose()

    def commit(self, connection: Connection, last_statement: str) -> None:
        session = self.session_of(connection)
        try:
            session.execute(f"{last_statement}; COMMIT".encode())
        except Error as error:
            if not session.closed and error.sqlstate and not error.sqlstate.startswith(_CUT_OFF):
                raise
            self.listener.doubt(memory=True)
            raise OutcomeUnknown(
                f"PostgreSQL at {self.server.name} was lost just as it saved a change ({self.server.cause(error)}), "
                "so that change may or may not have been made; look before you repeat it."
            ) from None
        self.last_failure = None

    def _checked_out(self) -> Connection:
        """One from before an outage is not tried, since it may hang."""
        while self.session_of(connection := self._engine.connect()).born < self.listener.lost_at:
            connection.invalidate()
            connection.close()
        return connection

    def _connect(self) -> TimedConnection:
        if self.listener.watches_this_thread() and (fault := self.listener.fault):
            raise StateUnavailable(fault)
        session = self.server.connect(self._schema())
        session.born, session.gives_up = steady(), self._gives_up
        return session

    def _gives_up(self, silence: float) -> bool:
        if not self.listener.watches_this_thread():
            return silence > LOCK_SECONDS + 1
        if silence > DOUBT_SECONDS:
            self.listener.doubt()
        return self.listener.fault is not None or silence > _LONGEST_SILENCE_SECONDS

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exc.TimeoutError:
            raise StateUnavailable(f"PostgreSQL at {self.server.name} is too slow to keep up; try again.") from None
        except (exc.DBAPIError, Error) as error:
            cause = error.orig if isinstance(error, exc.DBAPIError) else error
            code = getattr(cause, "sqlstate", None) or ""
            if code.startswith(_TOO_LARGE):
                raise InvalidRequest(f"A value is too large ({self.server.cause(cause)}); give less.") from None
            if code.startswith(_MISTAKES) and code not in _MISSING:
                raise
            self.last_failure = self.server.explain(cause)
            self.listener.doubt()
            raise StateUnavailable(self.last_failure) from None
