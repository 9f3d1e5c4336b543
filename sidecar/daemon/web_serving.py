"""Builds the HTTP app from the parts. It is imported only when a port is wanted."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from starlette.requests import Request

from sidecar.access.actors import Actor
from sidecar.access.health import has_recovered
from sidecar.config.http import HttpSettings
from sidecar.config.settings import LimitSettings
from sidecar.daemon.access_part import AccessPart
from sidecar.daemon.oauth_part import OAuthPart
from sidecar.daemon.pages_part import PagesPart
from sidecar.daemon.part import Core
from sidecar.errors import Conflict
from sidecar.tools.catalog import Catalog
from sidecar.web.app import guarded, own_routes
from sidecar.web.door import Door
from sidecar.web.mcp import McpEndpoint
from sidecar.web.port import Port
from sidecar.web.site import Site


@dataclass(frozen=True)
class Serving:
    site: Site
    mcp: McpEndpoint

    def report(self) -> dict[str, Any]:
        return {"url": self.site.url, "local_url": self.site.local_url, "sessions": len(self.mcp.sessions)}


class _Bearers:
    """Tells whose a bearer token is. A token of Sidecar's own is recorded as signing in once a day."""

    def __init__(self, access: AccessPart, oauth: OAuthPart, site: Site) -> None:
        self._access = access
        self._oauth = oauth
        self._site = site
        self._recorded: dict[str | None, date] = {}

    async def __call__(self, request: Request, secret: str) -> Actor:
        with self._site.door.signing_in(request):
            actor = await self._oauth.actor_for(secret, self._site)
        if actor is not None:
            return actor
        actor, today = self._site.door.identify(request, secret, "http"), date.today()
        if self._recorded.get(actor.token_id) != today:
            self._recorded[actor.token_id] = today
            await asyncio.to_thread(self._access.sign_in.with_token, secret, "http", today.isoformat())
        return actor


@asynccontextmanager
async def serve(
    addresses: Sequence[tuple[str, int]],
    http: HttpSettings,
    core: Core,
    access: AccessPart,
    catalog: Catalog,
    oauth: OAuthPart,
    pages: PagesPart,
) -> AsyncIterator[Serving]:
    """Serves on the first of `addresses` that is free."""

    def limits() -> LimitSettings:
        return core.settings.current.limits

    one_check = asyncio.Lock()

    async def is_well() -> bool:
        async with one_check:
            return not access.state.problem or await asyncio.to_thread(has_recovered, access.state, access.audit)

    port = await _first_free(addresses)
    async with aclosing(port):
        site = Site(http.public_url or port.local_url, port.local_url, Door(access.sign_in, limits))
        mcp = McpEndpoint(catalog, core.location.main, site, _Bearers(access, oauth, site), limits)
        routes = [*own_routes(mcp, is_well), *oauth.routes(site), *pages.routes(site)]
        async with mcp.running():
            await port.serve(guarded(routes, site, http, limits), http.trusted_proxies if http.public_url else ())
            try:
                yield Serving(site, mcp)
            finally:
                port.stop_listening()


async def _first_free(addresses: Sequence[tuple[str, int]]) -> Port:
    port = Port()
    for address in addresses[:-1]:
        with suppress(Conflict):
            await port.bind(*address)
            return port
    await port.bind(*addresses[-1])
    return port
