"""Tells a holder, once, of each claim or task that it lost without giving it up itself.

A loss is stored in the transaction that ends the lease, so it outlasts a restart. Telling writes nothing, so that it
never waits for a writer: `delete_told` follows. A daemon that is killed between the two tells it a second time.
"""

import secrets
import threading
from collections.abc import Collection
from dataclasses import dataclass, fields

from sqlalchemy import bindparam, delete, insert, select

from sidecar.api.actors import OWNER, Actor
from sidecar.api.claims import Lease
from sidecar.audit.write import moment
from sidecar.claims.leases import FOLLOWING_SECONDS, GRACE_SECONDS
from sidecar.claims.transaction import SIDECAR, Transaction, Transactions
from sidecar.store.state.caches import PathCache
from sidecar.store.state.tables import lost_leases
from sidecar.text import clip, counted, printable

# A holder that has not been back by then has gone for good.
_KEPT_SECONDS = 7 * 86_400
_MOST_NAMED = 5
_SUBJECT_BYTES = 160
_ADVICE = "Others may hold it by now. Stop that work, unless you claim it anew."


@dataclass(frozen=True)
class Loss:
    """A claim that its holder lost. `subject` is the key or the task, and `cause` says what became of it."""

    id: str
    holder: str
    holder_id: str
    space: str
    subject: str
    cause: str


_OF_HOLDERS = (
    select(*(lost_leases.c[each.name] for each in fields(Loss)))
    .where(lost_leases.c.holder_id.in_(bindparam("ids", expanding=True)), lost_leases.c.site == bindparam("site"))
    .order_by(lost_leases.c.at, lost_leases.c.subject)
)


def record_loss(
    transactions: Transactions, tx: Transaction, actor: Actor, lease: Lease, space: str, subject: str, done: str
) -> None:
    """`lease` is as it was before `actor` ended it, and `done` is what was done, such as `released`."""
    if lease.holder == OWNER.name or lease.is_held_by(actor):
        return
    if actor == SIDECAR:
        cause = f"ran out at {moment(lease.lease_until)}{_why_it_ran_out(lease)}"
    else:
        cause = f"was {done} by {transactions.audit.name_of(actor)} at {moment(tx.now)}"
    holder = {"holder": lease.holder, "holder_id": lease.holder_id, "site": lease.site}
    loss = {"id": secrets.token_hex(16), "at": tx.now, "space": space, "subject": subject, "cause": cause}
    tx.connection.execute(delete(lost_leases).where(lost_leases.c.at < tx.now - _KEPT_SECONDS))
    tx.connection.execute(insert(lost_leases), holder | loss)


def _why_it_ran_out(lease: Lease) -> str:
    if lease.renews_itself:
        return f", since it renews itself for {FOLLOWING_SECONDS // 3600} hours at most"
    return f", since its editor was not connected for {GRACE_SECONDS} s" if lease.follows_until else ""


def notice_of(losses: list[Loss], *, is_sure: bool = True) -> str:
    """Unless it `is_sure` that the reader is the holder, it names the holder."""
    lines = []
    for loss in losses[:_MOST_NAMED]:
        whose = "your" if is_sure else f"{loss.holder}'s"
        lines.append(f"Sidecar: {whose} claim on {clip(loss.subject, _SUBJECT_BYTES)} {loss.cause}.")
    rest = [f"The like holds for {counted(len(losses) - _MOST_NAMED, 'more claim')}."] if losses[_MOST_NAMED:] else []
    advice = _ADVICE if is_sure else "If that claim was yours, stop that work, unless you claim it anew."
    return "\n".join(map(printable, [*lines, *rest, advice])) if losses else ""


class LostLeases:
    """The losses that are yet to be told. Safe in any thread. Only `untold` and `delete_told` block."""

    def __init__(self, transactions: Transactions) -> None:
        self._transactions = transactions
        self._holders = PathCache(transactions.state, select(lost_leases.c.holder_id + "/"))
        self._lock = threading.Lock()
        self._told: set[str] = set()
        self._to_delete: set[str] = set()

    def rules_out(self, holder_id: str) -> bool:
        return self._holders.rules_out(f"{holder_id}/")

    def untold(self, holder_ids: Collection[str]) -> list[Loss]:
        self._holders.renew()
        with self._transactions.state.reading() as connection:
            rows = connection.execute(
                _OF_HOLDERS, {"ids": list(holder_ids), "site": self._transactions.state.member.site}
            )
            return [Loss(*row) for row in rows if row.id not in self._told]

    def take(self, losses: list[Loss]) -> list[Loss]:
        """Marks `losses` as told, and gives those that no other call has taken."""
        with self._lock:
            new = [loss for loss in losses if loss.id not in self._told]
            self._told.update(loss.id for loss in new)
            self._to_delete.update(loss.id for loss in new)
        if new:
            self._transactions.changed.emit()
        return new

    def delete_told(self) -> None:
        with self._lock:
            ids = list(self._to_delete)
        if ids:
            with self._transactions.state.writing(durable=False) as connection:
                connection.execute(delete(lost_leases).where(lost_leases.c.id.in_(ids)))
            with self._lock:
                self._to_delete.difference_update(ids)
