"""One symbol's page: its source, the model's gotchas about it, and its uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.operation import Call
from sidecar.context.file_answer import FileAnswers
from sidecar.context.symbol_answer import gotchas_about, is_named
from sidecar.symbols.gaps import gaps_for
from sidecar.symbols.listing import around, text_of
from sidecar.symbols.outline import head_of
from sidecar.symbols.reading import lines_of
from sidecar.symbols.spelling import Spelling, symbols_spelt
from sidecar.symbols.usage import count_of, usage_of
from sidecar.symbols.view import CodeView
from sidecar.syntax.symbols.references import Reference
from sidecar.syntax.symbols.values import Symbol
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.request import ListPage, PageRequest, list_page_of_all

_USES_A_PAGE = 100
_MOST_LINES = 3000
_MOST_RELATED = 50


@dataclass(frozen=True)
class _Excerpt:
    """`lines` have their numbers, and are fewer than it spans if it is very long."""

    path: str
    span: range
    lines: Sequence[tuple[int, str]]


@dataclass(frozen=True)
class _Shown:
    """`uses` are those on this page, each with the definition around it and its text."""

    symbol: Symbol
    signature: str
    excerpts: Sequence[_Excerpt]
    gotchas: Sequence[str]
    count: str
    list_page: ListPage[Reference]
    uses: Sequence[tuple[Reference, str, str]]
    related: dict[str, Sequence[Symbol]]
    gaps: Sequence[str]


class SymbolPages:
    """For the main worktree."""

    def __init__(self, root: Path, answers: FileAnswers) -> None:
        self._root = root
        self._answers = answers

    def pages(self) -> list[Page]:
        return [page("/brains/symbol", self._show, Permission.CODE)]

    async def _show(self, request: PageRequest) -> Response:
        call = Call(request.actor, self._root)
        shown = await self._answers.questions.ask(
            call, request.line("name"), lambda view, spelling: _gathered(view, spelling, request)
        )
        concerns = await self._answers.concerns.about(call, shown.symbol.path, tasks=0)
        notes = concerns.citing(lambda cited: is_named([shown.symbol.name], [cited])).notes
        return await request.render("symbol.html", shown=shown, notes=notes, most_related=_MOST_RELATED)


def _gathered(view: CodeView, spelling: Spelling, request: PageRequest) -> _Shown:
    symbol, *namesakes = symbols_spelt(view, spelling)
    usage, entry = usage_of(view, symbol), view.index.worktree.entry(symbol.path)
    list_page = list_page_of_all(request, [*usage.certain, *usage.possible], _USES_A_PAGE)
    return _Shown(
        symbol=symbol,
        signature=head_of(view.definition(symbol), with_source=view.with_source),
        excerpts=list(_excerpts(view, symbol)) if view.with_source else [],
        gotchas=gotchas_about(entry, [symbol.name]) if entry else [],
        count=count_of(usage.certain, usage.possible),
        list_page=list_page,
        uses=[(use, around(view, use), text_of(view, use)) for use in list_page.rows],
        related={"Overrides": usage.overridden, "Subtypes and overrides": usage.heirs, "Namesakes": namesakes},
        gaps=gaps_for(view, symbol.simple_name, symbol.path),
    )


def _excerpts(view: CodeView, symbol: Symbol) -> Iterable[_Excerpt]:
    for part in view.meanings.parts(symbol)[:_MOST_RELATED]:
        for definition in view.meanings.definitions(part):
            span = lines_of(view, part.path, definition)
            lines = view.lines(part.path)[span.start - 1 : span.stop - 1][:_MOST_LINES]
            yield _Excerpt(part.path, span, list(enumerate(lines, span.start)))
