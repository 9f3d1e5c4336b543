"""The record of private spaces that lies with the notes: a JSON blob under a reference of their repository.

It is on no branch and in no commit, so no switch, revert, merge or write changes it, and it is never pushed. Backups
carry it with the other references. Where it is missing, as in a clone, the commits' trailers stand in for it.
"""

import json
import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from sidecar.access.names import is_space_key
from sidecar.access.privacy import Mark, Marks
from sidecar.errors import SidecarError
from sidecar.files import read_plain_file, replace_file, stamp_of
from sidecar.git.checkout import GitFailed, run_git
from sidecar.git.notes.log import trailer_values
from sidecar.git.notes.trees import git_in
from sidecar.notes.storage.folder import NotesFolder

_log = logging.getLogger(__name__)

PRIVATE_TRAILER = "Private"

_REFERENCE = "refs/sidecar/privacy"
# A folder in the worktree can be copied without its history, so it has the record in this file too.
_FILE_NAME = ".sidecar-private"
_LARGEST_FILE = 1024 * 1024
_COMMITS_TO_READ = 500
_MOST_RACES = 5


class PrivacyRecord:
    """Safe in any thread, and beside other projects' daemons."""

    def __init__(self, folder: NotesFolder) -> None:
        self._git_dir = folder.history or _common_dir(folder)
        self._file = folder.path / _FILE_NAME if folder.history and folder.is_in_worktree else None
        self._watched = [str(self._git_dir / name) for name in (_REFERENCE, "packed-refs")]
        self._known: tuple[object, Marks] = (None, {})

    def marks(self) -> Marks:
        stamps = list(map(stamp_of, self._watched))
        known = self._known
        if stamps != known[0]:
            try:
                known = self._known = (stamps, _stored(self._git_dir)[1] or self._stand_in())
            except GitFailed as error:
                _log.warning("The notes' record of private spaces cannot be read: %s", error)
                known = self._known = (stamps, known[1])
        return known[1]

    def add(self, marks: Marks) -> None:
        if not (wanted := _latest(self.marks(), marks)) or not self._git_dir.is_dir():
            return
        try:
            self._copy_to_file(_store(self._git_dir, wanted))
        except (GitFailed, OSError) as error:
            raise SidecarError(
                f"The private spaces could not be recorded with the notes ({error}); "
                "check the free space and the permissions."
            ) from None

    def _stand_in(self) -> Marks:
        marks: Marks = {}
        if self._file is not None:
            with suppress(OSError):
                marks = _parsed(read_plain_file(self._file, _LARGEST_FILE))
        return marks or _from_trailers(self._git_dir)

    def _copy_to_file(self, marks: Marks) -> None:
        file, data = self._file, _serialised(marks)
        if file is None or not file.parent.is_dir() or (file.is_file() and file.read_bytes() == data):
            return
        exclude = self._git_dir / "info" / "exclude"
        lines = exclude.read_bytes().splitlines() if exclude.exists() else []
        if (line := f"/{_FILE_NAME}".encode()) not in lines:
            replace_file(exclude, b"\n".join([*lines, line, b""]))
        replace_file(file, data)


def carry_record(replaced: Path, restored: Path) -> None:
    """Hands the record of one repository on to the one that takes its place. A damaged one has none to hand on."""
    marks: Marks = {}
    with suppress(GitFailed):
        marks = _stored(replaced)[1] or _from_trailers(replaced)
    if marks:
        _store(restored, _latest(_stored(restored)[1] or _from_trailers(restored), marks))


def _common_dir(folder: NotesFolder) -> Path:
    if folder.pointer.is_file():
        with suppress(GitFailed):
            return folder.path / run_git(folder.path, "rev-parse", "--git-common-dir").decode().strip()
    return folder.pointer


def _stored(git_dir: Path) -> tuple[str, Marks]:
    """The blob, or an empty text if there is none, and what it holds."""
    if not git_dir.is_dir():
        return "", {}
    blob = git_in(git_dir, "for-each-ref", "--format=%(objectname)", _REFERENCE).decode().strip()
    return blob, _parsed(git_in(git_dir, "cat-file", "-p", blob)) if blob else {}


def _store(git_dir: Path, marks: Marks, races: int = _MOST_RACES) -> Marks:
    old, stored = _stored(git_dir)
    if (wanted := _latest(stored, marks)) != stored:
        new = git_in(git_dir, "hash-object", "-w", "--stdin", stdin=_serialised(wanted)).decode().strip()
        try:
            git_in(git_dir, "update-ref", _REFERENCE, new, old)
        except GitFailed:
            if not races or _stored(git_dir)[0] == old:
                raise
            return _store(git_dir, marks, races - 1)
    return wanted


def _from_trailers(git_dir: Path) -> Marks:
    told = trailer_values(git_dir, PRIVATE_TRAILER, _COMMITS_TO_READ) if git_dir.is_dir() else []
    return {key: Mark(True, time) for time, keys in sorted(told) for key in keys.split("/") if is_space_key(key)}


def _latest(*records: Marks) -> Marks:
    """Of two marks with one time, the private one stays."""
    every = [item for marks in records for item in marks.items()]
    return dict(sorted(every, key=lambda item: (item[1].at, item[1].private)))


def _serialised(marks: Marks) -> bytes:
    return json.dumps({key: asdict(mark) for key, mark in marks.items()}, sort_keys=True, indent=1).encode() + b"\n"


def _parsed(data: bytes) -> Marks:
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        entries = json.loads(data).items()
        return {
            key: Mark(each["private"] is not False, float(each["at"])) for key, each in entries if is_space_key(key)
        }
    return {}
