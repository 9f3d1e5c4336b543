"""The principals, spaces, grants and tokens, kept in memory, and the pure rules that turn them into rights."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields

from sqlalchemy import Connection, delete, insert, select

from sidecar.api.access import ABILITIES, Principal, Space, Token
from sidecar.api.actors import OWNER, Actor, Kind, Permission, Role
from sidecar.audit.write import Audit, Event
from sidecar.config.settings import LocalAgents
from sidecar.store.state import tables
from sidecar.store.state.caches import CachedValue
from sidecar.store.state.database import State
from sidecar.store.state.member import ALONE, Member, member_of
from sidecar.system.paths import composed

Permissions = frozenset[Permission]

# What a grant can hold; each is the column `can_<flag>`.
FLAGS = (
    Permission.READ,
    Permission.WRITE,
    Permission.CREATE_TASKS,
    Permission.CLAIM_TASKS,
    Permission.COMPLETE_TASKS,
    Permission.REVIEW,
    Permission.APPROVE,
)

_A_MEMBERS_OWNER = re.compile(rf"{OWNER.name}\+[^+]+")
_READING = frozenset({Permission.READ, Permission.PROPOSE, Permission.READ_TASKS})
_WORKING = frozenset({Permission.CREATE_TASKS, Permission.CLAIM_TASKS, Permission.COMPLETE_TASKS})
IN_A_SPACE = _READING | frozenset(FLAGS)

CEILINGS: Mapping[Role, Permissions] = {
    Role.READER: _READING,
    Role.AGENT: _READING | _WORKING | {Permission.WRITE},
    Role.EDITOR: IN_A_SPACE,
    Role.ADMIN: IN_A_SPACE,
}
_LOCAL_DEFAULTS: Mapping[LocalAgents, Permissions] = {
    LocalAgents.READ: _READING - {Permission.PROPOSE},
    LocalAgents.PROPOSE: _READING | _WORKING,
    LocalAgents.WRITE: CEILINGS[Role.AGENT],
}


@dataclass(frozen=True)
class Directory:
    """`principals` is keyed by the case-folded name, and `grants` by principal and space."""

    principals: Mapping[str, Principal] = field(default_factory=dict)
    spaces: Mapping[str, Space] = field(default_factory=dict)
    grants: Mapping[tuple[str, str], Permissions] = field(default_factory=dict)
    tokens: Mapping[str, Token] = field(default_factory=dict)
    token_ids_by_digest: Mapping[str, str] = field(default_factory=dict)
    member: Member = ALONE

    def principal(self, name: str) -> Principal | None:
        return self.principals.get(name.casefold())

    def on_record(self, name: str) -> Principal | None:
        """The principal behind a name in a task or the audit log, where a team's owners carry their member's."""
        return self.principal(name) or (self.principal(OWNER.name) if _A_MEMBERS_OWNER.fullmatch(name) else None)

    def private_spaces(self) -> frozenset[str]:
        return frozenset(key for key, space in self.spaces.items() if space.private)

    def space_key(self, given: str) -> str:
        """The key of the space that `given` names in any Unicode form; or `given`, if there is none."""
        if given in self.spaces or given.isascii():
            return given
        return min((key for key in self.spaces if composed(key) == composed(given)), default=given)

    def in_space(self, principal: Principal, key: str, local_agents: LocalAgents) -> Permissions:
        """A grant, even an empty one, takes the place of a local agent's default."""
        if principal.role is Role.ADMIN:
            return IN_A_SPACE
        key = self.space_key(key)
        granted = self.grants.get((principal.name, key))
        if granted is not None:
            return (granted | _READING) & CEILINGS[principal.role] if Permission.READ in granted else frozenset()
        if principal.kind is Kind.LOCAL and key in self.spaces and not self.spaces[key].private:
            return _LOCAL_DEFAULTS[local_agents] & CEILINGS[principal.role]
        return frozenset()


class Registry(CachedValue[Directory]):
    def __init__(self, state: State) -> None:
        super().__init__(state, "rights", _read, Directory())


def insert_principal(connection: Connection, audit: Audit, actor: Actor, principal: Principal, **details: str) -> None:
    connection.execute(insert(tables.principals), asdict(principal) | {"folded_name": principal.name.casefold()})
    details |= {"role": principal.role, "kind": principal.kind}
    audit.record(connection, Event(actor, "principal.add", principal.name, details=details))


def insert_space(connection: Connection, audit: Audit, actor: Actor, space: Space, **details: str) -> None:
    connection.execute(insert(tables.spaces), asdict(space))
    audit.record(connection, Event(actor, "space.add", space.key, space.key, {"private": space.private, **details}))


def store_grant(connection: Connection, principal: str, space: str, flags: Permissions | None) -> None:
    """None removes the grant."""
    connection.execute(delete(tables.grants).filter_by(principal=principal, space=space))
    if flags is not None:
        columns = {f"can_{flag}": flag in flags for flag in FLAGS}
        connection.execute(insert(tables.grants), {"principal": principal, "space": space, **columns})


def _read(connection: Connection) -> Directory:
    principals = {
        row.folded_name: Principal(
            row.name,
            Role(row.role),
            Kind(row.kind),
            row.enabled,
            created_at=row.created_at,
            **{key: getattr(row, key) for key in ABILITIES},
        )
        for row in connection.execute(select(tables.principals))
    }
    spaces = {row.key: Space(row.key, row.private) for row in connection.execute(select(tables.spaces))}
    grants = {
        (row.principal, row.space): frozenset(flag for flag in FLAGS if getattr(row, f"can_{flag}"))
        for row in connection.execute(select(tables.grants))
    }
    token_rows = connection.execute(select(tables.tokens)).all()
    tokens = {row.id: Token(*(getattr(row, each.name) for each in fields(Token))) for row in token_rows}
    return Directory(
        principals, spaces, grants, tokens, {row.digest: row.id for row in token_rows}, member_of(connection)
    )
