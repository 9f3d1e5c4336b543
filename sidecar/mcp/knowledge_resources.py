"""Notes as MCP resources, and the notes that `get_brain` lists below a file's brain."""

from collections.abc import Sequence
from contextlib import ExitStack

from sidecar.mcp.resources import OnChange
from sidecar.mcp.tool import Caller
from sidecar.notes.anchors import Citing
from sidecar.notes.service import Notes
from sidecar.text import counted

_MOST_CITING = 10
_MOST_CITATIONS = 3


class NoteCollection:
    scheme = "note"
    toolset = "knowledge"
    description = "A shared note, as last committed."

    def __init__(self, knowledge: Notes) -> None:
        self._reading = knowledge.reader
        self._changed = knowledge.worker.changed

    async def paths(self, caller: Caller) -> list[str]:
        return await self._reading.paths(caller.actor)

    async def read(self, caller: Caller, path: str) -> str:
        return (await self._reading.document(caller.actor, caller.root, path)).content

    def follow(self, caller: Caller, on_change: OnChange) -> ExitStack:
        def listener(paths: list[str]) -> None:
            on_change(path for path in paths if self._reading.may_read(caller.actor, path))

        return self._changed.subscribe(listener)


def notes_section(notes: Sequence[Citing]) -> str:
    if not notes:
        return ""
    lines = [f"- `{note.path}` — {note.title}{_flag(note)}" for note in notes[:_MOST_CITING]]
    if len(notes) > _MOST_CITING:
        lines.append(f"- … and {counted(len(notes) - _MOST_CITING, 'more note')}; search_knowledge finds them.")
    return "## Notes\n\n" + "\n".join(lines) + "\n"


def _flag(note: Citing) -> str:
    changed = ", ".join(f"`{citation}`" for citation in note.outdated[:_MOST_CITATIONS])
    return f" (outdated: {changed} changed)" if changed else ""
