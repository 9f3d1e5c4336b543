"""What an ADMIN sees of the OAuth clients, and does to them. Everything here blocks."""

from collections import defaultdict
from typing import Any

from sqlalchemy import Row, delete, select, update

from sidecar.access.administration import Administration
from sidecar.access.directory import Directory
from sidecar.access.form_versions import principal_version, refuse_if_changed
from sidecar.access.oauth.registration import client_from, client_row
from sidecar.access.oauth.scopes import give, rights_of
from sidecar.access.oauth.tokens import disconnect
from sidecar.access.permissions import Access
from sidecar.api import oauth as api
from sidecar.api.access import ABILITIES
from sidecar.api.oauth import Client, ClientConnection, ClientReport, ClientState
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.errors import InvalidRequest, NotFound
from sidecar.store.state import tables
from sidecar.store.state.database import State
from sidecar.store.state.tables import clients, codes, connections


class Clients:
    def __init__(self, state: State, audit: Audit, access: Access, administration: Administration) -> None:
        self._state = state
        self._audit = audit
        self._access = access
        self._administration = administration

    @handler
    def listed(self, call: Call, asked: api.ListClients) -> list[ClientReport]:
        return self._reports()

    @handler
    def show(self, call: Call, asked: api.ShowClient) -> ClientReport:
        return _one_of(self._reports(), asked.named)

    @handler
    def change(self, call: Call, asked: api.ChangeClient) -> ClientReport:
        client = _one_of(self._reports(), asked.named).client
        if client.principal is None:
            raise InvalidRequest("That client has had no consent; start to connect from the client, and allow it then.")
        with self._access.registry.changing() as (_, directory):
            refuse_if_changed("That client", asked.seen, self._access.principal_version(client.principal))
            give(self._administration, call, directory, client.principal, asked.rights)
        return _one_of(self._reports(), client.id)

    @handler
    def revoke(self, call: Call, asked: api.RevokeClient) -> ClientReport:
        report = _one_of(self._reports(), asked.named)
        client, principals, grants = report.client, tables.principals, tables.grants
        is_forgotten = asked.forget or client.principal is None
        with self._access.registry.changing() as (connection, _):
            now = self._access.principal_version(client_row(connection, client.id).principal)
            refuse_if_changed("That client", asked.seen, now)
            for token_id in connection.scalars(select(connections.c.token_id).filter_by(client_id=client.id)).all():
                disconnect(connection, token_id, self._state.now())
            connection.execute(delete(codes).where(codes.c.client_id == client.id))
            connection.execute(delete(grants).where(grants.c.principal == client.principal))
            its_principal = update(principals).where(principals.c.name == client.principal)
            connection.execute(its_principal, dict.fromkeys(ABILITIES, False))
            if is_forgotten:
                connection.execute(its_principal, {"enabled": False})
                connection.execute(delete(clients).where(clients.c.id == client.id))
            details = {"name": client.name, "principal": client.principal, "forgotten": is_forgotten}
            self._audit.record(connection, Event(call.actor, "oauth.revoke", client.id, details=details))
        return report

    def _reports(self) -> list[ClientReport]:
        directory = self._access.current_directory()
        links: dict[str, list[ClientConnection]] = defaultdict(list)
        with self._state.reading() as connection:
            in_order = select(clients).order_by(clients.c.principal.is_(None), clients.c.created_at.desc())
            found = [client_from(row) for row in connection.execute(in_order)]
            for row in connection.execute(select(connections)):
                links[row.client_id] += self._link(directory, row)
        return [self._report(directory, client, links[client.id]) for client in found]

    def _link(self, directory: Directory, row: Row[Any]) -> list[ClientConnection]:
        token = directory.tokens.get(row.token_id)
        if token is None or token.state_at(self._state.now()) != "active":
            return []
        times = (token.created_at, token.signed_in_at, token.expires_at)
        return [ClientConnection(token.id, tuple(row.scopes.split()), row.resource, row.approved_by, *times)]

    def _report(self, directory: Directory, client: Client, links: list[ClientConnection]) -> ClientReport:
        state: ClientState = "waiting"
        if principal := directory.principal(client.principal or ""):
            state = "disabled" if not principal.enabled else "connected" if links else "disconnected"
        rights = rights_of(directory, client.principal)
        in_order = tuple(sorted(links, key=lambda link: link.created_at))
        version = principal_version(directory, client.principal, self._access.local_agents)
        return ClientReport(client, state, rights, directory.private_spaces(), in_order, version)


def _one_of(reports: list[ClientReport], named: str) -> ClientReport:
    """A client chooses its own name, so a name never wins over an id or a principal."""
    wanted = named.strip().casefold()
    found = [each for each in reports if each.client.id == named.strip()]
    found = found or [each for each in reports if wanted in (each.client.key, each.client.principal)]
    found = found or [each for each in reports if each.client.name.casefold() == wanted]
    if not found:
        raise NotFound("There is no such OAuth client; `sidecar oauth list` shows their ids.")
    if len(found) > 1:
        raise InvalidRequest(f"{len(found)} clients have that name; give the id that `sidecar oauth list` shows.")
    return found[0]
