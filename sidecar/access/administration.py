"""What an ADMIN does to principals, spaces and grants. Each change blocks until it and its audit record are on disk.

A change that changes nothing succeeds and leaves no record. Principals are disabled, never deleted, so that a name in
the audit log or in the notes' history always means the same one.
"""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from sqlalchemy import Connection, update

from sidecar.access.directory import FLAGS, Directory, Permissions, insert_principal, insert_space, store_grant
from sidecar.access.form_versions import quoted, refuse_if_changed, space_version
from sidecar.access.names import checked_name, checked_space_key
from sidecar.access.permissions import Access
from sidecar.api import access as api
from sidecar.api.access import Grant, Principal, PrincipalReport, Space, SpaceReport, TokenReport
from sidecar.api.actors import Actor, Kind, Permission, Role
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.errors import Conflict, InvalidRequest, NotFound, SidecarError
from sidecar.store.state import tables
from sidecar.store.state.database import State
from sidecar.system.paths import folded

_LOCAL_ROLES = (Role.READER, Role.AGENT)


class Administration:
    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access

    @handler
    def principals(self, call: Call, asked: api.ListPrincipals) -> list[Principal]:
        return _principals_in(self._access.current_directory())

    @handler
    def principal(self, call: Call, asked: api.ShowPrincipal) -> PrincipalReport:
        directory = self._access.current_directory()
        principal = principal_in(directory, asked.name)
        grants = self.grants(call, api.ListGrants(name=principal.name))
        tokens = tokens_in(directory, principal.name, self._state.now())
        return PrincipalReport(**vars(principal), grants=grants, tokens=tokens)

    @handler
    def add(self, call: Call, asked: api.AddPrincipal) -> Principal:
        return self.add_principal(call.actor, asked.name, asked.role, local=asked.local)

    def add_principal(self, actor: Actor, name: str, role: Role, *, local: bool = False) -> Principal:
        """Its caller has checked that `actor` is an ADMIN."""
        with self._access.registry.changing() as (connection, directory):
            name = self._access.local_name(checked_name(name)) if local else checked_name(name)
            if existing := directory.principal(name):
                raise Conflict(f"There is a principal `{existing.name}` already; see `sidecar principal show`.")
            principal = Principal.new(name, role, Kind.LOCAL if local else Kind.TOKEN, self._state.now())
            _check_role(principal)
            insert_principal(connection, self._audit, actor, principal)
        return principal

    @handler
    def change_principal(self, call: Call, asked: api.ChangePrincipal) -> Principal:
        with self._access.changing_principal(asked.name, asked.seen) as (connection, directory):
            before = principal_in(directory, asked.name)
            if asked.flags:
                grants = {space: flags_named(words) for space, words in asked.flags.items()}
                self._store_grants(call.actor, before.name, grants, None)
            wanted = {key: getattr(asked, key) for key in ("role", "enabled", *api.ABILITIES)}
            changes = {key: value for key, value in wanted.items() if value not in (None, getattr(before, key))}
            if not changes:
                return before
            if before.kind is Kind.OWNER:
                raise InvalidRequest("The owner is always an enabled ADMIN, so that nobody is locked out.")
            if before.role is Role.ADMIN and asked.role is None and False in (asked.can_use_code, asked.can_use_model):
                raise _needs_no_grant(before)
            after = replace(before, **changes)
            _check_role(after)
            connection.execute(update(tables.principals).filter_by(name=before.name), changes)
            self._audit.record(connection, Event(call.actor, "principal.change", before.name, details=changes))
        return after

    @handler
    def spaces(self, call: Call, asked: api.ListSpaces) -> list[Space]:
        return sorted(self._access.current_directory().spaces.values(), key=lambda space: space.key)

    @handler
    def space(self, call: Call, asked: api.ShowSpace) -> SpaceReport:
        space = _space_in(self._access.current_directory(), asked.key)
        return SpaceReport(space.key, space.private, self.grants(call, api.ListGrants(space=space.key)))

    @handler
    def add_space(self, call: Call, asked: api.AddSpace) -> Space:
        space = Space(asked.key, asked.private)
        with self._deciding(space) as (connection, directory):
            # Some file systems would give two spaces that differ only in case one folder.
            if twin := next((each for each in directory.spaces if folded(each) == folded(space.key)), None):
                raise Conflict(f"There is a space `{twin}` already; `sidecar space set` changes it.")
            checked_space_key(space.key)
            insert_space(connection, self._audit, call.actor, space)
        return space

    @handler
    def change_space(self, call: Call, asked: api.ChangeSpace) -> Space:
        key, change = self._access.space_key(asked.key), {"private": asked.private}
        space = Space(key, asked.private)
        with self._deciding(space) as (connection, directory):
            refuse_if_changed(quoted(key), asked.seen, space_version(directory, key))
            if _space_in(directory, key) != space:
                connection.execute(update(tables.spaces).filter_by(key=key), change)
                self._audit.record(connection, Event(call.actor, "space.change", key, key, change))
        return space

    @handler
    def grants(self, call: Call, asked: api.ListGrants) -> list[Grant]:
        directory, is_named = self._access.current_directory(), bool(asked.name)
        principals = [principal_in(directory, asked.name)] if asked.name else _principals_in(directory)
        keys = [_space_in(directory, asked.space).key] if asked.space else sorted(directory.spaces)
        grants = (self._grant(directory, principal, key) for principal in principals for key in keys)
        return [each for each in grants if each.source == "grant" or _is_worth_listing(each, is_named=is_named)]

    @handler
    def set_grant(self, call: Call, asked: api.SetGrant) -> Grant:
        return self._store_grants(call.actor, asked.name, {asked.space: flags_named(asked.flags)}, None)[0]

    @handler
    def reset_grant(self, call: Call, asked: api.ResetGrant) -> Grant:
        return self._store_grants(call.actor, asked.name, {asked.space: None}, asked.seen)[0]

    def _store_grants(
        self, actor: Actor, name: str, wanted: Mapping[str, Permissions | None], seen: str | None
    ) -> list[Grant]:
        with self._access.changing_principal(name, seen) as (connection, directory):
            principal = principal_in(directory, name)
            by_key = {_space_in(directory, space).key: flags for space, flags in wanted.items()}
            if principal.role is Role.ADMIN and wanted:
                raise _needs_no_grant(principal)
            for key, flags in by_key.items():
                # Only a local agent has a default, which an empty grant takes the place of.
                granted = flags | {Permission.READ} if flags else flags if principal.kind is Kind.LOCAL else None
                if directory.grants.get((principal.name, key)) != granted:
                    store_grant(connection, principal.name, key, granted)
                    action = "grant.reset" if flags is None else "grant.set" if flags else "grant.revoke"
                    details = {"flags": _in_order(granted or ())}
                    self._audit.record(connection, Event(actor, action, principal.name, key, details))
        return [self._grant(self._access.privacy.directory(), principal, key) for key in by_key]

    def _grant(self, directory: Directory, principal: Principal, key: str) -> Grant:
        held = directory.in_space(principal, key, self._access.local_agents)
        granted = directory.grants.get((principal.name, key))
        source = "role" if principal.role is Role.ADMIN else "default" if granted is None else "grant"
        shown = _in_order(held - {Permission.READ_TASKS})
        return Grant(principal.name, key, shown, _in_order((granted or frozenset()) - held), source)

    @contextmanager
    def _deciding(self, space: Space) -> Iterator[tuple[Connection, Directory]]:
        """A change that settles whether a space is private, and so goes into the notes' record too."""
        privacy = self._access.privacy
        with suppress(SidecarError):  # A record that cannot be written must not keep a space from being closed.
            privacy.reconcile()
        with privacy.deciding(space.key, private=space.private), self._access.registry.changing() as change:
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


def tokens_in(directory: Directory, holder: str | None, now: float) -> list[TokenReport]:
    """Oldest first."""
    found = (token for token in directory.tokens.values() if holder in (None, token.principal))
    return [token.report(now) for token in sorted(found, key=lambda token: token.created_at)]


def _principals_in(directory: Directory) -> list[Principal]:
    return [directory.principals[key] for key in sorted(directory.principals)]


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
