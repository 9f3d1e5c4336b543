"""A daemon's identity among those that share a database. With a database of its own, it has the empty one, `ALONE`."""

import hashlib
import hmac
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

# All of a task that a worker acts on.
_SEALED = ("id", "title", "description", "target_ref", "feedback", "type", "action_class")


@dataclass(frozen=True)
class Member:
    """`name` is `user@host`. `key` is a secret of one checkout, which never leaves its machine."""

    name: str = ""
    key: str = field(default="", repr=False)

    @cached_property
    def site(self) -> str:
        """Marks the rows that belong to this checkout's daemon."""
        return f"{self.name}#{hashlib.sha256(self.key.encode()).hexdigest()[:12]}" if self.key else ""

    def own_name(self, name: str) -> str:
        """What a local agent, or the owner, of this member is called in the team."""
        return f"{self.plain_name(name)}+{self.name}" if self.name else name

    def plain_name(self, name: str) -> str:
        suffix = f"+{self.name}"
        return name[: -len(suffix)] if self.name and name.casefold().endswith(suffix.casefold()) else name

    def has_vouched(self, task: Mapping[str, Any]) -> bool:
        """Whether this member's owner gave their word for a task's row as it stands."""
        return self._seal(task) in task["seals"].split() if self.key else bool(task["owner_vouched"])

    def others_seals(self, seals: str) -> tuple[str, ...]:
        return tuple(seal for seal in seals.split() if not seal.startswith(f"{self.site}:"))

    def vouching(self, task: Mapping[str, Any], vouches: bool, others_seals: Iterable[str]) -> dict[str, Any]:
        """The columns that say who vouches for a task."""
        own = [self._seal(task)] if vouches and self.key else []
        return {"owner_vouched": vouches and not self.key, "seals": " ".join([*others_seals, *own])}

    def seal(self, *texts: str | None) -> str:
        """Nobody else in a team can make it, or change the texts under it, not even with SQL."""
        return f"{self.site}:{hmac.digest(self.key.encode(), json.dumps(texts).encode(), 'sha256')[:16].hex()}"

    def _seal(self, task: Mapping[str, Any]) -> str:
        return self.seal(*(task[name] for name in _SEALED))


ALONE = Member()


def member_at(site: str) -> str:
    return site.partition("#")[0]


def member_of(connection: Connection) -> Member:
    """The member of the daemon whose transaction this is."""
    member: Member = connection.get_execution_options().get("member", ALONE)
    return member
