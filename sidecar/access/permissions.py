"""Decides what an actor may do, now: a revocation or a changed grant counts from the very next check.

Checks read memory only, so they are fit for the event loop and for any thread, even within a transaction. A refusal is
audited, and reads the same whether or not the space exists. While the state database is refused, local callers keep
the code index and the model, and everything else fails with the cause. So it is while a shared one is out of reach,
since a revocation could go unheard.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection

from sidecar.access.directory import CEILINGS, IN_A_SPACE, Directory, Registry, insert_space
from sidecar.access.form_versions import principal_version, quoted, refuse_if_changed
from sidecar.access.names import is_space_key
from sidecar.access.privacy import Privacy
from sidecar.access.restrictions import Restrictions
from sidecar.api.access import Principal, Space
from sidecar.api.actors import OWNER, OWNER_ON_DISK, Actor, Kind, Permission, Role
from sidecar.api.operation import Call, Operation
from sidecar.audit.write import Audit, Event
from sidecar.config.settings import LocalAgents
from sidecar.errors import Forbidden, SidecarError, Unauthorized
from sidecar.executors import Executor
from sidecar.store.state.database import State, StateUnavailable
from sidecar.system.paths import composed

_REFUSALS = {
    Permission.CODE: "may not read this repository's code; the owner can run `sidecar grant set {name} --code`",
    Permission.SOURCE: "may not read source text; the owner can run `sidecar grant set {name} --source`",
    Permission.MODEL: "may not use the local model; the owner can run `sidecar grant set {name} --model`",
    Permission.LOCAL: "may not write to the worktree, which takes a local AGENT; take the answer as text",
    Permission.ADMIN: "is not an ADMIN; ask the owner to do this",
}


class Access:
    def __init__(self, state: State, audit: Audit) -> None:
        self._state = state
        self._audit = audit
        self.registry = Registry(state)
        self.privacy = Privacy(state, audit, self.registry)
        self._restrictions = Restrictions(state, audit, self.registry)
        self.local_agents = LocalAgents.READ
        state.returned.subscribe(self.registry.changed.emit)

    def open(self) -> None:
        """Blocks. Call it once the state is open. If that is away, the directory is read when it is back."""
        if self._state.is_current:
            with suppress(StateUnavailable):
                self.registry.refresh()
        self.enforce_restrictions()

    def enforce_restrictions(self) -> None:
        """Blocks. Takes from a new or restored state what was taken from the one before."""
        self._restrictions.enforce(self.local_agents)

    async def until_loaded(self) -> None:
        """Waits out the first attempt to reach a shared database, so that a call right after a start does not fail."""
        if self._state.is_connecting:
            await Executor.ACCESS.run(self._state.wait_for_first_attempt)

    async def admit(self, call: Call, asked: Operation[Any]) -> None:
        """Raises unless the caller has what that operation declares. The owner needs no database for it."""
        if asked.spec.needs_state:
            await self.until_loaded()
        for permission in () if call.actor.kind is Kind.OWNER else asked.permissions(vars(asked)):
            self.require(call.actor, permission, action=asked.spec.name)

    def local_name(self, name: str) -> str:
        """The principal that a local agent of this name is. Another kind's name stays as it is, to be refused."""
        own = self._state.member.own_name(name)
        directory = self.registry.current
        namesake = None if directory.principal(own) else directory.principal(name)
        if self._state.member.plain_name(name).casefold() == OWNER.name:
            return self._state.member.plain_name(name)
        return name if namesake and namesake.kind is not Kind.LOCAL else own

    def configure(self, local_agents: LocalAgents) -> None:
        self.local_agents = local_agents
        self.registry.changed.emit()

    def allows(self, actor: Actor, permission: Permission, space: str | None = None) -> bool:
        """Asks without auditing. With no `space`, a permission that holds in a space must hold in at least one."""
        try:
            if space is None and self._is_yet_unknown(actor, permission):
                return permission in CEILINGS[Role.AGENT]
            return self._holds(actor, permission, space)
        except SidecarError:
            return False

    def require(
        self, actor: Actor, permission: Permission, space: str | None = None, *, action: str, target: str = ""
    ) -> None:
        """As `allows`, but a refusal raises, and is audited as a denied `action` on `target`."""
        if permission in IN_A_SPACE:
            self._check_current(self.registry.current)
        try:
            if not self._holds(actor, permission, space):
                raise Forbidden(self._refusal(actor, permission, space))
        except (Forbidden, Unauthorized) as error:
            details = {"needs": permission, "error": error.code}
            self._audit.note(Event(actor, action, target, space or "", details, outcome="denied"))
            raise

    def spaces(self, actor: Actor, permission: Permission = Permission.READ) -> list[str]:
        """The spaces in which `actor` has `permission`, sorted. Filter every listing, search and count by these."""
        return sorted(key for key in self.registry.current.spaces if self.allows(actor, permission, key))

    def space_key(self, given: str) -> str:
        """How the state spells the space that `given` names in any Unicode form."""
        return self.registry.current.space_key(given)

    def is_space(self, given: str) -> bool:
        return self.space_key(given) in self.registry.current.spaces

    def register_spaces(self, keys: Iterable[str], actor: Actor = OWNER_ON_DISK, *, private: bool = False) -> None:
        """Makes a space of each top folder that is not one yet. It blocks only if there is such a folder."""
        new = {composed(key): key for key in sorted(keys) if not self.is_space(key) and is_space_key(key)}
        if not new:
            return
        self.require(actor, Permission.ADMIN, action="space.add")
        with self.registry.changing(wait=False) as (connection, directory):
            for key in (key for key in new.values() if directory.space_key(key) not in directory.spaces):
                insert_space(connection, self._audit, actor, Space(key, private))

    def directory(self, actor: Actor, action: str) -> Directory:
        """Everything that is known, for an ADMIN."""
        self.require(actor, Permission.ADMIN, action=action)
        return self.current_directory()

    def current_directory(self) -> Directory:
        """Raises `StateUnavailable` unless memory is in step with the database."""
        self._check_current(self.registry.current)
        return self.privacy.directory()

    def principal_version(self, name: str | None) -> str:
        return principal_version(self.registry.current, name, self.local_agents)

    @contextmanager
    def changing_principal(self, name: str, seen: str | None) -> Iterator[tuple[Connection, Directory]]:
        """A change of the directory, unless that principal is no longer as a form showed it."""
        with self.registry.changing() as change:
            refuse_if_changed(quoted(name), seen, self.principal_version(name))
            yield change

    def principal_of(self, actor: Actor) -> Principal:
        """Raises `Unauthorized` if the actor's token or principal is no longer good."""
        return self._valid_principal(self.registry.current, actor)

    def _is_yet_unknown(self, actor: Actor, permission: Permission) -> bool:
        """An editor that starts in an outage is shown its usual tools, since some never ask for the list again."""
        is_unread = self._state.is_shared and not self.registry.current.principals
        return is_unread and actor.kind is Kind.LOCAL and permission in IN_A_SPACE

    def _holds(self, actor: Actor, permission: Permission, space: str | None) -> bool:
        directory = self.registry.current
        principal = self._valid_principal(directory, actor)
        if actor.within is not None and permission not in actor.within:
            return False
        if permission is Permission.LOCAL:
            return actor.is_local and principal.role is not Role.READER
        if permission not in IN_A_SPACE:
            return permission in principal.outside_spaces()
        self._check_loaded(directory)
        directory = self.privacy.directory()
        keys = directory.spaces if space is None else (space,)
        return any(permission in directory.in_space(principal, key, self.local_agents) for key in keys)

    def _valid_principal(self, directory: Directory, actor: Actor) -> Principal:
        if actor.kind is Kind.TOKEN:
            self._check_token(directory, actor)
        if directory.principals and actor.kind is not Kind.OWNER:
            self._restrictions.check(actor)
        # One that could not be written down, as on a full disk, is what it would have been made.
        role = Role.ADMIN if actor.kind is Kind.OWNER else Role.AGENT
        known = directory.principal(actor.name) if directory.principals else self._restrictions.last_known(actor.name)
        principal = known or Principal.new(actor.name, role, actor.kind, 0)
        if actor.kind is Kind.LOCAL and principal.kind is not Kind.LOCAL:
            raise Unauthorized(
                f"`{actor.name}` is not a local agent; set SIDECAR_TOKEN to one of its tokens, "
                "or take another name with `sidecar mcp --as NAME`."
            )
        if not principal.enabled:
            raise Unauthorized(f"`{actor.name}` is disabled; the owner can run `sidecar principal enable`.")
        return principal

    def _check_token(self, directory: Directory, actor: Actor) -> None:
        self._check_current(directory)
        token = directory.tokens.get(actor.token_id or "")
        if token is None or token.principal != actor.name:
            raise Unauthorized("That token is not known here; the owner can issue one with `sidecar token create`.")
        if (state := token.state_at(self._state.now())) != "active":
            raise Unauthorized(f"The token {token.id} is {state}; the owner can issue one with `sidecar token create`.")

    def _check_current(self, directory: Directory) -> None:
        if not self._state.is_current:
            raise StateUnavailable(self._state.problem or "The state is being read again; try again in a moment.")
        self._check_loaded(directory)

    def _check_loaded(self, directory: Directory) -> None:
        if not directory.principals:
            raise StateUnavailable(self._state.problem or "The state database is not open; run `sidecar up`.")

    def _refusal(self, actor: Actor, permission: Permission, space: str | None) -> str:
        if permission not in IN_A_SPACE:
            name = f"'{actor.name}'" if " " in actor.name else actor.name
            return f"`{actor.name}` {_REFUSALS[permission].format(name=name)}."
        where = "any space" if space is None else f"a space {quoted(space)}"
        if permission is Permission.WRITE and self.allows(actor, Permission.PROPOSE, space):
            advice = "use propose_write, or ask the owner for a grant"
        else:
            advice = "list_spaces shows what it can read, and the owner can run `sidecar grant set`"
        return f"`{actor.name}` has no {permission} permission in {where}; {advice}."
