"""Builds the HTTP app from the services. It is imported only when a port is wanted."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import date
from socket import socket

from starlette.requests import Request

from sidecar.access.oauth.documents import ClientDocuments
from sidecar.access.oauth.fetch import PublicFetcher
from sidecar.access.oauth.service import OAuth
from sidecar.access.oauth.values import SecretPrefix
from sidecar.access.sign_in import SignIn
from sidecar.api.actors import OWNER_ON_DISK, Actor
from sidecar.api.daemon import PortReport
from sidecar.audit.write import Audit, Event
from sidecar.config.settings import HttpSettings, LimitSettings
from sidecar.errors import Conflict
from sidecar.executors import Executor
from sidecar.store.state.database import State, StateUnavailable
from sidecar.web.guard import guarded, own_routes
from sidecar.web.mcp import McpEndpoint
from sidecar.web.oauth.endpoints import Endpoints
from sidecar.web.oauth.pages import OAuthPages
from sidecar.web.oauth.provider import resource_of
from sidecar.web.pages.app import page_routes
from sidecar.web.port import Port, bound, local_url
from sidecar.web.services import WebServices
from sidecar.web.site import RateLimits, Site


def has_recovered(state: State, audit: Audit) -> bool:
    """Blocks. A failure stands until a write succeeds, so this tries one: an idle daemon would never find out."""
    if state.problem and state.is_current:
        with suppress(StateUnavailable), state.writing() as connection:
            audit.record(connection, Event(OWNER_ON_DISK, "state.recover"))
    return not state.problem


@dataclass(frozen=True)
class Serving:
    site: Site
    mcp: McpEndpoint

    def report(self) -> PortReport:
        return PortReport(self.site.url, self.site.local_url, len(self.mcp.sessions))


class _Bearers:
    """Tells whose a bearer token is. A token of Sidecar's own is recorded as signing in once a day."""

    def __init__(self, sign_in: SignIn, oauth: OAuth, site: Site) -> None:
        self._sign_in = sign_in
        self._oauth = oauth
        self._site = site
        self._recorded: dict[str | None, date] = {}

    async def __call__(self, request: Request, secret: str) -> Actor:
        if secret.startswith(SecretPrefix.ACCESS):
            with self._site.rate_limits.signing_in(request):
                return await Executor.ACCESS.run(self._oauth.bearers.identify, secret, resource_of(self._site))
        actor, today = self._site.rate_limits.identify(request, secret, "http"), date.today()
        if self._recorded.get(actor.token_id) != today:
            self._recorded[actor.token_id] = today
            await Executor.ACCESS.run(self._sign_in.with_token, secret, "http", today.isoformat())
        return actor


@asynccontextmanager
async def serve(
    addresses: Sequence[tuple[str, int]],
    http: HttpSettings,
    services: WebServices,
) -> AsyncIterator[Serving]:
    """Serves on the first of `addresses` that is free."""

    def limits() -> LimitSettings:
        return services.settings().limits

    one_check = asyncio.Lock()

    async def is_well() -> bool:
        async with one_check:
            return not services.state.problem or await Executor.WEB.run(has_recovered, services.state, services.audit)

    async with AsyncExitStack() as stack:
        sockets = await _first_free(addresses, stack)
        local = local_url(sockets[0])
        site = Site(http.public_url or local, local, RateLimits(services.sign_in, limits))
        mcp = McpEndpoint(
            services.catalog, services.location.main, site, _Bearers(services.sign_in, services.oauth, site), limits
        )
        documents = ClientDocuments(services.oauth, PublicFetcher())
        pages = page_routes(site, services, OAuthPages(services.oauth, documents, site).pages())
        routes = [*own_routes(mcp, is_well), *Endpoints(services.oauth, documents, site).routes(), *pages]
        port = Port(sockets, guarded(routes, site, http, limits), http.trusted_proxies if http.public_url else ())
        stack.push_async_callback(port.aclose)
        await stack.enter_async_context(mcp.running())
        stack.callback(port.stop_listening)
        yield Serving(site, mcp)


async def _first_free(addresses: Sequence[tuple[str, int]], stack: AsyncExitStack) -> list[socket]:
    for address in addresses[:-1]:
        with suppress(Conflict):
            return await stack.enter_async_context(bound(*address))
    return await stack.enter_async_context(bound(*addresses[-1]))
