"""Puts a caller's question about a symbol to the worktree that holds it, with what that caller may see."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from sidecar.access.permissions import Access
from sidecar.api.actors import Permission
from sidecar.api.operation import Call
from sidecar.brains.service import Brains
from sidecar.symbols.service import Symbols
from sidecar.symbols.spelling import Spelling
from sidecar.symbols.view import CodeView
from sidecar.system.paths import as_on_disk, is_absolute, with_slashes

T = TypeVar("T")


class Questions:
    def __init__(self, brains: Brains, symbols: Symbols, access: Access) -> None:
        self.symbols = symbols
        self.whereabouts = brains.whereabouts
        self._brains = brains
        self._access = access

    def may_read_source(self, call: Call) -> bool:
        return self._access.allows(call.actor, Permission.SOURCE)

    async def ask(self, call: Call, given: str, question: Callable[[CodeView, Spelling], T]) -> T:
        """The question gets the spelling with its path, if that exists, relative to the worktree that it lies in."""
        spelling, root = Spelling.of(given), call.root
        spelt = with_slashes(spelling.path)
        if spelt and (is_absolute(spelt) or spelt.startswith("../") or os.path.lexists(root / as_on_disk(root, spelt))):
            worktree, path = await self._brains.place_of(root, spelling.path)
            if not path and spelling.rest:  # A whole worktree narrows nothing down.
                spelling = replace(Spelling.of(spelling.rest), onward=spelling.onward)
            else:
                spelling = replace(spelling, path=path)
            root = worktree.root
        with_source = self.may_read_source(call)
        return await self.symbols.ask(root, lambda index: question(CodeView(index, with_source=with_source), spelling))
