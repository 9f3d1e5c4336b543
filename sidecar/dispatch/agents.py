"""The agents, their breakers, and whether the dispatcher is paused. A change is on disk, and audited, when it returns.

The state is kept in memory too, so that a dispatcher with nothing to do reads no database. In a team each
daemon has agents and a switch of its own, since its agents run on its machine.
"""

import difflib
import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, insert, select, update

from sidecar.access.administration import Administration
from sidecar.access.form_versions import refuse_if_changed, version_of
from sidecar.access.permissions import Access
from sidecar.api.actors import Actor, Kind, Role
from sidecar.api.dispatch import Agent, ChangeAgent, RemoveAgent
from sidecar.audit.write import Audit, Event
from sidecar.claims.text_limits import checked_line
from sidecar.claims.transaction import SIDECAR
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.store.state.caches import CachedValue
from sidecar.store.state.database import State, StateUnavailable
from sidecar.store.state.member import member_of
from sidecar.store.state.tables import agents, dispatcher
from sidecar.text import clip, one_line

_MOST_AT_ONCE = 32
_LONGEST_CAPABILITY = 64


def acting_as(agent: str, job_id: str = "") -> Actor:
    """A local principal is never more than an AGENT, and access refuses this actor the name of any other."""
    return Actor(agent, Kind.LOCAL, "dispatcher", job_id)


class Agents:
    """The agents of this daemon, by their case-folded names. Changes block, and emit `changed` on their thread."""

    def __init__(self, state: State, audit: Audit, access: Access, administration: Administration) -> None:
        self._state = state
        self._audit = audit
        self._access = access
        self._administration = administration
        self._cached: CachedValue[tuple[bool, dict[str, Agent]]] = CachedValue(state, "agents", _read, (True, {}))
        self.changed = self._cached.changed

    @property
    def paused(self) -> bool:
        return self._cached.current[0]

    @property
    def by_key(self) -> Mapping[str, Agent]:
        return self._cached.current[1]

    @property
    def version(self) -> str:
        return _version(*self._cached.current)

    def open(self) -> None:
        """A shared state that is not connected yet has them read when it is."""
        if self._state.is_current:
            with suppress(StateUnavailable):
                self._cached.refresh()

    def named(self, name: str) -> Agent:
        if agent := self.by_key.get(self._access.local_name(name).casefold()):
            return agent
        close = difflib.get_close_matches(name, [each.name for each in self.by_key.values()], n=1)
        advice = f"did you mean `{close[0]}`?" if close else "see `sidecar agent list`, or run `sidecar agent add`."
        raise NotFound(f"There is no agent `{clip(one_line(name), 100)}`; {advice}")

    def add(self, actor: Actor, agent: Agent) -> Agent:
        """Its principal is made too, unless a local agent has that name already.

        An agent of that name in another checkout of this same member moves here.
        """
        agent = _checked(agent)
        known = self._access.registry.current.principal(self._access.local_name(agent.name))
        principal = known or self._administration.add_principal(actor, agent.name, Role.AGENT, local=True)
        if principal.kind is not Kind.LOCAL or principal.role is not Role.AGENT:
            raise InvalidRequest(f"`{principal.name}` is a principal, but not a local AGENT; choose another name.")
        agent = replace(agent, name=principal.name)
        with self._cached.changing(wait=False) as (connection, _):
            if agent.name.casefold() in self.by_key:
                raise Conflict(f"There is an agent `{agent.name}` already; `sidecar agent set` changes it.")
            connection.execute(delete(agents).where(agents.c.name == agent.name))
            connection.execute(insert(agents), _columns(agent) | {"site": self._state.member.site})
            self._audit.record(connection, Event(actor, "agent.add", agent.name, details={"worker": agent.worker}))
        return agent

    def change(self, actor: Actor, asked: ChangeAgent) -> Agent:
        changes = asked.options()
        with self._cached.changing(wait=False) as (connection, _):
            before = self._as_seen(asked.name, asked.seen)
            after = _checked(replace(before, **changes))
            if after != before:
                _save(connection, after)
                self._audit.record(connection, Event(actor, "agent.change", after.name, details=changes))
        return after

    def remove(self, actor: Actor, asked: RemoveAgent) -> Agent:
        with self._cached.changing(wait=False) as (connection, _):
            agent = self._as_seen(asked.name, asked.seen)
            connection.execute(delete(agents).where(agents.c.name == agent.name))
            self._audit.record(connection, Event(actor, "agent.remove", agent.name))
        return agent

    def pause(self, actor: Actor) -> None:
        with self._cached.changing(wait=False) as (connection, _):
            if not self.paused:
                _switch(connection, paused=True)
                self._audit.record(connection, Event(actor, "dispatcher.pause"))

    def resume(self, actor: Actor, seen: str | None = None) -> None:
        """It resets every breaker too."""
        with self._cached.changing(wait=False) as (connection, _):
            refuse_if_changed("The dispatcher", seen, self.version)
            reset = [agent.name for agent in self.by_key.values() if agent.failures]
            if self.paused or reset:
                _switch(connection, paused=False)
                connection.execute(update(agents).where(_is_own(connection)), {"tripped": False, "failures": 0})
                self._audit.record(connection, Event(actor, "dispatcher.resume", details={"reset": reset}))

    def count(self, name: str, *, failed: bool, limit: int) -> None:
        """Counts a finished job towards its agent's breaker. Once tripped, only a resume resets it."""
        with self._cached.changing(wait=False) as (connection, _):
            agent = self.by_key.get(name.casefold())
            if agent is None or agent.tripped:
                return
            failures = agent.failures + 1 if failed else 0
            _save(connection, replace(agent, failures=failures, tripped=failures >= limit))
            if failures >= limit:
                self._audit.record(connection, Event(SIDECAR, "agent.trip", name, details={"failures": failures}))

    def _as_seen(self, name: str, seen: str | None) -> Agent:
        agent = self.named(name)
        refuse_if_changed(f"`{agent.name}`", seen, agent_version(agent))
        return agent


def may_start(connection: Connection, name: str) -> bool:
    """Asked within the write that starts a job, so that none starts after a pause has been confirmed."""
    paused, found = _read(connection)
    agent = found.get(name.casefold())
    return not paused and agent is not None and agent.enabled and not agent.tripped


def agent_version(agent: Agent) -> str:
    """It covers what a person sets, and so does not change as jobs come and go."""
    return version_of(agent.worker, agent.capabilities, agent.concurrency, agent.timeout_seconds, agent.enabled)


def _version(paused: bool, found: Mapping[str, Agent]) -> str:
    return version_of(paused, sorted((agent.name, agent.tripped, agent_version(agent)) for agent in found.values()))


def _checked(agent: Agent) -> Agent:
    if not 1 <= agent.concurrency <= _MOST_AT_ONCE:
        raise InvalidRequest(f"An agent runs from 1 to {_MOST_AT_ONCE} jobs at once; give a concurrency in that range.")
    if agent.timeout_seconds is not None and not 0 < agent.timeout_seconds < math.inf:
        raise InvalidRequest("A job needs some time; give a time-out above zero, such as 30m.")
    words = (word for each in agent.capabilities for word in each.split(","))
    capabilities = {checked_line(word, "capability", _LONGEST_CAPABILITY).casefold() for word in words}
    return replace(agent, capabilities=tuple(sorted(capabilities - {""})))


def _columns(agent: Agent) -> dict[str, Any]:
    return asdict(agent) | {"capabilities": json.dumps(agent.capabilities)}


def _is_own(connection: Connection, table: Table = agents) -> ColumnElement[bool]:
    return table.c.site == member_of(connection).site


def _save(connection: Connection, agent: Agent) -> None:
    connection.execute(update(agents).where(agents.c.name == agent.name, _is_own(connection)), _columns(agent))


def _switch(connection: Connection, *, paused: bool) -> None:
    connection.execute(delete(dispatcher).where(_is_own(connection, dispatcher)))
    connection.execute(insert(dispatcher), {"paused": paused, "site": member_of(connection).site})


def _read(connection: Connection) -> tuple[bool, dict[str, Agent]]:
    own = select(*(agents.c[each.name] for each in fields(Agent))).where(_is_own(connection))
    found = {
        row.name.casefold(): replace(Agent(**row._asdict()), capabilities=tuple(json.loads(row.capabilities)))
        for row in connection.execute(own.order_by(agents.c.name))
    }
    return connection.scalar(select(dispatcher.c.paused).where(_is_own(connection, dispatcher))) is not False, found
