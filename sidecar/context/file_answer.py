"""Assembles the one answer for a file: its brain, then the notes, claims and tasks about it.

`get_brain`, `sidecar brain` and the Brains page all show this answer.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sidecar.api.actors import Actor
from sidecar.api.operation import Call
from sidecar.api.task_values import Status, Task
from sidecar.audit.write import moment
from sidecar.brains.lookup import FoundFile, FoundFolder
from sidecar.brains.service import Brains
from sidecar.claims.rows import Claim
from sidecar.executors import Executor
from sidecar.notes.citations import Citing
from sidecar.notes.read import NoteReader
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.text import clip, counted, one_line

_MOST_NOTES = 10
_MOST_CITATIONS = 3
_MOST_TASKS = 10
_MOST_TASKS_ON_A_PAGE = 20
_TITLE_BYTES = 160


@dataclass(frozen=True)
class FileAnswer:
    """What `reader` may know of a file at the time `now`.

    `notes` is None if they could not be read. `unknown` says why the claims and tasks could not be.
    """

    found: FoundFile
    reader: Actor
    notes: Sequence[Citing] | None
    claims: Sequence[Claim] = ()
    tasks: Sequence[Task] = ()
    now: float = 0
    unknown: str | None = None

    def pieces(self) -> list[str]:
        """One piece of Markdown. What people wrote stays within its line, so it cannot forge a heading."""
        lists = {
            "Notes": self._note_lines(),
            "Claims": map(one_line, self._claim_lines()),
            "Open tasks": map(one_line, self._task_lines()),
        }
        bodies = {heading: "".join(f"- {line}\n" for line in lines) for heading, lines in lists.items()}
        if self.unknown:
            bodies["Claims"] = f"_Not known: {self.unknown}._\n"
        sections = (f"## {heading}\n\n{body}" for heading, body in bodies.items() if body)
        return ["\n".join([*self.found.pieces(), *sections])]

    def _note_lines(self) -> Iterator[str]:
        notes = self.notes or ()
        for note in notes[:_MOST_NOTES]:
            changed = ", ".join(f"`{citation}`" for citation in note.outdated[:_MOST_CITATIONS])
            yield f"`{note.path}` — {note.title}" + (f" (outdated: {changed} changed)" if changed else "")
        if len(notes) > _MOST_NOTES:
            yield f"… and {counted(len(notes) - _MOST_NOTES, 'more note')}; search_knowledge finds them."

    def _claim_lines(self) -> Iterator[str]:
        for claim in self.claims:
            who = claim.lease.shown_holder + (" (you)" if claim.lease.is_held_by(self.reader) else "")
            why = f" — {claim.note}" if claim.note else ""
            yield f"{who} holds `{claim.key.text}` until {moment(claim.lease.until(self.now))}{why}"

    def _task_lines(self) -> Iterator[str]:
        for task in self.tasks[:_MOST_TASKS]:
            holder = f" by {task.lease.shown_holder}" if task.lease and task.status is Status.CLAIMED else ""
            yield f"`{task.id}` ({task.priority}, {task.status}{holder}) — {clip(task.title, _TITLE_BYTES)}"
        if len(self.tasks) > _MOST_TASKS:
            yield "There are more; see `list_tasks`."


class FileAnswers:
    """Gathers a `FileAnswer`. A brain is given even while the state database is out of reach."""

    def __init__(self, brains: Brains, notes: NoteReader, work: Work) -> None:
        self._brains = brains
        self._notes = notes
        self._work = work

    async def about(self, call: Call, given: str, *, for_page: bool = False) -> FileAnswer | FoundFolder:
        """A page has room for more tasks, and showing one there does not count as having read it."""
        found = await self._brains.look_up(call.root, given)
        if isinstance(found, FoundFolder):
            return found
        path, work, state = found.brain.entry.path, self._work, self._work.state
        notes = None
        with suppress(StateUnavailable):
            notes = await state.promptly(self._notes.citing(call.actor, call.root, path))
        answer = FileAnswer(found, call.actor, notes)
        if state.is_current or not state.is_shared:
            if work.claims.claimed_files.rules_out(path) and work.query.targeted_files.rules_out(path):
                return answer
            with suppress(StateUnavailable):
                return await state.promptly(Executor.CONTEXT.run(self._with_claims_and_tasks, call, answer, for_page))
        cause = "the team's database is out of reach" if state.is_shared else "the state database cannot be read"
        return replace(answer, unknown=cause)

    def _with_claims_and_tasks(self, call: Call, answer: FileAnswer, for_page: bool) -> FileAnswer:
        work, path = self._work, answer.found.brain.entry.path
        claims = [claim for claim in work.claims.on_file(call.root, path) if work.claims.may_read(call.actor, claim)]
        tasks = work.query.about(call.actor, path, _MOST_TASKS_ON_A_PAGE if for_page else _MOST_TASKS + 1)
        if not for_page:
            work.views.seen.listed(call.actor, tasks[:_MOST_TASKS])
        return replace(answer, claims=claims, tasks=tasks, now=work.now())
