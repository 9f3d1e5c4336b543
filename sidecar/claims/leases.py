"""How long a task or a resource is held, and by whom.

A lease that follows its proxy is stored once, with its latest possible end, and is cut short when the proxy goes. So
nothing is written while a holder idles, and a daemon that is killed loses nothing. In a team, the other
daemons cut short the leases of one that has gone.
"""

import secrets
from collections import Counter
from collections.abc import Collection
from dataclasses import fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, func, select, update

from sidecar.access.names import digest_of
from sidecar.api.actors import OWNER, Actor
from sidecar.api.claims import DEFAULT_SECONDS, Lease
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.store.state.member import Member, member_at

MOST_SECONDS = 86_400
FOLLOWING_SECONDS = 4 * 3600
GRACE_SECONDS = 60
TOKEN_PREFIX = "claim_"
# Stands in for a token that never arrived. It only releases, and only on the connection that holds the lease.
LOST_TOKEN = "lost"
# The ways in whose holders are announced to `Leases`. To a lease, a dispatcher's job is as a proxy.
_FOLLOWED = ("mcp", "dispatcher")


class InvalidClaim(SidecarError):
    """A claim token is wrong, or its lease has ended."""

    code = "invalid_claim"


_COLUMNS = tuple(each.name for each in fields(Lease) if each.name != "holder_elsewhere")


def answers_to(lease: Lease, actor: Actor, token: str) -> bool:
    return lease.holder == actor.name and secrets.compare_digest(lease.token_digest, digest_of(token))


def lease_in(row: Row[Any], member: Member) -> Lease:
    lease = Lease(*(getattr(row, name) for name in _COLUMNS))
    if member.site in ("", row.site):
        return lease
    holder = Member(member_at(row.site)).own_name(row.holder) if row.holder == OWNER.name else row.holder
    return replace(lease, holder_elsewhere=holder)


def lease_columns(lease: Lease | None) -> dict[str, Any]:
    return {name: getattr(lease, name, None) for name in _COLUMNS}


def next_end(connection: Connection, table: Table) -> float | None:
    end: float | None = connection.scalar(select(func.min(table.c.lease_until)).where(table.c.ended_as.is_(None)))
    return end


def sites_followed(connection: Connection, table: Table, now: float) -> set[str]:
    """The daemons on whose proxies a lease depends for more than the grace."""
    return set(connection.scalars(select(table.c.site).where(_outlasts_the_grace(table, now)).distinct()))


def cut_short(connection: Connection, table: Table, sites: Collection[str], now: float) -> None:
    """As if the proxies of these daemons had gone. A daemon that is back in time restores its leases."""
    theirs = update(table).where(_outlasts_the_grace(table, now), table.c.site.in_(sites))
    connection.execute(theirs, {"lease_until": now + GRACE_SECONDS})


def _outlasts_the_grace(table: Table, now: float) -> ColumnElement[bool]:
    return table.c.ended_as.is_(None) & table.c.follows_until.is_not(None) & (table.c.lease_until > now + GRACE_SECONDS)


class Leases:
    """Grants and renews leases. `site` names this daemon in its team. Tell it of proxies from one thread only."""

    def __init__(self, site: str) -> None:
        self._site = site
        self._connections: Counter[str] = Counter()

    def proxy_came(self, holder_id: str) -> None:
        self._connections[holder_id] += 1

    def proxy_went(self, holder_id: str) -> None:
        self._connections[holder_id] -= 1
        if self._connections[holder_id] <= 0:
            del self._connections[holder_id]

    def grant(self, actor: Actor, seconds: int | None, now: float) -> tuple[Lease, str]:
        """A new lease and its token."""
        token = TOKEN_PREFIX + secrets.token_hex(16)
        lease = Lease(actor.name, actor.holder, self._site, digest_of(token), claimed_at=now, lease_until=now)
        return self.renewed(lease, actor, seconds, now), token

    def renewed(self, lease: Lease, actor: Actor, seconds: int | None, now: float) -> Lease:
        """The lease on new terms, held from now on by the connection that renews it."""
        if seconds is not None and not 1 <= seconds <= MOST_SECONDS:
            raise InvalidRequest(
                f"A lease lasts from 1 to {MOST_SECONDS:,} seconds; give `lease_seconds` in that range."
            )
        lease = replace(lease, holder_id=actor.holder, site=self._site, holder_elsewhere=None)
        if seconds is not None or actor.via not in _FOLLOWED or not actor.holder:
            return replace(lease, lease_until=now + (seconds or DEFAULT_SECONDS), follows_until=None)
        latest = now + FOLLOWING_SECONDS
        until = latest if actor.holder in self._connections else now + GRACE_SECONDS
        return replace(lease, lease_until=until, follows_until=latest)

    def follow_proxies(self, connection: Connection, table: Table, now: float) -> None:
        """Cuts short the leases of proxies that have gone, and restores those of proxies that came back in time."""
        ours = [table.c.ended_as.is_(None), table.c.lease_until > now]
        ours += [table.c.site == self._site] if self._site else []
        columns = (table.c.number, table.c.holder_id, table.c.lease_until, table.c.follows_until)
        for row in connection.execute(select(*columns).where(*ours, table.c.follows_until.is_not(None))).all():
            is_here = row.holder_id in self._connections
            until = row.follows_until if is_here else min(row.lease_until, now + GRACE_SECONDS)
            if until != row.lease_until:
                connection.execute(update(table).where(table.c.number == row.number), {"lease_until": until})
