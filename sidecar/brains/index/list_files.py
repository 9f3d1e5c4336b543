"""Knows which files and folders of a worktree count: not ignored, not excluded, and not in another repository.

The walk is the truth about what exists; git's listing only saves asking git about each name. Ignored trees are never
entered, and links to folders are never followed.
"""

import logging
import os
import stat
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from sidecar.brains.index.path_rules import PathRules, is_hidden, lineage
from sidecar.files import Stamp, read_plain_file, stamp_of
from sidecar.git.checkout import Checkout, GitFailed
from sidecar.git.ignore_files import IgnoreFiles
from sidecar.syntax.graph import is_manifest
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.syntax.scripts import HEAD_BYTES, extension_for
from sidecar.text import has_controls, printable

_log = logging.getLogger(__name__)

BRAIN_SUFFIX = ".brain"
IGNORE_FILE = ".gitignore"
# A folder that holds one of these is another repository or worktree, a virtual environment, or a cache.
_FOREIGN_MARKS = frozenset({".git", "pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
_CLOCK_TICK_NS = 50_000_000


@dataclass
class FileList:
    """One walk. `folders` has each folder's modification time from just before it was read."""

    files: set[str] = field(default_factory=set)
    brains: set[str] = field(default_factory=set)
    folders: dict[str, int] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    ignore_files: dict[str, Stamp | None] = field(default_factory=dict)

    def without(self, folders: Collection[str]) -> "FileList":
        """What it knows of the folders and rules outside `folders`."""
        prefixes = tuple(f"{folder}/" for folder in folders)
        return FileList(
            folders={path: when for path, when in self.folders.items() if not f"{path}/".startswith(prefixes)},
            passed_over={path for path in self.passed_over if not path.startswith(prefixes)},
            skipped={path: why for path, why in self.skipped.items() if not path.startswith(prefixes)},
            ignore_files={path: stamp for path, stamp in self.ignore_files.items() if not path.startswith(prefixes)},
        )

    def take_in(self, other: "FileList") -> None:
        self.folders |= other.folders
        self.passed_over |= other.passed_over
        self.skipped |= other.skipped
        self.ignore_files |= other.ignore_files


class FileLister:
    def __init__(self, root: Path, checkout: Checkout | None, rules: PathRules) -> None:
        self._root = root
        self._checkout = checkout
        self.rules = rules
        self.last = FileList()
        self.problem: str | None = None

    def survey(self) -> FileList:
        self.last = self._walk([""], self._listed(), FileList())
        return self.last

    def survey_again(self, folders: Collection[str]) -> FileList:
        """Walks `folders` alone, which lie in known folders and may be new or gone, and notes that in `last`."""
        survey = FileList()
        present = self.admit(list(filter(self.is_folder, folders)), folders=True)
        self._walk(self._well_named(list(present), survey), set(), survey)
        if not self.last.folders.keys().isdisjoint(folders):
            self.last = self.last.without(folders)
        self.last.passed_over.difference_update(present)
        self.last.take_in(survey)
        return survey

    def is_folder(self, path: str) -> bool:
        stamp = stamp_of(f"{self._root}/{path}")
        return stamp is not None and stat.S_ISDIR(stamp.mode)

    def admit(self, paths: Collection[str], *, folders: bool = False) -> set[str]:
        """Those of `paths`, all in known folders, that count."""
        allowed = {path for path in paths if not self.rules.is_excluded(path, folder=folders)}
        allowed -= self._ignored(allowed, IgnoreFiles(self._root))
        return allowed if folders else set(filter(self._counts, allowed))

    def is_source(self, path: str) -> bool:
        return self.rules.is_source(path, self.extension_for(path))

    def extension_for(self, path: str) -> str:
        """Its own extension, or the one that its name or shebang stands for. Only the file's start is read."""
        try:
            head = b"" if extension_of(path) else read_plain_file(f"{self._root}/{path}", HEAD_BYTES)
        except OSError:
            head = b""
        return extension_for(path, head.decode(errors="replace"))

    def refusal(self, path: str) -> str | None:
        """Why nobody may read `path`, which can lie anywhere in the worktree; None if they may."""
        if is_hidden(path):
            return "a dotfile, or in a dot folder"
        if self.rules.is_excluded(path):
            return "excluded by brains.exclude or as an installed package"
        unknown = [folder for folder in lineage(folder_of(path)) if folder not in self.last.folders]
        for folder in unknown:
            if is_foreign(self._root / folder):
                return f"inside {folder}, an environment, a cache or a repository of its own (run `sidecar up` there)"
        if self._ignored([*unknown, path], IgnoreFiles(self._root)):
            return "ignored by git"
        return None

    def news_in(self, folders: Iterable[str]) -> set[str]:
        """What those of `folders` hold that have changed since they were last read; a folder that is gone, itself."""
        known = self.last.folders
        news: set[str] = set()
        for folder in folders:
            stamp = stamp_of(f"{self._root}/{folder}")
            if folder not in known or (stamp is not None and stamp.mtime_ns == known[folder]):
                continue
            try:
                known[folder] = stamp.mtime_ns if stamp else 0
                news.update(_join(folder, name) for name in os.listdir(self._root / folder))
            except OSError:
                news.add(folder)
        return news - self.last.passed_over

    def changes_the_rules(self, path: str) -> bool:
        """Whether `path` is an ignore file that is not as the last walk saw it, or makes its folder a foreign one."""
        folder, _, name = path.rpartition("/")
        if name == IGNORE_FILE:
            return stamp_of(self._root / path) != self.last.ignore_files.get(path)
        return bool(folder) and name in _FOREIGN_MARKS

    def _walk(self, level: list[str], listed: set[str], survey: FileList) -> FileList:
        ignore_files = IgnoreFiles(self._root)
        while level:
            files, folders = self._read_level(level, survey)
            ignored = self._ignored([path for path in (*files, *folders) if path not in listed], ignore_files)
            survey.passed_over |= ignored
            survey.files.update(
                self._well_named([path for path in files if path not in ignored and self._counts(path)], survey)
            )
            level = self._well_named([path for path in folders if path not in ignored], survey)
        return survey

    def _counts(self, path: str) -> bool:
        return bool(self.extension_for(path)) or is_manifest(path)

    def _listed(self) -> set[str]:
        self.problem = None
        try:
            files = self._checkout.files() if self._checkout else []
        except GitFailed as error:
            self._note(error)
            return set()
        folders = {folder_of(path) for path in files}
        return {*files, *(ancestor for folder in folders for ancestor in lineage(folder))}

    def _ignored(self, paths: Collection[str], ignore_files: IgnoreFiles) -> set[str]:
        if self._checkout is not None:
            try:
                return self._checkout.ignored(paths)
            except GitFailed as error:
                self._note(error)
        return ignore_files.ignored(paths)

    def _note(self, error: GitFailed) -> None:
        if self.problem is None:
            _log.warning("Reading .gitignore files without git: %s", error)
        self.problem = str(error)

    def _read_level(self, level: list[str], survey: FileList) -> tuple[list[str], list[str]]:
        files: list[str] = []
        folders: list[str] = []
        for folder in level:
            for entry in self._read_folder(folder, survey):
                path = _join(folder, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    if not self.rules.is_excluded(path, folder=True):
                        folders.append(path)
                elif entry.name == IGNORE_FILE:
                    survey.ignore_files[path] = stamp_of(entry.path)
                elif entry.name.endswith(BRAIN_SUFFIX):
                    survey.brains.add(path)
                elif self.rules.is_of_interest(path) and not self.rules.is_excluded(path):
                    files.append(path)
        return files, folders

    def _read_folder(self, folder: str, survey: FileList) -> list[os.DirEntry[str]]:
        full = os.path.join(self._root, folder)
        try:
            modified = os.stat(full).st_mtime_ns
            if 0 <= time.time_ns() - modified < _CLOCK_TICK_NS:
                # It may change again and keep this time, so `news_in` must find it changed.
                modified -= 1
            with os.scandir(full) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            survey.skipped[f"{folder}/"] = f"unreadable: {error.strerror}"
            survey.passed_over.add(folder)
            return []
        if folder and any(entry.name in _FOREIGN_MARKS for entry in entries):
            survey.passed_over.add(folder)
            return []
        survey.folders[folder] = modified
        return entries

    @staticmethod
    def _well_named(paths: list[str], survey: FileList) -> list[str]:
        for path in filter(has_controls, paths):
            survey.skipped[printable(path)] = "its name is not UTF-8, or has control characters"
            survey.passed_over.add(path)
        return [path for path in paths if path not in survey.passed_over]


def is_foreign(folder: Path) -> bool:
    """Whether it is another repository or worktree, a virtual environment, or a cache."""
    return any(os.path.lexists(folder / mark) for mark in _FOREIGN_MARKS)


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
