"""Carries out the operations of `api/claims.py`. No two active claims overlap, unless they were taken in one call.

That a file is claimed cannot be hidden from someone who wants it. Who holds it, why and until when is told only to
those who may read the claim's space.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import func, select

from sidecar.access.names import digest_of
from sidecar.api.actors import Actor, Permission
from sidecar.api.claims import (
    THROUGH_TOOLS,
    ClaimList,
    ClaimView,
    ForceReleaseClaim,
    ListClaims,
    ReleaseClaim,
    RenewClaim,
    ShowClaims,
    TakeClaim,
)
from sidecar.api.operation import Call, handler
from sidecar.api.paging import position_of
from sidecar.audit.write import Event, moment
from sidecar.claims import rows as claim_rows
from sidecar.claims.keys import Key, file_key, keys_of
from sidecar.claims.leases import LOST_TOKEN, InvalidClaim
from sidecar.claims.lost_leases import record_loss
from sidecar.claims.rows import Claim
from sidecar.claims.text_limits import checked_line
from sidecar.claims.transaction import SIDECAR, Transaction, Transactions
from sidecar.errors import Conflict, NotFound
from sidecar.store.state.caches import PathCache
from sidecar.store.state.tables import claims

_LONGEST_NOTE = 500
_RELEASE = "release"


class Claims:
    """The claims on files and other resources. Everything here blocks. A key is read from the caller's worktree."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self.claimed_files = PathCache(transactions.state, claim_rows.LIVE_HEADS)

    @handler
    def take(self, call: Call, asked: TakeClaim) -> ClaimList:
        """All of the keys or none, under one token."""
        actor = call.actor
        space = self._transactions.require_space(actor, Permission.CLAIM_TASKS, asked.space, "claim.take")
        keys = self._keys(asked.resource_key, call.root, is_new=True)
        note = checked_line(asked.note, "note", _LONGEST_NOTE)
        with self._transactions.writing() as tx:
            lease, token = self._transactions.leases.grant(actor, asked.lease_seconds, tx.now)
            for key in keys:
                if others := claim_rows.in_the_way_of(tx.connection, space, key, tx.now):
                    raise self._conflict(actor, key.text, others, tx.now)
            self.expire(tx)
            granted = [Claim(space, key, lease, call.root, note) for key in keys]
            for claim in granted:
                claim_rows.add(tx.connection, claim)
                tx.record(actor, "claim.take", claim.key.text, space, until=moment(lease.until(tx.now)))
        return ClaimList(self._views(actor, granted), claim_token=token if actor.via in THROUGH_TOOLS else None)

    @handler
    def renew(self, call: Call, asked: RenewClaim) -> ClaimList:
        """All of the keys or none."""
        actor = call.actor
        space = self._transactions.require_space(actor, Permission.CLAIM_TASKS, asked.space, "claim.renew")
        keys = self._keys(asked.resource_key, call.root)
        renewed = []
        with self._transactions.writing() as tx:
            for claim in _opened_by(tx, actor, space, keys, asked.claim_token):
                _refuse_if_ended(claim, tx.now)
                lease = self._transactions.leases.renewed(claim.lease, actor, asked.lease_seconds, tx.now)
                renewed.append(replace(claim, lease=lease))
                claim_rows.save_lease(tx.connection, renewed[-1])
                tx.record(actor, "claim.renew", claim.key.text, space, until=moment(lease.until(tx.now)))
        return ClaimList(self._views(actor, renewed))

    @handler
    def release(self, call: Call, asked: ReleaseClaim) -> ClaimList:
        """Repeating it changes nothing. A key that was lost meanwhile does not keep the others from being released."""
        actor = call.actor
        space = self._transactions.require_space(actor, Permission.CLAIM_TASKS, asked.space, "claim.release")
        keys = self._keys(asked.resource_key, call.root)
        with self._transactions.writing() as tx:
            named = _opened_by(tx, actor, space, keys, asked.claim_token, may_be_lost=True)
            if not any(claim.is_active(tx.now) or claim.lease.ended_as == _RELEASE for claim in named):
                _refuse_if_ended(named[0], tx.now)
            ended = [self._end(tx, actor, claim, _RELEASE) if claim.is_active(tx.now) else claim for claim in named]
        return ClaimList(self._views(actor, ended))

    @handler
    def force_release(self, call: Call, asked: ForceReleaseClaim) -> ClaimList:
        actor = call.actor
        self._transactions.access.require(actor, Permission.ADMIN, action="claim.force_release")
        keys = self._keys(asked.resource_key, call.root)
        with self._transactions.writing() as tx:
            near = self._near(tx, actor, keys, asked.space)
            if same := [claim for claim in near if any(claim.key.is_same(key) for key in keys)]:
                if newer := [claim for claim in same if asked.claimed_at not in (None, claim.lease.claimed_at)]:
                    raise Conflict(
                        f"`{newer[0].key.text}` has been claimed anew, by {newer[0].lease.shown_holder}; "
                        "look at it again before you release it."
                    )
                return ClaimList(self._views(actor, [self._end(tx, actor, claim, "force_release") for claim in same]))
        advice = f"release `{near[0].key.text}`, which overlaps it" if near else "`sidecar claims list` shows the keys"
        raise NotFound(f"No active claim has the key `{keys[0].text}`; {advice}.")

    @handler
    def show(self, call: Call, asked: ShowClaims) -> ClaimList:
        keys = self._keys(asked.resource_key, call.root)
        with self._transactions.state.reading() as connection:
            near = self._near(Transaction(connection, self._transactions.state.now()), call.actor, keys, asked.space)
        return ClaimList(self._views(call.actor, near))

    @handler
    def page(self, call: Call, asked: ListClaims) -> ClaimList:
        start = position_of(asked.cursor)
        found = self.listed(call.actor, asked.space, asked.limit + 1, start, active_only=asked.active_only)
        return ClaimList(self._views(call.actor, found[: asked.limit]), more=len(found) > asked.limit)

    def listed(
        self, actor: Actor, space: str | None, limit: int, offset: int = 0, *, active_only: bool = True
    ) -> list[Claim]:
        """The newest first."""
        found = self.scanned(actor, space, limit, offset, active_only=active_only)
        self._transactions.audit.note(Event(actor, "claim.list", space=space or "", details={"claims": len(found)}))
        return found

    def scanned(
        self, actor: Actor, space: str | None, limit: int, offset: int = 0, *, active_only: bool = True
    ) -> list[Claim]:
        """As `listed`, but not audited, so that it writes nothing."""
        spaces = self._transactions.spaces(actor, Permission.READ_TASKS, space, "claim.list")
        wanted = select(claims).where(claims.c.space.in_(spaces), *([claim_rows.ACTIVE] if active_only else []))
        page = wanted.order_by(claims.c.number.desc()).limit(limit).offset(offset)
        with self._transactions.state.reading() as connection:
            rows = connection.execute(page, {"now": self._transactions.state.now()})
            return [claim_rows.claim_in(connection, row) for row in rows]

    def on_file(self, root: Path, path: str) -> list[Claim]:
        """The active claims on a file, in every space. It writes nothing. Show one only if `may_read` allows."""
        self.claimed_files.renew()
        key = self._alike(file_key(root, path))
        with self._transactions.state.reading() as connection:
            return claim_rows.in_the_way_of(connection, "", key, self._transactions.state.now())

    def files_claimed_until(self) -> float | None:
        """When the last of the active claims on files ends."""
        last = select(func.max(claims.c.lease_until)).where(claim_rows.ACTIVE, claims.c.pattern.is_not(None))
        with self._transactions.state.reading() as connection:
            until: float | None = connection.scalar(last, {"now": self._transactions.state.now()})
        return until

    def may_read(self, actor: Actor, claim: Claim) -> bool:
        return self._transactions.may_read(actor, claim.space)

    def refuse_if_claimed(self, actor: Actor, root: Path, path: str) -> None:
        """Raises `Conflict` if anyone but this very connection holds the file."""
        if others := [claim for claim in self.on_file(root, path) if not claim.lease.is_held_by(actor)]:
            raise self._conflict(actor, path, others, self._transactions.state.now())

    def expire(self, tx: Transaction) -> None:
        """Readers need not wait for this, but it keeps a clock that is set back from reviving a claim."""
        for claim in claim_rows.expired(tx.connection, tx.now):
            self._end(tx, SIDECAR, claim, "expire")

    def _views(self, reader: Actor, found: Sequence[Claim]) -> list[ClaimView]:
        now = self._transactions.state.now()
        return [
            ClaimView(
                space=claim.space,
                resource_key=claim.key.text,
                holder=claim.lease.shown_holder,
                yours=claim.lease.is_held_by(reader),
                lease_until=moment(claim.lease.until(now)),
                renews_itself=claim.lease.renews_itself,
                claimed_at=moment(claim.lease.claimed_at),
                note=claim.note,
                active=claim.is_active(now),
                worktree=None if reader.via in THROUGH_TOOLS else str(claim.worktree),
            )
            for claim in found
        ]

    def _end(self, tx: Transaction, actor: Actor, claim: Claim, how: str) -> Claim:
        ended = replace(claim, lease=claim.lease.ended(how, tx.now))
        claim_rows.save_lease(tx.connection, ended)
        tx.record(actor, f"claim.{how}", claim.key.text, claim.space, holder=claim.lease.shown_holder)
        if how != _RELEASE:
            record_loss(self._transactions, tx, actor, claim.lease, claim.space, f"`{claim.key.text}`", "released")
        return ended

    def _keys(self, given: str | Sequence[str], root: Path, *, is_new: bool = False) -> list[Key]:
        longest = self._transactions.settings().limits.key_characters
        return [self._alike(key) for key in keys_of(given, root, longest, is_new=is_new)]

    def _alike(self, key: Key) -> Key:
        """In a team letter case never counts, since one member's file system may ignore it and another's not."""
        return replace(key, pattern=key.pattern.lower()) if key.pattern and self._transactions.state.is_shared else key

    def _near(self, tx: Transaction, actor: Actor, keys: list[Key], space: str | None) -> list[Claim]:
        spaces = self._transactions.spaces(actor, Permission.READ_TASKS, space, "claim.list")
        searched = [(each, key) for key in keys for each in (spaces[:1] if key.pattern and not key.source else spaces)]
        found = [claim for each in searched for claim in claim_rows.in_the_way_of(tx.connection, *each, tx.now)]
        return [claim for claim in dict.fromkeys(found) if claim.space in spaces]

    def _conflict(self, actor: Actor, wanted: str, others: list[Claim], now: float) -> Conflict:
        claim = next((claim for claim in others if self.may_read(actor, claim)), None)
        if claim is None:
            return Conflict(f"`{wanted}` is claimed; try again later, or work on something else.")
        lease, holder = claim.lease, claim.lease.shown_holder
        until = moment(lease.until(now))
        if lease.is_held_by(actor):
            who = "you (this same connection, or a sub-agent on it)"
            advice = f"use or release your own claim first (with the claim_token `{LOST_TOKEN}` if none reached you)"
        else:
            who = f"another connection of {holder}" if holder == actor.name else holder
            advice = "wait, or work on something else"
        what = "is claimed" if claim.key.text == wanted else f"overlaps `{claim.key.text}`, claimed"
        why = f" ({claim.note})" if claim.note else ""
        facts = {"space": claim.space, "resource_key": claim.key.text, "holder": holder, "note": claim.note}
        return Conflict(f"`{wanted}` {what} by {who} until {until}{why}; {advice}.", **facts, lease_until=until)


def _opened_by(
    tx: Transaction, actor: Actor, space: str, keys: list[Key], token: str, *, may_be_lost: bool = False
) -> list[Claim]:
    """The claims on `keys`, all of which the token must have opened. They may have ended since."""
    if may_be_lost and token == LOST_TOKEN:
        near = [claim for key in keys for claim in claim_rows.in_the_way_of(tx.connection, space, key, tx.now)]
        opened = [claim for claim in near if claim.lease.is_held_by(actor)]
    else:
        opened = claim_rows.by_digest(tx.connection, digest_of(token))
    opened = [claim for claim in dict.fromkeys(opened) if (claim.lease.holder, claim.space) == (actor.name, space)]
    for key in keys:
        if not any(claim.key.is_same(key) for claim in opened):
            raise InvalidClaim(
                f"That token does not hold `{key.text}` in `{space}`; give the space and key that it came with."
            )
    return [claim for claim in opened if any(claim.key.is_same(key) for key in keys)]


def _refuse_if_ended(claim: Claim, now: float) -> None:
    if not claim.is_active(now):
        how = "expired" if claim.lease.ended_as in (None, "expire") else "been released"
        raise InvalidClaim(f"That claim on `{claim.key.text}` has {how}; claim it again to go on.")
