"""The routes that OAuth clients call. The SDK's handlers do the work; around them is what they leave to a server."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.routes import AUTHORIZATION_PATH, REGISTRATION_PATH, REVOCATION_PATH, TOKEN_PATH, build_metadata
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from pydantic import AnyHttpUrl
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Message

from sidecar.access.oauth.documents import ClientDocuments
from sidecar.access.oauth.registration import check_issuer, check_resource, redirect_for
from sidecar.access.oauth.scopes import SCOPES, known_scopes
from sidecar.access.oauth.service import OAuth
from sidecar.access.oauth.values import Refused
from sidecar.access.rate_limit import Rate
from sidecar.errors import Unauthorized
from sidecar.executors import Executor
from sidecar.web.errors import MCP_PATH
from sidecar.web.oauth.provider import CONSENT_PATH, Authenticator, Provider, resource_of
from sidecar.web.site import Site, address_of

_Endpoint = Callable[[Request], Awaitable[Response]]

_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_FORM = "application/x-www-form-urlencoded"
_MOST_FIELDS = 50


class Endpoints:
    def __init__(self, oauth: OAuth, documents: ClientDocuments, site: Site) -> None:
        self._documents = documents
        self._oauth = oauth
        self._site = site
        self._provider = Provider(oauth, site)
        self._authenticator = Authenticator(self._provider, oauth)
        self._registrations = Rate(
            lambda: oauth.settings().registrations_a_minute, "registrations", "oauth.registrations_a_minute"
        )

    def routes(self) -> list[Route]:
        table = [
            ("GET", _RESOURCE_METADATA + MCP_PATH, self._describe_resource),
            ("GET", _RESOURCE_METADATA, self._describe_resource),
            ("GET", "/.well-known/oauth-authorization-server", self._describe_server),
            ("POST", REGISTRATION_PATH, self._register),
            ("GET", AUTHORIZATION_PATH, self._authorize),
            ("POST", TOKEN_PATH, self._issue),
            ("POST", REVOCATION_PATH, self._revoke),
        ]
        return [Route(path, self._answering(endpoint), methods=[method]) for method, path, endpoint in table]

    def _answering(self, endpoint: _Endpoint) -> _Endpoint:
        async def answer(request: Request) -> Response:
            try:
                check_issuer(self._site.url)
                return await endpoint(request)
            except Refused as refusal:
                return _refused(request, refusal.reason, str(refusal))

        return answer

    async def _describe_resource(self, _: Request) -> Response:
        metadata = {
            "resource": resource_of(self._site),
            "resource_name": "Sidecar",
            "authorization_servers": [self._site.url],
            "scopes_supported": list(SCOPES),
            "bearer_methods_supported": ["header"],
        }
        return JSONResponse(metadata)

    async def _describe_server(self, _: Request) -> Response:
        registration = ClientRegistrationOptions(enabled=True, valid_scopes=list(SCOPES))
        metadata = build_metadata(AnyHttpUrl(self._site.url), None, registration, RevocationOptions(enabled=True))
        # Clients compare the issuer letter for letter, and pydantic would end it with a slash.
        ours = {
            "issuer": self._site.url,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": self._oauth.settings().metadata_documents,
        }
        return JSONResponse(metadata.model_dump(mode="json", exclude_none=True) | ours)

    async def _register(self, request: Request) -> Response:
        self._registrations.spend(address_of(request))
        return await RegistrationHandler(self._provider, ClientRegistrationOptions(enabled=True)).handle(request)

    async def _authorize(self, request: Request) -> Response:
        asked = self._fields(request.url.query, check_target=False)
        await self._documents.bring_up_to_date(asked.get("client_id", ""))
        client = await Executor.ACCESS.run(self._oauth.registrations.client, asked.get("client_id", ""))
        response = await AuthorizationHandler(self._provider).handle(request)
        location = response.headers.get("location")
        if location is None:
            redirect_for(client, asked.get("redirect_uri"))
        elif not location.startswith(f"{self._site.url}{CONSENT_PATH}?client_id="):
            if not self._oauth.consent.may_send_back(client, location):
                failure = dict(parse_qsl(urlsplit(location).query))
                return _refused(request, failure["error"], failure["error_description"])
            response.headers["location"] = with_parameters(location, iss=self._site.url)
        return response

    async def _issue(self, request: Request) -> Response:
        form = await self._form(request)
        if "scope" in form:
            form["scope"] = " ".join(known_scopes(form["scope"]))
        response: Response = await TokenHandler(self._provider, self._authenticator).handle(_posting(request, form))
        return self._counted(request, response)

    async def _revoke(self, request: Request) -> Response:
        form = await self._form(request)
        form.pop("token_type_hint", None)
        handler = RevocationHandler(self._provider, self._authenticator)
        return self._counted(request, await handler.handle(_posting(request, form)))

    def _counted(self, request: Request, response: Response) -> Response:
        """A refusal counts as a failed sign-in, and past the throttle becomes a 429."""
        with suppress(Unauthorized), self._site.rate_limits.signing_in(request):
            if response.status_code != 200:
                raise Unauthorized("The client or its grant was refused.")
        return response

    async def _form(self, request: Request) -> dict[str, str]:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != _FORM:
            raise Refused("invalid_request", f"The body is not a form; send it as {_FORM}.")
        return self._fields((await request.body()).decode(errors="replace"), check_target=True)

    def _fields(self, query: str, *, check_target: bool) -> dict[str, str]:
        """Empty ones count as left out. Only `resource` may stand twice, and then each must name this server."""
        try:
            given = parse_qsl(query, max_num_fields=_MOST_FIELDS)
        except ValueError:
            raise Refused("invalid_request", "There are too many parameters; send only OAuth's.") from None
        resources = [value for name, value in given if name == "resource"]
        others = [name for name, _ in given if name != "resource"]
        if len(set(others)) < len(others):
            raise Refused("invalid_request", "A parameter stands twice; send each once.")
        for resource in resources if check_target else resources[:-1]:
            check_resource(resource, resource_of(self._site))
        return dict(given)


def with_parameters(uri: str, **parameters: str | None) -> str:
    """It leaves the query that `uri` has as it is written."""
    added = urlencode({name: value for name, value in parameters.items() if value is not None})
    return f"{uri}{'&' if '?' in uri else '?'}{added}"


def _posting(request: Request, form: dict[str, str]) -> Request:
    async def receive() -> Message:
        return {"type": "http.request", "body": urlencode(form).encode()}

    return Request(request.scope, receive)


def _refused(request: Request, reason: str, description: str) -> Response:
    if "text/html" in request.headers.get("accept", ""):
        return PlainTextResponse(f"Sidecar cannot connect this client ({reason}).\n\n{description}\n", 400)
    return JSONResponse({"error": reason, "error_description": description}, 400)
