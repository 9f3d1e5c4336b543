"""Carries out `get_brain`, for agents and for the command line."""

from collections.abc import Iterable
from typing import Any

from sidecar.brains.index.entries import Brain
from sidecar.brains.service import Brains
from sidecar.context.brain_text import describe
from sidecar.context.file_answer import FileAnswers
from sidecar.mcp.code import code_tools
from sidecar.mcp.legacy import Caller, Command, Order


class ContextOperations:
    def __init__(self, brains: Brains, answers: FileAnswers) -> None:
        self._brains = brains
        self._answers = answers

    def tools(self) -> Iterable[Any]:
        async def about(caller: Caller, path: str) -> str:
            return "\n".join(filter(None, await self._answers.sections(caller.actor, caller.root, path)))

        return code_tools(self._brains, [about])

    def commands(self) -> dict[str, Command]:
        return {"brain": self._brain}

    async def _brain(self, order: Order) -> object:
        found = await self._brains.look_up(order.root, order.arguments["path"])
        text = "".join(describe(found))
        if not isinstance(found.subject, Brain):
            return {"path": found.subject.folder, "text": text, "files": [each.path for each in found.subject.entries]}
        entry = found.subject.entry
        extras = await self._answers.sections(order.actor, order.root, entry.path)
        return {
            "path": entry.path,
            "source_hash": f"sha256:{entry.digest}",
            "prose": entry.state,
            "model": entry.prose.model if entry.prose else None,
            "text": "\n".join(filter(None, [text, *extras])),
        }
