"""Claims on resources as rows, and the search for those that overlap. It knows no permission.

A plain path may become a folder while it is claimed, or be one in another worktree. It then covers all below it.
Each key has a row, and the keys that were claimed together share a token.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Text, bindparam, func, insert, select, union_all, update

from sidecar.api.claims import Lease
from sidecar.claims import globs
from sidecar.claims.keys import LAST_CHARACTER, Key, stored_forms
from sidecar.claims.leases import lease_columns, lease_in
from sidecar.store.state.member import member_of
from sidecar.store.state.tables import claims
from sidecar.system.paths import as_on_disk


@dataclass(frozen=True)
class Claim:
    """A claim on one key. `worktree` is where its holder works, on the machine of `lease.site`."""

    space: str
    key: Key
    lease: Lease
    worktree: Path
    note: str

    def lies_in(self, root: Path) -> bool:
        return self.worktree == root and not self.lease.is_elsewhere

    def is_active(self, now: float) -> bool:
        return self.lease.ended_as is None and self.lease.lease_until > now


def _tail_fits(name: str) -> ColumnElement[bool]:
    given, held = bindparam(name, type_=Text), claims.c.tail
    return func.substr(given, 1, func.length(held)) == func.substr(held, 1, func.length(given))


ACTIVE = claims.c.ended_as.is_(None) & (claims.c.lease_until > bindparam("now"))

_SAME_KEY = select(claims).where(
    ACTIVE, claims.c.space == bindparam("space"), claims.c.resource_key.in_(bindparam("texts", expanding=True))
)
# The sum keeps SQLite from choosing the index of leases, in which every live claim would be read.
_ACTIVE_BY_HEAD = claims.c.ended_as.is_(None) & (claims.c.lease_until + 0 > bindparam("now"))
# Two globs overlap only if one's head starts the other's. Each half is a look-up in the index of heads.
_MAY_OVERLAP = union_all(
    select(claims).where(
        _ACTIVE_BY_HEAD,
        claims.c.head.in_(bindparam("starts", expanding=True)),
        _tail_fits("tail") | (claims.c.head == claims.c.pattern),
    ),
    select(claims).where(
        _ACTIVE_BY_HEAD,
        claims.c.head > bindparam("head"),
        claims.c.head < bindparam("past_head"),
        _tail_fits("tail_below"),
    ),
)
LIVE_HEADS = select(claims.c.head).where(claims.c.ended_as.is_(None), claims.c.head.is_not(None))
_BY_TOKEN = select(claims).where(claims.c.token_digest == bindparam("digest")).order_by(claims.c.number)
_EXPIRED = select(claims).where(claims.c.ended_as.is_(None), claims.c.lease_until <= bindparam("now"))
_CHANGE = update(claims).where(claims.c.token_digest == bindparam("digest"), claims.c.resource_key == bindparam("key"))


def claim_in(connection: Connection, row: Row[Any]) -> Claim:
    lease = lease_in(row, member_of(connection))
    return Claim(row.space, Key(row.resource_key, row.pattern), lease, Path(row.worktree), row.note)


def add(connection: Connection, claim: Claim) -> None:
    values = {"space": claim.space, "resource_key": claim.key.text, "worktree": str(claim.worktree), "note": claim.note}
    if pattern := claim.key.pattern:
        may_become_folder = globs.is_plain(pattern) and not os.path.isfile(claim.worktree / pattern)
        tail = "" if may_become_folder else globs.tail_of(pattern)
        values |= {"pattern": pattern, "head": globs.head_of(pattern), "tail": tail}
    connection.execute(insert(claims), values | lease_columns(claim.lease))


def save_lease(connection: Connection, claim: Claim) -> None:
    connection.execute(
        _CHANGE, lease_columns(claim.lease) | {"digest": claim.lease.token_digest, "key": claim.key.text}
    )


def by_digest(connection: Connection, digest: str) -> list[Claim]:
    return [claim_in(connection, row) for row in connection.execute(_BY_TOKEN, {"digest": digest})]


def expired(connection: Connection, now: float) -> list[Claim]:
    return [claim_in(connection, row) for row in connection.execute(_EXPIRED, {"now": now})]


def in_the_way_of(connection: Connection, space: str, key: Key, now: float) -> list[Claim]:
    """The active claims that `key` conflicts with: in any space for files, and in `space` for anything else."""
    rows = _overlapping(connection, key.pattern, now) if key.pattern else []
    if key.pattern is None or key.source:
        texts = sorted({form for text in key.texts for form in stored_forms(text)})
        rows += connection.execute(_SAME_KEY, {"space": space, "texts": texts, "now": now})
    return list(dict.fromkeys(claim_in(connection, row) for row in rows))


def _overlapping(connection: Connection, pattern: str, now: float) -> list[Row[Any]]:
    head, tail = globs.head_of(pattern), globs.tail_of(pattern)
    heads = {"starts": [head[:size] for size in range(len(head) + 1)], "head": head, "past_head": head + LAST_CHARACTER}
    tails = {"tail": tail, "tail_below": "" if globs.is_plain(pattern) else tail}
    rows = connection.execute(_MAY_OVERLAP, {**heads, **tails, "now": now})
    return [row for row in rows if _clashes(row.pattern, _place_of(connection, row), pattern)]


def _place_of(connection: Connection, row: Row[Any]) -> str | None:
    """A teammate's path means nothing here, and looking at it could wake a network mount."""
    return row.worktree if member_of(connection).site in ("", row.site) else None


def _clashes(held: str, worktree: str | None, wanted: str) -> bool:
    if (
        worktree is not None
        and globs.is_plain(held)
        and os.path.isdir(Path(worktree, as_on_disk(Path(worktree), held)))
    ):
        held += "/**"
    return globs.lies_below(held, wanted) or globs.lies_below(wanted, held) or globs.overlap(held, wanted)
