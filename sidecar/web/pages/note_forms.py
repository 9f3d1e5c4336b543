"""Writing, proposing, moving, deleting and reverting notes. Whatever is refused, the editor returns with its text."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.responses import Response

from sidecar.api import notes as api
from sidecar.api.actors import Permission
from sidecar.api.operation import Call
from sidecar.api.proposals import Propose
from sidecar.errors import Conflict, SidecarError
from sidecar.executors import Executor
from sidecar.notes.checks import WouldExpose
from sidecar.notes.paths import TOP_LEVEL_SPACE, space_of
from sidecar.notes.read import Collision
from sidecar.notes.service import Notes
from sidecar.text import counted, plain_lines
from sidecar.web.errors import status_of
from sidecar.web.pages.markdown import Rendered, rendered
from sidecar.web.pages.page import Page, action, page
from sidecar.web.pages.request import PageRequest
from sidecar.web.pages.urls import url


@dataclass(frozen=True)
class Typed:
    """`base` is the commit at which the text was begun, and empty for a new note."""

    path: str
    content: str = ""
    message: str = ""
    base: str = ""

    @property
    def commit_message(self) -> str:
        return self.message or f"{'Edit' if self.base else 'Add'} {self.path}"


class NoteForms:
    def __init__(self, root: Path, notes: Notes, most_bytes: Callable[[], int]) -> None:
        self._root = root
        self._reader = notes.reader
        self._review = notes.review
        self._most_bytes = most_bytes

    def pages(self) -> list[Page]:
        return [
            page("/notes/new", self._new, Permission.PROPOSE),
            page("/notes/edit", self._edit, Permission.PROPOSE),
            action("/notes/new", self._save, Permission.PROPOSE, "content", "message"),
            action("/notes/edit", self._save, Permission.PROPOSE, "content", "message"),
            action("/notes/move", self._move, Permission.WRITE, "new_path"),
            action("/notes/delete", self._delete, Permission.WRITE),
            action("/notes/revert", self._revert, Permission.WRITE),
            action("/notes/confirm", self._confirm, Permission.WRITE),
        ]

    async def _new(self, request: PageRequest) -> Response:
        spaces = request.spaces(Permission.WRITE) or request.spaces(Permission.PROPOSE)
        space = request.line("space") or (TOP_LEVEL_SPACE if TOP_LEVEL_SPACE in spaces or not spaces else spaces[0])
        return await self._editor(request, Typed(request.line("path") or f"{space}/"))

    async def _edit(self, request: PageRequest) -> Response:
        note = await request.run(api.ReadNote(path=request.line("path"), in_detail=False))
        return await self._editor(request, Typed(note.path, plain_lines(note.content), base=note.commit or ""))

    async def _save(self, request: PageRequest) -> Response:
        path = request.line("path")
        path += "" if path.lower().endswith((".md", "/")) else ".md"
        typed = Typed(path, request.text("content"), request.line("message"), request.line("base"))
        try:
            if request.line("how") == "preview":
                leads = await self._review.leads(Call(request.actor, self._root), path, typed.content)
                preview = await Executor.WEB.run(rendered, typed.content, path, leads=leads)
                return await self._editor(request, typed, preview=preview)
            if new_space := await self._undecided_space(request, path):
                question = f"There is no space `{new_space}`. Check the spelling, or choose who may read the new space."
                return await self._editor(request, typed, Conflict(question), new_space=new_space)
            return await (self._propose if request.line("how") == "propose" else self._write)(request, typed)
        except Conflict as error:
            return await self._collided(request, typed, error)
        except SidecarError as error:
            return await self._editor(request, typed, error)

    async def _undecided_space(self, request: PageRequest, path: str) -> str | None:
        """The space that a note at `path` would begin. If the form says who may read it, it is made instead."""
        space, how = await self._reader.new_space(request.actor, path), request.line("how")
        if how not in ("private", "open"):
            return space
        await request.run(api.AddSpaceForNote(path=path, private=how == "private"))
        return None

    async def _write(self, request: PageRequest, typed: Typed) -> Response:
        """After a collision, `seen` is the commit that the person was shown and chose to merge with or replace."""
        how, content = request.line("how"), typed.content
        expected = request.line("seen") if how in ("merge", "replace") else typed.base
        if how == "merge":
            collision = await self._reader.collision(request.actor, self._root, typed.path, typed.base, content)
            if collision.commit != expected:
                raise Conflict("That is not the note that you were shown; save again.", current_commit=collision.commit)
            content = collision.merged
        written = await request.run(
            api.SaveTypedNote(
                path=typed.path, content=content, commit_message=typed.commit_message, expected_git_commit=expected
            )
        )
        notice = "Nothing had changed." if written.commit == typed.base else f"Saved as `{written.commit[:8]}`."
        return request.redirect(url("notes/view", path=written.path), notice)

    async def _propose(self, request: PageRequest, typed: Typed) -> Response:
        path, message = typed.path, typed.commit_message
        asked = Propose(path=path, content=typed.content, commit_message=message, expected_git_commit=typed.base)
        proposal = await request.run(asked)
        return request.redirect(url("inbox/proposals", proposal.proposal_id), "Proposed. It now waits for an approval.")

    async def _collided(self, request: PageRequest, typed: Typed, error: Conflict) -> Response:
        collision = None
        if typed.base or error.details.get("current_commit"):
            collision = await self._reader.collision(request.actor, self._root, typed.path, typed.base, typed.content)
        is_news = collision is not None and (collision.commit is None or collision.their_diff or not typed.base)
        return await self._editor(request, typed, error, collision if is_news else None)

    async def _editor(
        self,
        request: PageRequest,
        typed: Typed,
        error: SidecarError | None = None,
        collision: Collision | None = None,
        preview: Rendered | None = None,
        new_space: str | None = None,
    ) -> Response:
        return await request.render(
            "note_editor.html",
            status=status_of(error) if error else 200,
            typed=typed,
            space=space_of(typed.path),
            may_write=request.may(Permission.WRITE, space_of(typed.path) if typed.base else None),
            error=error and request.told(error),
            collision=collision,
            preview=preview,
            new_space=new_space,
            most_bytes=self._most_bytes(),
        )

    async def _move(self, request: PageRequest) -> Response:
        form = {name: request.line(name) for name in ("path", "new_path", "base")}
        path, target, base = form.values()
        new_space = await self._undecided_space(request, target)
        if new_space is None:
            with suppress(WouldExpose):
                message, is_answered = f"Move {path} to {target}", bool(request.line("how"))
                moved = await request.run(
                    api.MoveNote(
                        path=path,
                        new_path=target,
                        commit_message=message,
                        expected_git_commit=base,
                        may_expose=is_answered,
                    )
                )
                told = [f"Moved from `{path}`."]
                told += [f"The links in {counted(len(moved.relinked), 'note')} have followed."] * bool(moved.relinked)
                told += [f"A link in `{note}` could not follow." for note in moved.not_relinked[:5]]
                return request.redirect(url("notes/view", path=moved.path), " ".join(told))
        spaces = {"old_space": space_of(path), "target_space": space_of(target), "new_space": new_space}
        return await request.render("note_move.html", status=409, form=form, **spaces)

    async def _delete(self, request: PageRequest) -> Response:
        path, base = request.line("path"), request.line("base")
        await request.run(api.DeleteNote(path=path, commit_message=f"Delete {path}", expected_git_commit=base))
        return request.redirect(url("notes/history", path=path), "Deleted. An earlier version can be restored here.")

    async def _revert(self, request: PageRequest) -> Response:
        path, commit = request.line("path"), request.line("commit")
        await request.run(api.RevertNote(path=path, commit=commit, expected_git_commit=request.line("base")))
        return request.redirect(url("notes/view", path=path), f"Restored the version `{commit[:8]}`, in a new commit.")

    async def _confirm(self, request: PageRequest) -> Response:
        path = request.line("path")
        done = await request.run(
            api.ConfirmNote(path=path, expected_git_commit=request.line("base"), seen=request.line("seen"))
        )
        names = ", ".join(dict.fromkeys(f"`{each.now or each.citation}`" for each in done.confirmed))
        return request.redirect(url("notes/view", path=path), names and f"Confirmed for {names}.")
