"""Assembles the one answer for a file: its brain, then the notes, claims and tasks about it."""

from contextlib import suppress
from pathlib import Path

from sidecar.api.actors import Actor
from sidecar.executors import Executor
from sidecar.mcp.knowledge_resources import notes_section
from sidecar.notes.read import NoteReader
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.service import Work
from sidecar.tasks.views import MOST_TASKS_BELOW_A_BRAIN, below_a_brain

_UNKNOWN = "## Claims\n\n_Not known: {}._\n"


class FileAnswers:
    def __init__(self, notes: NoteReader, work: Work) -> None:
        self._notes = notes
        self._work = work
        self._state = work.state
        cause = "the team's database is out of reach" if work.state.is_shared else "the state database cannot be read"
        self._unknown = _UNKNOWN.format(cause)

    async def sections(self, actor: Actor, root: Path, path: str) -> list[str]:
        return [await self._citing_notes(actor, root, path), await self._claims_and_tasks(actor, root, path)]

    async def _citing_notes(self, actor: Actor, root: Path, path: str) -> str:
        with suppress(StateUnavailable):
            return notes_section(await self._state.promptly(self._notes.citing(actor, root, path)))
        return ""

    async def _claims_and_tasks(self, actor: Actor, root: Path, path: str) -> str:
        if self._state.is_shared and not self._state.is_current:
            return self._unknown
        if self._work.claims.claimed_files.rules_out(path) and self._work.query.targeted_files.rules_out(path):
            return ""
        try:
            return await self._state.promptly(Executor.CONTEXT.run(self._about_file, actor, root, path))
        except StateUnavailable:
            return self._unknown

    def _about_file(self, actor: Actor, root: Path, path: str) -> str:
        work = self._work
        claims = [claim for claim in work.claims.on_file(root, path) if work.claims.may_read(actor, claim)]
        tasks = work.query.about(actor, path, MOST_TASKS_BELOW_A_BRAIN + 1)
        work.decisions.reads.listed(actor, tasks[:MOST_TASKS_BELOW_A_BRAIN])
        return below_a_brain(claims, tasks, actor, work.now())
