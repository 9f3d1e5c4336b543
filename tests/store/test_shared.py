"""The state in PostgreSQL: its schema, its clock, its texts, and failures of the server or the way to it."""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import event, func, insert, inspect, select

from sidecar.config.settings import checked_url
from sidecar.store.state.database import OutcomeUnknown, State, StateUnavailable
from sidecar.store.state.migrate import MIGRATIONS, known_revisions
from sidecar.store.state.tables import metadata, spaces
from sidecar.system.clock import steady
from sidecar.team import connections as server_module
from sidecar.team.clock import ServerClock
from tests.support.postgres import PASSWORD, Relay, new_project, shared_database, state_at
from tests.support.project import wait_until

TEXTS = ["a", "B", "_x", "ab", "a b", "Ä", "é", "z\0z", "y\udcff", "\U0001f600", "\uffff"]


@pytest.fixture
def project_name():
    return new_project()


@pytest.fixture
def daemon(postgres, project_name, tmp_path):
    """Opens one more daemon's state on the test's project."""
    with ExitStack() as stack:

        def opened(url=postgres.url, name="a", project=project_name, **options):
            path = shared_database(tmp_path / name, url, project, f"{name}@pc")
            return stack.enter_context(closing(state_at(path, **options)))

        yield opened


def add(state, *new):
    with state.writing() as connection:
        connection.execute(insert(spaces), [{"key": key, "private": True} for key in new])


def keys(state):
    with state.reading() as connection:
        return list(connection.scalars(select(spaces.c.key).where(spaces.c.private).order_by(spaces.c.key)))


def test_daemons_that_start_at_once_make_one_schema_with_the_declared_tables(daemon):
    with ThreadPoolExecutor(3) as threads:
        states = list(threads.map(lambda name: daemon(name=name), "abc"))
    assert [state.problem for state in states] == [None] * 3
    with states[0].reading() as connection:
        found = {name: columns for (_, name), columns in inspect(connection).get_multi_columns().items()}
    for name, table in metadata.tables.items():
        assert {(each["name"], each["nullable"]) for each in found[name]} == {(c.name, c.nullable) for c in table.c}


def test_a_write_is_heard_in_its_own_project_alone(daemon):
    writer, teammate, stranger = daemon(), daemon(name="b"), daemon(name="c", project=new_project())
    heard = []
    teammate.news["news"].subscribe(lambda: heard.append("follower"))
    teammate.written.subscribe(lambda: heard.append("listener"))
    stranger.news["news"].subscribe(lambda: heard.append("stranger"))
    with writer.writing() as connection:
        connection.execute(insert(spaces), {"key": "ours", "private": True})
        writer.tell("news")
    wait_until(lambda: heard[-2:] == ["follower", "listener"])
    assert "stranger" not in heard
    assert (keys(teammate), keys(stranger)) == (["ours"], [])


def test_texts_are_stored_found_sorted_and_folded_as_in_sqlite(daemon, fresh_database, tmp_path):
    def seen(state):
        add(state, *TEXTS)
        with state.reading() as connection:
            found = [connection.scalar(select(func.lower(spaces.c.key)).where(spaces.c.key == each)) for each in TEXTS]
        return keys(state), found

    with closing(state_at(shutil.copy(fresh_database, tmp_path / "state.db"))) as alone:
        in_order, found = seen(alone)
    assert seen(daemon()) == (in_order, found)
    assert in_order == sorted(in_order)
    assert {"z\ufffdz", "y\ufffd", "Ä"} <= set(found)


def test_time_is_the_servers_and_needs_no_query(daemon, postgres, monkeypatch):
    def server_time():
        return postgres.sql("SELECT date_part('epoch', clock_timestamp())")[0][0]

    real_time = time.time
    monkeypatch.setattr(time, "time", lambda: real_time() + 5 * 3600)
    before = server_time()
    state = daemon()
    state.close()
    assert before <= state.now() <= server_time()


def test_a_slow_answer_does_not_set_the_clock_back_but_the_server_can():
    clock = ServerClock()
    clock.set(1000, steady())
    clock.set(990, steady() - 60)
    assert clock.now() >= 1000
    clock.set(-5000, steady())
    assert clock.now() < 0


def test_a_migration_saves_a_copy_first_and_an_older_daemon_stands_back(daemon, tmp_path):
    older = daemon()
    add(older, "early")
    later = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    revision = f"revision = '9000'\ndown_revision = {known_revisions(MIGRATIONS)[-1]!r}\n"
    revision += "from alembic import op\ndef upgrade(): op.execute('UPDATE spaces SET private = false')\n"
    (later / "versions" / "r9000_later.py").write_text(revision)
    newer = daemon(name="b", migrations=later)
    for state in (older, daemon(name="c")):
        with pytest.raises(StateUnavailable, match="by a newer Sidecar"):
            add(state, "late")
    wait_until(lambda: not older.is_current)
    assert keys(newer) == []
    with closing(State(newer.path.with_name(f"team.db.schema-{known_revisions(MIGRATIONS)[-1]}"))) as copy:
        copy.open()
        assert keys(copy) == ["early"]
        assert copy.path.stat().st_mode & 0o077 == 0


def test_a_schema_that_is_foreign_or_has_vanished_is_left_as_it_is(daemon, postgres, project_name):
    state = daemon()
    postgres.sql(f"DROP SCHEMA sidecar_{project_name} CASCADE")
    with pytest.raises(StateUnavailable):
        keys(state)
    wait_until(lambda: "is not there" in state.problem)
    made = f"CREATE SCHEMA sidecar_{project_name} AUTHORIZATION team; CREATE TABLE theirs (x int)"
    postgres.sql(made, project_name)
    assert "tables that Sidecar did not make" in daemon(name="b").problem


def test_a_commit_whose_answer_was_lost_is_not_called_undone(daemon, postgres):
    with Relay(postgres) as relay:
        state = daemon(relay.url)
        relay.loses_a_commit = True
        with pytest.raises(OutcomeUnknown, match="may or may not have been made"):
            add(state, "made")
        assert keys(state) == ["made"]


def test_a_server_that_hangs_fails_the_call_and_is_found_again(daemon, postgres, monkeypatch):
    with Relay(postgres) as relay:
        state = daemon(relay.url)
        with monkeypatch.context() as patch:
            relay.mode = "hang"
            patch.setattr(server_module, "FIRST_ANSWER_SECONDS", 0.1)
            patch.setattr("sidecar.team.pool.DOUBT_SECONDS", 0)
            with pytest.raises(StateUnavailable, match="PostgreSQL at"):
                keys(state)
        assert not state.is_current
        relay.mode = "pass"
        wait_until(lambda: state.is_current)
        add(state, "after")
        assert (keys(state), state.problem) == (["after"], None)


def test_a_connection_that_died_in_the_pool_fails_no_call(daemon, postgres):
    state = daemon()
    with state.reading() as connection:
        pid = connection.scalar(select(func.pg_backend_pid()))
    postgres.sql(f"SELECT pg_terminate_backend({pid}, 60000)")
    assert keys(state) == []


def test_a_connection_that_comes_back_just_as_the_state_closes_is_closed_too(daemon):
    state = daemon()
    with state.reading() as connection:
        session = connection.connection.driver_connection
        event.listen(connection, "rollback", lambda _: state.close())
    assert session.closed


def test_a_crash_of_the_server_keeps_what_was_acknowledged_even_if_it_is_set_to_be_careless(daemon, postgres):
    state = daemon(f"{postgres.url}?options=-c%20synchronous_commit%3Doff")
    postgres.sql("CHECKPOINT")
    add(state, "acknowledged")
    postgres.stop(crash=True)
    try:
        with pytest.raises(StateUnavailable, match=r"PostgreSQL at 127\.0\.0\.1"):
            add(state, "refused")
        wait_until(lambda: not state.is_current)
    finally:
        postgres.start()
    wait_until(lambda: state.is_current)
    assert keys(state) == ["acknowledged"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}-old"), "password authentication failed"),
        (lambda url: url.replace(PASSWORD, f"{PASSWORD}%zz"), "not a URL that PostgreSQL takes"),
        (lambda url: url.replace(f":{PASSWORD}", ""), "put the password in ~/.pgpass"),
        (lambda url: f"{url}?sslmode=verify-full", "`sslmode` and `sslrootcert`"),
        (lambda url: url.replace("/brain", "/absent"), "does not exist); check `state.url`"),
    ],
)
def test_a_wrong_url_is_explained_without_its_password(daemon, postgres, caplog, spoil, words):
    state = daemon(spoil(postgres.url))
    assert words in state.problem
    assert PASSWORD not in f"{state.problem} {state.described()} {caplog.text}"


@pytest.mark.parametrize("url", ["mysql://a:hush@127.0.0.1/b", "postgres://a:p@hush@127.0.0.1", "postgres://a:/hush@h"])
def test_a_url_whose_password_could_leak_is_refused_unquoted(url):
    with pytest.raises(ValueError, match=r"^(?!.*hush)"):
        checked_url(url)


def test_without_the_driver_the_error_says_what_to_install(daemon, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, server_module.__name__)
    with pytest.raises(StateUnavailable, match=r"pipx install --force '\.\[postgres\]'"):
        keys(daemon())
