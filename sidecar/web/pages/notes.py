"""Listing, searching and reading notes, and their history."""

import posixpath
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from starlette.responses import Response

from sidecar.api.actors import Permission
from sidecar.api.notes import MOST_HITS, DiffNote, ListNotes, NoteHistory, ReadNote, SearchNotes, Version
from sidecar.api.operation import Call
from sidecar.errors import NotFound
from sidecar.executors import Executor
from sidecar.notes.paths import space_of
from sidecar.notes.review import NoteReview
from sidecar.notes.sections import outline_of
from sidecar.web.pages.markdown import anchor_of, rendered
from sidecar.web.pages.page import Page, page
from sidecar.web.pages.request import ROWS, PageRequest, list_page_of_all, list_page_of_window, offset_of
from sidecar.web.pages.urls import url

_VERSIONS_LOOKED_AT = 100_000

# Gives the test of whether a path has a brain that the person may see.
BrainFinder = Callable[[PageRequest], Awaitable[Callable[[str], bool]]]


class NotePages:
    def __init__(self, root: Path, review: NoteReview, brain_finder: BrainFinder) -> None:
        self._root = root
        self._review = review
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
        space, words, outdated = request.line("space") or None, request.line("q"), bool(request.line("outdated"))
        deleted = bool(request.line("deleted"))
        notes = await request.run(ListNotes(space=space, outdated=outdated or None, deleted=deleted, words=words))
        snippets = {}
        if words and not deleted:
            hits = await request.run(SearchNotes(query=words, space=space, limit=MOST_HITS, outdated=outdated))
            snippets = {hit.path: hit.snippet for hit in hits}
            by_path = {note.path: note for note in notes}
            notes = [by_path[path] for path in snippets if path in by_path]
        elif request.line("order") == "path":
            notes.sort(key=lambda note: note.path)
        else:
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
        leads = await self._review.leads(Call(request.actor, self._root), note.path, note.content, note.changes)
        body = await Executor.WEB.run(rendered, note.content, note.path, title, has_brain, leads)
        is_old = commit is not None and note.commit != latest.commit
        return await request.render(
            "note.html", note=note, title=title, body=body, latest=latest, is_old=is_old, has_brain=has_brain
        )

    async def _missing(self, request: PageRequest, path: str, error: NotFound) -> Response:
        versions = []
        with suppress(NotFound):
            versions = await request.run(NoteHistory(path=path, limit=2))
        return await request.render(
            "note_missing.html", status=404, path=path, space=space_of(path), error=error, versions=versions
        )

    async def _named(self, request: PageRequest) -> Response:
        """Where a `[[link]]` outside a note leads: to the note of that path, name or title, or else to a search."""
        name, section = request.line("name"), request.line("section")
        leads = await self._review.leads(Call(request.actor, self._root), "link.md", f"[[{name}]]")
        if path := next(iter(leads.notes.values()), None):
            return request.redirect(url("notes/view", path=path) + (section and f"#{anchor_of(section)}"))
        return request.redirect(url("notes", q=posixpath.basename(name)))

    async def _history(self, request: PageRequest) -> Response:
        path, offset = request.line("path"), offset_of(request)
        versions = await request.run(NoteHistory(path=path, limit=offset + ROWS + 1))
        list_page = list_page_of_window(request, versions[offset:])
        about = {"path": path, "space": space_of(path), "latest": versions[0], "kept": _kept(versions)}
        return await request.render("note_history.html", status=200, list_page=list_page, **about)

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
        about = {"path": path, "space": space_of(path), "latest": versions[0], "kept": _kept(versions)}
        return await request.render("note_diff.html", status=200, version=versions[place], diff=diff, **about)


def _kept(versions: Sequence[Version]) -> dict[str, str]:
    """For each commit, the one to view or restore: itself, or for a deletion the last that had the note."""
    kept: dict[str, str] = {}
    last = ""
    for version in reversed(versions):
        last = kept[version.commit] = last if version.deleted else version.commit
    return kept


def _as_added(text: str) -> str:
    return "---\n+++\n@@ -0 +1\n" + "".join(f"+{line}\n" for line in text.splitlines())
