"""A second record, beside the state, of what was taken from this checkout's local agents, and of revoked tokens.

It stands in while the state cannot be read, since local callers keep the code index and the model then. A state that
does not know of it, being new, restored or older, is narrowed to it. It never adds a right.
"""

import json
import logging
import threading
from contextlib import suppress
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select, update

from sidecar.access.directory import (
    FLAGS,
    Directory,
    Permissions,
    Registry,
    insert_principal,
    insert_space,
    store_grant,
)
from sidecar.api.access import SUSPENDED, Principal, Space
from sidecar.api.actors import OWNER_ON_DISK, Actor, Kind, Role
from sidecar.api.codec import from_json, to_json_text
from sidecar.audit.write import Audit, Event
from sidecar.config.settings import LocalAgents
from sidecar.files import replace_file
from sidecar.store.state import tables
from sidecar.store.state.database import State, StateUnavailable

_log = logging.getLogger(__name__)

_SOURCE = {"from": "restricted.json"}


@dataclass(frozen=True)
class _Grant:
    space: Space
    flags: Permissions


@dataclass(frozen=True)
class _Agent:
    principal: Principal
    grants: list[_Grant]


@dataclass(frozen=True)
class _Record:
    """`agents` go by their folded names, without a team's suffix. A state knows all this if its log holds `head`."""

    agents: dict[str, _Agent] = field(default_factory=dict)
    revoked: frozenset[str] = frozenset()
    head: tuple[int, str] = field(default=(0, ""), compare=False)


class Restrictions:
    """The file `restricted.json`, which is written when what it holds changes. Safe in any thread."""

    def __init__(self, state: State, audit: Audit, registry: Registry) -> None:
        self._state = state
        self._audit = audit
        self._registry = registry
        self._file = state.path.with_name("restricted.json")
        self._one_save = threading.Lock()
        self._record = _Record()
        with suppress(OSError, ValueError, TypeError, AttributeError):
            self._record = _parse(json.loads(self._file.read_bytes()))
        self._is_in_force = self._record == _Record()
        registry.changed.subscribe(self._save)

    def last_known(self, name: str) -> Principal | None:
        agent = self._record.agents.get(self._state.member.plain_name(name).casefold())
        return replace(agent.principal, name=name) if agent else None

    def check(self, actor: Actor) -> None:
        """Refuses those whom the record names, while the state may give them more."""
        if not self._is_in_force and (self.last_known(actor.name) or actor.token_id in self._record.revoked):
            raise StateUnavailable(self._state.problem or "The state is being read again; try again in a moment.")

    def enforce(self, default: LocalAgents) -> None:
        """Blocks, until it has once succeeded. Narrows the state, unless that has the record's last change."""
        if self._is_in_force or not (self._state.is_current and self._registry.current.principals):
            return
        with suppress(StateUnavailable), self._registry.one_change:
            number, digest = self._record.head
            with self._state.reading() as connection:
                is_known = connection.scalar(select(tables.audit.c.hash).filter_by(number=number)) == digest
            if not (is_known or self._is_in_force):
                self._narrow(default)
            self._is_in_force = True
            self._save(always=not is_known)

    def _narrow(self, default: LocalAgents) -> None:
        with self._registry.changing(wait=False) as (connection, directory):
            spaces = dict(directory.spaces)
            for agent in self._record.agents.values():
                if name := self._narrow_principal(connection, directory, agent.principal):
                    for grant in agent.grants:
                        key = directory.space_key(grant.space.key)
                        if key not in spaces:  # Its folder would become a space that lacks this limit.
                            spaces[key] = grant.space
                            insert_space(connection, self._audit, OWNER_ON_DISK, grant.space, **_SOURCE)
                        flags = _narrower(directory.grants.get((name, key)), grant.flags, spaces[key], default)
                        if flags != directory.grants.get((name, key)):
                            store_grant(connection, name, key, flags)
                            self._log_change(connection, "grant.set", name, key, flags=sorted(flags or ()))
            for token in directory.tokens.values():
                if token.id in self._record.revoked and token.revoked_at in (None, SUSPENDED):
                    connection.execute(update(tables.tokens).filter_by(id=token.id), {"revoked_at": self._state.now()})
                    self._log_change(connection, "token.revoke", token.id, principal=token.principal)

    def _narrow_principal(self, connection: Connection, directory: Directory, limit: Principal) -> str | None:
        """Gives its name in this state, or None if that is no local agent's here."""
        name = directory.member.own_name(limit.name)
        held = directory.principal(name) or directory.principal(limit.name)
        if held is None:
            held = Principal.new(name, Role.AGENT, Kind.LOCAL, limit.created_at)
            insert_principal(connection, self._audit, OWNER_ON_DISK, held, **_SOURCE)
        if held.kind is not Kind.LOCAL:
            return None
        if changes := {key: getattr(limit, key) for key in _taken(limit) - _taken(held)}:
            connection.execute(update(tables.principals).filter_by(name=held.name), changes)
            self._log_change(connection, "principal.change", held.name, **changes)
        return held.name

    def _log_change(self, connection: Connection, action: str, target: str, space: str = "", **details: object) -> None:
        self._audit.record(connection, Event(OWNER_ON_DISK, action, target, space, details | _SOURCE))

    def _save(self, *, always: bool = False) -> None:
        if not self._is_in_force or (self._current() == self._record and not always):
            return
        with self._one_save:
            try:
                record = self._current()
                with self._state.reading() as connection:
                    number, digest = connection.execute(select(tables.audit_head)).one()
                record = replace(record, head=(number, digest))
                replace_file(self._file, to_json_text(record, only_ascii=True).encode(), mode=0o600)
            except (OSError, StateUnavailable) as error:
                _log.warning("%s cannot be saved, and is tried again at the next change: %s", self._file, error)
            else:
                self._record = record

    def _current(self) -> _Record:
        directory = self._registry.current
        ended = {each.id for each in directory.tokens.values() if each.revoked_at or each.grace_until}
        return _Record(_limited_agents(directory), self._record.revoked | ended)


def _taken(principal: Principal) -> set[str]:
    """The fields in which a local agent has less than a new one."""
    as_new = Principal.new(principal.name, Role.AGENT, Kind.LOCAL, principal.created_at)
    return {key for key, value in vars(principal).items() if value != getattr(as_new, key)}


def _narrower(held: Permissions | None, limit: Permissions, space: Space, default: LocalAgents) -> Permissions | None:
    """None is no grant, which gives the default."""
    if held is not None:
        return held & limit
    as_new = Principal.new("", Role.AGENT, Kind.LOCAL, 0)
    by_default = Directory(spaces={space.key: space}).in_space(as_new, space.key, default).intersection(FLAGS)
    return None if by_default < limit else by_default & limit


def _limited_agents(directory: Directory) -> dict[str, _Agent]:
    member = directory.member
    agents = {
        each.name: _Agent(replace(each, name=member.plain_name(each.name)), [])
        for each in directory.principals.values()
        if each.kind is Kind.LOCAL and member.own_name(each.name) == each.name
    }
    for (name, key), flags in sorted(directory.grants.items()):
        if name in agents:
            agents[name].grants.append(_Grant(directory.spaces[key], flags))
    return {each.principal.name.casefold(): each for each in agents.values() if each.grants or _taken(each.principal)}


def _parse(saved: object) -> _Record:
    """The first release kept a list of principals."""
    if isinstance(saved, list):
        principals = (Principal(name, Role(role), Kind(kind), *rest) for name, role, kind, *rest in saved)
        return _Record({each.name.casefold(): _Agent(each, []) for each in principals})
    return from_json(_Record, saved) or _Record()
