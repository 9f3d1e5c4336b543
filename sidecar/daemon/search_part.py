"""Plugs code search and the repository map into the daemon."""

from collections.abc import Iterator, Mapping
from typing import Any

from sidecar.client.location import CODE_INDEX_NAME
from sidecar.daemon.control import Command, Order
from sidecar.daemon.part import Core, Part
from sidecar.search.repo_map import RepoMap
from sidecar.search.service import Results, Search
from sidecar.store.code_index import CodeIndex
from sidecar.tools.search import MapRepository, SearchCode, search_tools
from sidecar.tools.tool import Tool


class SearchPart(Part):
    def __init__(self, core: Core) -> None:
        self._index = CodeIndex(core.location.state / CODE_INDEX_NAME)
        self.search = Search(core.brains, self._index)

    async def run(self) -> None:
        await self.search.run()

    async def close(self) -> None:
        await self.search.close()

    def tools(self) -> Iterator[Tool[Any]]:
        return search_tools(self.search)

    def commands(self) -> Mapping[str, Command]:
        return {"search": self._find, "map": self._map}

    async def status(self, order: Order) -> Mapping[str, Any]:
        problems = [self._index.problem] if self._index.problem else []
        search = {"indexed": self.search.indexed(order.root), "problem": self._index.problem}
        return {"search": search, "problems": problems}

    async def _find(self, order: Order) -> Results:
        asked = SearchCode(**order.arguments)
        return await self.search.search(order.root, asked.query, asked.path, asked.limit)

    async def _map(self, order: Order) -> RepoMap:
        asked = MapRepository(**order.arguments)
        return await self.search.map(order.root, asked.focus, asked.max_tokens)
