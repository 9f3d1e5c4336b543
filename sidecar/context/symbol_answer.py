"""Assembles the answer for a symbol: its code, then the gotchas, notes and claims that concern just it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from sidecar.api.operation import Call
from sidecar.api.symbols import ShownDefinition
from sidecar.brains.index.entry import Entry
from sidecar.context.concerns import Concerns, ConcernsReader
from sidecar.symbols.outline import head_of, plain_name
from sidecar.symbols.questions import Questions
from sidecar.symbols.reading import Reading, readings_of
from sidecar.symbols.spelling import Spelling
from sidecar.symbols.view import CodeView

_QUOTED_NAME = re.compile(r"`([\w$#.:]+)(?:\([^`]*\))?`")


@dataclass(frozen=True)
class SymbolAnswer:
    """`pieces` are lines, so that a long function can go on over pages."""

    pieces: list[str]
    definitions: list[ShownDefinition]


class SymbolAnswers:
    def __init__(self, questions: Questions, concerns: ConcernsReader) -> None:
        self._questions = questions
        self._concerns = concerns

    async def about(self, call: Call, given: str, beside: Sequence[str] = ()) -> SymbolAnswer:
        def read(view: CodeView, spelling: Spelling) -> list[tuple[Reading, Entry | None, list[ShownDefinition]]]:
            readings = readings_of(view, spelling, beside)
            return [(each, view.index.worktree.entry(each.path), _shown(view, each)) for each in readings]

        rows: list[str] = []
        definitions = []
        for reading, entry, shown in await self._questions.ask(call, given, read):
            rows += [*([""] if rows and reading.path else []), *reading.rows]
            definitions += shown
            if entry is not None:
                rows += _gotcha_rows(entry, reading.names)
                rows += _concern_rows(await self._concerns.about(call, reading.path, tasks=0), reading.names)
        return SymbolAnswer([f"{row}\n" for row in rows], definitions)


def gotchas_about(entry: Entry, names: Sequence[str]) -> list[str]:
    """The model's gotchas that quote one of these qualified names, or its ending."""
    remarks = entry.prose.gotchas if entry.prose else ()
    return [remark for remark in remarks if is_named(names, _QUOTED_NAME.findall(remark))]


def is_named(names: Sequence[str], spellings: Iterable[str]) -> bool:
    endings = tuple("." + each.replace("::", ".").removeprefix("self.").removeprefix("this.") for each in spellings)
    return any(f".{plain_name(name)}".endswith(endings) for name in names)


def _gotcha_rows(entry: Entry, names: Sequence[str]) -> Iterator[str]:
    title = "Gotcha" if entry.current else "Gotcha (of an earlier version)"
    return (f"{title}: {remark}" for remark in gotchas_about(entry, names))


def _concern_rows(concerns: Concerns, names: Sequence[str]) -> Iterator[str]:
    own = concerns.citing(lambda cited: is_named(names, [cited]))
    yield from (f"Note: {line}" for line in own.note_lines())
    yield from (f"Claim: {line}" for line in own.claim_lines())
    if own.unknown:
        yield f"Claims are not known: {own.unknown}."


def _shown(view: CodeView, reading: Reading) -> list[ShownDefinition]:
    parts = view.meanings.parts(reading.symbol) if reading.symbol else ()
    return [
        ShownDefinition(str(part), part.path, at.kind, at.start, at.end, head_of(at, with_source=view.with_source))
        for part in parts
        for at in view.meanings.definitions(part)
    ]
