"""Carries out the operations of `api/oauth.py`."""

from collections.abc import Mapping

from sidecar.access.oauth.service import OAuth
from sidecar.executors import Executor
from sidecar.mcp.legacy import Command, Order


class OAuthOperations:
    def __init__(self, service: OAuth) -> None:
        self.service = service

    def commands(self) -> Mapping[str, Command]:
        return {"oauth.list": self._list, "oauth.show": self._show, "oauth.revoke": self._revoke}

    async def _list(self, order: Order) -> object:
        return await Executor.ACCESS.run(self.service.clients.listed, order.actor)

    async def _show(self, order: Order) -> object:
        return await Executor.ACCESS.run(self.service.clients.report, order.actor, **order.arguments)

    async def _revoke(self, order: Order) -> object:
        return await Executor.ACCESS.run(self.service.clients.revoke, order.actor, **order.arguments)
