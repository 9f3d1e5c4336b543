"""The notes of one repository: the one door for the MCP tools and the CLI. Make it on the event loop."""

from dataclasses import dataclass
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.audit.write import Audit
from sidecar.client.location import Location
from sidecar.config.load import Loaded
from sidecar.notes.anchors import Anchors
from sidecar.notes.checks import NoteChecks
from sidecar.notes.citations import CitedCode
from sidecar.notes.proposals import Proposals
from sidecar.notes.read import NoteReader
from sidecar.notes.repository import OpenNotes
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
    def __init__(self, location: Location, loaded: Loaded, state: State, access: Access, audit: Audit) -> None:
        self._code = CitedCode(loaded.settings)
        anchors = Anchors(state, self._code)
        self.worker = NotesWorker(location, loaded, access, Recorder(location, state, audit, anchors))
        guards = NoteChecks(self.worker, access)
        self.sync = Sync(location, self.worker, state, audit)
        self.reader = NoteReader(self.worker, guards, audit, anchors, self.sync)
        self.writer = NoteWriter(self.worker, guards, self.reader, state, audit, anchors, self.sync)
        self.proposals = Proposals(self.worker, guards, state, audit, self.sync)

    def configure(self, loaded: Loaded, *, set_up: bool) -> None:
        self._code.settings = loaded.settings
        self.worker.configure(loaded, set_up=set_up)
        self.sync.configure(loaded.settings.knowledge, set_up=set_up)

    async def run(self) -> None:
        """The notes open in the background, so that nothing else waits for their index."""
        self.worker.start()
        await self.sync.run()

    def report(self) -> NotesReport:
        """For the owner. It never waits for the notes' thread."""
        library = self.worker.opened
        problems = list(filter(None, [self.worker.problem, *(_problems_in(library) if library else ())]))
        if library is None:
            return NotesReport(None, 0, 0, problems)
        uncommitted = len(library.saves.waiting) + len(library.saves.held)
        return NotesReport(library.folder.path, len(library.committed.entries), uncommitted, problems)


def _problems_in(library: OpenNotes) -> list[str | None]:
    held = list(library.saves.held)
    notes = [f"{library.warning_for(path)} Mend it in your editor." for path in held]
    notes += [
        f"The committed note {entry.path} {entry.withheld}, so it is not served; mend it in your editor."
        for entry in library.committed.entries.values()
        if entry.withheld and entry.path not in held
    ]
    rest = f"The like holds for {counted(len(notes) - _MOST_NAMED, 'more note')}." if notes[_MOST_NAMED:] else None
    general = [library.obstacle, library.folder.warning, library.committed.index.problem, library.spaces.problem]
    return [*general, *notes[:_MOST_NAMED], rest]
