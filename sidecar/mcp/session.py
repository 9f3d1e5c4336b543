"""One MCP connection: who is on it, and its subscriptions in either protocol era.

Changes to one resource in a burst are sent once, and only while the caller may still read it. A client that has
listed the tools is told when its permissions, or the first model, have changed that list.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial

from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated, ToolsListChanged

from sidecar.api.actors import Actor
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.mcp.catalog import Catalog, for_outsiders
from sidecar.mcp.resources import Collection, path_in
from sidecar.mcp.tool import Caller, Tool
from sidecar.signals import on_this_loop
from sidecar.system.paths import composed

# Takes the name that the MCP client gives itself, if any.
Identify = Callable[[str | None], Awaitable[Caller]]

_MOST_SUBSCRIBED_CHARACTERS = 1_000_000
# Nothing announces that a token has expired.
_SECONDS_BETWEEN_CHECKS = 60


class Session:
    """`peer` is set once a client of the `initialize` era may want news; a stateless one listens through `listen`.

    `bearer` is the actor of an HTTP caller's token, with which the session ends.
    """

    def __init__(self, catalog: Catalog, identify: Identify, bearer: Actor | None = None) -> None:
        self._catalog = catalog
        self._bearer = bearer
        self._identify = identify
        self._identifying = asyncio.Lock()
        self._caller: Caller | None = None
        self._following = ExitStack()
        self.subscribed: set[str] = set()
        self.peer: ServerSession | None = None
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        self._changed: set[str] = set()
        self._listed: list[Tool] | None = None
        self._news = asyncio.Event()
        self._following.enter_context(catalog.follow_tools(on_this_loop(self._news.set)))

    async def caller(self, client_name: str | None) -> Caller:
        """The first request that gets in fixes who is calling."""
        async with self._identifying:
            if self._caller is None:
                self._caller = caller = await self._identify(client_name)
                for each in self._catalog.collections_in(caller.toolsets):
                    self._following.enter_context(each.follow(caller, partial(self._note, caller, each)))
            return self._caller

    def told(self, error: SidecarError) -> SidecarError:
        """As much of a failure as this caller may know."""
        return for_outsiders(error, self._caller.root if self._caller else None) if self._bearer else error

    def list_tools(self, caller: Caller) -> list[Tool]:
        self._listed = self._catalog.tools_for(caller)
        return self._listed

    def subscribe(self, uris: Iterable[str]) -> None:
        wanted = self.subscribed.union(uris)
        if sum(map(len, wanted)) > _MOST_SUBSCRIBED_CHARACTERS:
            raise InvalidRequest("That is too many subscriptions for one connection; end some first.")
        self.subscribed = wanted

    async def notify_changes(self) -> None:
        """Runs until it is cancelled, or until the bearer's token has ended, which ends every `listen` too."""
        while not (self._bearer and self._catalog.has_ended(self._bearer)):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _SECONDS_BETWEEN_CHECKS if self._bearer else None)
            self._news.clear()
            await self._notify_of_tools()
            while self._changed:
                uri = self._changed.pop()
                if self.peer is None:
                    await self._bus.publish(ResourceUpdated(uri))
                else:
                    await self.peer.send_resource_updated(uri)
        self.listen.close()

    def close(self) -> None:
        self._following.close()

    async def _notify_of_tools(self) -> None:
        if self._caller is None or self._listed is None:
            return
        before = self._listed
        if self.list_tools(self._caller) == before:
            return
        if self.peer is None:
            await self._bus.publish(ToolsListChanged())
        else:
            await self.peer.send_tool_list_changed()

    def _note(self, caller: Caller, collection: Collection, paths: Iterable[str]) -> None:
        if self.subscribed and collection in self._catalog.collections_for(caller):
            changed = set(map(composed, paths))
            self._changed.update(uri for uri in self.subscribed if composed(path_in(collection, uri) or "") in changed)
            self._news.set()
