"""Sets a person's unsaved text against what has happened to the note since they began. It changes nothing."""

from dataclasses import dataclass
from pathlib import Path

from sidecar.api.actors import Actor
from sidecar.errors import NotFound
from sidecar.notes.diffs import unified_diff
from sidecar.notes.read import NoteReader
from sidecar.notes.repository import OpenNotes
from sidecar.notes.worker import NotesWorker
from sidecar.text import plain_lines


@dataclass(frozen=True)
class Collision:
    """`commit` is the note's latest, or None if it is gone. `merged` holds both changes, unless they overlap."""

    commit: str | None
    their_diff: str = ""
    merged: str | None = None


class DraftMerger:
    def __init__(self, worker: NotesWorker, reading: NoteReader) -> None:
        self._worker = worker
        self._reading = reading

    async def collision(self, actor: Actor, root: Path, given: str, base: str, text: str) -> Collision:
        """`base` is the commit at which `text` was begun."""
        try:
            now = await self._reading.document(actor, root, given)
        except NotFound:
            return Collision(None)
        begun = await self._reading.document(actor, root, given, commit=base)

        def job(library: OpenNotes) -> Collision:
            merged = library.repository.merge(*map(plain_lines, (begun.content, now.content, text)))
            return Collision(now.commit, unified_diff(now.path, begun.content, now.content), merged)

        return await self._worker.run(job)
