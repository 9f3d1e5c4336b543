"""Opens the state database and hands out transactions.

A write is on the disk when its `with` block ends. A database that is damaged, foreign or newer than this release is
refused and left as it is: every transaction then raises `StateUnavailable`, and `problem` says why. One that
only could not be opened, as on a full disk, fails likewise until a later `open` succeeds.
"""

import logging
import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Coroutine, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import Connection, QueuePool, create_engine
from sqlalchemy.exc import DatabaseError, IntegrityError, ProgrammingError

from sidecar.api.state import StateReport
from sidecar.errors import SidecarError
from sidecar.signals import Signal
from sidecar.store.state.member import ALONE
from sidecar.store.state.migrate import MIGRATIONS, known_revisions, revision_of, upgrade
from sidecar.store.state.storable import with_storable_texts
from sidecar.system.in_use import move
from sidecar.system.sqlite_address import sqlite_address

_log = logging.getLogger(__name__)

STOPPING = "The daemon is stopping; try again in a moment."

_BUSY_SECONDS = 10
# Checking every page of a larger file would hold up the start; damage there shows when the page is read.
_LARGEST_CHECKED_AT_START = 32 * 1024 * 1024
_PASSING = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_BUSY", "SQLITE_READONLY")
_KEPT = "Sidecar has left it as it is, so restore a backup, or run `sidecar down` and move it away to start afresh"

T = TypeVar("T")


class StateUnavailable(SidecarError):
    """The state database cannot be read or written; nothing was changed, unless this is an `OutcomeUnknown`."""


class OutcomeUnknown(StateUnavailable):
    """The answer to a commit was lost, so the change may or may not have been made."""


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """An empty, private file, which becomes `target` only if the block ends well."""
    partial = target.with_name(f"{target.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(0o600)
    try:
        yield partial
        move(partial, target)
    finally:
        partial.unlink(missing_ok=True)


class State:
    """The database of one daemon, in SQLite. `SharedState` is a team's, and fills in what concerns other daemons.

    Safe to use from any thread. Everything here blocks, so keep it off the event loop.
    """

    is_shared = False
    member = ALONE

    def __init__(self, path: Path, clock: Callable[[], float] = time.time, migrations: Path = MIGRATIONS) -> None:
        self.path = path
        self.writes = 0
        # After every write, by any daemon. A listener must start no transaction.
        self.written: Signal[()] = Signal()
        # By topic, when another daemon may have written on it. A listener may read, but not write or wait.
        self.news: defaultdict[str, Signal[()]] = defaultdict(Signal)
        # When the database can be reached again.
        self.returned: Signal[()] = Signal()
        self.now = clock
        self.migrations = migrations
        engine = create_engine("sqlite://", creator=self._connect, poolclass=QueuePool, max_overflow=-1)
        self._engine = with_storable_texts(engine)
        self._one_writer = threading.Lock()
        self._refusal: str | None = None
        self._last_failure: str | None = None
        self._obstacle: str | None = None
        self._opener: int | None = None

    @property
    def is_usable(self) -> bool:
        """False is for good. A database that is only out of reach is still usable."""
        return self._refusal is None

    @property
    def is_current(self) -> bool:
        """Whether the database has been read, and every write since heard of, so that memory can be trusted."""
        return self._obstacle is None

    @property
    def must_reopen(self) -> bool:
        """Whether `open` failed for a cause that may pass. A team's database reconnects by itself."""
        return self.is_usable and self._obstacle is not None

    @property
    def is_connecting(self) -> bool:
        """Whether the first attempt to reach the database is still under way."""
        return False

    @property
    def problem(self) -> str | None:
        """Why the database was refused, or why it last failed if no write has succeeded since."""
        return self._refusal or self._obstacle or self._last_failure

    def described(self) -> StateReport:
        return StateReport("sqlite", self.path, self.is_usable and self.is_current)

    def open(self) -> None:
        """Creates or migrates the database if need be. It does not raise; see `is_usable` and `is_current`."""
        if self._refusal:
            return
        self._opener = threading.get_ident()
        try:
            self.prepare()
            if self._obstacle:
                self._take_in(None)
                self._obstacle = None
                self._announce_return()
        except (StateUnavailable, OSError, sqlite3.Error) as error:
            self._fail_to_open(error)
        except Exception as error:
            _log.exception("Unexpected failure while opening the state database")
            self.refuse(f"{self.path} could not be opened ({error!r}) and is unchanged; please report it.")
        finally:
            self._opener = None

    def refuse(self, reason: str) -> None:
        self._refusal = reason
        self._engine.pool.dispose()
        _log.error("%s", reason)

    def wait_for_first_attempt(self) -> None:
        """Returns once `is_connecting` is false."""

    def close(self) -> None:
        with self._one_writer:
            self._refusal = self._refusal or STOPPING
            self._engine.pool.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A consistent view, which waits for no writer."""
        with self._connected() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[Connection]:
        """One transaction, rolled back if the block raises. Writers take turns, so never nest two.

        A write that is not `durable` survives kill -9, but maybe not a power cut.
        """
        with self._one_writer, self._connected() as connection:
            connection.exec_driver_sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()
            self.writes += 1
            self._last_failure = None
        self._announce_write()

    async def promptly(self, look_up: Coroutine[Any, Any, T]) -> T:
        """For what goes with a brain or the status. It raises `StateUnavailable` before it waits long for a server."""
        return await look_up

    def tell(self, topic: str) -> None:
        """Within `writing`: has the other daemons emit their `news` of `topic`, once the write is done."""

    def wait_for_others(self) -> None:
        """Returns when the other daemons have taken in this one's writes, or have had time enough."""

    def absent(self, connection: Connection, sites: Collection[str]) -> set[str]:
        """Those of `sites` whose daemons are not connected."""
        return set(sites) - {self.member.site}

    def copy_to(self, target: Path) -> None:
        """Saves a consistent copy, which appears whole or not at all."""
        with staged(target) as partial, closing(self._connect()) as source, closing(sqlite3.connect(partial)) as copy:
            source.backup(copy)

    @property
    def _name(self) -> str:
        return str(self.path)

    def _fail_to_open(self, error: Exception) -> None:
        reason = str(error) if isinstance(error, StateUnavailable) else self._explain(error)
        cause = getattr(error.__cause__, "orig", error)
        if not isinstance(cause, OSError) and not getattr(cause, "sqlite_errorname", "").startswith(_PASSING):
            self.refuse(reason)
        elif reason != self._obstacle:
            self._obstacle = reason
            _log.error("%s", reason)
        self._engine.pool.dispose()

    def _take_in(self, topics: Collection[str] | None) -> None:
        """None stands for all topics."""
        for topic, signal in list(self.news.items()):
            if topics is None or topic in topics:
                signal.emit()

    def _announce_return(self) -> None:
        self._last_failure = None
        self.returned.emit()
        self._announce_write()

    def _announce_write(self) -> None:
        self.written.emit()

    def prepare(self) -> None:
        """The work of `open`: makes the file, checks it and migrates it. It raises what goes wrong."""
        if not self.path.exists():
            self.path.touch(0o600)
        known = known_revisions(self.migrations)
        with self.reading() as connection:
            revision = revision_of(connection)
            self._refuse_if_unknown(revision, known)
            if revision != known[-1] or self.path.stat().st_size <= _LARGEST_CHECKED_AT_START:
                self._refuse_if_damaged(connection)
        if revision == known[-1]:
            return
        if revision is not None:
            copy = self.path.with_name(f"{self.path.name}.schema-{revision}")
            self.copy_to(copy)
            _log.info("Migrating %s to schema %s; its copy is %s", self.path, known[-1], copy.name)
        with self._connected() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.writing() as connection:
            upgrade(connection, self.migrations)

    def _refuse_if_unknown(self, revision: str | None, known: list[str]) -> None:
        if revision == "":
            raise StateUnavailable(f"{self.path} is not a database that Sidecar made; {_KEPT}.")
        if revision is not None and revision not in known:
            raise StateUnavailable(
                f"{self._name} was written by a newer Sidecar (schema {revision}, and this one knows up to "
                f"{known[-1]}); upgrade Sidecar, then run `sidecar up`."
            )

    def _refuse_if_damaged(self, connection: Connection) -> None:
        verdict = str(connection.exec_driver_sql("PRAGMA quick_check(1)").scalar())
        if verdict != "ok":
            raise StateUnavailable(f"{self.path} is damaged ({verdict.splitlines()[-1]}); {_KEPT}.")

    def _connect(self) -> sqlite3.Connection:
        # `mode=rw`: a file that was removed under the daemon must not come back empty.
        address = sqlite_address(self.path.absolute(), "mode=rw")
        connection = sqlite3.connect(address, _BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        try:
            # Each write empties the other connections' caches, so large ones would hold memory for little.
            connection.executescript("PRAGMA foreign_keys = ON; PRAGMA fullfsync = ON; PRAGMA cache_size = -256")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        if self._refusal:
            raise StateUnavailable(self._refusal)
        if self._obstacle and self._opener != threading.get_ident():
            raise StateUnavailable(self._obstacle)
        try:
            with self._engine.connect() as connection:
                yield connection
        except (IntegrityError, ProgrammingError):
            raise
        except DatabaseError as error:
            self._last_failure = self._explain(error.orig)
            raise StateUnavailable(self._last_failure) from error
        finally:
            if self._refusal:  # It was closed while this connection was out.
                self._engine.pool.dispose()

    def _explain(self, error: BaseException | None) -> str:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            return f"{self.path} is damaged ({error}); {_KEPT}."
        return f"{self.path} cannot be used ({error}); check the free space and the permissions, then try again."
