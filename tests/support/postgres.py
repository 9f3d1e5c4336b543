"""A throw-away PostgreSQL server, a relay that can hang or cut the way to it, and the switch between the databases.

With TEST_DATABASE=postgres, the services and daemons of all tests keep their state in PostgreSQL.
"""

import contextlib
import json
import os
import secrets
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
import threading
from pathlib import Path

import psycopg
import pytest

from sidecar.store.state.database import State
from sidecar.store.state.member import Member
from sidecar.store.state.migrate import MIGRATIONS
from sidecar.store.state.tables import metadata
from sidecar.team import connections as server_module
from sidecar.team import membership
from sidecar.team.postgres import SharedState, Team
from tests.support.ports import free_port
from tests.support.project import wait_until

ON_POSTGRES = os.environ.get("TEST_DATABASE") == "postgres"
sqlite_only = pytest.mark.skipif(ON_POSTGRES, reason="it is about the file state.db")
in_the_first_run = pytest.mark.skipif(ON_POSTGRES, reason="it chooses its own databases, in the other run")
# What takes away the guard on the audit log.
UNGUARD = (
    "DROP TRIGGER audit_append_only ON audit;"
    if ON_POSTGRES
    else "DROP TRIGGER audit_no_update; DROP TRIGGER audit_no_delete; DROP TRIGGER audit_no_replace;"
)
PASSWORD = "s3cret-of-the-team"
_IN_CI = os.environ.get("CI") == "true"


def programs():
    """The folder that holds `initdb` and `postgres`, or None. Debian keeps it off the path."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


class Postgres:
    """`with Postgres() as server` gives a running one. Its user needs a password, and is no superuser."""

    def __init__(self, *, fsync=False):
        self._fsync = "on" if fsync else "off"
        self._process = None
        self._as_user = {}
        self.port = None

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="sidecar-postgres-"))
        try:
            self._make()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop(crash=True)
        shutil.rmtree(self._folder)

    @property
    def url(self):
        return self.url_at(self.port)

    def url_at(self, port):
        return f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/brain"

    def start(self):
        """On the same port as before, if it has run before."""
        is_first = self.port is None
        for _ in range(20):
            self.port = free_port() if is_first else self.port
            options = f"listen_addresses=127.0.0.1 unix_socket_directories= fsync={self._fsync} shared_buffers=16MB"
            arguments = [f"--{option}" for option in (*options.split(), f"port={self.port}")]
            self._process = self._run("postgres", *arguments)
            wait_until(lambda: self._process.poll() is not None or self._is_ready(), 120)
            if self._process.poll() is None:
                return
        raise AssertionError((self._folder / "log").read_text())

    def stop(self, *, crash=False):
        if self._process is not None:
            self._process.send_signal(signal.SIGQUIT if crash else signal.SIGINT)
            self._process.wait(120)
            self._process = None

    def restart(self, *, crash=False):
        self.stop(crash=crash)
        self.start()

    def sql(self, statements, project=None, database="brain"):
        """Runs them as the superuser, in the project's schema, and gives the first one's rows."""
        address = {"host": "127.0.0.1", "port": self.port, "user": "admin", "dbname": database}
        with psycopg.connect(**address, autocommit=True, options=f"-c search_path=sidecar_{project}") as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else None

    def _make(self):
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            import pwd  # Windows has none.

            user = pwd.getpwnam("nobody")
            self._as_user = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            os.chown(self._folder, user.pw_uid, user.pw_gid)
        made = self._run("initdb", "--no-sync", "--username=admin", "--encoding=UTF8", "--locale=C", "--auth=trust")
        assert made.wait() == 0, (self._folder / "log").read_text()
        (self._folder / "data/pg_hba.conf").write_text("host all admin all trust\nhost all all all scram-sha-256\n")
        self.start()
        self.sql(f"CREATE ROLE team LOGIN PASSWORD '{PASSWORD}'", database="postgres")
        # Most real databases sort by a language's rules, which Sidecar must not depend on.
        creation = "CREATE DATABASE brain OWNER team TEMPLATE template0"
        try:
            self.sql(f"{creation} LOCALE_PROVIDER icu ICU_LOCALE 'en-US'", database="postgres")
        except psycopg.Error:
            self.sql(creation, database="postgres")

    def _run(self, program, *arguments):
        with open(self._folder / "log", "ab") as log:
            command = [programs() / program, "-D", self._folder / "data", *arguments]
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen(command, cwd=self._folder, env={"LC_ALL": "C"}, **streams, **self._as_user)

    def _is_ready(self):
        """Read from its own file, so that nothing is sent to a port that another program may have taken."""
        with contextlib.suppress(FileNotFoundError):
            lines = (self._folder / "data/postmaster.pid").read_text().split()
            return lines[:1] == [str(self._process.pid)] and lines[-1] == "ready"
        return False


class Relay:
    """Stands between clients and a server. `mode` is `pass`, `hang` or `refuse`.

    With `loses_a_commit`, the next commit of a write reaches the server, and its connection is cut before the answer.
    """

    def __init__(self, server):
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._peers = {}
        self._doomed = set()
        self.url = server.url_at(self._listener.getsockname()[1])
        self.mode = "pass"
        self.loses_a_commit = False

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.mode = None
        self._thread.join()
        for each in [self._listener, *self._peers]:
            each.close()

    def _run(self):
        while mode := self.mode:
            while mode == "refuse" and self._peers:
                self._cut(next(iter(self._peers)))
            for ready in select.select([] if mode == "hang" else [self._listener, *self._peers], [], [], 0.02)[0]:
                if self.mode != mode:
                    break
                if ready is self._listener:
                    self._accept()
                elif ready in self._peers:
                    self._forward(ready)

    def _accept(self):
        client = self._listener.accept()[0]
        server = socket.socket()
        if self.mode == "refuse" or server.connect_ex(("127.0.0.1", self._server.port)):
            client.close()
            server.close()
            return
        self._peers |= {client: server, server: client}
        for each in (client, server):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def _forward(self, source):
        with contextlib.suppress(OSError):
            data = source.recv(1 << 16)
            if data and source not in self._doomed:
                if self.loses_a_commit and b"; COMMIT" in data:
                    self.loses_a_commit = False
                    self._doomed.add(self._peers[source])
                self._peers[source].sendall(data)
                return
        self._cut(source)

    def _cut(self, end):
        for each in (end, self._peers[end]):
            del self._peers[each]
            each.close()


def new_project():
    return f"p{secrets.token_hex(6)}"


@pytest.fixture(scope="session")
def postgres():
    """One server for all tests, which must leave it running. Each takes a `new_project()`."""
    if programs() is None and not _IN_CI:
        pytest.skip("PostgreSQL is not installed")
    assert programs(), "CI must install PostgreSQL"
    with Postgres() as server:
        yield server


@pytest.fixture
def new_database(request, fresh_database):
    """Makes an empty database of the kind under test, which `state_at` then opens by a path."""

    def make(folder):
        if not ON_POSTGRES:
            return shutil.copy(fresh_database, folder / "state.db")
        return shared_database(folder, request.getfixturevalue("postgres").url, new_project())

    return make


def shared_database(folder, url, project, member=""):
    """Writes down the way to a project for `state_at`. With no `member`, names get no suffix."""
    folder.mkdir(exist_ok=True)
    (folder / "team.json").write_text(json.dumps([url, project, member]))
    return folder / "state.db"


def state_at(path, clock=None, **options):
    """It is open, and has tried to connect. With no `clock` it has the real one."""
    options |= {"clock": clock} if clock else {}
    if path.with_name("team.json").exists():
        url, project, member = json.loads(path.with_name("team.json").read_text())
        state = SharedState(path, Team(url, Member(member, f"the key in {path}"), lambda: project), **options)
    else:
        state = State(path, **options)
    state.open()
    wait_until(lambda: not state.is_connecting, 120)
    return state


@pytest.fixture(scope="session")
def fresh_database(tmp_path_factory):
    with contextlib.closing(state_at(tmp_path_factory.mktemp("state") / "state.db")) as state:
        return state.path


@pytest.fixture(autouse=True)
def either_database(request, home, monkeypatch):
    """Points the daemon of the `project` fixture at PostgreSQL, as a member whose agents keep their plain names."""
    if "start" in request.fixturenames:
        _begin_with_a_copy(request.getfixturevalue("fresh_database"), monkeypatch)
    if ON_POSTGRES or "postgres" in request.fixturenames:
        _be_patient(monkeypatch)
    if not ON_POSTGRES or "project" not in request.fixturenames:
        return
    monkeypatch.setenv("SIDECAR_STATE_URL", request.getfixturevalue("postgres").url)
    monkeypatch.setenv("SIDECAR_STATE_PROJECT", new_project())
    location = request.getfixturevalue("project").location
    location.make_state_folder()
    (location.state / "seat.json").write_text(json.dumps(membership.saved_membership(location) | {"member": ""}))


def _begin_with_a_copy(fresh_database, monkeypatch):
    """Running every migration for each daemon in this process would take a fifth of its test's time."""
    prepare = State.prepare

    def prepare_a_copy(state):
        if state.migrations == MIGRATIONS and not os.path.lexists(state.path):
            shutil.copy(fresh_database, state.path)
        prepare(state)

    monkeypatch.setattr(State, "prepare", prepare_a_copy)


def _be_patient(monkeypatch):
    """A slow machine must not pass for a server that hangs, and one that is back is found soon."""
    monkeypatch.setattr("sidecar.team.postgres.PROMPT_SECONDS", 60)
    monkeypatch.setattr("sidecar.team.listener.LONGEST_RETRY_SECONDS", 0.1)
    monkeypatch.setattr(server_module, "FIRST_ANSWER_SECONDS", 60)
    monkeypatch.setitem(server_module.DEFAULTS, "connect_timeout", 60)


def query(path, statements):
    """Runs SQL behind the back of whatever has the state at `path`, and gives the first statement's rows."""
    if not ON_POSTGRES:
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
            first, *_ = [database.execute(each).fetchall() for each in statements.split(";")]
            return first
    if path.with_name("team.json").exists():
        url, project, _ = json.loads(path.with_name("team.json").read_text())
    else:
        url, project = os.environ["SIDECAR_STATE_URL"], os.environ["SIDECAR_STATE_PROJECT"]
    with psycopg.connect(url, autocommit=True, options=f"-c search_path=sidecar_{project}") as database:
        cursor = database.execute(statements)
        return cursor.fetchall() if cursor.description else None


def stored_bytes(path):
    """All that the database holds, for showing that a secret is not among it."""
    if not ON_POSTGRES:
        return b"".join(file.read_bytes() for file in (path, path.with_name("state.db-wal")) if file.exists())
    return repr([query(path, f"SELECT * FROM {table}") for table in metadata.tables]).encode()


@pytest.fixture
def team(postgres, tmp_path):
    from tests.support.team import Team  # It imports this module.

    with Team(postgres, tmp_path) as members:
        yield members
