"""The record of which item was sent to whom. Daemons that share a database send each item to each reader once.

A notice is written before its message is sent. So after a crash in between, the message is sent again, and the buttons
of both copies work.
"""

import secrets
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Executable, Row, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from sidecar.api.inbox import Item
from sidecar.store.state.database import State
from sidecar.store.state.tables import telegram_notices as table

# How long the other daemons leave a notice to the one that began it.
SENDING_SECONDS = 60
# A closed notice lets a late press be answered with the outcome.
_KEPT_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class Reader:
    """Who gets messages: through which bot, in which chat, and as which principal."""

    bot_id: int
    chat_id: int
    user_id: int
    principal: str


@dataclass(frozen=True)
class Notice:
    """`busy_for` is how long another daemon may still take to send it."""

    key: str
    reader: Reader
    item: str
    version: int
    message_id: int | None
    text: str
    busy_for: float


class Notices:
    """The table of sent messages. Everything here blocks. `site` names this daemon among those on the database."""

    def __init__(self, state: State, site: str, reader: Reader) -> None:
        self._state = state
        self._site = site
        self._reader = reader
        self._is_the_readers = [table.c[name] == value for name, value in asdict(reader).items()]

    def open_ones(self) -> list[Notice]:
        """The reader's, and those that this daemon sent under earlier settings."""
        is_open = table.c.closed_at.is_(None)
        found = [*self._where(is_open, *self._is_the_readers), *self._where(is_open, table.c.site == self._site)]
        return list({notice.key: notice for notice in found}.values())

    def find(self, key: str) -> Notice | None:
        return next(iter(self._where(table.c.key == key, table.c.bot_id == self._reader.bot_id)), None)

    def begin(self, item: Item, text: str) -> str | None:
        """The key for the buttons; or None if another daemon sends the item, or has sent it."""
        now = self._state.now()
        attempt = {"site": self._site, "sending_until": now + SENDING_SECONDS, "text": text}
        same = (table.c.item == item.id, table.c.version == item.version, *self._is_the_readers)
        is_free = table.c.message_id.is_(None) & ((table.c.site == self._site) | (table.c.sending_until <= now))
        with suppress(IntegrityError), self._state.writing() as connection:
            if key := connection.scalar(select(table.c.key).where(*same)):
                return str(key) if connection.execute(update(table).where(*same, is_free), attempt).rowcount else None
            key = secrets.token_hex(12)
            row = {"key": key, "item": item.id, "version": item.version, **asdict(self._reader), **attempt}
            connection.execute(insert(table), row)
            return key
        return None

    def sent(self, key: str, message_id: int) -> None:
        self._write(update(table).where(table.c.key == key).values(message_id=message_id))

    def close(self, key: str) -> None:
        now = self._state.now()
        closing = update(table).where(table.c.key == key).values(closed_at=now)
        self._write(closing, delete(table).where(table.c.closed_at < now - _KEPT_SECONDS))

    def forget(self, key: str) -> None:
        """The item is sent anew if it comes back to the reader."""
        self._write(delete(table).where(table.c.key == key))

    def _write(self, *statements: Executable) -> None:
        with self._state.writing() as connection:
            for statement in statements:
                connection.execute(statement)

    def _where(self, *conditions: ColumnElement[bool]) -> list[Notice]:
        with self._state.reading() as connection:
            return [self._notice(row) for row in connection.execute(select(table).where(*conditions))]

    def _notice(self, row: Row[Any]) -> Notice:
        reader = Reader(*(getattr(row, each.name) for each in fields(Reader)))
        is_with_another = row.message_id is None and row.site != self._site
        busy_for = max(0, row.sending_until - self._state.now()) if is_with_another else 0
        return Notice(row.key, reader, row.item, row.version, row.message_id, row.text, busy_for)
