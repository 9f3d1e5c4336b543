"""Browsing and searching the brains, and all that is known of one file."""

import posixpath
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.search import MOST_HITS
from sidecar.brains.files.render import purpose_of
from sidecar.brains.index.entries import Brain, Entries
from sidecar.brains.index.entry import Entry
from sidecar.brains.index.path_rules import is_test
from sidecar.brains.lookup import Listing
from sidecar.brains.service import Brains
from sidecar.context.brain_text import Found, describe
from sidecar.executors import Executor
from sidecar.notes.read import NoteReader
from sidecar.search.service import Search
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.web.pages.dependency_graph import Node, picture_of
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.paging import sheet_of_all
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url

_ROWS = 100
_MOST_TASKS = 20
_PICTURE_WIDTH = 1000


@dataclass(frozen=True)
class Folder:
    path: str
    files: int


class BrainPages:
    def __init__(self, root: Path, brains: Brains, search: Search, reading: NoteReader, work: Work) -> None:
        self._root = root
        self._brains = brains
        self._search = search
        self._reading = reading
        self._work = work

    def pages(self) -> list[Page]:
        return [page("/brains", self._show, Permission.CODE), page("/brains/left-out", self._left_out, Permission.CODE)]

    async def finder(self, visit: PageRequest) -> Callable[[str], bool]:
        """The test of whether a path has a brain that the visitor may see."""
        ledger, may_see = await self._ledger(), visit.may(Permission.CODE)
        return lambda path: may_see and ledger.entry(path) is not None

    async def _ledger(self) -> Entries:
        return (await self._brains.worktree(self._root)).ledger

    async def _show(self, visit: PageRequest) -> Response:
        path, words = visit.line("path"), visit.line("q")
        if words:
            results = await self._search.search(self._root, words, path and f"{path}/", MOST_HITS)
            return await visit.render("brain_search.html", path=path, results=results)
        found = await self._brains.look_up(self._root, path or ".")
        if isinstance(found.subject, Brain):
            return await self._file(visit, found.subject, _warnings(found, found.subject))
        rows = await Executor.WEB.run(_children, found.subject)
        return await visit.render(
            "brain_folder.html",
            path=found.subject.folder,
            files=len(found.subject.entries),
            sheet=sheet_of_all(visit, rows, _ROWS),
            is_complete=found.complete,
            purpose_of=purpose_of,
            importer_count=(await self._ledger()).importer_count,
        )

    async def _file(self, visit: PageRequest, brain: Brain, warnings: list[str]) -> Response:
        path, ledger = brain.entry.path, await self._ledger()
        imports, importers = await Executor.WEB.run(_neighbours, ledger, path)
        middle = Node(posixpath.basename(path), "", is_path=True)
        return await visit.render(
            "brain.html",
            path=path,
            brain=brain,
            purpose=purpose_of(brain.entry),
            warnings=warnings,
            imports=imports,
            importers=importers,
            picture=picture_of(middle, [*map(_node, imports)], [*map(_node, importers)], _PICTURE_WIDTH),
            concerns=await self._concerns(visit, path),
        )

    async def _concerns(self, visit: PageRequest, path: str) -> dict[str, object] | None:
        actor, claims = visit.actor, self._work.claims
        with suppress(StateUnavailable):
            held = await Executor.WEB.run(claims.on_file, self._root, path)
            return {
                "notes": await self._reading.citing(actor, self._root, path),
                "claims": [claim for claim in held if claims.may_read(actor, claim)],
                "tasks": await Executor.WEB.run(self._work.query.about, actor, path, _MOST_TASKS),
            }
        return None

    async def _left_out(self, visit: PageRequest) -> Response:
        report = await self._brains.report(self._root)
        rows = [*(("failed", each) for each in report.failed), *(("skipped", each) for each in report.skipped)]
        return await visit.render("brains_left_out.html", sheet=sheet_of_all(visit, rows))


def _children(listing: Listing) -> list[Folder | Entry]:
    start = len(listing.folder) + 1 if listing.folder else 0
    below = Counter(entry.path[: max(entry.path.find("/", start), 0)] for entry in listing.entries)
    folders = [Folder(path, count) for path, count in sorted(below.items()) if path]
    return [*folders, *(entry for entry in listing.entries if "/" not in entry.path[start:])]


def _warnings(found: Found, brain: Brain) -> list[str]:
    """Those that an agent is given below the brain."""
    return [each.strip() for each in describe(found)[0].removeprefix(brain.text).split("> Warning:")[1:]]


def _neighbours(ledger: Entries, path: str) -> tuple[list[str], list[str]]:
    """Its imports and its importers, with those first that most files depend on, and tests last."""

    def rank(other: str) -> tuple[bool, int, str]:
        return is_test(other), -ledger.importer_count(other), other

    return sorted(ledger.imports(path), key=rank), sorted(ledger.importers(path), key=rank)


def _node(path: str) -> Node:
    return Node(path, url("brains", path=path), is_path=True)
