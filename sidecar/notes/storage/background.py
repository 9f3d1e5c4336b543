"""The background work on an open folder: committing saves once they have settled, rescanning, and packing."""

import time
from collections import deque

from sidecar.config.settings import Settings
from sidecar.git.notes.log import loose_objects, pack
from sidecar.notes.paths import is_note, is_usable_name
from sidecar.notes.repository import OpenNotes

# A person who has run `git add` gets the time to commit it in their own words.
_STAGED_SECONDS = 10
# How long there must have been no commit before packing.
QUIET_SECONDS_BEFORE_PACKING = 20
_LOOSE_WHEN_QUIET = 1000
# With more loose objects than this, packing does not wait for quiet.
LOOSE_AT_MOST = 8000
_POLL_SECONDS = 2
# A rescan may take this share of the time, at most.
_RESCAN_SHARE = 0.0005
_POLL_SHARE = 0.01


class BackgroundWork:
    """Any thread may add to `hints` the paths that the watcher saw change, or None if it lost some."""

    def __init__(self, notes: OpenNotes) -> None:
        self._notes = notes
        self._rescanned = time.monotonic()
        self._rescan_took = 0.0
        self._unpacked: tuple[str | None, float] = (None, 0)
        self._packed_at: str | None = None
        self.hints: deque[str | None] = deque()
        self.is_watched = True

    def tend(self, settings: Settings) -> None:
        notes = self._notes
        if self.is_watched:
            rest = max(settings.watch.rescan_seconds, self._rescan_took / _RESCAN_SHARE)
        else:
            rest = max(_POLL_SECONDS, self._rescan_took / _POLL_SHARE)
        if time.monotonic() - self._rescanned > rest:
            self.hints.append(None)
        self._follow_hints()
        notes.committer.clear_up()  # Its failure shows in `status`, which a reader's does not.
        if notes.saves.waiting:
            notes.saves.look_at(list(notes.saves.waiting))
            for_person = _STAGED_SECONDS if notes.has_staged_saves() else 0
            notes.take_in(notes.saves.rested(max(settings.knowledge.settle_seconds, for_person)))
        if not notes.saves.waiting:
            notes.obstacle = None
        self._pack_if_due()

    def take_in_known(self) -> None:
        """Commits every save that shows without looking at each note."""
        notes = self._notes
        notes.saves.look_at([path for path in notes.disk.in_changed_folders() if path not in notes.committed.entries])
        notes.register_spaces()
        self._follow_hints()
        notes.take_in(list(notes.saves.waiting))

    def take_in_all(self) -> None:
        self.hints.append(None)
        self._follow_hints()
        self._notes.take_in(list(self._notes.saves.waiting))

    def _follow_hints(self) -> None:
        notes = self._notes
        hints = {self.hints.popleft() for _ in range(len(self.hints))}
        if any(hint is None or self._is_folder(hint) for hint in hints):
            started = time.thread_time()
            notes.saves.look_everywhere()
            notes.register_spaces()
            self._rescan_took = time.thread_time() - started
            self._rescanned = time.monotonic()
        else:
            notes.saves.look_at([hint for hint in hints if hint and is_note(hint)])

    def _is_folder(self, path: str) -> bool:
        notes = self._notes
        is_visible = all(map(is_usable_name, path.split("/")))
        return path in notes.disk.folders or (is_visible and (notes.folder.path / path).is_dir())

    def _pack_if_due(self) -> None:
        head, git_dir = self._notes.committed.head, self._notes.repository.git_dir
        if head == self._packed_at:
            return
        if head != self._unpacked[0]:
            self._unpacked = (head, time.monotonic())
        is_quiet = time.monotonic() - self._unpacked[1] > QUIET_SECONDS_BEFORE_PACKING
        is_due = loose_objects(git_dir) > (_LOOSE_WHEN_QUIET if is_quiet else LOOSE_AT_MOST)
        if is_quiet or is_due:
            self._packed_at = head
            if is_due:
                pack(git_dir)
            self._notes.repository.reopen()  # Someone else's git may have packed, too.
