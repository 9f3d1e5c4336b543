"""Tokens. A new secret is shown once, on the page that follows, and is never part of an address."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from starlette.responses import Response

from sidecar.access.administration import Administration
from sidecar.access.form_versions import FormVersions
from sidecar.access.names import id_in
from sidecar.access.tokens import Issued, Tokens
from sidecar.api.actors import Kind, Permission
from sidecar.executors import Executor
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.paging import sheet_of_all
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url

_DAY = 86_400
_MOST_DAYS = 36_500

R = TypeVar("R")


class TokenPages:
    def __init__(
        self,
        tokens: Tokens,
        administration: Administration,
        versions: FormVersions,
        now: Callable[[], float],
        site_url: str,
    ) -> None:
        self._versions = versions
        self._tokens = tokens
        self._administration = administration
        self._now = now
        self._site_url = site_url

    def pages(self) -> list[Page]:
        return [
            page("/tokens", self._list, Permission.ADMIN),
            action("/tokens", self._create, Permission.ADMIN),
            action("/principals/{name}/tokens", self._create_for_principal, Permission.ADMIN),
            action("/tokens/{id}/rotate", self._rotate, Permission.ADMIN),
            action("/tokens/{id}/revoke", self._revoke, Permission.ADMIN),
        ]

    async def _list(self, visit: PageRequest) -> Response:
        tokens = self._tokens.listed(visit.actor)[::-1]
        shown = [token for token in tokens if visit.line("ended") or token.state(self._now()) == "active"]
        holders = [each.name for each in self._administration.principals(visit.actor) if each.kind is not Kind.LOCAL]
        return await visit.render("tokens.html", sheet=sheet_of_all(visit, shown), holders=holders)

    async def _create(self, visit: PageRequest) -> Response:
        return self._shown_once(visit, await Executor.WEB.run(self._issue, visit, visit.line("name")))

    async def _create_for_principal(self, visit: PageRequest) -> Response:
        """That page shows what the token could do."""
        name = visit.part("name")
        tied = (self._versions.of_principal, name, visit.line("seen"))
        issued = await self._versions.if_unchanged(*tied, partial(self._issue, visit, name))
        return self._shown_once(visit, issued)

    def _issue(self, visit: PageRequest, name: str) -> Issued:
        days = min(visit.number("days", 0), _MOST_DAYS)
        expires_at = self._now() + days * _DAY if days else None
        return self._tokens.create(visit.actor, name, label=visit.line("label"), expires_at=expires_at)

    async def _rotate(self, visit: PageRequest) -> Response:
        """Whoever rotates the token of this very session gets a minute to copy the new one."""
        grace = 60 if visit.part("id") == visit.actor.token_id else 0
        rotate = partial(self._tokens.rotate, visit.actor, visit.part("id"), grace_seconds=grace)
        return self._shown_once(visit, await self._change(visit, rotate))

    async def _revoke(self, visit: PageRequest) -> Response:
        token = await self._change(visit, partial(self._tokens.revoke, visit.actor, visit.part("id")))
        return visit.back(url("tokens"), f"Revoked the token `{token.id}` of `{token.principal}`.")

    async def _change(self, visit: PageRequest, change: Callable[[], R]) -> R:
        tied = (self._versions.of_token, id_in(visit.part("id")), visit.line("seen"))
        return await self._versions.if_unchanged(*tied, change)

    def _shown_once(self, visit: PageRequest, issued: Issued) -> Response:
        notice = (
            f"Copy the new token of `{issued.token.principal}` now: it is not shown again. "
            f"It signs in here, and is a bearer token at `{self._site_url}/mcp`."
        )
        return visit.back(url("tokens"), notice, issued.secret)
