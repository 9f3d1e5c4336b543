"""The consent page, and the pages that list and edit OAuth clients."""

from dataclasses import fields
from functools import partial

from starlette.responses import Response

from sidecar.access.oauth.consent import Checked
from sidecar.access.oauth.redirect_uris import destination_of, is_local
from sidecar.access.oauth.scopes import SCOPES
from sidecar.access.oauth.service import OAuth
from sidecar.access.oauth.values import Level, NothingChosen, Rights, Wish
from sidecar.api.actors import Permission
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
    def __init__(self, oauth: OAuth, site: Site) -> None:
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

    async def _ask(self, visit: PageRequest, error: SidecarError | None = None) -> Response:
        question = await Executor.WEB.run(self._oauth.consent.question, visit.actor, _wish_in(visit), self._resource)
        return await visit.render(
            "consent.html",
            status=status_of(error) if error else 200,
            question=question,
            asked=[SCOPES[scope] for scope in question.scopes],
            destination=destination_of(question.redirect_uri),
            is_local=is_local(question.redirect_uri),
            error=error and str(error),
        )

    async def _decide(self, visit: PageRequest) -> Response:
        consent, asking = self._oauth.consent, (visit.actor, _wish_in(visit), self._resource)
        if visit.line("decision") != "allow":
            return await self._leave(visit, await Executor.WEB.run(consent.deny, *asking), error="access_denied")
        try:
            checked, code = await Executor.WEB.run(consent.approve, *asking, _rights_in(visit), visit.line("seen"))
        except (NothingChosen, Conflict) as error:
            return await self._ask(visit, error)
        return await self._leave(visit, checked, code=code)

    async def _leave(self, visit: PageRequest, checked: Checked, **answer: str) -> Response:
        """Not by a redirect: browsers would hold it, and any that the client adds, to the form's `form-action`."""
        address = with_parameters(checked.redirect_uri, **answer, state=_wish_in(visit).state, iss=self._site.url)
        response = await visit.render("leaving.html", client=checked.client, address=address, allowed="code" in answer)
        response.headers["Refresh"] = f"0; url={address}"
        return response

    async def _list(self, visit: PageRequest) -> Response:
        reports = await Executor.WEB.run(self._oauth.clients.listed, visit.actor)
        waiting = [each for each in reports if each.state == "waiting"]
        return await visit.render(
            "oauth_clients.html",
            allowed=[each for each in reports if each.state != "waiting"],
            strangers=waiting[:_MOST_WAITING_SHOWN],
            unshown=len(waiting[_MOST_WAITING_SHOWN:]),
            resource=self._resource,
            destinations=lambda client: sorted(set(map(destination_of, client.redirect_uris))),
        )

    async def _show(self, visit: PageRequest) -> Response:
        report = await Executor.WEB.run(self._oauth.clients.report, visit.actor, visit.part("client"))
        return await visit.render("oauth_client.html", report=report, scopes=SCOPES)

    async def _change(self, visit: PageRequest) -> Response:
        change = self._oauth.clients.change
        report = await Executor.WEB.run(
            change, visit.actor, visit.part("client"), _rights_in(visit), visit.line("seen")
        )
        return visit.redirect(url("oauth-clients", report.client.id), "Saved. It counts from the client's next call.")

    async def _revoke(self, visit: PageRequest) -> Response:
        revoke, forget = partial(self._oauth.clients.revoke, seen=visit.line("seen")), bool(visit.line("forget"))
        client = (await Executor.WEB.run(revoke, visit.actor, visit.part("client"), forget=forget)).client
        outcome = "forgotten" if forget or not client.principal else "disconnected, and has no grants left"
        return visit.redirect(url("oauth-clients"), f"`{client.principal or client.id}` is {outcome}.")


def _wish_in(visit: PageRequest) -> Wish:
    """It stays in the address, since a form would change the line ends of a `state`."""
    query = visit.request.query_params
    given = {field.name: query[field.name] for field in fields(Wish) if query.get(field.name)}
    return Wish(**({"client_id": "", "code_challenge": ""} | given))


def _rights_in(visit: PageRequest) -> Rights:
    names = (name for name in visit.given if name.startswith(_SPACE_FIELD))
    spaces = {name.removeprefix(_SPACE_FIELD): visit.choice(name, Level) or Level.NONE for name in names}
    return Rights(spaces, code=bool(visit.line("code")), model=bool(visit.line("model")))
