"""Puts a client's request before an ADMIN, and turns a yes into a principal, its grants and a code. Everything blocks.

Nothing is stored until then. The request travels with the browser and is checked at every step, so that strangers
cannot fill a table, and so that it outlives a restart.
"""

import re
import secrets
from dataclasses import dataclass

from sqlalchemy import delete, insert, update

from sidecar.access.administration import Administration
from sidecar.access.directory import Directory, insert_principal
from sidecar.access.form_versions import principal_version, refuse_if_changed
from sidecar.access.names import digest_of
from sidecar.access.oauth.registration import (
    Registrations,
    check_issuer,
    check_resource,
    client_row,
    is_local,
    redirect_for,
)
from sidecar.access.oauth.scopes import check_spaces, give, known_scopes, rights_of
from sidecar.access.oauth.values import NothingChosen, Refused, SecretPrefix
from sidecar.access.permissions import Access
from sidecar.api.access import Principal
from sidecar.api.actors import Actor, Kind, Role
from sidecar.api.oauth import AuthorizationRequest, Client, DecideConsent, Decision, Level, Rights
from sidecar.api.operation import Call, handler
from sidecar.audit.write import Audit, Event
from sidecar.errors import InvalidRequest
from sidecar.store.state.database import State
from sidecar.store.state.tables import clients, codes

_CODE_SECONDS = 300
_LONGEST_STATE = 2000
_LONGEST_SLUG = 32
_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


@dataclass(frozen=True)
class CheckedRequest:
    """A request that may be put before a person."""

    client: Client
    redirect_uri: str
    scopes: tuple[str, ...]


@dataclass(frozen=True)
class ConsentQuestion(CheckedRequest):
    """`rights` are what the client has from earlier consents, and `version` is that of its principal."""

    rights: Rights
    private_spaces: frozenset[str]
    version: str


class Consent:
    """The consent step. `resource` is the address of the MCP server that the client came to."""

    def __init__(
        self, state: State, audit: Audit, access: Access, administration: Administration, registrations: Registrations
    ) -> None:
        self._state = state
        self._audit = audit
        self._access = access
        self._administration = administration
        self._registrations = registrations

    def check(self, authorization: AuthorizationRequest, resource: str) -> CheckedRequest:
        check_issuer(resource)
        client = self._registrations.client(authorization.client_id)
        redirect_uri = redirect_for(client, authorization.redirect_uri)
        check_resource(authorization.resource, resource)
        if not _CHALLENGE.fullmatch(authorization.code_challenge):
            raise Refused("invalid_request", "The code_challenge is no SHA-256 in base64url; use PKCE with S256.")
        if len(authorization.state or "") > _LONGEST_STATE:
            raise Refused("invalid_request", f"The state is too long; send at most {_LONGEST_STATE} characters.")
        return CheckedRequest(client, redirect_uri, known_scopes(authorization.scope) or client.scopes)

    def may_send_back(self, client: Client, redirect_uri: str) -> bool:
        """Whether a browser may be sent there with an error, unasked. Anyone can register an address to lure to."""
        return is_local(redirect_uri) or client.principal is not None

    def question(self, actor: Actor, authorization: AuthorizationRequest, resource: str) -> ConsentQuestion:
        directory = self._access.directory(actor, "oauth.consent")
        checked = self.check(authorization, resource)
        rights = rights_of(directory, checked.client.principal)
        version = principal_version(directory, checked.client.principal, self._access.local_agents)
        return ConsentQuestion(
            **vars(checked), rights=rights, private_spaces=directory.private_spaces(), version=version
        )

    @handler
    def decide(self, call: Call, asked: DecideConsent) -> Decision:
        actor, authorization, rights = call.actor, asked.request, asked.rights
        question = self.question(actor, authorization, asked.resource)
        if rights is None:
            with self._state.writing() as connection:
                self._audit.record(connection, _decision(actor, "oauth.deny", question))
            return Decision(question.client, question.redirect_uri)
        check_spaces(self._access.registry.current, rights)
        levels = {**question.rights.spaces, **rights.spaces}.values()
        if not (rights.code or rights.model) and all(level is Level.NONE for level in levels):
            raise NothingChosen("That would let the client do nothing; choose at least one thing for it, or deny it.")
        with self._access.registry.changing() as (connection, directory):
            now = self._access.principal_version(client_row(connection, question.client.id).principal)
            refuse_if_changed("What this client may use", asked.seen, now)
            name = self._principal_for(actor, question.client)
            give(self._administration, call, directory, name, rights)
        code = SecretPrefix.CODE.new()
        row = {
            "digest": digest_of(code),
            "client_id": question.client.id,
            "redirect_uri": authorization.redirect_uri,
            "challenge": authorization.code_challenge,
            "scopes": " ".join(question.scopes),
            "resource": asked.resource,
            "approved_by": actor.name,
            "expires_at": self._state.now() + _CODE_SECONDS,
        }
        with self._state.writing() as connection:
            client_row(connection, question.client.id)
            connection.execute(delete(codes).where(codes.c.expires_at <= self._state.now()))
            connection.execute(insert(codes), row)
            self._audit.record(connection, _decision(actor, "oauth.consent", question, principal=name))
        return Decision(question.client, question.redirect_uri, code)

    def _principal_for(self, actor: Actor, client: Client) -> str:
        with self._access.registry.changing() as (connection, directory):
            principal = directory.principal(client_row(connection, client.id).principal or "")
            if principal is None:
                principal = Principal.new(_name_for(client, directory), Role.AGENT, Kind.TOKEN, self._state.now())
                insert_principal(connection, self._audit, actor, principal, client=client.id)
                connection.execute(update(clients).where(clients.c.id == client.id), {"principal": principal.name})
        if not principal.enabled:
            raise InvalidRequest(
                f"This client's principal is disabled; run `sidecar principal enable {principal.name}` first."
            )
        return principal.name


def _name_for(client: Client, directory: Directory) -> str:
    """New, in ASCII and marked as OAuth's, so that a client that calls itself `owner` cannot pass for the owner."""
    slug = (
        "-".join(re.findall(r"[a-z0-9]+", client.document_host or client.name.lower()))[:_LONGEST_SLUG].strip("-")
        or "client"
    )
    name = f"oauth-{slug}-{client.key[:4]}"
    while directory.principal(name):
        name = f"oauth-{slug}-{secrets.token_hex(2)}"
    return name


def _decision(actor: Actor, action: str, checked: CheckedRequest, **details: str) -> Event:
    about = {"name": checked.client.name, "redirect_uri": checked.redirect_uri, "scopes": checked.scopes}
    return Event(actor, action, checked.client.id, details={**about, **details})
