"""Listing, searching and reading notes, and their history."""

import posixpath
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from starlette.responses import Response

from sidecar.access.names import folded
from sidecar.api.actors import Permission
from sidecar.api.notes import MOST_HITS, DiffNote, ListNotes, NoteHistory, ReadNote, SearchNotes
from sidecar.errors import NotFound
from sidecar.executors import Executor
from sidecar.notes.paths import space_of
from sidecar.notes.read import NoteReader
from sidecar.notes.sections import outline_of
from sidecar.notes.write import NoteWriter
from sidecar.web.pages.markdown import anchor_of, rendered
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.request import ROWS, PageRequest, list_page_of_all, list_page_of_window, offset_of
from sidecar.web.pages.urls import url

_VERSIONS_LOOKED_AT = 100_000

# Gives the test of whether a path has a brain that the person may see.
BrainFinder = Callable[[PageRequest], Awaitable[Callable[[str], bool]]]


class NotePages:
    def __init__(self, root: Path, reader: NoteReader, writer: NoteWriter, brain_finder: BrainFinder) -> None:
        self._root = root
        self._reader = reader
        self._writer = writer
        self._brain_finder = brain_finder

    def pages(self) -> list[Page]:
        return [
            page("/notes", self._list, Permission.READ),
            page("/notes/view", self._view, Permission.READ),
            page("/notes/named", self._named, Permission.READ),
            page("/notes/history", self._history, Permission.READ),
            page("/notes/diff", self._diff, Permission.READ),
        ]

    async def _list(self, request: PageRequest) -> Response:
        space, words = request.line("space") or None, request.line("q")
        notes = await request.run(ListNotes(space=space, outdated=True if request.line("outdated") else None))
        snippets = {}
        if words:
            hits = await request.run(SearchNotes(query=words, space=space, limit=MOST_HITS))
            snippets = {hit.path: hit.snippet for hit in hits}
            by_path = {note.path: note for note in notes}
            notes = [by_path[path] for path in snippets if path in by_path]
        elif request.line("order") != "path":
            notes.sort(key=lambda note: note.modified_at, reverse=True)
        is_cut = len(snippets) == MOST_HITS
        return await request.render(
            "notes.html", list_page=list_page_of_all(request, notes), snippets=snippets, is_cut=is_cut
        )

    async def _view(self, request: PageRequest) -> Response:
        path, commit = request.line("path"), request.line("commit") or None
        try:
            note = await request.run(ReadNote(path=path, commit=commit))
        except NotFound as error:
            return await self._missing(request, path, error)
        [latest] = await request.run(NoteHistory(path=note.path, limit=1))
        has_brain = await self._brain_finder(request)
        title = (await Executor.WEB.run(outline_of, note.path, note.content)).title
        body = await Executor.WEB.run(rendered, note.content, note.path, title, has_brain)
        is_old = commit is not None and note.commit != latest.commit
        seen = " ".join(each.version for each in note.changes)
        return await request.render(
            "note.html", note=note, title=title, body=body, latest=latest, is_old=is_old, has_brain=has_brain, seen=seen
        )

    async def _missing(self, request: PageRequest, path: str, error: NotFound) -> Response:
        versions = []
        with suppress(NotFound):
            versions = await request.run(NoteHistory(path=path, limit=1))
        return await request.render(
            "note_missing.html", status=404, path=path, space=space_of(path), error=error, has_history=bool(versions)
        )

    async def _named(self, request: PageRequest) -> Response:
        """Where a `[[link]]` leads: to the note of that name with the shortest path, or else to a search."""
        name, section = request.line("name"), request.line("section")
        ending = f"/{folded(name).removesuffix('.md')}.md"
        found = [path for path in await self._reader.paths(request.actor) if f"/{folded(path)}".endswith(ending)]
        if not found:
            return request.redirect(url("notes", q=posixpath.basename(name)))
        return request.redirect(url("notes/view", path=min(found, key=len)) + (section and f"#{anchor_of(section)}"))

    async def _history(self, request: PageRequest) -> Response:
        path, offset = request.line("path"), offset_of(request)
        versions = await request.run(NoteHistory(path=path, limit=offset + ROWS + 1))
        list_page = list_page_of_window(request, versions[offset:])
        return await request.render(
            "note_history.html", path=path, space=space_of(path), list_page=list_page, latest=versions[0]
        )

    async def _diff(self, request: PageRequest) -> Response:
        """What one commit did to the note, or with `to=now` all that has happened since."""
        path, commit = request.line("path"), request.line("commit")
        versions = await request.run(NoteHistory(path=path, limit=_VERSIONS_LOOKED_AT))
        place = next((place for place, each in enumerate(versions) if each.commit == commit), None)
        if place is None:
            raise NotFound(f"That commit did not change {path}; its history lists those that did.")
        if request.line("to") == "now":
            diff = await request.run(DiffNote(path=path, since=commit))
        elif place + 1 < len(versions):
            diff = await request.run(DiffNote(path=path, since=versions[place + 1].commit, until=commit))
        else:
            diff = _as_added((await request.run(ReadNote(path=path, commit=commit))).content)
        return await request.render(
            "note_diff.html", path=path, space=space_of(path), version=versions[place], diff=diff, latest=versions[0]
        )


def _as_added(text: str) -> str:
    return "---\n+++\n@@ -0 +1\n" + "".join(f"+{line}\n" for line in text.splitlines())
