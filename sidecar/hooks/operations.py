"""Carries out the operations of `api/hooks.py`."""

from sidecar.api.hooks import AskHook, HookAnswer, IntroduceProxy
from sidecar.api.operation import Call, handler
from sidecar.hooks.responder import HookResponder


class HookOperations:
    def __init__(self, responder: HookResponder) -> None:
        self._responder = responder

    @handler
    async def answer(self, call: Call, asked: AskHook) -> HookAnswer:
        return await self._responder.answer(call.root, asked)

    @handler
    async def introduce(self, call: Call, asked: IntroduceProxy) -> None:
        for proxy in self._responder.proxies.connections_of(asked.holder):
            proxy.sessions, proxy.client = asked.sessions, asked.client
