"""What an ADMIN does to principals, spaces and grants. Each change blocks until it and its audit record are on disk.

A change that changes nothing succeeds and leaves no record. Principals are disabled, never deleted, so that a name in
the audit log or in the notes' history always means the same one.
"""

import difflib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from sqlalchemy import Connection, insert, update

from sidecar.access.directory import FLAGS, Directory, Permissions, Principal, Space, insert_principal, store_grant
from sidecar.access.names import checked_name, checked_space_key, folded
from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Kind, Permission, Role
from sidecar.audit.write import Audit, Event
from sidecar.errors import Conflict, InvalidRequest, NotFound, SidecarError
from sidecar.store.state import tables
from sidecar.store.state.database import State

_LOCAL_ROLES = (Role.READER, Role.AGENT)


@dataclass(frozen=True)
class Grant:
    """What a principal may do in a space. `source` is `grant`, `default` for a local agent's, or `role` for an ADMIN's.

    `beyond_role` are flags that were granted, but count only once the role is higher.
    """

    principal: str
    space: str
    permissions: list[Permission]
    beyond_role: list[Permission]
    source: str


class Administration:
    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access

    def principals(self, actor: Actor) -> list[Principal]:
        directory = self._access.directory(actor, "principal.list")
        return [directory.principals[key] for key in sorted(directory.principals)]

    def principal(self, actor: Actor, name: str) -> Principal:
        return principal_in(self._access.directory(actor, "principal.show"), name)

    def add_principal(self, actor: Actor, name: str, role: Role, *, local: bool = False) -> Principal:
        with self._changing(actor, "principal.add", name) as (connection, directory):
            name = self._access.local_name(checked_name(name)) if local else checked_name(name)
            if existing := directory.principal(name):
                raise Conflict(f"There is a principal `{existing.name}` already; see `sidecar principal show`.")
            principal = Principal.new(name, role, Kind.LOCAL if local else Kind.TOKEN, self._state.now())
            _check_role(principal)
            insert_principal(connection, principal)
            details = {"role": role, "kind": principal.kind}
            self._audit.record(connection, Event(actor, "principal.add", name, details=details))
        return principal

    def change_principal(
        self,
        actor: Actor,
        name: str,
        *,
        role: Role | None = None,
        enabled: bool | None = None,
        can_use_code: bool | None = None,
        can_use_model: bool | None = None,
    ) -> Principal:
        """What is None stays as it is."""
        wanted = {"role": role, "enabled": enabled, "can_use_code": can_use_code, "can_use_model": can_use_model}
        with self._changing(actor, "principal.change", name) as (connection, directory):
            principal = principal_in(directory, name)
            changes = {key: value for key, value in wanted.items() if value not in (None, getattr(principal, key))}
            if not changes:
                return principal
            if principal.kind is Kind.OWNER:
                raise InvalidRequest("The owner is always an enabled ADMIN, so that nobody is locked out.")
            if principal.role is Role.ADMIN and role is None and False in (can_use_code, can_use_model):
                raise _needs_no_grant(principal)
            _check_role(replace(principal, role=role or principal.role))
            connection.execute(update(tables.principals).where(tables.principals.c.name == principal.name), changes)
            self._audit.record(connection, Event(actor, "principal.change", principal.name, details=changes))
        return principal_in(self._access.registry.current, name)

    def spaces(self, actor: Actor) -> list[Space]:
        directory = self._access.directory(actor, "space.list")
        return [directory.spaces[key] for key in sorted(directory.spaces)]

    def space(self, actor: Actor, key: str) -> Space:
        return _space_in(self._access.directory(actor, "space.show"), key)

    def add_space(self, actor: Actor, key: str, *, private: bool = False) -> Space:
        with self._deciding(actor, "space.add", key, private=private) as (connection, directory):
            # Some file systems would give two spaces that differ only in case one folder.
            if twin := next((each for each in directory.spaces if folded(each) == folded(key)), None):
                raise Conflict(f"There is a space `{twin}` already; `sidecar space set` changes it.")
            connection.execute(insert(tables.spaces), {"key": checked_space_key(key), "private": private})
            self._audit.record(connection, Event(actor, "space.add", key, key, {"private": private}))
        return Space(key, private)

    def change_space(self, actor: Actor, key: str, *, private: bool) -> Space:
        key = self._access.space_key(key)
        with self._deciding(actor, "space.change", key, private=private) as (connection, directory):
            if _space_in(directory, key).private != private:
                connection.execute(update(tables.spaces).where(tables.spaces.c.key == key), {"private": private})
                self._audit.record(connection, Event(actor, "space.change", key, key, {"private": private}))
        return Space(key, private)

    def grants(self, actor: Actor, name: str | None = None, space: str | None = None) -> list[Grant]:
        """What is in force, defaults included. An ADMIN's rights are listed only if it is asked for by name."""
        directory = self._access.directory(actor, "grant.list")
        principals = [principal_in(directory, name)] if name else self.principals(actor)
        keys = [_space_in(directory, space).key] if space else sorted(directory.spaces)
        grants = (self._grant(directory, principal, key) for principal in principals for key in keys)
        return [each for each in grants if each.source == "grant" or _is_worth_listing(each, is_named=bool(name))]

    def set_grant(self, actor: Actor, name: str, space: str, flags: Collection[Permission] | None) -> Grant:
        """Any flag brings `READ` with it. No flags shut the principal out; None returns it to its default."""
        granted = frozenset({Permission.READ, *flags} if flags else ()) if flags is not None else None
        with self._changing(actor, "grant.set", name) as (connection, directory):
            principal = principal_in(directory, name)
            key = (principal.name, _space_in(directory, space).key)
            if principal.role is Role.ADMIN:
                raise _needs_no_grant(principal)
            if not granted and principal.kind is not Kind.LOCAL:
                granted = None
            if directory.grants.get(key) != granted:
                store_grant(connection, *key, granted)
                action = "grant.reset" if flags is None else "grant.set" if flags else "grant.revoke"
                self._audit.record(connection, Event(actor, action, *key, {"flags": _in_order(granted or ())}))
        return self._grant(self._access.privacy.directory(), principal, key[1])

    def _grant(self, directory: Directory, principal: Principal, key: str) -> Grant:
        held = directory.in_space(principal, key, self._access.local_agents)
        granted = directory.grants.get((principal.name, key))
        source = "role" if principal.role is Role.ADMIN else "default" if granted is None else "grant"
        shown = _in_order(held - {Permission.READ_TASKS})
        return Grant(principal.name, key, shown, _in_order((granted or frozenset()) - held), source)

    @contextmanager
    def _changing(self, actor: Actor, action: str, target: str) -> Iterator[tuple[Connection, Directory]]:
        self._access.require(actor, Permission.ADMIN, action=action, target=target)
        with self._access.registry.changing() as change:
            yield change

    @contextmanager
    def _deciding(
        self, actor: Actor, action: str, key: str, *, private: bool
    ) -> Iterator[tuple[Connection, Directory]]:
        """A change that settles whether a space is private, and so goes into the notes' record too."""
        self._access.require(actor, Permission.ADMIN, action=action, target=key)
        privacy = self._access.privacy
        with suppress(SidecarError):  # A record that cannot be written must not keep a space from being closed.
            privacy.reconcile()
        with privacy.deciding(key, private=private), self._access.registry.changing() as change:
            yield change


def flags_named(words: Iterable[str]) -> Permissions:
    """Takes `write`, `can_write`, `create-tasks`, lists with commas, and `all`."""
    flags: set[Permission] = set()
    for word in filter(None, (part.strip() for each in words for part in each.split(","))):
        name = word.lower().replace("-", "_").removeprefix("can_")
        if name != "all" and name not in FLAGS:
            raise InvalidRequest(f"There is no flag `{word}`; choose from {', '.join(FLAGS)} and all.")
        flags.update(FLAGS if name == "all" else [Permission(name)])
    return frozenset(flags)


def principal_in(directory: Directory, name: str) -> Principal:
    """In a team, a local agent's plain name means this member's."""
    principal = directory.principal(name) or directory.principal(directory.member.own_name(checked_name(name)))
    if principal is None:
        raise _unknown("principal", name, [each.name for each in directory.principals.values()])
    return principal


def _space_in(directory: Directory, key: str) -> Space:
    key = directory.space_key(key)
    if key not in directory.spaces:
        raise _unknown("space", key, directory.spaces)
    return directory.spaces[key]


def _unknown(noun: str, name: str, known: Iterable[str]) -> NotFound:
    close = difflib.get_close_matches(name, list(known), n=1)
    advice = f"did you mean `{close[0]}`?" if close else f"see `sidecar {noun} list`, or run `sidecar {noun} add`."
    return NotFound(f"There is no {noun} `{name}`; {advice}")


def _needs_no_grant(principal: Principal) -> InvalidRequest:
    return InvalidRequest(f"`{principal.name}` is an ADMIN, whom no grant widens or limits; lower its role first.")


def _check_role(principal: Principal) -> None:
    if principal.kind is Kind.LOCAL and principal.role not in _LOCAL_ROLES:
        raise InvalidRequest(
            f"A local agent cannot be {principal.role}, since any local program can take its name; "
            "add a principal without --local, and give it a token."
        )


def _is_worth_listing(grant: Grant, *, is_named: bool) -> bool:
    return bool(grant.permissions) and (is_named or grant.source != "role")


def _in_order(permissions: Collection[Permission]) -> list[Permission]:
    return [each for each in Permission if each in permissions]
