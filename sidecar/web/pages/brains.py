"""Browsing and searching the brains, and all that is known of one file."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.operation import Call
from sidecar.api.search import MOST_HITS, SearchCode
from sidecar.brains.files.render import purpose_of
from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.lookup import FoundFolder
from sidecar.brains.service import Brains
from sidecar.brains.worktree import Worktree
from sidecar.context.file_answer import FileAnswer, FileAnswers
from sidecar.executors import Executor
from sidecar.symbols.outline import head_of, nested
from sidecar.text import one_line
from sidecar.web.pages.dependency_graph import Node, picture_of
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.request import PageRequest, list_page_of_all
from sidecar.web.pages.symbols import SymbolPages
from sidecar.web.pages.urls import url

_ROWS = 100
_MOST_DEFINITIONS = 1000
_PICTURE_WIDTH = 1000


@dataclass(frozen=True)
class Folder:
    path: str
    files: int


class BrainPages:
    """The pages under /brains, for the main worktree."""

    def __init__(self, root: Path, brains: Brains, answers: FileAnswers) -> None:
        self._root = root
        self._brains = brains
        self._answers = answers

    def pages(self) -> list[Page]:
        own = [page("/brains", self._show, Permission.CODE), page("/brains/left-out", self._left_out, Permission.CODE)]
        return [*own, *SymbolPages(self._root, self._answers).pages()]

    async def finder(self, request: PageRequest) -> Callable[[str], bool]:
        """The test of whether a path has a brain that this person may see."""
        worktree, may_see = await self._brains.worktree(self._root), request.may(Permission.CODE)
        return lambda path: may_see and worktree.entry(path) is not None

    async def _show(self, request: PageRequest) -> Response:
        path, words = request.line("path"), request.line("q")
        if words:
            results = await request.run(SearchCode(query=words, path=path and f"{path}/", limit=MOST_HITS))
            searched = await self._brains.worktree(self._root)
            docs = {hit.path for hit in results.hits if searched.doc(hit.path)}
            return await request.render("brain_search.html", path=path, results=results, docs=docs)
        call = Call(request.actor, self._root)
        answer = await self._answers.about(call, path or ".", for_page=True)
        worktree = await self._brains.worktree(self._root)
        if isinstance(answer, FileAnswer):
            return await _file(request, answer, worktree, self._answers.questions.may_read_source(call))
        return await request.render(
            "brain_folder.html",
            path=answer.path,
            files=len(answer.entries),
            list_page=list_page_of_all(request, await Executor.WEB.run(_children, answer), _ROWS),
            is_complete=answer.is_complete,
            purpose_of=purpose_of,
            importer_count=worktree.importer_count,
        )

    async def _left_out(self, request: PageRequest) -> Response:
        report = await self._brains.report(self._root)
        rows = [*(("failed", each) for each in report.failed), *(("skipped", each) for each in report.skipped)]
        return await request.render("brains_left_out.html", list_page=list_page_of_all(request, rows))


def _children(listing: FoundFolder) -> list[Folder | Entry]:
    start = len(listing.path) + 1 if listing.path else 0
    below = Counter(entry.path[: max(entry.path.find("/", start), 0)] for entry in listing.entries)
    folders = [Folder(path, count) for path, count in sorted(below.items()) if path]
    return [*folders, *(entry for entry in listing.entries if "/" not in entry.path[start:])]


async def _file(request: PageRequest, answer: FileAnswer, worktree: Worktree, with_source: bool) -> Response:
    def nodes(paths: Iterable[str]) -> list[Node]:
        """Those that most files depend on come first, and tests last."""
        ranked = sorted(paths, key=lambda path: (is_test(path), -worktree.importer_count(path), path))
        return [Node(path, url("brains", path=path), is_path=True) for path in ranked]

    brain, concerns = answer.found.brain, answer.concerns
    definitions = answer.table.definitions
    rows = nested(answer.table, definitions[:_MOST_DEFINITIONS])
    middle = Node(posixpath.basename(brain.entry.path), "", is_path=True)
    return await request.render(
        "brain.html",
        path=brain.entry.path,
        brain=brain,
        purpose=purpose_of(brain.entry),
        warnings=map(one_line, answer.found.warnings()),
        outline=((depth, each, head_of(each, with_source=with_source)) for depth, each in rows),
        left_out=len(definitions[_MOST_DEFINITIONS:]),
        docs={symbol.name: symbol.doc for symbol in brain.entry.facts.symbols},
        imports=brain.imports,
        importers=brain.importers,
        picture=picture_of(middle, nodes(brain.imports), nodes(brain.importers), _PICTURE_WIDTH),
        concerns=None if concerns.unknown or concerns.notes is None else concerns,
    )
