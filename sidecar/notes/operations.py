"""The commands behind `sidecar notes` and `sidecar proposals`."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from sidecar.mcp.knowledge import knowledge_tools
from sidecar.mcp.legacy import Command, Order
from sidecar.notes.repository import OpenNotes
from sidecar.notes.service import Notes
from sidecar.notes.values import ProposalStatus

_PATIENCE_SECONDS = 2.0


def knowledge_commands(knowledge: Notes) -> dict[str, Command]:
    """A command's arguments are those of its service function, by name."""
    reading, writing, proposals = knowledge.reader, knowledge.writer, knowledge.proposals

    async def list_proposals(order: Order) -> object:
        return await proposals.listing(order.actor, ProposalStatus.named(order.arguments.get("status")))

    async def folder(_: Order) -> object:
        return await knowledge.worker.run(_laid_out_folder)

    async def take_in(order: Order) -> object:
        return await knowledge.worker.run(partial(_take_in, str(order.arguments["path"])))

    in_a_worktree: dict[str, Callable[..., Awaitable[object]]] = {
        "notes.list": reading.documents,
        "notes.show": reading.document,
        "notes.write": writing.write,
        "notes.append": writing.append,
        "notes.move": writing.move,
        "notes.delete": writing.delete,
        "notes.revert": writing.revert,
        "notes.confirm": writing.confirm,
        "proposals.approve": proposals.approve,
    }
    anywhere: dict[str, Callable[..., Awaitable[object]]] = {
        "notes.search": reading.search,
        "notes.history": reading.history,
        "notes.diff": reading.diff,
        "proposals.show": proposals.review,
        "proposals.reject": proposals.reject,
    }
    return {
        **{name: _with_root(function) for name, function in in_a_worktree.items()},
        **{name: _plain(function) for name, function in anywhere.items()},
        "notes.folder": folder,
        "notes.take_in": take_in,
        "proposals.list": list_proposals,
    }


def _laid_out_folder(library: OpenNotes) -> Path:
    library.catch_up(wants_folder=True)
    return library.folder.path


def _take_in(path: str, library: OpenNotes) -> str | None:
    """Commits a person's save at once, or says why not."""
    library.take_in([path], _PATIENCE_SECONDS)
    return library.warning_for(path)


def _with_root(function: Callable[..., Awaitable[object]]) -> Command:
    return lambda order: function(order.actor, order.root, **order.arguments)


def _plain(function: Callable[..., Awaitable[object]]) -> Command:
    return lambda order: function(order.actor, **order.arguments)


class NoteOperations:
    """`notifies` says whether a person is told of new proposals in a space."""

    def __init__(self, notes: Notes, notifies: Callable[[str], bool]) -> None:
        self._notes = notes
        self._notifies = notifies

    def tools(self) -> Iterable[Any]:
        return knowledge_tools(self._notes, self._notifies)

    def commands(self) -> dict[str, Command]:
        sync = self._notes.sync
        return knowledge_commands(self._notes) | {"notes.sync": lambda order: sync.now(order.actor, **order.arguments)}
