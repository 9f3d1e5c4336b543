"""Brains and notes as things that a client can list, read and subscribe to by URI. Each kind is a `Collection`."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol
from urllib.parse import quote, unquote

from sidecar.api.paging import page_of
from sidecar.brains.service import Brains
from sidecar.mcp.tool import Caller
from sidecar.notes.service import Notes

OnChange = Callable[[Iterable[str]], None]


class Collection(Protocol):
    """Its resources are Markdown, named `<scheme>:///<path>`, and offered with `toolset`."""

    scheme: str
    toolset: str
    description: str

    async def paths(self, caller: Caller) -> list[str]: ...

    async def read(self, caller: Caller, path: str) -> str: ...

    def follow(self, caller: Caller, on_change: OnChange) -> ExitStack:
        """Reports the changed paths that `caller` may see at that moment, until the result is closed."""


def uri_of(collection: Collection, path: str) -> str:
    return f"{collection.scheme}:///{quote(path)}"


def path_in(collection: Collection, uri: str) -> str | None:
    prefix = f"{collection.scheme}:///"
    return unquote(uri.removeprefix(prefix)) if uri.startswith(prefix) else None


class BrainCollection:
    scheme = "brain"
    toolset = "code"
    description = "The current summary of a source file."

    def __init__(self, brains: Brains) -> None:
        self._brains = brains

    async def paths(self, caller: Caller) -> list[str]:
        worktree = await self._brains.worktree(caller.root)
        return sorted(entry.path for entry in worktree.entries())

    async def read(self, caller: Caller, path: str) -> str:
        return page_of((await self._brains.look_up(caller.root, path)).pieces(), None)

    def follow(self, caller: Caller, on_change: OnChange) -> ExitStack:
        def listener(root: Path, paths: Iterable[str]) -> None:
            if root == caller.root:
                on_change(paths)

        return self._brains.changed.subscribe(listener)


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
