"""Names the notes that an edit outdated: those that are outdated after it, and were not just before."""

from collections.abc import Sequence
from pathlib import Path

from sidecar.hooks.claim_check import HookCaller
from sidecar.notes.read import NoteReader
from sidecar.text import counted, printable

_MOST_EDITS_UNDER_WAY = 1000
_MOST_NAMED = 10

_Stale = set[tuple[str, str]]


class OutdatedNotes:
    """Remembers what was outdated before each edit. Use it on the event loop."""

    def __init__(self, notes: NoteReader) -> None:
        self._notes = notes
        self._before: dict[tuple[str, Path, str], _Stale] = {}

    async def before_edit(self, caller: HookCaller, paths: Sequence[str]) -> None:
        for path in paths:
            self._before[caller.session, caller.root, path] = await self._stale(caller, path)
        # An edit that fails or is declined has no `after_edit`.
        for key in list(self._before)[:-_MOST_EDITS_UNDER_WAY]:
            del self._before[key]

    async def after_edit(self, caller: HookCaller, paths: Sequence[str]) -> str:
        changed: dict[str, list[str]] = {}
        for path in paths:
            known = self._before.pop((caller.session, caller.root, path), set())
            for note, citation in sorted(await self._stale(caller, path) - known):
                changed.setdefault(note, []).append(f"`{citation}`")
        if not changed:
            return ""
        lines = [printable(f"- `{note}` cites {', '.join(cited[:3])}") for note, cited in changed.items()]
        opening = f"Sidecar: this edit outdated {counted(len(lines), 'note')}. Read with get_document, and correct:"
        rest = ["- and more; list_documents with `outdated` has them all."] if lines[_MOST_NAMED:] else []
        return "\n".join([opening, *lines[:_MOST_NAMED], *rest])

    async def _stale(self, caller: HookCaller, path: str) -> _Stale:
        notes = await self._notes.citing(caller.actor, caller.root, path)
        return {(note.path, citation) for note in notes for citation in note.outdated}
