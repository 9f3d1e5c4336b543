"""The briefing at the start of a session. Each section has its share, so that it stays under 2,000 characters."""

import asyncio
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.api.actors import Permission
from sidecar.api.task_values import Status, Task
from sidecar.brains.prose.project_context import context_for_brains
from sidecar.errors import SidecarError
from sidecar.executors import Executor
from sidecar.hooks.claim_check import ClaimCheck, HookCaller
from sidecar.hooks.unfinished import unfinished_work
from sidecar.notes.read import NoteReader
from sidecar.store.state.database import StateUnavailable
from sidecar.tasks.query import TaskFilter
from sidecar.tasks.service import Work
from sidecar.text import clip, one_line

_OPENING = "Sidecar serves this repository: read_symbol, find_references and impact cost less than grep and file reads."
_NOT_ALONE = " Another agent is connected, so claim files before you edit them."
_MOST_CHARACTERS = 1999
_MOST_SESSIONS = 1000
_CONTEXT_BYTES = 500
_SECTION_CHARACTERS = 430
_LINE_BYTES = 170
_MOST_READ = 500
_NOTES_SECONDS = 2

# The items under each heading.
_Sections = dict[str, list[str]]


class Briefing:
    def __init__(self, main: Path, access: Access, work: Work, notes: NoteReader, claims: ClaimCheck) -> None:
        self._main = main
        self._access = access
        self._work = work
        self._notes = notes
        self._claims = claims
        self._briefed: dict[Hashable, None] = {}

    async def text_for(self, caller: HookCaller) -> str:
        context, (unfinished, listed), outdated = await asyncio.gather(
            Executor.HOOKS.run(self._context, caller),
            Executor.HOOKS.run(self._tasks_and_claims, caller),
            self._outdated_notes(caller),
        )
        self._note_briefed(caller)
        is_alone = len(caller.match.connected) <= min(1, len(caller.match.candidates))
        opening = "\n\n".join(filter(None, [unfinished, _OPENING + ("" if is_alone else _NOT_ALONE)]))
        sections = {heading: items for heading, items in (listed | outdated).items() if items}
        share = (_MOST_CHARACTERS - len(opening)) // (len(sections) + bool(context) or 1) - len("\n\n")
        context = context and clip(f"Project context:\n{context}", share)
        return "\n\n".join(filter(None, [opening, context, *(_section(*each, share) for each in sections.items())]))

    async def missed_by(self, caller: HookCaller) -> str:
        """The unfinished work, for a session that began before this daemon did."""
        if caller.key in self._briefed or not self._access.allows(caller.actor, Permission.READ_TASKS):
            return ""
        text = await Executor.HOOKS.run(unfinished_work, self._work, caller)
        is_news = caller.key not in self._briefed
        self._note_briefed(caller)
        return text if is_news else ""

    def _note_briefed(self, caller: HookCaller) -> None:
        self._briefed[caller.key] = None
        for key in list(self._briefed)[:-_MOST_SESSIONS]:
            del self._briefed[key]

    def _context(self, caller: HookCaller) -> str:
        may_read = self._access.allows(caller.actor, Permission.CODE)
        context = context_for_brains(self._main).splitlines() if may_read else []
        text = "\n".join(line for line in map(one_line, context) if not line.endswith(":"))
        return clip(text, _CONTEXT_BYTES)

    def _tasks_and_claims(self, caller: HookCaller) -> tuple[str, _Sections]:
        """What opens the briefing, and the other tasks and the claims."""
        if not self._access.allows(caller.actor, Permission.READ_TASKS):
            return "", {}
        try:
            unfinished = unfinished_work(self._work, caller)
            return unfinished, self._read_tasks_and_claims(caller, unfinished)
        except StateUnavailable as error:
            return clip(f"Tasks and claims cannot be read now: {error}", _SECTION_CHARACTERS), {}

    def _read_tasks_and_claims(self, caller: HookCaller, said: str) -> _Sections:
        actor = caller.actor
        held = self._work.query.scanned(actor, TaskFilter(statuses=[Status.CLAIMED], holder=actor.name), _MOST_READ)
        runnable = self._work.query.scanned(actor, TaskFilter(runnable=True), _MOST_READ)
        names = (actor.name, self._work.state.member.plain_name(actor.name))
        meant = [task for task in runnable if task.preferred_agent in names]
        tasks = [_task_line(caller, task) for task in (*held, *meant) if f"\n- {task.id} " not in said]
        claims = [
            f"`{claim.key.text}` {self._claims.described(caller, claim)}"
            for claim in self._work.claims.listed(actor, None, _MOST_READ)
            if not caller.match.surely_is(claim.lease.holder_id)
        ]
        return {"Your tasks (get_task)": tasks, "Claimed by others; leave these alone": claims}

    async def _outdated_notes(self, caller: HookCaller) -> _Sections:
        if not self._access.allows(caller.actor, Permission.READ):
            return {}
        # The rest of the briefing is worth having while the notes are still being indexed.
        with suppress(SidecarError, TimeoutError):
            async with asyncio.timeout(_NOTES_SECONDS):
                notes = await self._notes.documents(caller.actor, caller.root, outdated=True)
            lines = [f"`{note.path}`: {', '.join(note.outdated)}" for note in notes]
            return {"Outdated notes, with the code that changed (get_document)": lines}
        return {}


def _task_line(caller: HookCaller, task: Task) -> str:
    if task.status is not Status.CLAIMED or task.lease is None:
        state = "ready for you"
    elif caller.match.surely_is(task.lease.holder_id):
        state = "claimed by you"
    else:
        state = f"claimed by a session of {task.lease.holder}"
    return f"{task.id} ({task.priority}, {state}) {task.title}"


def _section(heading: str, items: Sequence[str], share: int) -> str:
    room = min(share, _SECTION_CHARACTERS) - len(f"\n- and {_MOST_READ:,}+ more ")
    lines = [f"{heading}:"]
    for index, item in enumerate(items):
        line = f"- {clip(one_line(item), _LINE_BYTES)}"
        if len("\n".join([*lines, line])) > room:
            lines.append(f"- and {len(items) - index:,}{'+' if len(items) >= _MOST_READ else ''} more")
            break
        lines.append(line)
    return "\n".join(lines)
