"""Connections to PostgreSQL that never wait without end, and words for their failures that never hold the password.

Only this module imports psycopg. It, `listener.py` and `pool.py` are imported only when `state.url` is set.

A statement may take long as long as the server answers the listener. Once it does not, all that waits is given up.
"""

import re
import time
from collections.abc import Callable, Generator
from typing import Any

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import TupleRow

from sidecar.store.state.database import StateUnavailable
from sidecar.text import clip, one_line

Error = psycopg.Error
LOCK_SECONDS = 15

_OLDEST_VERSION = 14
# The URL may override these.
DEFAULTS = {
    "connect_timeout": 4,
    "application_name": "sidecar",
    "keepalives_idle": 30,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
# The keepalives have the server drop a machine that has vanished, and so free its locks.
_SESSION = sql.SQL(
    f"SET search_path = {{}}; SET extra_float_digits = 3; SET lock_timeout = '{LOCK_SECONDS}s'; "
    "SET default_transaction_isolation = 'read committed'; "
    "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3; "
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
)
# How long the server may be silent on the listener's connection, or on a new one.
FIRST_ANSWER_SECONDS = 4


class TimedConnection(psycopg.Connection[TupleRow]):
    """While an answer is awaited, `gives_up` is asked ten times a second, and told how long the server was silent."""

    born = 0.0
    gives_up: Callable[[float], bool] = staticmethod(lambda silence: silence > FIRST_ANSWER_SECONDS)

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return super().wait(self._watched(gen), *arguments, **options)
        except TimeoutError:
            self.pgconn.finish()
            raise psycopg.OperationalError("it does not answer") from None

    def last_row(self, statements: str) -> TupleRow:
        """Runs several statements in one round trip."""
        cursor = self.execute(statements.encode())
        while cursor.nextset():
            continue
        return cursor.fetchone() or ()

    def _watched(self, steps: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        heard = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if ready:
                    heard = time.monotonic()
                elif self.gives_up(time.monotonic() - heard):
                    raise TimeoutError
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


class Server:
    """`name` is fit to show."""

    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # Its words may quote the password.
            raise StateUnavailable(
                "`state.url` is not a URL that PostgreSQL takes; write it as postgresql://USER:PASSWORD@HOST/DATABASE, "
                "with special characters percent-encoded."
            ) from None
        self._parameters: dict[str, Any] = {**DEFAULTS, **given, "client_encoding": "UTF8"}
        self._secrets = [str(given[name]) for name in ("password", "sslpassword") if given.get(name)]
        port = f":{given['port']}" if given.get("port") else ""
        self.name = f"{given.get('host') or 'localhost'}{port}/{given.get('dbname', '')}".rstrip("/")

    def connect(self, schema: str) -> TimedConnection:
        session = TimedConnection.connect(autocommit=True, prepare_threshold=None, **self._parameters)
        try:
            self._refuse_if_unfit(session)
            session.execute(_SESSION.format(sql.Identifier(schema)))
        except BaseException:
            session.close()
            raise
        return session

    def cause(self, error: BaseException | None) -> str:
        """The server's or the driver's own words, without the details that could quote a row."""
        words = str(error).strip().partition("\n")[0]
        if isinstance(error, Error):
            words = error.diag.message_primary or words
        words = one_line(re.sub(r"^.*failed: +(FATAL: +)?", "", words)).rstrip(".")
        for secret in self._secrets:
            words = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "(hidden)", words)
        return clip(words, 300)

    def explain(self, error: BaseException | None) -> str:
        code = getattr(error, "sqlstate", None) or ""
        cause = self.cause(error)
        if code == "55P03":
            advice = "another daemon has been writing for too long, so try again"
        elif code == "42501":
            advice = "grant its user CREATE on the database, or the use of the project's schema"
        elif "no password supplied" in cause:
            advice = "put the password in ~/.pgpass, which must have the mode 0600, or in `state.url`"
        elif re.search("certificate|sslmode|support SSL", cause):
            advice = "check the host, `sslmode` and `sslrootcert` in `state.url`, and restart the daemon if it runs"
        elif re.search("password|authentication|pg_hba|(role|database) .* does not exist", cause):
            advice = "check `state.url`, and restart the daemon if it runs"
        else:
            advice = "check the server and the network, then try again"
        return f"PostgreSQL at {self.name} cannot be used ({cause}); {advice}."

    def _refuse_if_unfit(self, session: TimedConnection) -> None:
        if session.info.server_version < _OLDEST_VERSION * 10_000:
            raise StateUnavailable(f"PostgreSQL at {self.name} is too old; use version {_OLDEST_VERSION} or later.")
        if (encoding := session.info.parameter_status("server_encoding")) != "UTF8":
            raise StateUnavailable(
                f"The database {self.name} is in {encoding}, which cannot hold every text; "
                "make one with `createdb -E UTF8 -T template0`."
            )
