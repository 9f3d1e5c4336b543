"""Copies every declared table from one state database into another, and checks the copy against what was read.

What belongs to the one daemon of a `state.db` belongs to its member in a team, and the other way round. All else, the
audit log included, stays as it is.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, MetaData, NullPool, Table, create_engine, delete, func, insert, literal, select

from sidecar.errors import SidecarError
from sidecar.store.state.database import staged
from sidecar.store.state.member import Member, member_of
from sidecar.store.state.migrate import upgrade
from sidecar.store.state.storable import storable
from sidecar.store.state.tables import metadata, principals

Row = dict[str, Any]

_ROWS_AT_ONCE = 1000
_OF_A_MEMBER = re.compile(r"\+[\w.-]+@[\w.-]+$")
# Columns that name a principal without a foreign key, and that rules depend on.
_NAMING = frozenset({"holder", "created_by", "edited_by", "proposer", "agent"})


def has_rows(connection: Connection, table: Table) -> bool:
    return connection.scalar(select(literal(1)).select_from(table).limit(1)) is not None


def copy_all(source: Connection, target: Connection) -> dict[str, int]:
    """Replaces the first rows of a new `target`, within the callers' transactions. Counts the rows of each table."""
    tables = metadata.sorted_tables
    for table in reversed(tables):
        if has_rows(target, table):
            target.execute(delete(table))
    translation = _Translation(source, member_of(source), member_of(target))
    return {table.name: copy_table(table, source, target, translation) for table in tables}


def save_older(source: Connection, revision: str, migrations: Path, target: Path) -> None:
    """Saves a database that is still at `revision` as a SQLite file, row for row. It appears whole or not at all."""
    with staged(target) as partial:
        engine = create_engine(URL.create("sqlite", database=str(partial)), poolclass=NullPool)
        with engine.begin() as copy:
            upgrade(copy, migrations, revision)
            tables = MetaData()
            tables.reflect(copy)
            for table in tables.sorted_tables:
                copy.execute(delete(table))
                for batch in _batches(source, table):
                    copy.execute(insert(table), [dict(row) for row in batch])


class _Translation:
    def __init__(self, source: Connection, old: Member, new: Member) -> None:
        self._old = old
        self._new = new
        found = source.execute(select(principals.c.name, principals.c.kind)).all()
        taken = {name.casefold() for name, _ in found}
        plain = {name: old.plain_name(name) for name, kind in found if kind == "local"}
        renamed = {name: new.own_name(plain[name]) for name in plain if not _OF_A_MEMBER.search(plain[name])}
        self._names = {name: wanted for name, wanted in renamed.items() if wanted.casefold() not in taken}

    def naming_columns(self, table: Table) -> list[str]:
        named = (each for each in table.columns if each.name in _NAMING or each.references(principals.c.name))
        return [] if table.name == "audit" else [each.name for each in named]

    def of(self, table: Table, naming: list[str], found: Mapping[Any, Any]) -> Row:
        row = {name: storable(value) for name, value in found.items()}
        row |= {name: self._names.get(row[name], row[name]) for name in naming}
        if row.get("site") == self._old.site:
            row["site"] = self._new.site
        if table is principals and (name := self._names.get(row["name"])):
            row |= {"name": name, "folded_name": name.casefold()}
        if row.get("pattern") and self._new.site:  # A team compares paths without their letter case.
            row |= {name: row[name].lower() for name in ("pattern", "head", "tail")}
        if "seals" in row:
            row |= self._new.vouching(row, self._old.has_vouched(row), self._old.others_seals(row["seals"]))
        return row


def copy_table(table: Table, source: Connection, target: Connection, translation: _Translation) -> int:
    naming = translation.naming_columns(table)
    count = checksum = 0
    for batch in _batches(source, table):
        rows = [translation.of(table, naming, row) for row in batch]
        target.execute(insert(table), rows)
        count += len(rows)
        checksum += _checksum(rows)
    if sum(map(_checksum, _batches(target, table))) != checksum:
        raise SidecarError(f"The copy of the table `{table.name}` differs from it, and was undone; please report it.")
    if target.dialect.name == "postgresql" and (number := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, number.name)
        target.execute(select(func.setval(sequence, func.max(number))))
    return count


def _batches(connection: Connection, table: Table) -> Iterator[Iterable[Mapping[Any, Any]]]:
    with connection.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
        yield from rows.mappings().partitions(_ROWS_AT_ONCE)


def _checksum(rows: Iterable[Mapping[Any, Any]]) -> int:
    """The same in whatever order the rows come."""
    return sum(int.from_bytes(hashlib.sha256(repr(list(row.values())).encode()).digest()) for row in rows)
