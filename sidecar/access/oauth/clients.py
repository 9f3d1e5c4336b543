"""What an ADMIN sees of the OAuth clients, and does to them. Everything here blocks."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Row, delete, select, update

from sidecar.access.administration import Administration
from sidecar.access.directory import Directory
from sidecar.access.form_versions import FormVersions, refuse_if_changed
from sidecar.access.oauth.connections import disconnect
from sidecar.access.oauth.registration import client_from, client_row
from sidecar.access.oauth.scopes import give, rights_of
from sidecar.access.oauth.values import Client, Rights
from sidecar.access.permissions import Access
from sidecar.api.actors import Actor
from sidecar.audit.write import Audit, Event
from sidecar.errors import InvalidRequest, NotFound
from sidecar.store.state import tables
from sidecar.store.state.database import State
from sidecar.store.state.tables import clients, codes, connections

Standing = Literal["connected", "disconnected", "disabled", "waiting"]


@dataclass(frozen=True)
class ClientConnection:
    """A connection that stands. `token_id` names its row among the tokens."""

    token_id: str
    scopes: tuple[str, ...]
    resource: str
    approved_by: str
    created_at: float
    refreshed_at: float | None
    expires_at: float | None


@dataclass(frozen=True)
class ClientReport:
    client: Client
    state: Standing
    rights: Rights
    private_spaces: frozenset[str]
    connections: tuple[ClientConnection, ...]
    version: str


class Clients:
    """A client is named by its id, its principal, or its own name if no other has it.

    A change that gives the version that was `seen` is refused if that is no longer the one.
    """

    def __init__(self, state: State, audit: Audit, access: Access, administration: Administration) -> None:
        self._state = state
        self._audit = audit
        self._access = access
        self._administration = administration
        self._versions = FormVersions(access)

    def listed(self, actor: Actor) -> list[ClientReport]:
        """Those with a consent first, and newest first."""
        return self._reports(actor, "oauth.list")

    def report(self, actor: Actor, named: str) -> ClientReport:
        return _one_of(self._reports(actor, "oauth.show"), named)

    def change(self, actor: Actor, named: str, rights: Rights, seen: str | None = None) -> ClientReport:
        client = _one_of(self._reports(actor, "oauth.change"), named).client
        if client.principal is None:
            raise InvalidRequest("That client has had no consent; start to connect from the client, and allow it then.")
        with self._access.registry.changing() as (_, directory):
            refuse_if_changed("That client", seen, self._versions.of_principal(client.principal, directory))
            give(self._administration, actor, directory, client.principal, rights)
        return self.report(actor, client.id)

    def revoke(self, actor: Actor, named: str, *, forget: bool = False, seen: str | None = None) -> ClientReport:
        """Ends every connection and takes every grant; the answer is what it had. A new consent can let it in again.

        A client that is forgotten, as one that had no consent always is, must register anew.
        """
        report = _one_of(self._reports(actor, "oauth.revoke"), named)
        client, principals, grants = report.client, tables.principals, tables.grants
        is_forgotten = forget or client.principal is None
        with self._access.registry.changing() as (connection, directory):
            now = self._versions.of_principal(client_row(connection, client.id).principal, directory)
            refuse_if_changed("That client", seen, now)
            for token_id in connection.scalars(select(connections.c.token_id).filter_by(client_id=client.id)).all():
                disconnect(connection, token_id, self._state.now())
            connection.execute(delete(codes).where(codes.c.client_id == client.id))
            connection.execute(delete(grants).where(grants.c.principal == client.principal))
            its_principal = update(principals).where(principals.c.name == client.principal)
            connection.execute(its_principal, {"can_use_code": False, "can_use_model": False})
            if is_forgotten:
                connection.execute(its_principal, {"enabled": False})
                connection.execute(delete(clients).where(clients.c.id == client.id))
            details = {"name": client.name, "principal": client.principal, "forgotten": is_forgotten}
            self._audit.record(connection, Event(actor, "oauth.revoke", client.id, details=details))
        return report

    def _reports(self, actor: Actor, action: str) -> list[ClientReport]:
        directory = self._access.directory(actor, action)
        links: dict[str, list[ClientConnection]] = defaultdict(list)
        with self._state.reading() as connection:
            in_order = select(clients).order_by(clients.c.principal.is_(None), clients.c.created_at.desc())
            found = [client_from(row) for row in connection.execute(in_order)]
            for row in connection.execute(select(connections)):
                links[row.client_id] += self._link(directory, row)
        return [
            _report(directory, client, links[client.id], self._versions.of_principal(client.principal, directory))
            for client in found
        ]

    def _link(self, directory: Directory, row: Row[Any]) -> list[ClientConnection]:
        token = directory.tokens.get(row.token_id)
        if token is None or token.state(self._state.now()) != "active":
            return []
        times = (token.created_at, token.signed_in_at, token.expires_at)
        return [ClientConnection(token.id, tuple(row.scopes.split()), row.resource, row.approved_by, *times)]


def _report(directory: Directory, client: Client, links: list[ClientConnection], version: str) -> ClientReport:
    state: Standing = "waiting"
    if principal := directory.principal(client.principal or ""):
        state = "disabled" if not principal.enabled else "connected" if links else "disconnected"
    private = frozenset(key for key, space in directory.spaces.items() if space.private)
    in_order = tuple(sorted(links, key=lambda link: link.created_at))
    return ClientReport(client, state, rights_of(directory, client.principal), private, in_order, version)


def _one_of(reports: list[ClientReport], named: str) -> ClientReport:
    """A client chooses its own name, so a name never wins over an id or a principal."""
    wanted = named.strip().casefold()
    found = [each for each in reports if wanted in (each.client.id, each.client.principal)]
    found = found or [each for each in reports if each.client.name.casefold() == wanted]
    if not found:
        raise NotFound("There is no such OAuth client; `sidecar oauth list` shows their ids.")
    if len(found) > 1:
        raise InvalidRequest(f"{len(found)} clients have that name; give the id that `sidecar oauth list` shows.")
    return found[0]
