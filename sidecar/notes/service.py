"""The notes of one repository: builds their parts, and reports on them. Make it on the event loop."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.audit.write import Audit
from sidecar.brains.service import Brains
from sidecar.client.location import Location
from sidecar.config.load import Loaded
from sidecar.notes.anchors import Anchors
from sidecar.notes.checks import NoteChecks
from sidecar.notes.citations import CitedCode
from sidecar.notes.code_changes import CodeChanges
from sidecar.notes.proposals import Proposals
from sidecar.notes.read import NoteReader
from sidecar.notes.repository import OpenNotes
from sidecar.notes.review import NoteReview
from sidecar.notes.shown import Shown
from sidecar.notes.storage.records import Recorder
from sidecar.notes.sync.service import Sync
from sidecar.notes.worker import NotesWorker
from sidecar.notes.write import NoteWriter
from sidecar.store.state.database import State
from sidecar.text import counted

_MOST_NAMED = 10


@dataclass(frozen=True)
class NotesReport:
    """`folder` is None until the notes have been opened."""

    folder: Path | None
    notes: int
    uncommitted: int
    problems: list[str]


class Notes:
    def __init__(
        self,
        location: Location,
        loaded: Loaded,
        state: State,
        access: Access,
        audit: Audit,
        brains: Brains | None = None,
    ) -> None:
        self._code = CitedCode(loaded.settings)
        anchors = Anchors(state, self._code)
        self._changes = changes = CodeChanges(anchors, self._code, brains)
        self.worker = NotesWorker(location, loaded, access, Recorder(location, state, audit, anchors))
        checks = NoteChecks(self.worker, access)
        self.sync = Sync(location, self.worker, state, audit)
        self.reader = NoteReader(self.worker, checks, audit, anchors, changes, self.sync)
        self.writer = NoteWriter(self.worker, checks, self.reader, self.sync)
        shown = Shown(location.state / "shown.json")
        self.review = NoteReview(self.worker, checks, self.reader, state, audit, anchors, self._code, changes, shown)
        self.proposals = Proposals(self.worker, checks, state, audit, self.sync)

    def configure(self, loaded: Loaded, *, set_up: bool) -> None:
        self._code.settings = loaded.settings
        self.worker.configure(loaded, set_up=set_up)
        self.sync.configure(loaded.settings.knowledge, set_up=set_up)

    async def run(self) -> None:
        """The notes open in the background, so that nothing else waits for their index."""
        self.worker.start()
        await asyncio.gather(self.sync.run(), self._changes.run())

    def report(self) -> NotesReport:
        """For the owner. It never waits for the notes' thread."""
        notes = self.worker.opened
        problems = list(filter(None, [self.worker.problem, *(_problems_in(notes) if notes else ())]))
        if notes is None or not notes.has_caught_up:
            return NotesReport(None, 0, 0, problems)
        uncommitted = len(notes.saves.waiting) + len(notes.saves.held)
        return NotesReport(notes.folder.path, len(notes.committed.entries), uncommitted, problems)


def _problems_in(notes: OpenNotes) -> list[str | None]:
    held = list(notes.saves.held)
    unserved = [f"{notes.warning_for(path)} Mend it in your editor." for path in held]
    unserved += [
        f"The committed note {entry.path} {entry.withheld}, so it is not served; mend it in your editor."
        for entry in notes.committed.entries.values()
        if entry.withheld and entry.path not in held
    ]
    rest = (
        f"The like holds for {counted(len(unserved) - _MOST_NAMED, 'more note')}." if unserved[_MOST_NAMED:] else None
    )
    general = [notes.obstacle, notes.folder.warning, notes.committed.index.problem, notes.spaces.problem]
    return [*general, *unserved[:_MOST_NAMED], rest]
