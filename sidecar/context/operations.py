"""Carries out `get_brain`, `read_symbol`, `sidecar brain` and `sidecar show`."""

import re
from collections.abc import Awaitable, Callable, Sequence

from sidecar.api.brains import GetBrain, ShowBrain, ShownBrain
from sidecar.api.operation import Call, handler
from sidecar.api.paging import PAGE_BYTES, page_of
from sidecar.api.symbols import ReadSymbols, ShownDefinition, ShownSymbols
from sidecar.brains.lookup import FoundFolder, without_lists
from sidecar.context.file_answer import FileAnswers
from sidecar.context.symbol_answer import SymbolAnswers
from sidecar.errors import SidecarError
from sidecar.symbols.view import NO_SOURCE
from sidecar.text import clip

# A list that came as one string. Commas in a signature, a test's title or a range of lines do not count.
_SEVERAL = re.compile(r"[\w./:#$-]+(?:, ?[A-Za-z_][\w./:#$-]*){1,49}")


class ContextOperations:
    def __init__(self, files: FileAnswers) -> None:
        self._files = files
        self._follow = files.questions.whereabouts.follow
        self._symbols = SymbolAnswers(files.questions, files.concerns)

    @handler
    async def get_brain(self, call: Call, asked: GetBrain) -> str:
        async def pieces_for(path: str) -> list[str]:
            there = self._follow(call, path)
            if "::" in path:
                first, *rest = [
                    *(await self._symbols.about(there.call, there.given)).pieces,
                    *self._source_notice(call),
                ]
            else:
                first, *rest = (await self._files.about(there.call, there.given)).pieces()
            return [there.noted(first), *rest]

        return page_of(await _each_of(without_lists(call.root, asked.paths), pieces_for, "No brain: "), asked.cursor)

    @handler
    async def read_symbols(self, call: Call, asked: ReadSymbols) -> ShownSymbols:
        definitions: list[ShownDefinition] = []
        answered: set[str] = set()

        async def pieces_for(given: str) -> list[str]:
            there, beside = self._follow(call, given), [each for each in symbols if each.strip() != given.strip()]
            answer = await self._symbols.about(there.call, there.given, [] if there.notice else beside)
            definitions.extend(answer.definitions)
            answered.add(given)
            return [*map(there.noted, answer.pieces[:1]), *answer.pieces[1:]]

        symbols = asked.symbols
        if len(symbols) == 1 and _SEVERAL.fullmatch(symbols[0]):
            symbols = symbols[0].split(",")
        pieces = [*await _each_of(symbols, pieces_for, ""), *self._source_notice(call)]
        text = "".join(pieces) if asked.whole else page_of(pieces, asked.cursor)
        return ShownSymbols(definitions, text, [each for each in symbols if each not in answered])

    @handler
    async def show_brain(self, call: Call, asked: ShowBrain) -> ShownBrain:
        if "::" in asked.path:
            shown = await self.read_symbols(call, ReadSymbols(symbols=[asked.path], whole=True))
            return ShownBrain(path=asked.path, text=shown.text)
        answer = await self._files.about(call, asked.path)
        text = "".join(answer.pieces())
        if isinstance(answer, FoundFolder):
            return ShownBrain(path=answer.path, text=text, files=tuple(entry.path for entry in answer.entries))
        entry = answer.found.brain.entry
        model = entry.prose.model if entry.prose else None
        return ShownBrain(
            path=entry.path, source_hash=f"sha256:{entry.digest}", prose=entry.state, model=model, text=text
        )

    def _source_notice(self, call: Call) -> list[str]:
        return [] if self._files.questions.may_read_source(call) else [f"{NO_SOURCE}\n"]


async def _each_of(names: Sequence[str], pieces_for: Callable[[str], Awaitable[list[str]]], lead: str) -> list[str]:
    """One that fails says so in its place, after `lead`. If all do, the call fails."""
    pieces: list[str] = []
    failures = []
    distinct = dict.fromkeys(names)
    for name in distinct:
        try:
            first, *rest = await pieces_for(name)
        except SidecarError as error:
            failures.append(error)
            first, rest = f"> {lead}{error}\n", []
        pieces += [f"\n{first}" if pieces else first, *rest]
    if len(failures) == len(distinct) == 1:
        raise failures[0]
    if len(failures) == len(distinct):
        raise type(failures[0])(clip(" ".join(map(str, failures)), PAGE_BYTES // 2))
    return pieces
