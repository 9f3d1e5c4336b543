"""The state in PostgreSQL, as one schema for each project, shared by any number of daemons.

Writers of a project take turns across all machines, so every rule that holds for `state.db` holds here. While the
server is away each transaction fails at once, and the listener brings it back. The driver is loaded only by `open`.
"""

import asyncio
import itertools
import sqlite3
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sidecar.api.state import StateReport
from sidecar.errors import Conflict
from sidecar.store.state import copy as copying
from sidecar.store.state.database import STOPPING, State, StateUnavailable, T, staged
from sidecar.store.state.header import superseded_marker
from sidecar.store.state.member import Member
from sidecar.store.state.migrate import MIGRATIONS, known_revisions, revision_of
from sidecar.store.state.tables import audit
from sidecar.system.clock import steady
from sidecar.team.clock import ServerClock
from sidecar.team.schema import bring_up_to_date, lock_number, schema_of, write_lock

if TYPE_CHECKING:
    from sidecar.team.connections import TimedConnection
    from sidecar.team.pool import Pool

_WRITE_LOCK_SECONDS = 30
# How long a brain or the status waits for the server.
PROMPT_SECONDS = 0.75
_OPENING_SECONDS = 0.3
_FIRST_ATTEMPT_SECONDS = 30
_REVISION_AND_TIME = "SELECT version_num, date_part('epoch', clock_timestamp()) FROM alembic_version"
# A daemon that freezes amid a write must not keep the write lock.
_BEGIN_WRITING = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '10s'"
_EVERYTHING = "*"


@dataclass(frozen=True)
class Team:
    """`project` gives the project's name, and `before_creating` may object to making its schema. Both may block."""

    url: str = field(repr=False)
    member: Member
    project: Callable[[], str]
    before_creating: Callable[[], None] = lambda: None


class SharedState(State):
    """A team's state. `path` is the `state.db` that is not used. `clock` stands in for the server's in tests."""

    is_shared = True
    _pool: "Pool"

    def __init__(
        self, path: Path, team: Team, clock: Callable[[], float] | None = None, migrations: Path = MIGRATIONS
    ) -> None:
        self._clock = ServerClock()
        super().__init__(path, clock or self._clock.now, migrations)
        self.member = team.member
        self._overdue: set[asyncio.Task[Any]] = set()
        self.server: str | None = None
        self.project: str | None = None
        self._team = team
        self._known = known_revisions(migrations)
        self._counting = itertools.count(1)
        self._topics: set[str] = set()
        self._may_create = True
        self._refusal = "The state database is not open; run `sidecar up`."

    @property
    def is_current(self) -> bool:
        return self.is_usable and self._pool.listener.is_current

    @property
    def is_connecting(self) -> bool:
        return self.is_usable and not self._pool.listener.has_tried.is_set()

    @property
    def problem(self) -> str | None:
        return self._refusal or self._pool.listener.fault or self._pool.last_failure

    def described(self) -> StateReport:
        return StateReport("postgresql", None, self.is_current, self.server, self.project, self.member.name)

    def open(self, *, may_create: bool = True) -> None:
        """Waits only a moment for the server, since brains and search must not wait for it."""
        self._may_create = may_create
        try:
            self._load_the_driver()
        except StateUnavailable as error:
            self.refuse(str(error))
            return
        self._refusal = None
        self._pool.listener.start()
        self._pool.listener.has_tried.wait(_OPENING_SECONDS)

    def close(self) -> None:
        self._refusal = self._refusal or STOPPING
        if self.server is not None:
            self._pool.close()

    async def promptly(self, look_up: Coroutine[Any, Any, T]) -> T:
        if self._overdue or not self.is_current:
            look_up.close()
        else:
            task = asyncio.create_task(look_up)
            task.add_done_callback(self._forget)
            await asyncio.wait([task], timeout=PROMPT_SECONDS)
            if task.done():
                return task.result()
            self._overdue.add(task)
        raise StateUnavailable(self.problem or "PostgreSQL is slow to answer; try again in a moment.")

    def _forget(self, task: "asyncio.Task[Any]") -> None:
        self._overdue.discard(task)
        if not task.cancelled():
            task.exception()  # Nobody may be waiting for it any more.

    def wait_for_first_attempt(self) -> None:
        if self.is_usable and self._pool.listener.watches_this_thread():
            self._pool.listener.has_tried.wait(_FIRST_ATTEMPT_SECONDS)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        with self._begun("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY") as connection:
            yield connection

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[Connection]:
        begin = _BEGIN_WRITING + ("" if durable else "; SET LOCAL synchronous_commit = off")
        self._refuse_if_away()
        if not self._one_writer.acquire(timeout=_WRITE_LOCK_SECONDS):
            raise StateUnavailable(f"PostgreSQL at {self.server} is too slow for so many writes; try again.")
        try:
            self._topics.clear()
            with self._begun(f"{begin}; {write_lock(self._schema())}") as connection:
                yield connection
                self._pool.commit(connection, self._pool.listener.notice(self._schema(), self._topics))
        finally:
            self._one_writer.release()
        self._announce_write()

    def tell(self, topic: str) -> None:
        self._topics.add(topic)

    def wait_for_others(self) -> None:
        word = None
        with suppress(StateUnavailable), self._begun("") as connection:
            word = self._pool.listener.ask_others(self._pool.session_of(connection))
        if word:
            self._pool.listener.wait_for_answers(word)

    def absent(self, connection: Connection, sites: Collection[str]) -> set[str]:
        present = self._pool.listener.present(self._pool.session_of(connection)) if sites else {}
        return {site for site in sites if lock_number(site) not in present.values()}

    def copy_to(self, target: Path) -> None:
        self.copy_rows_to(target)

    def copy_rows_to(self, target: Path) -> dict[str, int]:
        """Makes a `state.db` as this member would have it alone, and counts the rows of each table."""
        self._refuse_if_away()
        with staged(target) as partial, closing(State(partial, migrations=self.migrations)) as copy:
            copy.open()
            with copy.writing() as written, self.reading() as read:
                return copying.copy_all(read, written)

    def try_the_server(self) -> None:
        """In the place of `open`: connects once, and changes nothing."""
        self._load_the_driver()
        with self._pool.connection():
            pass

    def fill_from(self, source: State) -> dict[str, int]:
        """In the place of `open`: copies `source` into a project without data, whole or not at all."""
        self._load_the_driver()
        with source.reading() as read, self._pool.connection() as connection:
            self._migrate(connection, lambda: None)
            # Every change leaves an audit record.
            if copying.has_rows(connection, audit):
                raise Conflict(
                    f"The project `{self.project}` at {self.server} has data already, and two states cannot be merged; "
                    "to join it, set `state.url` and run `sidecar down` and `sidecar up`, with no move."
                )
            counts = copying.copy_all(read, connection)
            self._pool.commit(connection, self._pool.listener.notice(self._schema(), [_EVERYTHING]))
        self._mark_superseded()
        return counts

    def _mark_superseded(self) -> None:
        with suppress(OSError):
            superseded_marker(self.path).touch()

    def _load_the_driver(self) -> None:
        try:
            from sidecar.team.connections import Server
            from sidecar.team.listener import ChangeListener, ListenerCallbacks
            from sidecar.team.pool import Pool
        except ImportError:
            raise StateUnavailable(
                "`state.url` needs the PostgreSQL driver; in Sidecar's clone, run "
                "`pipx install --force '.[postgres]'`, then `sidecar down` and `sidecar up`."
            ) from None
        server = Server(self._team.url)
        listener = ChangeListener(
            server,
            self.member.site,
            ListenerCallbacks(self._prepared, self._begin, self._take_in, self._connection_changed),
        )
        self._pool = Pool(server, listener, self._schema, self.member)
        self.server = server.name

    def _schema(self) -> str:
        self.project = self.project or self._team.project()
        return schema_of(self.project)

    @property
    def _name(self) -> str:
        return f"The schema {self._schema()} at {self.server}"

    def _prepared(self) -> "TimedConnection":
        """The listener's connection, once the schema is as this release needs it."""
        with ExitStack() as stack:
            session = stack.enter_context(closing(self._pool.server.connect(self._schema())))
            (has_tables,) = session.last_row("SELECT to_regclass('alembic_version') IS NOT NULL")
            if not has_tables or self._known[-1] not in session.last_row(_REVISION_AND_TIME):
                with self._pool.connection() as connection:
                    self._migrate(connection, self._before_creating)
                    connection.commit()
            self._may_create = False
            self._mark_superseded()
            stack.pop_all()
        return session

    def _migrate(self, connection: Connection, before_creating: Callable[[], None]) -> None:
        self._pool.session_of(connection).last_row(f"BEGIN; {write_lock(self._schema())}")
        revision = revision_of(connection)
        if revision == "":
            raise StateUnavailable(f"{self._name} holds tables that Sidecar did not make; set another `state.project`.")
        self._refuse_if_unknown(revision, self._known)
        if revision is None:
            before_creating()
        elif revision != self._known[-1]:
            self._save_before_migrating(connection, revision)
        if revision != self._known[-1]:
            bring_up_to_date(connection, self._schema(), self.migrations)

    def _save_before_migrating(self, connection: Connection, revision: str) -> None:
        copy = self.path.with_name(f"team.db.schema-{revision}")
        try:
            copying.save_older(connection, revision, self.migrations, copy)
        except (OSError, DBAPIError) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if not isinstance(cause, OSError | sqlite3.Error):
                raise
            raise StateUnavailable(
                f"{self._name} is migrated only once {copy} holds its copy, which failed ({cause}); make room there."
            ) from None

    def _before_creating(self) -> None:
        if not self._may_create:
            raise StateUnavailable(
                f"{self._name} is not there; restore it, or run `sidecar down` and `sidecar up` to start afresh."
            )
        self._team.before_creating()

    def _refuse_if_away(self) -> None:
        self.wait_for_first_attempt()
        if fault := self._refusal or self._pool.listener.fault:
            raise StateUnavailable(fault)

    @contextmanager
    def _begun(self, begin: str) -> Iterator[Connection]:
        """A connection may have died in the pool, which shows only now and does no harm."""
        for is_last_try in (False, True):
            self._refuse_if_away()
            with self._pool.connection() as connection:
                session = self._pool.session_of(connection)
                try:
                    self._begin(session, begin)
                except Exception:
                    if session.closed and not is_last_try:
                        continue
                    raise
                yield connection
                return

    def _begin(self, session: "TimedConnection", begin: str = "") -> None:
        """Each transaction sets the clock, and finds out if a newer Sidecar has migrated the schema."""
        asked_at = steady()
        revision, moment = session.last_row(f"{begin}; {_REVISION_AND_TIME}") or (None, 0.0)
        if revision != self._known[-1]:
            self._pool.listener.doubt()
            self._refuse_if_unknown(revision, self._known)
            raise StateUnavailable(f"{self._name} is being migrated; try again in a moment.")
        self._clock.set(moment, asked_at)

    def _take_in(self, topics: Collection[str] | None) -> None:
        self.writes = next(self._counting)
        super()._take_in(None if topics is None or _EVERYTHING in topics else topics)
        self._announce_write()

    def _connection_changed(self) -> None:
        if self.is_current:
            self._announce_return()
        else:
            self._announce_write()

    def _announce_write(self) -> None:
        self.writes = next(self._counting)
        if self.is_usable:
            super()._announce_write()
