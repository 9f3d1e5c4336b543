"""The notes of one repository: the one door for the MCP tools and the CLI. Make it on the event loop."""

from dataclasses import dataclass
from pathlib import Path

from sidecar.access.audit import Audit
from sidecar.access.service import Access
from sidecar.client.location import Location
from sidecar.config.loading import Loaded
from sidecar.knowledge.anchors import Anchors
from sidecar.knowledge.cited_code import CitedCode
from sidecar.knowledge.desk import Desk
from sidecar.knowledge.guards import Guards
from sidecar.knowledge.library import Library
from sidecar.knowledge.proposals import Proposals
from sidecar.knowledge.reading import Reading
from sidecar.knowledge.recording import Recorder
from sidecar.knowledge.sync.service import Sync
from sidecar.knowledge.writing import Writing
from sidecar.store.state.database import State
from sidecar.text import counted

_MOST_NAMED = 10


@dataclass(frozen=True)
class KnowledgeReport:
    """`folder` is None until the notes have been opened."""

    folder: Path | None
    notes: int
    uncommitted: int
    problems: list[str]


class Knowledge:
    def __init__(self, location: Location, loaded: Loaded, state: State, access: Access, audit: Audit) -> None:
        self._code = CitedCode(loaded.settings)
        anchors = Anchors(state, self._code)
        self.desk = Desk(location, loaded, access, Recorder(location, state, audit, anchors))
        guards = Guards(self.desk, access)
        self.sync = Sync(location, self.desk, state, access, audit)
        self.reading = Reading(self.desk, guards, audit, anchors, self.sync)
        self.writing = Writing(self.desk, guards, self.reading, state, audit, anchors, self.sync)
        self.proposals = Proposals(self.desk, guards, state, audit, self.sync)

    def configure(self, loaded: Loaded, *, set_up: bool) -> None:
        self._code.settings = loaded.settings
        self.desk.configure(loaded, set_up=set_up)

    def report(self) -> KnowledgeReport:
        """For the owner. It never waits for the notes' thread."""
        library = self.desk.library
        problems = list(filter(None, [self.desk.problem, *(_problems_in(library) if library else ())]))
        if library is None:
            return KnowledgeReport(None, 0, 0, problems)
        uncommitted = len(library.saves.waiting) + len(library.saves.held)
        return KnowledgeReport(library.folder.path, len(library.committed.entries), uncommitted, problems)


def _problems_in(library: Library) -> list[str | None]:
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
