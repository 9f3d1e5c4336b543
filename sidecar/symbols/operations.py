"""Carries out `find_references` and `sidecar refs`."""

import os
from dataclasses import replace
from pathlib import Path

from sidecar.api.operation import Call, handler
from sidecar.api.symbols import FindReferences, ListedReference, ListReferences, ReferenceList
from sidecar.brains.lookup import relative_path
from sidecar.brains.whereabouts import Followed
from sidecar.errors import InvalidRequest, NotFound
from sidecar.symbols.gaps import gaps_for
from sidecar.symbols.listing import around
from sidecar.symbols.questions import Questions
from sidecar.symbols.spelling import Spelling, symbols_spelt
from sidecar.symbols.usage import choices, references_text
from sidecar.symbols.view import CodeView
from sidecar.syntax.symbols.references import find_references
from sidecar.system.paths import as_on_disk, is_absolute, with_slashes
from sidecar.text import clip, printable

_MOST_SYMBOLS = 50


class SymbolOperations:
    def __init__(self, questions: Questions) -> None:
        self._questions = questions

    @handler
    async def find_references(self, call: Call, asked: FindReferences) -> str:
        there, path = self._follow(call, asked.symbol, asked.path)

        def answer(view: CodeView, spelling: Spelling) -> str:
            symbols, prefix = symbols_spelt(view, spelling), _prefix(view, there.call.root, path)
            return references_text(view, symbols, spelling.given, prefix, asked.cursor, is_whole=asked.whole)

        return there.noted(await self._questions.ask(there.call, there.given, answer))

    @handler
    async def list_references(self, call: Call, asked: ListReferences) -> ReferenceList:
        there, path = self._follow(call, asked.symbol, asked.path)

        def listed(view: CodeView, spelling: Spelling) -> ReferenceList:
            symbols, prefix = symbols_spelt(view, spelling), _prefix(view, there.call.root, path)
            if len(symbols) > _MOST_SYMBOLS:
                raise InvalidRequest(choices(view, symbols, spelling.given))
            references = [
                ListedReference(use.path, use.line, around(view, use), use.kind, use.certain, str(symbol))
                for symbol in symbols
                for use in find_references(view.meanings, symbol)
                if use.path.startswith(prefix)
            ]
            gaps = {gap: None for each in symbols for gap in gaps_for(view, each.simple_name, each.path, prefix)}
            return ReferenceList(references, not gaps, list(map(str, symbols)), list(gaps))

        return await self._questions.ask(there.call, there.given, listed)

    def _follow(self, call: Call, symbol: str, path: str) -> tuple[Followed, str]:
        """Either may lead into another worktree, in which the other then counts too."""
        by_symbol, by_path = (self._questions.whereabouts.follow(call, each) for each in (symbol, path))
        return by_symbol if by_symbol.notice else replace(by_path, given=symbol), by_path.given


def _prefix(view: CodeView, root: Path, given: str) -> str:
    """One that no file has is refused, since it would read as "nothing uses it"."""
    worktree, prefix = view.index.worktree, with_slashes(given.strip())
    if prefix.startswith(".") or is_absolute(prefix) or os.path.isfile(root / prefix):
        prefix = relative_path(worktree.root, str(root / prefix))
        prefix += "/" if prefix and os.path.isdir(worktree.root / prefix) else ""
    prefix = as_on_disk(worktree.root, prefix)
    if prefix and not worktree.entries(prefix):
        shown = clip(printable(given), 200)
        raise NotFound(f"No source file's path starts with `{shown}`; give a folder or a file, from the root.")
    return prefix
