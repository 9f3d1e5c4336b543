"""The repositories that one served tree holds: its own, its submodules, and the clones in it. It only reads them.

A second worktree of any of these is no part of the tree, since it would double every definition. Nor are notes.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import SETTINGS_NAME, Location, locate
from sidecar.config.sources import read_file
from sidecar.errors import BadSetting, SidecarError
from sidecar.files import read_plain_file, stamp_of
from sidecar.git.checkout import Checkout, checkout_of
from sidecar.git.exclude import exact_pattern
from sidecar.git.ignore_files import Excludes
from sidecar.system.byte_names import decode_name
from sidecar.system.paths import ignores_case

_SUBMODULE = re.compile(r'^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*?)/?"?[ \t]*\r?$', re.MULTILINE)
_LARGEST_LIST = 1_000_000


class Repository:
    """The repository at `folder` of the tree. That of the root may be a plain folder, with no `checkout`.

    `unusable` says why none of its files may be read. `notes` is where its settings put its notes.
    """

    def __init__(self, root: Path, folder: str, checkout: Checkout | None, location: Location | None = None) -> None:
        self.root = root
        self.folder = folder
        self.checkout = checkout
        self.location = location
        self.settings_stamp = self.current_settings_stamp()
        self.unusable: str | None = None
        self.notes: Path | None = None
        try:
            patterns, self.notes = _exclusions(location) if location else ([], None)
            self._excluded = Excludes(patterns, any_case=ignores_case(root))
        except BadSetting as error:
            self._excluded = Excludes(["*"])
            self.unusable = f"what it excludes is not known: {str(error).removeprefix(f'{root}/')}"

    def inside(self, path: str) -> str:
        """A path of the tree as this repository spells it."""
        return path[len(self.folder) + 1 :] if self.folder else path

    def outside(self, path: str) -> str:
        """A path of this repository as the tree spells it."""
        return f"{self.folder}/{path}" if self.folder else path

    def excluded(self, paths: Collection[str]) -> set[str]:
        """Those of the tree's `paths` that an inner repository's own Sidecar settings keep out."""
        if not self._excluded:
            return set()
        spelt = {path: self.inside(path) for path in paths}
        ending = {path: "/" if os.path.isdir(self.root / inner) else "" for path, inner in spelt.items()}
        return {path for path, inner in spelt.items() if self._excluded.match(inner + ending[path])}

    def submodules(self) -> list[str]:
        """The tree's folders that `.gitmodules` names."""
        with suppress(OSError):
            listed = decode_name(read_plain_file(self.root / ".gitmodules", _LARGEST_LIST))
            return list(map(self.outside, _SUBMODULE.findall(listed)))
        return []

    def current_settings_stamp(self) -> object:
        location = self.location
        return location and [os.path.lexists(f"{location.git_dir}/HEAD"), *map(stamp_of, _settings_files(location))]


class Repositories:
    """Goes by the disk at each question, and keeps only what is slow to learn. Safe to use from any thread."""

    def __init__(self, root: Path, checkout: Checkout | None) -> None:
        self.own = Repository(root, "", checkout)
        self._known: dict[str, tuple[object, Repository]] = {}

    def at(self, folder: str) -> Repository | None:
        """The inner repository whose top this folder is, if it is part of the tree."""
        mark = stamp_of(f"{self.own.root}/{folder}/.git")
        if mark is None or not folder:
            return None
        # git changes the times of its folder with each command, and never those of the file that points to one.
        identity = mark.inode if os.path.isdir(f"{self.own.root}/{folder}/.git") else mark
        known, repository = self._known.get(folder, (None, None))
        if repository is None or known != identity or repository.settings_stamp != repository.current_settings_stamp():
            repository = self._open(folder)
            if repository is not None:
                self._known[folder] = identity, repository
        notes = (other.notes for _, other in list(self._known.values()) if other is not repository)
        return None if repository and repository.root in notes else repository

    def rules_stamp(self, folder: str) -> object:
        """Changes when a repository comes or goes there, and with its rules that lie outside the watched folders."""
        repository = self.at(folder)
        return repository and repository.checkout and [repository.settings_stamp, repository.checkout.rules_stamp()]

    def holding(self, path: str) -> Repository:
        return next(iter(self.grouped([path])))

    def grouped(self, paths: Iterable[str]) -> dict[Repository, list[str]]:
        """The paths by the repository that holds each. An inner repository's own folder is held by the outer one."""
        owners = {"": self.own}

        def owner_of(folder: str) -> Repository:
            if folder not in owners:
                owners[folder] = self.at(folder) or owner_of(folder.rpartition("/")[0])
            return owners[folder]

        groups: dict[Repository, list[str]] = {}
        for path in paths:
            groups.setdefault(owner_of(path.rstrip("/").rpartition("/")[0]), []).append(path)
        return groups

    def _open(self, folder: str) -> Repository | None:
        root = self.own.root / folder
        with suppress(SidecarError, OSError):
            location = locate(root)
            if location.worktree == root and location.git_dir and not self._is_second_worktree(location):
                return Repository(root, folder, checkout_of(location), location)
        return None

    def _is_second_worktree(self, location: Location) -> bool:
        if location.main == location.worktree:
            return False
        own = self.own.checkout
        return location.main.is_relative_to(self.own.root) or (
            own is not None and own.common_dir == location.common_dir
        )


def _settings_files(location: Location) -> tuple[Path, Path]:
    return location.main / SETTINGS_NAME, location.state / "config.toml"


def _exclusions(location: Location) -> tuple[list[str], Path | None]:
    shared, personal = _settings_files(location)
    values = {**read_file(shared, trusted=False).values, **read_file(personal, trusted=True).values}
    patterns = values["brains.exclude"].value if "brains.exclude" in values else []
    if not isinstance(patterns, list) or not all(isinstance(each, str) for each in patterns):
        raise BadSetting("its brains.exclude is no list of patterns.")
    named = str(values["knowledge.folder"].value) if "knowledge.folder" in values else "."
    notes = Path(os.path.realpath(location.main / os.path.expanduser(named)))
    is_inside = location.main in notes.parents
    return [*patterns, *([exact_pattern(notes.relative_to(location.main).as_posix())] if is_inside else [])], notes
