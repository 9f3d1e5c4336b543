"""Verifies the audit log.

The chain shows any record that was changed, removed or put in, and the head shows a cut tail. Whoever can write the
database file can rewrite both; only a checkpoint that was kept elsewhere shows that.
"""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from sidecar.api.audit import ChainCheck
from sidecar.audit.write import hash_of
from sidecar.errors import InvalidRequest
from sidecar.store.state.database import State
from sidecar.store.state.tables import audit, audit_head

_LONGEST_NUMBER = 18


def verify_chain(state: State, checkpoint: str | None = None) -> ChainCheck:
    """Blocks."""
    pinned = _parse_checkpoint(checkpoint) if checkpoint else (0, "")
    last = (0, "")
    with state.reading() as connection:
        heads = [tuple(row) for row in connection.execute(select(audit_head))]
        with connection.execute(select(audit).order_by(audit.c.number).execution_options(yield_per=1000)) as rows:
            for row in rows.mappings():
                if fault := _fault_in(row, last, pinned):
                    return _verdict(last, fault)
                last = (row["number"], row["hash"])
    return _verdict(last, _fault_at_the_end(last, heads, pinned))


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= _LONGEST_NUMBER


def _parse_checkpoint(text: str) -> tuple[int, str]:
    number, colon, digest = text.strip().partition(":")
    if not (colon and is_number(number) and len(digest) == (64 if int(number) else 0)):
        raise InvalidRequest("That is not a checkpoint; pass the whole NUMBER:HASH that `sidecar audit verify` gave.")
    return int(number), digest


def _fault_in(row: Mapping[Any, Any], last: tuple[int, str], pinned: tuple[int, str]) -> str | None:
    number = row["number"]
    if number != last[0] + 1:
        return f"record {last[0] + 1} is missing"
    if row["hash"] != hash_of(row):
        return f"record {number} was changed"
    if row["previous"] != last[1]:
        return f"record {number} does not follow from the one before, so one of the two was replaced"
    if number == pinned[0] and row["hash"] != pinned[1]:
        return f"record {number} is not the checkpoint's, so the log was rewritten at or before it"
    return None


def _fault_at_the_end(last: tuple[int, str], heads: list[tuple[Any, ...]], pinned: tuple[int, str]) -> str | None:
    expected = max([pinned[0], *(head[0] for head in heads)])
    if last[0] < expected:
        return f"it ends at record {last[0]} but once reached {expected}, so its tail was cut"
    return None if heads == [last] else f"record {last[0]} is not the last one that Sidecar wrote"


def _verdict(last: tuple[int, str], fault: str | None) -> ChainCheck:
    return ChainCheck(last[0], f"{last[0]}:{last[1]}", fault)
