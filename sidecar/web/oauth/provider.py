"""Shows the OAuth services to the SDK's handlers, which parse the requests and check PKCE. It holds no rule."""

import base64
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import TypeVar
from urllib.parse import unquote, urlencode

from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
)
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl, InstanceOf
from starlette.requests import Request

from sidecar.access.oauth.registration import redirect_for
from sidecar.access.oauth.service import OAuth
from sidecar.access.oauth.values import Pair, Refused
from sidecar.api.oauth import AuthorizationRequest, Client
from sidecar.executors import Executor
from sidecar.web.errors import MCP_PATH
from sidecar.web.site import Site

CONSENT_PATH = "/admin/consent"

_T = TypeVar("_T")


def resource_of(site: Site) -> str:
    return site.url + MCP_PATH


class _Registered(OAuthClientInformationFull):
    record: InstanceOf[Client]

    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        return (requested_scope or "").split()

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        try:
            return AnyUrl(redirect_for(self.record, str(redirect_uri) if redirect_uri else None))
        except Refused as refusal:
            raise InvalidRedirectUriError(str(refusal)) from None


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """What it loads never seems expired to the SDK: that is for the services to say, by the database's clock."""

    def __init__(self, oauth: OAuth, site: Site) -> None:
        self._oauth = oauth
        self._site = site
        self._resource = resource_of(site)

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        record = await _unless_refused(self._oauth.registrations.client, client_id)
        return _Registered(client_id=record.id, record=record) if record else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        """The handler answers with `client_info`, so what was really registered is put into it."""
        try:
            client, client_info.client_secret = await Executor.ACCESS.run(
                self._oauth.registrations.register,
                client_info.client_name,
                [str(uri) for uri in client_info.redirect_uris or ()],
                client_info.scope,
                with_secret=client_info.client_secret is not None,
            )
        except Refused as refusal:
            raise RegistrationError("invalid_redirect_uri", str(refusal)) from None
        client_info.client_id, client_info.scope = client.id, " ".join(client.scopes)
        client_info.grant_types = ["authorization_code", "refresh_token"]

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        redirect_uri = str(params.redirect_uri) if params.redirect_uri_provided_explicitly else None
        scope = " ".join(params.scopes or ())
        authorization = AuthorizationRequest(
            client.client_id, params.code_challenge, redirect_uri, scope, params.resource, params.state
        )
        try:
            checked = await Executor.ACCESS.run(self._oauth.consent.check, authorization, self._resource)
        except Refused as refusal:
            is_elsewhere = refusal.reason == "invalid_target"
            raise AuthorizeError("invalid_target" if is_elsewhere else "invalid_request", str(refusal)) from None
        query = asdict(authorization) | {"scope": " ".join(checked.scopes), "resource": None}
        return f"{self._site.url}{CONSENT_PATH}?{urlencode({k: v for k, v in query.items() if v is not None})}"

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        record = _record_of(client)
        code = await _unless_refused(self._oauth.exchange.code, record, authorization_code, self._resource)
        if code is None:
            return None
        return AuthorizationCode(
            code=authorization_code,
            scopes=[],
            expires_at=math.inf,
            client_id=record.id,
            code_challenge=code.challenge,
            redirect_uri=AnyUrl(code.redirect_uri or record.redirect_uris[0]),
            redirect_uri_provided_explicitly=code.redirect_uri is not None,
        )

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return await _issued(self._oauth.exchange.redeem, _record_of(client), authorization_code.code, self._resource)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        load = self._oauth.exchange.consented_scopes
        scopes = await _unless_refused(load, _record_of(client), refresh_token, self._resource)
        return RefreshToken(token=refresh_token, client_id=client.client_id, scopes=scopes) if scopes else None

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        refresh = self._oauth.exchange.refresh
        return await _issued(refresh, _record_of(client), refresh_token.token, self._resource, scopes)

    async def load_access_token(self, token: str) -> AccessToken | None:
        """Only revocation asks this, and a refresh token does as well there; `/mcp` asks the services itself."""
        client_id = await Executor.ACCESS.run(self._oauth.exchange.holder_of, token)
        return AccessToken(token=token, client_id=client_id, scopes=[]) if client_id else None

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        await Executor.ACCESS.run(self._oauth.exchange.hand_back, token.client_id, token.token)


class Authenticator(ClientAuthenticator):
    """The SDK's own needs secrets stored in the clear. This one also takes them by either method."""

    def __init__(self, provider: Provider, oauth: OAuth) -> None:
        super().__init__(provider)
        self._oauth = oauth

    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        form = await request.form()
        client_id, secret = _basic(request) or (str(form.get("client_id", "")), str(form.get("client_secret", "")))
        if form.get("client_id", client_id) != client_id:
            raise AuthenticationError("The header and the form name different clients; send one client_id.")
        try:
            record = await Executor.ACCESS.run(self._oauth.registrations.authenticate, client_id, secret)
        except Refused as refusal:
            raise AuthenticationError(str(refusal)) from None
        if record.document_host and "client_assertion" in form:
            raise AuthenticationError("A client with a metadata document is a public one here; send no assertion.")
        return _Registered(client_id=record.id, record=record)


def _basic(request: Request) -> tuple[str, str] | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            client_id, secret = base64.b64decode(encoded).decode().split(":", 1)
            return unquote(client_id), unquote(secret)
    return None


def _record_of(client: OAuthClientInformationFull) -> Client:
    assert isinstance(client, _Registered)
    return client.record


async def _unless_refused(function: Callable[..., _T], *arguments: object) -> _T | None:
    try:
        return await Executor.ACCESS.run(function, *arguments)
    except Refused:
        return None


async def _issued(exchange: Callable[..., Pair], *arguments: object) -> OAuthToken:
    try:
        pair = await Executor.ACCESS.run(exchange, *arguments)
    except Refused as refusal:
        raise TokenError("invalid_grant", str(refusal)) from None
    return OAuthToken(
        access_token=pair.access_token,
        refresh_token=pair.refresh_token,
        expires_in=pair.expires_in,
        scope=" ".join(pair.scopes),
    )
