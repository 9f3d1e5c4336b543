"""Notes as MCP resources."""

from contextlib import ExitStack

from sidecar.mcp.resources import OnChange
from sidecar.mcp.tool import Caller
from sidecar.notes.service import Notes


class NoteCollection:
    scheme = "note"
    toolset = "knowledge"
    description = "A shared note, as last committed."

    def __init__(self, notes: Notes) -> None:
        self._reader = notes.reader
        self._changed = notes.worker.changed

    async def paths(self, caller: Caller) -> list[str]:
        return await self._reader.paths(caller.actor)

    async def read(self, caller: Caller, path: str) -> str:
        return (await self._reader.document(caller.actor, caller.root, path)).content

    def follow(self, caller: Caller, on_change: OnChange) -> ExitStack:
        def listener(paths: list[str]) -> None:
            on_change(path for path in paths if self._reader.may_read(caller.actor, path))

        return self._changed.subscribe(listener)
