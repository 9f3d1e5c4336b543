"""Brings a database to the newest schema. Alembic is slow to import, so it is loaded only when there is work for it."""

import re
import threading
from pathlib import Path

from sqlalchemy import Connection, column, inspect, select, table

MIGRATIONS = Path(__file__).parent / "migrations"

_VERSION_TABLE = table("alembic_version", column("version_num"))
# Alembic keeps the running migration in module globals.
_ONE_AT_A_TIME = threading.Lock()


def known_revisions(migrations: Path) -> list[str]:
    """Oldest first, as the names of the revision files give them."""
    numbers = (re.search(r"\d{4}", file.name) for file in (migrations / "versions").glob("*.py"))
    return sorted(number[0] for number in numbers if number)


def revision_of(connection: Connection) -> str | None:
    """None for an empty database, and the empty string for one that Sidecar did not make."""
    tables = inspect(connection).get_table_names()
    if _VERSION_TABLE.name not in tables:
        return "" if tables else None
    return str(connection.scalar(select(_VERSION_TABLE)) or "")


def upgrade(connection: Connection, migrations: Path, revision: str = "head") -> None:
    """Runs every revision that is due, up to `revision`, within the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    with _ONE_AT_A_TIME:
        command.upgrade(config, revision)
