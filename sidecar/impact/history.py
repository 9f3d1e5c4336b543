"""Which files were changed together in the latest commits."""

import threading
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from sys import intern

from sidecar.git.changes import commits_before, files_changed_by
from sidecar.git.checkout import GitFailed
from sidecar.syntax.resolver import child

COMMITS = 1500
# A larger commit is a reformat, a rename or a release, and says nothing of what belongs together.
_MOST_FILES = 40

Commits = Sequence[Collection[str]]


class History:
    """That of the repository at `folder`. Asks git about each commit once. Safe to use from any thread."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._files: dict[str, tuple[str, ...]] = {}
        self._latest: tuple[str, Commits] = ("", ())

    def before(self, root: Path, commit: str | None) -> Commits:
        """The files of the commit and of those before it, newest first. None if git cannot tell."""
        with self._lock:
            if commit and commit != self._latest[0]:
                try:
                    self._latest = (commit, self._read(root, commit))
                except GitFailed:
                    return ()
            return self._latest[1] if commit else ()

    def _read(self, root: Path, commit: str) -> Commits:
        commits = commits_before(root, commit, COMMITS)
        if len(self._files) > 3 * COMMITS:
            self._files = {each: self._files[each] for each in commits if each in self._files}
        if unknown := [each for each in commits if each not in self._files]:
            for each, files in files_changed_by(root, unknown).items():
                placed = (child(self._folder, path) for path in files)
                self._files[each] = tuple(map(intern, placed)) if len(files) <= _MOST_FILES else ()
        return [self._files[each] for each in commits]


def companions(commits: Commits, path: str) -> tuple[int, Counter[str]]:
    """How many of the commits changed the file, and how many of those changed each other file."""
    own = [files for files in commits if path in files]
    return len(own), Counter(other for files in own for other in files if other != path)
