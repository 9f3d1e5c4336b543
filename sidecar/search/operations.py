"""Carries out the operations of `api/search.py`."""

from sidecar.api.operation import Call, handler
from sidecar.api.search import MapRepository, RepoMap, Results, SearchCode
from sidecar.search.service import Search


class SearchOperations:
    def __init__(self, search: Search) -> None:
        self._search = search

    @handler
    async def search(self, call: Call, asked: SearchCode) -> Results:
        return await self._search.search(call.root, asked.query, asked.path, asked.limit)

    @handler
    async def map(self, call: Call, asked: MapRepository) -> RepoMap:
        return await self._search.map(call.root, asked.focus, asked.max_tokens)
