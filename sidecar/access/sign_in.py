"""Turns what a connection says of itself into an actor. A sign-in is audited once for each holder, as is a refusal."""

from contextlib import suppress
from dataclasses import replace

from sqlalchemy import update

from sidecar.access.directory import insert_principal
from sidecar.access.names import checked_name, digest_of, name_for_client
from sidecar.access.permissions import Access
from sidecar.api.access import Principal
from sidecar.api.actors import NOBODY, Actor, Kind, Role
from sidecar.audit.write import Audit, Event
from sidecar.errors import Unauthorized
from sidecar.executors import Executor
from sidecar.store.state import tables
from sidecar.store.state.database import State, StateUnavailable


class SignIn:
    """Admits callers. A database that cannot be written keeps nobody out who would otherwise get in."""

    def __init__(self, state: State, audit: Audit, access: Access) -> None:
        self._state = state
        self._audit = audit
        self._access = access
        self._unwritten: dict[str, Actor] = {}

    def identify(self, secret: str, via: str, holder: str = "") -> Actor:
        """The actor that a token stands for. It reads memory only, so it suits a check on every request."""
        return self._admitted(self._bearer(secret, via, holder))

    def knows(self, secret: str, via: str) -> bool:
        """Whether `identify` would admit it. Nothing is audited."""
        try:
            self._access.principal_of(self._bearer(secret, via))
        except Unauthorized:
            return False
        return True

    def with_token(self, secret: str, via: str, holder: str) -> Actor:
        """Blocks."""
        self._state.wait_for_first_attempt()
        actor = self.identify(secret, via, holder)
        with suppress(StateUnavailable), self._access.registry.changing(wait=False) as (connection, _):
            if self._audit.record(connection, _signed_in(actor)):
                this_token = update(tables.tokens).where(tables.tokens.c.id == actor.token_id)
                connection.execute(this_token, {"signed_in_at": self._state.now()})
        return actor

    async def for_proxy(self, token: str | None, name: str | None, client: str | None, holder: str) -> Actor:
        """By its token, else as the agent that `--as` names, else by the name that its MCP client gives itself."""
        if token:
            return await Executor.ACCESS.run(self.with_token, token, "mcp", holder)
        return await Executor.ACCESS.run(self.as_local_agent, name or name_for_client(client), holder)

    def as_local_agent(self, name: str, holder: str) -> Actor:
        """Blocks. The agent is created at its first use, or by `catch_up` if the database is away."""
        actor = Actor(self._access.local_name(checked_name(name)), Kind.LOCAL, "mcp", holder)
        if self._access.registry.current.principal(actor.name) is None:
            self._unwritten[actor.name] = actor
        self.catch_up()
        actor = self._admitted(actor)
        self._audit.note(_signed_in(actor))
        return actor

    def catch_up(self) -> None:
        """Blocks. Creates the agents that have signed in but are not written down yet, if it can."""
        if not self._state.is_current:
            return
        self._access.enforce_restrictions()
        with suppress(StateUnavailable):
            for name, actor in list(self._unwritten.items()):
                self._create(actor)
                self._unwritten.pop(name, None)

    def _create(self, actor: Actor) -> None:
        with self._access.registry.changing(wait=False) as (connection, directory):
            if directory.principal(actor.name) is None:
                principal = Principal.new(actor.name, Role.AGENT, Kind.LOCAL, self._state.now())
                insert_principal(connection, self._audit, actor, principal)

    def _bearer(self, secret: str, via: str, holder: str = "") -> Actor:
        directory = self._access.registry.current
        token_id = directory.token_ids_by_digest.get(digest_of(secret))
        name = directory.tokens[token_id].principal if token_id else NOBODY.name
        return Actor(name, Kind.TOKEN, via, holder, token_id)

    def _admitted(self, actor: Actor) -> Actor:
        try:
            return replace(actor, name=self._access.principal_of(actor).name)
        except Unauthorized as error:
            # A name that was only claimed goes down as the target, so that nobody can blame another.
            claimant = replace(actor, name=NOBODY.name) if actor.kind is Kind.LOCAL else actor
            refused = Event(claimant, "sign_in", actor.name, details={"reason": str(error)}, outcome="denied")
            self._audit.note(replace(refused, id=f"denied:{_signed_in(actor).id}") if actor.holder else refused)
            raise


def _signed_in(actor: Actor) -> Event:
    """Its id is the same when a proxy comes back after a daemon restart, so that the restart writes nothing."""
    return Event(actor, "sign_in", id=digest_of(f"{actor.name}\n{actor.token_id}\n{actor.holder}")[:32])
