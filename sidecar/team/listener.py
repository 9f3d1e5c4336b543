"""A daemon's one standing connection to a shared database: it hears of others' writes, and shows that it is alive.

It alone decides that the database is gone, and brings it back. What was said meanwhile is lost, so each new connection
begins by telling the daemon that anything may have changed.
"""

import logging
import secrets
import selectors
import socket
import threading
from collections import deque
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import dataclass

from sidecar.errors import SidecarError
from sidecar.store.state.database import STOPPING, StateUnavailable
from sidecar.system.clock import steady
from sidecar.team.connections import Error, Server, TimedConnection
from sidecar.team.schema import lock_number

_log = logging.getLogger(__name__)

_PING_SECONDS = 5
_FIRST_RETRY_SECONDS = 0.1
# The pause between attempts to connect doubles up to this.
LONGEST_RETRY_SECONDS = 3
# How long a change of rights waits for the other daemons to take it in.
ANSWER_SECONDS = 2
_STOPPING_SECONDS = 2
# Words of a notice, beside its topics: one asks each daemon to say when it has taken it in, and the other says so.
_ASKS = "?"
_ANSWERS = "!"


@dataclass(frozen=True)
class ListenerCallbacks:
    """What the listener has done on its thread. `take_in` is given the topics that others wrote on, or None for all."""

    prepare: Callable[[], TimedConnection]
    check: Callable[[TimedConnection], None]
    take_in: Callable[[Collection[str] | None], None]
    on_change: Callable[[], None]


class ChangeListener:
    """While `fault` is None, transactions may begin. `is_current` follows once all that was missed has been read."""

    def __init__(self, server: Server, site: str, callbacks: ListenerCallbacks) -> None:
        self._server = server
        self._site = site
        self._callbacks = callbacks
        self._id = secrets.token_hex(8)
        self._thread = threading.Thread(target=self._run, name="state-listener", daemon=True)
        self._stopping = threading.Event()
        self._wake_sender, self._wake_receiver = socket.socketpair()
        self._wake_sender.setblocking(False)
        self._doubts_memory = False
        self._answered = threading.Condition()
        self._awaited: dict[str, set[int]] = {}
        self._schema = ""
        self._pid = 0
        self.fault: str | None = f"PostgreSQL at {server.name} has not answered yet; try again in a moment."
        self.is_current = False
        self.lost_at = 0.0
        self.has_tried = threading.Event()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """A thread that is stuck in connecting is left to end by itself."""
        self._stopping.set()
        self.fault = STOPPING
        self.doubt()
        if self._thread.ident is None:
            self._wake_sender.close()
            self._wake_receiver.close()
        elif self.is_current:
            self._thread.join(_STOPPING_SECONDS)

    def watches_this_thread(self) -> bool:
        """It cannot watch its own, nor any before it has started."""
        return self._thread.ident not in (None, threading.get_ident())

    def doubt(self, *, memory: bool = False) -> None:
        """Has the server asked at once whether it is there, and with `memory` has everything read again."""
        self._doubts_memory |= memory
        with suppress(OSError):
            self._wake_sender.send(b".")

    def notice(self, schema: str, topics: Collection[str]) -> str:
        """A statement that tells the others of the transaction around it, if that has written anything."""
        words = " ".join([self._id, *topics])
        return f"SELECT pg_notify('{schema}', '{words}') WHERE pg_current_xact_id_if_assigned() IS NOT NULL"

    def present(self, session: TimedConnection) -> dict[int, int]:
        """For the connection of each daemon that is here, the `lock_number` of its site."""
        return dict(
            session.execute(
                "SELECT pid, objid::bigint FROM pg_locks WHERE locktype = 'advisory' AND classid::bigint = %s AND "
                "objsubid = 2 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())",
                [lock_number(self._schema)],
            ).fetchall()
        )

    def ask_others(self, session: TimedConnection) -> str | None:
        """Gives the word for `wait_for_answers`, if anyone else is here. Each answers after all earlier notices."""
        others = self.present(session).keys() - {self._pid}
        if not others:
            return None
        word = secrets.token_hex(8)
        self._awaited[word] = others
        try:
            session.execute("SELECT pg_notify(%s, %s)", [self._schema, f"{self._id} {_ASKS}{word}"])
        except BaseException:
            del self._awaited[word]
            raise
        return word

    def wait_for_answers(self, word: str) -> None:
        """A daemon that gives none is cut off, and stops trusting its memory as soon as it finds that out."""
        with self._answered:
            self._answered.wait_for(lambda: not self._awaited[word], ANSWER_SECONDS)
            del self._awaited[word]

    def _run(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        with closing(self._wake_sender), closing(self._wake_receiver):
            while not self._stopping.is_set():
                try:
                    with closing(self._callbacks.prepare()) as session:
                        self._serve(session)
                    fault = STOPPING
                except (Error, OSError) as error:
                    fault = self._server.explain(error)
                except SidecarError as error:
                    fault = str(error)
                except Exception as error:
                    _log.exception("Unexpected failure in the link to PostgreSQL")
                    fault = f"The link to PostgreSQL failed ({type(error).__name__}); `sidecar logs` has the details."
                pause = _FIRST_RETRY_SECONDS if self.is_current else min(2 * pause, LONGEST_RETRY_SECONDS)
                self._go_down(fault)
                self._stopping.wait(pause)

    def _go_down(self, fault: str) -> None:
        was_current, self.is_current = self.is_current, False
        before, self.fault = self.fault, STOPPING if self._stopping.is_set() else fault
        self.lost_at = steady()
        self.has_tried.set()
        if self.fault not in (before, STOPPING):
            _log.warning("%s", fault)
        if was_current:
            self._callbacks.on_change()

    def _serve(self, session: TimedConnection) -> None:
        heard: deque[tuple[int, str]] = deque()
        session.add_notify_handler(lambda notice: heard.append((notice.pid, notice.payload)))
        self._join(session)
        with selectors.DefaultSelector() as selector:
            selector.register(session.fileno(), selectors.EVENT_READ)
            selector.register(self._wake_receiver, selectors.EVENT_READ)
            while not self._stopping.is_set():
                # Any statement brings in the notices that have arrived.
                self._callbacks.check(session)
                if heard or self._doubts_memory:
                    self._take_in(session, [heard.popleft() for _ in range(len(heard))])
                if not heard and any(key.fileobj is self._wake_receiver for key, _ in selector.select(_PING_SECONDS)):
                    self._wake_receiver.recv(4096)

    def _join(self, session: TimedConnection) -> None:
        self._schema, self._pid = session.last_row("SELECT current_schema(), pg_backend_pid()")
        # A daemon that is frozen stops pinging, and so loses its presence as a dead one does.
        session.last_row(
            f"SET idle_session_timeout = '{6 * _PING_SECONDS}s'; LISTEN \"{self._schema}\"; "
            f"SELECT pg_advisory_lock_shared({lock_number(self._schema)}, {lock_number(self._site)})"
        )
        self._callbacks.check(session)
        if self._stopping.is_set():
            raise StateUnavailable(STOPPING)
        self.fault = None
        self._callbacks.take_in(None)
        self.is_current = True
        self.has_tried.set()
        _log.info("The state is in PostgreSQL at %s, schema %s", self._server.name, self._schema)
        self._callbacks.on_change()

    def _take_in(self, session: TimedConnection, notices: list[tuple[int, str]]) -> None:
        words = {(pid, word) for pid, text in notices if not text.startswith(self._id) for word in text.split()}
        answers = [(pid, word[1:]) for pid, word in words if word.startswith(_ANSWERS)]
        with self._answered:
            for pid, word in answers:
                self._awaited.get(word, set()).discard(pid)
            self._answered.notify_all()
        doubts_memory, self._doubts_memory = self._doubts_memory, False
        if doubts_memory or len(words) > len(answers):
            self._callbacks.take_in(None if doubts_memory else {word for _, word in words})
        for _, word in words:
            if word.startswith(_ASKS):
                session.execute("SELECT pg_notify(%s, %s)", [self._schema, _ANSWERS + word[1:]])
