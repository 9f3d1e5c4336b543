"""Makes a space of each new top folder, and keeps a private space's notes private when their folder gets a new name."""

import difflib
import logging
from collections.abc import Collection, Mapping

from sidecar.access.names import is_space_key
from sidecar.access.permissions import Access
from sidecar.access.privacy import Mark
from sidecar.api.actors import OWNER_ON_DISK, Actor
from sidecar.errors import Conflict, SidecarError
from sidecar.git.notes.repository import blob_id
from sidecar.notes.paths import space_of
from sidecar.notes.storage.disk import Disk
from sidecar.store.note_index import NoteEntry
from sidecar.store.state.database import StateUnavailable
from sidecar.system.paths import folded

_log = logging.getLogger(__name__)

# As alike as `dairy` and `diary`, or `hrs` and `hr`.
_LIKENESS_OF_A_SLIP = 0.8


class Spaces:
    def __init__(self, access: Access, disk: Disk) -> None:
        self._access = access
        self._disk = disk
        self._folders_before: set[str] = set()
        self.problem: str | None = None

    def reconcile(self) -> None:
        """Reading goes on if it fails, since a space is private as soon as either the state or the record says so."""
        try:
            self._access.privacy.reconcile()
        except StateUnavailable:
            pass  # `status` shows it.
        except SidecarError as error:
            self.problem = str(error)
        else:
            self.problem = None

    def private(self) -> list[str]:
        return sorted(key for key, space in self._access.privacy.directory().spaces.items() if space.private)

    def add(self, actor: Actor, key: str, *, private: bool) -> None:
        self._access.register_spaces([key], actor, private=private)
        self.reconcile()
        if private and self._access.space_key(key) not in self.private():
            raise Conflict(f"`{key}` has become an open space meanwhile; make it private first, or choose another.")

    def register_private(self, keys: set[str]) -> None:
        """Those that are spaces already stay as they are."""
        self._access.register_spaces(keys, private=True)
        self.reconcile()

    def follow_teammates(self, named: set[str], written: set[str]) -> None:
        """Of the private spaces that their commits have `named`, the new ones and those `written` in become private."""
        self.register_private(named)
        privacy = self._access.privacy
        privacy.close_unless_opened(list(filter(is_space_key, written)))
        left_open = {self._access.space_key(key) for key in named if is_space_key(key)} - set(self.private())
        if left_open and privacy.record is not None:
            # Without a record, the next start would go by those commits' trailers. Any later mark outweighs these.
            privacy.record.add(dict.fromkeys(left_open, Mark(private=False, at=0)))

    def held(self, pushed: Collection[str]) -> list[str]:
        """The private spaces that the owner has not named for pushing."""
        return sorted(set(self.private()) - set(map(self._access.space_key, pushed)))

    def check_known(self) -> None:
        """Raises while the state cannot say which spaces are private."""
        self._access.directory(OWNER_ON_DISK, "note.sync")

    def register_folders(self, notes: Mapping[str, NoteEntry]) -> None:
        """`notes` are the committed ones, which do not have the new folders' yet."""
        folders = {folder for folder in self._disk.folders if folder and "/" not in folder}
        self.register(folders, notes.values())
        self._folders_before = folders

    def register(self, keys: set[str], earlier: Collection[NoteEntry]) -> None:
        """`earlier` are the notes from before these folders came."""
        if not (new := {key for key in keys if not self._access.is_space(key)}):
            return
        private = set(self.private())
        heirs = (
            self._heirs(new, private, [entry for entry in earlier if self._access.space_key(entry.space) in private])
            if private
            else set()
        )
        self.register_private(heirs)
        self._access.register_spaces(new - heirs)
        for key in sorted(heirs):
            _log.warning("The new space %s seems to come from a private one, so it is private too", key)

    def _heirs(self, new: set[str], private: set[str], notes: list[NoteEntry]) -> set[str]:
        """Those of the new folders that may be a private one renamed, copied, misspelt, or in another letter case."""
        had_a_folder = (private & self._folders_before) | {each.space for each in notes if "/" in each.path}
        if not all(map(self._disk.has, had_a_folder)):
            return new
        telling = {each.blob for each in notes} - {blob_id(b"")}
        copies = {space_of(path) for path, found in self._disk.walk().items() if found.blob in telling}
        names = list(map(folded, private))
        alike = {key for key in new if difflib.get_close_matches(folded(key), names, cutoff=_LIKENESS_OF_A_SLIP)}
        return alike | (new & copies)
