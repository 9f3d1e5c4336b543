"""What the task and claim services share: the database, the rules of access, the leases, and who is told of changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Kind, Permission
from sidecar.audit.write import Audit, Event
from sidecar.claims.leases import Leases
from sidecar.config.settings import Settings
from sidecar.errors import NotFound
from sidecar.signals import Signal
from sidecar.store.state.database import State
from sidecar.text import clip, printable

# What Sidecar does by itself, such as ending a lease. No principal can have this name.
SIDECAR = Actor("(sidecar)", Kind.LOCAL, "daemon")
TOPIC = "work"


@dataclass(frozen=True)
class Transaction:
    """One write transaction. `now` is read once it has begun, so moments follow the order of the writes."""

    connection: Connection
    now: float
    events: list[Event] = field(default_factory=list)

    def record(self, actor: Actor, action: str, target: str, space: str, **details: object) -> None:
        self.events.append(Event(actor, action, target, space, details, at=self.now))


@dataclass(frozen=True)
class Transactions:
    """Opens transactions and checks rights. `changed` is emitted on the thread of a change, once it is on the disk."""

    state: State
    audit: Audit
    access: Access
    leases: Leases
    settings: Callable[[], Settings]
    changed: Signal[()] = field(default_factory=Signal[()])

    @contextmanager
    def writing(self) -> Iterator[Transaction]:
        """The changes and their audit records are written together, or not at all."""
        with self.state.writing() as connection:
            tx = Transaction(connection, self.state.now())
            yield tx
            if tx.events:
                self.audit.record(connection, *tx.events)
                self.state.tell(TOPIC)
        if tx.events:
            self.changed.emit()

    def require_space(self, actor: Actor, permission: Permission, space: str, action: str) -> str:
        """Gives the space as the state spells it. Only an ADMIN, who sees all, is told that one does not exist."""
        self.access.require(actor, permission, space, action=action)
        if not self.access.is_space(space):
            known = ", ".join(self.access.spaces(actor, permission))
            raise NotFound(f"There is no space `{clip(printable(space), 100)}`; choose from {known}.")
        return self.access.space_key(space)

    def spaces(self, actor: Actor, permission: Permission, space: str | None, action: str) -> list[str]:
        """The one space that was named, or else all in which `actor` has `permission`."""
        if space:
            return [self.require_space(actor, permission, space, action)]
        self.access.require(actor, permission, action=action)
        return self.access.spaces(actor, permission)

    def may_read(self, actor: Actor, space: str) -> bool:
        return self.access.allows(actor, Permission.READ_TASKS, space)
