"""Tokens. A new secret is shown once, on the page that follows, and is never part of an address."""

from starlette.responses import Response

from sidecar.api.access import (
    CreateToken,
    IssuedToken,
    ListPrincipals,
    ListTokens,
    RevokeToken,
    RotateToken,
    ShowPrincipal,
)
from sidecar.api.actors import Kind, Permission
from sidecar.api.oauth import ListClients
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import Notice, PageRequest, list_page_of_all
from sidecar.web.pages.urls import url

_DAY = 86_400
_MOST_DAYS = 36_500


class TokenPages:
    def __init__(self, site_url: str) -> None:
        self._site_url = site_url

    def pages(self) -> list[Page]:
        return [
            page("/tokens", self._list, Permission.ADMIN),
            action("/tokens", self._create, Permission.ADMIN, "label"),
            action("/principals/{name}/tokens", self._create_for_principal, Permission.ADMIN, "label"),
            action("/tokens/{id}/rotate", self._rotate, Permission.ADMIN),
            action("/tokens/{id}/revoke", self._revoke, Permission.ADMIN),
        ]

    async def _list(self, request: PageRequest) -> Response:
        tokens = await request.run(ListTokens())
        shown = [each for each in tokens[::-1] if request.line("ended") or each.state == "active"]
        principals = await request.run(ListPrincipals())
        return await request.render(
            "tokens.html",
            list_page=list_page_of_all(request, shown),
            holders=[each.name for each in principals if each.kind is not Kind.LOCAL],
            disabled={each.name for each in principals if not each.enabled},
            connections=await connection_ids(request),
        )

    async def _create(self, request: PageRequest) -> Response:
        return await self._issue(request, request.line("name"), None)

    async def _create_for_principal(self, request: PageRequest) -> Response:
        """That page shows what the token could do."""
        return await self._issue(request, request.part("name"), request.line("seen"))

    async def _issue(self, request: PageRequest, name: str, seen: str | None) -> Response:
        span = min(request.number("days", 0), _MOST_DAYS) * _DAY
        asked = CreateToken(name=name, label=request.line("label"), span=span or None, seen=seen)
        return await self._shown_once(request, await request.run(asked))

    async def _rotate(self, request: PageRequest) -> Response:
        """Whoever rotates the token of this very session gets a minute to copy the new one."""
        grace = 60 if request.part("id") == request.actor.token_id else 0
        asked = RotateToken(named=request.part("id"), grace_seconds=grace, seen=request.line("seen"))
        return await self._shown_once(request, await request.run(asked))

    async def _revoke(self, request: PageRequest) -> Response:
        token = await request.run(RevokeToken(named=request.part("id"), seen=request.line("seen")))
        return request.back(url("tokens"), f"Revoked the token `{token.id}` of `{token.principal}`.")

    async def _shown_once(self, request: PageRequest, issued: IssuedToken) -> Response:
        is_enabled = (await request.run(ShowPrincipal(name=issued.principal))).enabled
        use = "It signs" if is_enabled else f"`{issued.principal}` is disabled. Once it is enabled, the token signs"
        notice = (
            f"Copy the new token of `{issued.principal}` now: it is not shown again. "
            f"{use} in here, and is a bearer token at `{self._site_url}/mcp`."
        )
        return request.back(url("tokens"), Notice(notice, secret=issued.token))


async def connection_ids(request: PageRequest) -> set[str]:
    """The tokens that stand for an OAuth client's connection, which only that client can renew."""
    return {link.token_id for report in await request.run(ListClients()) for link in report.connections}
