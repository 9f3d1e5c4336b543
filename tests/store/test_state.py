import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, create_mock_engine, insert, inspect, select

from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.migrate import MIGRATIONS, known_revisions
from sidecar.store.state.tables import metadata, spaces
from tests.support.project import ON_WINDOWS
from tests.support.windows import has_mode_600

NEWEST = known_revisions(MIGRATIONS)[-1]
WRITE_AND_DIE = """
import os, pathlib, sys
import sidecar.team.move_state, sidecar.cli.state
from sidecar.store.state.database import State

state = State(pathlib.Path(sys.argv[1]))
state.open()
with state.writing() as connection:
    connection.exec_driver_sql("INSERT INTO spaces VALUES ('acknowledged', 0)")
print("alembic" in sys.modules or "psycopg" in sys.modules, flush=True)
with state.writing() as connection:
    connection.exec_driver_sql("INSERT INTO spaces VALUES ('unfinished', 0)")
    os.kill(os.getpid(), 9)
"""


def opened(path, **options):
    state = State(path, **options)
    state.open()
    return closing(state)


def query(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return [row[0] for row in database.execute(statement)]


def shape(connection):
    """Every table's columns, keys, constraints and indexes, as the database reports them."""
    found = inspect(connection)
    questions = (found.get_columns, found.get_foreign_keys, found.get_unique_constraints, found.get_indexes)
    return {
        table: [
            found.get_pk_constraint(table),
            found.get_check_constraints(table),
            *(sorted(map(repr, ask(table))) for ask in questions),
        ]
        for table in found.get_table_names()
        if table != "alembic_version"
    }


@pytest.fixture
def path(tmp_path, fresh_database):
    path = tmp_path / ("odd name#%20" if ON_WINDOWS else "odd name?#%20") / "state.db"
    path.parent.mkdir()
    shutil.copy(fresh_database, path)
    with opened(path) as state, state.writing() as connection:
        connection.execute(insert(spaces), {"key": "precious", "private": True})
    return path


@pytest.fixture
def with_revision(tmp_path):
    def migrations(*statements):
        folder = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
        body = "".join(f"    op.execute({statement!r})\n" for statement in statements)
        head = f"from alembic import op\nrevision = '9000'\ndown_revision = {NEWEST!r}\n"
        (folder / "versions" / "r9000_later.py").write_text(f"{head}def upgrade():\n{body}")
        return folder

    return migrations


def test_the_migrations_make_exactly_the_declared_tables(path):
    engine = create_engine("sqlite://")
    with engine.connect() as expected, opened(path) as state, state.reading() as migrated:
        metadata.create_all(expected)
        assert shape(migrated) == shape(expected)
    engine.dispose()


def test_the_file_names_give_the_order_that_alembic_finds():
    revisions = [script.revision for script in ScriptDirectory(str(MIGRATIONS)).walk_revisions()]
    assert revisions[::-1] == known_revisions(MIGRATIONS)


def test_every_table_compiles_for_postgresql():
    statements = []
    engine = create_mock_engine("postgresql://", lambda ddl, _: statements.append(str(ddl.compile(engine))))
    metadata.create_all(engine, checkfirst=False)
    assert sum("CREATE TABLE" in statement for statement in statements) == len(metadata.tables)


def test_a_write_is_synchronous_and_the_file_is_private(path, fresh_database):
    with opened(path) as state:
        for durable, level in ((False, 1), (True, 2)):
            with state.writing(durable=durable) as connection:
                assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == level
    assert query(path, "PRAGMA journal_mode") == ["wal"]
    assert has_mode_600(fresh_database)


def test_kill_9_keeps_what_was_acknowledged_and_an_ordinary_start_needs_no_alembic_or_driver(path):
    died = subprocess.run([sys.executable, "-c", WRITE_AND_DIE, path], capture_output=True, text=True)
    assert (died.returncode, died.stdout) == (9 if ON_WINDOWS else -9, "False\n"), died.stderr
    with opened(path) as state, state.reading() as connection:
        assert {"acknowledged", "unfinished"} & set(connection.scalars(select(spaces.c.key))) == {"acknowledged"}


def test_a_migration_saves_a_copy_first(path, with_revision):
    with opened(path, migrations=with_revision("DELETE FROM spaces WHERE private")) as state:
        assert state.problem is None
    private = "SELECT key FROM spaces WHERE private"
    assert query(path, private) == []
    assert query(path.with_name(f"state.db.schema-{NEWEST}"), private) == ["precious"]


def test_a_migration_that_fails_changes_nothing(path, with_revision):
    before = path.read_bytes()
    with opened(path, migrations=with_revision("DROP TABLE grants", "DROP TABLE absent")) as state:
        assert not state.is_usable
    assert path.read_bytes() == before


def overwrite_a_page(path):
    (page,) = query(path, "SELECT rootpage FROM sqlite_master WHERE name = 'spaces'")
    with open(path, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: query(path, "UPDATE alembic_version SET version_num = '9999'"), "by a newer Sidecar"),
        (lambda path: query(path, "DROP TABLE alembic_version"), "not a database that Sidecar made"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged"),
        (overwrite_a_page, "is damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_database_is_refused_and_left_alone(path, spoil, words):
    spoil(path)
    before = path.read_bytes()
    with opened(path) as state, pytest.raises(StateUnavailable, match=words), state.writing():
        pass
    assert words in state.problem
    assert path.read_bytes() == before
