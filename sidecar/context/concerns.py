"""Gathers and words what people and agents have said about a file: the notes, claims and tasks."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from sidecar.api.actors import Actor
from sidecar.api.operation import Call
from sidecar.api.task_values import Status, Task
from sidecar.audit.write import moment
from sidecar.claims.rows import Claim
from sidecar.executors import Executor
from sidecar.notes.citations import Citation, Citing
from sidecar.notes.read import NoteReader
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.text import clip, counted, one_line

_MOST_NOTES = 10
_MOST_CITATIONS = 3
_MOST_TASKS = 10
_TITLE_BYTES = 160


@dataclass(frozen=True)
class Concerns:
    """What `reader` may know at the time `now`. What people wrote stays within its line, so it cannot forge a heading.

    `notes` is None if they could not be read. `unknown` says why the claims and tasks could not be.
    """

    reader: Actor
    notes: Sequence[Citing] | None
    claims: Sequence[Claim] = ()
    tasks: Sequence[Task] = ()
    now: float = 0
    unknown: str | None = None

    def citing(self, is_meant: Callable[[str], bool]) -> "Concerns":
        """With only the notes that cite a symbol that is meant, and only those symbols as outdated."""
        notes = [
            replace(note, outdated=[each for each in note.outdated if is_meant(Citation.parse(each).symbol)])
            for note in self.notes or ()
            if any(map(is_meant, note.symbols))
        ]
        return replace(self, notes=None if self.notes is None else notes)

    def note_lines(self) -> Iterator[str]:
        notes = self.notes or ()
        for note in notes[:_MOST_NOTES]:
            changed = ", ".join(f"`{citation}`" for citation in note.outdated[:_MOST_CITATIONS])
            yield f"`{note.path}` — {note.title}" + (f" (outdated: {changed} changed)" if changed else "")
        if len(notes) > _MOST_NOTES:
            yield f"… and {counted(len(notes) - _MOST_NOTES, 'more note')}; search_knowledge finds them."

    def claim_lines(self) -> Iterator[str]:
        for claim in self.claims:
            who = claim.lease.shown_holder + (" (you)" if claim.lease.is_held_by(self.reader) else "")
            why = f" — {claim.note}" if claim.note else ""
            yield one_line(f"{who} holds `{claim.key.text}` until {moment(claim.lease.until(self.now))}{why}")

    def task_lines(self) -> Iterator[str]:
        for task in self.tasks[:_MOST_TASKS]:
            holder = f" by {task.lease.shown_holder}" if task.lease and task.status is Status.CLAIMED else ""
            yield one_line(f"`{task.id}` ({task.priority}, {task.status}{holder}) — {clip(task.title, _TITLE_BYTES)}")
        if len(self.tasks) > _MOST_TASKS:
            yield "There are more; see `list_tasks`."


class ConcernsReader:
    """It answers even while the state database is out of reach, and then says so."""

    def __init__(self, notes: NoteReader, work: Work) -> None:
        self._notes = notes
        self._work = work

    async def about(self, call: Call, path: str, *, tasks: int = _MOST_TASKS + 1, is_read: bool = True) -> Concerns:
        """With at most that many tasks. Unless the answer `is_read` by an agent, they do not count as seen."""
        work, state = self._work, self._work.state
        notes = None
        with suppress(StateUnavailable):
            notes = await state.promptly(self._notes.citing(call.actor, call.root, path))
        concerns = Concerns(call.actor, notes)

        def with_claims_and_tasks() -> Concerns:
            claims = [each for each in work.claims.on_file(call.root, path) if work.claims.may_read(call.actor, each)]
            found = work.query.about(call.actor, path, tasks) if tasks else []
            if is_read and found:
                work.views.seen.listed(call.actor, found[:_MOST_TASKS])
            return replace(concerns, claims=claims, tasks=found, now=work.now())

        if state.is_current or not state.is_shared:
            if work.claims.claimed_files.rules_out(path) and (not tasks or work.query.targeted_files.rules_out(path)):
                return concerns
            with suppress(StateUnavailable):
                return await state.promptly(Executor.CONTEXT.run(with_claims_and_tasks))
        cause = "the team's database is out of reach" if state.is_shared else "the state database cannot be read"
        return replace(concerns, unknown=cause)
