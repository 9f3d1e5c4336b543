"""Makes and migrates one project's schema in PostgreSQL. Any number of daemons may try at once."""

import hashlib
from pathlib import Path

from sqlalchemy import Connection, text

from sidecar.store.state.migrate import upgrade

_OTHERWISE_SORTED = text(
    "SELECT table_name, column_name FROM information_schema.columns "
    "WHERE table_schema = current_schema() AND data_type = 'text' AND collation_name IS DISTINCT FROM 'C'"
)


def schema_of(project: str) -> str:
    return f"sidecar_{project}"


def lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:4]) >> 1


def write_lock(schema: str) -> str:
    """The statement that has a transaction wait until it is the project's only writer."""
    return f"SELECT pg_advisory_xact_lock({lock_number(schema)}::bigint)"


def bring_up_to_date(connection: Connection, schema: str, migrations: Path) -> None:
    """Within the caller's transaction, which holds the write lock. Texts then sort and fold as SQLite's do."""
    quoted = connection.dialect.identifier_preparer.quote_identifier
    # IF NOT EXISTS would ask for a right that the user of a ready-made schema need not have.
    if connection.scalar(text("SELECT current_schema()")) is None:
        connection.exec_driver_sql(f"CREATE SCHEMA {quoted(schema)}")
    upgrade(connection, migrations)
    changes: dict[str, list[str]] = {}
    for table, column in connection.execute(_OTHERWISE_SORTED).all():
        changes.setdefault(table, []).append(f'ALTER {quoted(column)} TYPE text COLLATE "C"')
    for table, clauses in changes.items():
        connection.exec_driver_sql(f"ALTER TABLE {quoted(table)} {', '.join(clauses)}")
