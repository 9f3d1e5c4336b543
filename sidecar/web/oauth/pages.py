"""The consent page, and the pages that list and edit OAuth clients."""

from dataclasses import fields

from starlette.responses import Response

from sidecar.access.oauth.documents import ClientDocuments
from sidecar.access.oauth.registration import destination_of, is_local
from sidecar.access.oauth.scopes import SCOPES
from sidecar.access.oauth.service import OAuth
from sidecar.access.oauth.values import NothingChosen
from sidecar.api.actors import Permission
from sidecar.api.oauth import (
    AuthorizationRequest,
    ChangeClient,
    DecideConsent,
    Level,
    ListClients,
    RevokeClient,
    Rights,
    ShowClient,
)
from sidecar.errors import Conflict, SidecarError
from sidecar.executors import Executor
from sidecar.web.errors import status_of
from sidecar.web.oauth.endpoints import with_parameters
from sidecar.web.oauth.provider import resource_of
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url
from sidecar.web.site import Site

_SPACE_FIELD = "space:"
_MOST_WAITING_SHOWN = 20


class OAuthPages:
    def __init__(self, oauth: OAuth, documents: ClientDocuments, site: Site) -> None:
        self._documents = documents
        self._oauth = oauth
        self._site = site
        self._resource = resource_of(site)

    def pages(self) -> list[Page]:
        return [
            page("/consent", self._ask, Permission.ADMIN),
            action("/consent", self._decide, Permission.ADMIN),
            page("/oauth-clients", self._list, Permission.ADMIN),
            page("/oauth-clients/{client}", self._show, Permission.ADMIN),
            action("/oauth-clients/{client}", self._change, Permission.ADMIN),
            action("/oauth-clients/{client}/revoke", self._revoke, Permission.ADMIN),
        ]

    async def _ask(self, request: PageRequest, error: SidecarError | None = None) -> Response:
        authorization = _authorization_in(request)
        await self._documents.bring_up_to_date(authorization.client_id)
        question = await Executor.ACCESS.run(self._oauth.consent.question, request.actor, authorization, self._resource)
        return await request.render(
            "consent.html",
            status=status_of(error) if error else 200,
            question=question,
            asked=[SCOPES[scope] for scope in question.scopes],
            destination=destination_of(question.redirect_uri),
            is_local=is_local(question.redirect_uri),
            error=error and str(error),
        )

    async def _decide(self, request: PageRequest) -> Response:
        authorization, rights = (
            _authorization_in(request),
            _rights_in(request) if request.line("decision") == "allow" else None,
        )
        await self._documents.bring_up_to_date(authorization.client_id)
        asked = DecideConsent(request=authorization, resource=self._resource, rights=rights, seen=request.line("seen"))
        try:
            decision = await request.run(asked)
        except (NothingChosen, Conflict) as error:
            return await self._ask(request, error)
        answer = {"code": decision.code} if decision.code else {"error": "access_denied"}
        address = with_parameters(decision.redirect_uri, **answer, state=authorization.state, iss=self._site.url)
        response = await request.render(
            "leaving.html", client=decision.client, address=address, allowed=decision.code, is_done=True
        )
        # Not by a redirect: browsers would hold it, and any that the client adds, to the form's `form-action`.
        response.headers["Refresh"] = f"0; url={address}"
        return response

    async def _list(self, request: PageRequest) -> Response:
        reports = await request.run(ListClients())
        waiting = [each for each in reports if each.state == "waiting"]
        return await request.render(
            "oauth_clients.html",
            allowed=[each for each in reports if each.state != "waiting"],
            strangers=waiting[:_MOST_WAITING_SHOWN],
            unshown=len(waiting[_MOST_WAITING_SHOWN:]),
            resource=self._resource,
            destinations=lambda client: sorted(set(map(destination_of, client.redirect_uris))),
        )

    async def _show(self, request: PageRequest) -> Response:
        report = await request.run(ShowClient(named=request.part("client")))
        return await request.render("oauth_client.html", report=report, scopes=SCOPES)

    async def _change(self, request: PageRequest) -> Response:
        asked = ChangeClient(named=request.part("client"), rights=_rights_in(request), seen=request.line("seen"))
        report = await request.run(asked)
        return request.redirect(
            url("oauth-clients", report.client.key), "Saved. It counts from the client's next call."
        )

    async def _revoke(self, request: PageRequest) -> Response:
        asked = RevokeClient(
            named=request.part("client"), forget=bool(request.line("forget")), seen=request.line("seen")
        )
        client = (await request.run(asked)).client
        outcome = "forgotten" if asked.forget or not client.principal else "disconnected, and has no grants left"
        return request.redirect(url("oauth-clients"), f"`{client.principal or client.id}` is {outcome}.")


def _authorization_in(request: PageRequest) -> AuthorizationRequest:
    """It stays in the address, since a form would change the line ends of a `state`."""
    query = request.http.query_params
    given = {field.name: query[field.name] for field in fields(AuthorizationRequest) if query.get(field.name)}
    return AuthorizationRequest(**({"client_id": "", "code_challenge": ""} | given))


def _rights_in(request: PageRequest) -> Rights:
    names = (name for name in request.given if name.startswith(_SPACE_FIELD))
    spaces = {name.removeprefix(_SPACE_FIELD): request.choice(name, Level) or Level.NONE for name in names}
    return Rights(spaces, **{name: bool(request.line(name)) for name in ("code", "model", "source")})
