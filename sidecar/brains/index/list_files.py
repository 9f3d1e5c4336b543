"""Knows which files and folders of a worktree count: not ignored and not excluded, by the rules of the
repository that holds each, which may be a submodule or a clone inside the tree.

The walk is the truth about what exists; git's index only saves asking git about each name. Ignored trees are never
entered, and links to folders are never followed.
"""

import logging
import os
import stat
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from sidecar.brains.index.path_rules import PathRules, folders_above, is_hidden, lineage
from sidecar.files import Stamp, read_plain_file, stamp_of, still_has
from sidecar.git.checkout import Checkout, GitFailed
from sidecar.git.ignore_files import IgnoreFiles
from sidecar.git.repositories import Repositories, Repository
from sidecar.syntax.graph import is_manifest
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.syntax.scripts import HEAD_BYTES, extension_for
from sidecar.system.links import is_junction, is_real_folder
from sidecar.system.paths import composed
from sidecar.text import has_controls, printable

_log = logging.getLogger(__name__)

BRAIN_SUFFIX = ".brain"
IGNORE_FILE = ".gitignore"
NOT_CHECKED_OUT = "a submodule that is not checked out; run `git submodule update --init`"
# A folder that holds one of these is a virtual environment or a cache.
_FOREIGN_MARKS = frozenset({"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
_CLOCK_TICK_NS = 50_000_000


@dataclass
class FileList:
    """One walk. `folders` has each folder's modification time from just before it was read.

    `repositories` has each folder with a `.git`, and the stamp of its rules, or None if it is no part of the tree.
    """

    files: set[str] = field(default_factory=set)
    brains: set[str] = field(default_factory=set)
    folders: dict[str, int] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)
    skipped: dict[str, str] = field(default_factory=dict)
    ignore_files: dict[str, Stamp | None] = field(default_factory=dict)
    repositories: dict[str, object] = field(default_factory=dict)

    def without(self, folders: Collection[str]) -> "FileList":
        """What it knows of the folders and rules outside `folders`."""
        prefixes = tuple(f"{folder}/" for folder in folders)
        return FileList(
            folders={path: when for path, when in self.folders.items() if not f"{path}/".startswith(prefixes)},
            passed_over={path for path in self.passed_over if not path.startswith(prefixes)},
            skipped={path: why for path, why in self.skipped.items() if not path.startswith(prefixes)},
            ignore_files={path: stamp for path, stamp in self.ignore_files.items() if not path.startswith(prefixes)},
            repositories={path: at for path, at in self.repositories.items() if not f"{path}/".startswith(prefixes)},
        )

    def take_in(self, other: "FileList") -> None:
        self.folders |= other.folders
        self.passed_over |= other.passed_over
        self.skipped |= other.skipped
        self.ignore_files |= other.ignore_files
        self.repositories = self.repositories | other.repositories


class FileLister:
    def __init__(self, root: Path, checkout: Checkout | None, rules: PathRules) -> None:
        self._root = root
        self.repositories = Repositories(root, checkout)
        self.rules = rules
        self.last = FileList()
        self.problem: str | None = None
        self._not_scripts: dict[str, Stamp | None] = {}

    def survey(self) -> FileList:
        self.problem = None
        survey = self._walk([""], self._listed(self.repositories.own), FileList())
        if any(stamp and not self.repositories.at(folder) for folder, stamp in survey.repositories.items()):
            # One that was entered has turned out to hold the notes of one that was found later.
            survey = self._walk([""], self._listed(self.repositories.own), FileList())
        self.last = survey
        return survey

    def inner_repositories(self) -> list[Repository]:
        """Those that the last walk entered, outer ones first."""
        folders = sorted(filter(self.last.folders.__contains__, self.last.repositories))
        return list(filter(None, map(self.repositories.at, folders)))

    def has_new_inner_rules(self) -> bool:
        """Whether an inner repository has come about, gone, or changed rules that no watch covers."""
        return any(self.repositories.rules_stamp(folder) != known for folder, known in self.last.repositories.items())

    def is_foreign(self, folder: str) -> bool:
        """Whether it is a virtual environment, a cache, or a repository or worktree that is no part of the tree."""
        return self.is_apart(folder) or any(os.path.lexists(self._root / folder / mark) for mark in _FOREIGN_MARKS)

    def is_apart(self, folder: str) -> bool:
        """Whether it has a `.git`, but is no part of the tree. Notes have readers of their own."""
        has_git = os.path.lexists(self._root / folder / ".git")
        return has_git and (self.rules.is_notes(folder) or self.repositories.at(folder) is None)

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
        return stamp is not None and stat.S_ISDIR(stamp.mode) and not is_junction(f"{self._root}/{path}")

    def admit(self, paths: Collection[str], *, folders: bool = False) -> set[str]:
        """Those of `paths`, all in known folders, that count."""
        allowed = {path for path in paths if not self.rules.is_excluded(path, folder=folders)}
        allowed -= self.ignored(allowed)
        return allowed if folders else set(filter(self._counts, allowed))

    def is_source(self, path: str) -> bool:
        return self.rules.is_source(path, self.extension_for(path))

    def extension_for(self, path: str) -> str:
        """Its own extension, or the one that its name or shebang stands for. Only the file's start is read."""
        if extension := extension_of(path):
            return extension
        head = b""
        with suppress(OSError):
            head = read_plain_file(f"{self._root}/{path}", HEAD_BYTES)
        return extension_for(path, head.decode(errors="replace"))

    def follow_extension(self, path: str) -> str:
        """The same, for a file that the tree has admitted. One with none is remembered, since it may gain a shebang."""
        stamp = None if extension_of(path) else stamp_of(f"{self._root}/{path}")
        is_settled = stamp is not None and stamp.is_settled()
        extension = self.extension_for(path)
        if stamp is not None and not extension:
            self._not_scripts[path] = stamp if is_settled else None
        return extension

    def take_possible_scripts(self, folders: Collection[str]) -> list[str]:
        """The files directly in `folders` that had no shebang, and may have changed. No folder's time shows that."""
        known = [(path, stamp) for path, stamp in list(self._not_scripts.items()) if folder_of(path) in folders]
        changed = [path for path, stamp in known if not still_has(f"{self._root}/{path}", stamp)]
        for path in changed:
            self._not_scripts.pop(path, None)
        return changed

    def refusal(self, path: str) -> str | None:
        """Why nobody may read `path`, which can lie anywhere in the worktree; None if they may."""
        if is_hidden(path):
            return "a dotfile, or in a dot folder"
        if self.rules.is_excluded(path):
            return "excluded by brains.exclude or as an installed package"
        unknown = [folder for folder in lineage(folder_of(path)) if folder not in self.last.folders]
        for folder in unknown:
            if self.is_foreign(folder):
                return f"inside {folder}, an environment, a cache, notes or a worktree that is served apart"
        groups = self.repositories.grouped([*unknown, path])
        if excluding := next((each for each, paths in groups.items() if each.excluded(paths)), None):
            return f"excluded by the Sidecar settings of {excluding.folder}"
        if self.ignored([*unknown, path]):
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
                known[folder] = _time_read(stamp.mtime_ns) if stamp else 0
                news.update(_join(folder, name) for name in os.listdir(self._root / folder))
            except OSError:
                news.add(folder)
        return news - self.last.passed_over

    def changes_the_rules(self, path: str) -> bool:
        """Whether `path` is an ignore file that is not as the last walk saw it, or changes what its folder is."""
        folder, _, name = path.rpartition("/")
        if name == IGNORE_FILE:
            return stamp_of(self._root / path) != self.last.ignore_files.get(path)
        if name == ".git" and folder:
            return os.path.lexists(self._root / path) != (folder in self.last.repositories)
        return bool(folder) and (name in _FOREIGN_MARKS or f"{folder}/" in self.last.skipped)

    def ignored(self, paths: Collection[str], ignore_files: dict[str, IgnoreFiles] | None = None) -> set[str]:
        """Those that their repository leaves out. `ignore_files` keeps the rules that were read without git."""
        found: set[str] = set()
        for repository, own in self.repositories.grouped(paths).items():
            inner = self._ignored_in(repository, list(map(repository.inside, own)), ignore_files or {})
            found.update(map(repository.outside, inner), repository.excluded(own))
        return found

    def _walk(self, level: list[str], listed: set[str], survey: FileList) -> FileList:
        ignore_files = {"": IgnoreFiles(self._root)}
        while level:
            files, folders = self._read_level(level, survey)
            for repository in filter(
                None, (self.repositories.at(each) for each in level if each in survey.repositories)
            ):
                listed |= self._listed(repository)
            ignored = self.ignored([path for path in (*files, *folders) if path not in listed], ignore_files)
            survey.passed_over |= ignored
            survey.files.update(
                self._well_named([path for path in files if path not in ignored and self._counts(path)], survey)
            )
            level = self._well_named([path for path in folders if path not in ignored], survey)
        return survey

    def _counts(self, path: str) -> bool:
        return bool(self.follow_extension(path)) or is_manifest(path)

    def _listed(self, repository: Repository) -> set[str]:
        try:
            files = list(map(repository.outside, repository.checkout.tracked_files())) if repository.checkout else []
        except GitFailed as error:
            self._note(error)
            return set()
        listed = folders_above(files).union(files)
        return listed - repository.excluded(listed)

    def _ignored_in(self, repository: Repository, paths: list[str], ignore_files: dict[str, IgnoreFiles]) -> set[str]:
        if repository.checkout is not None:
            try:
                # git on macOS matches names in NFC, but does not convert those that it is asked about.
                forms = {path: {path, composed(path) if self.rules.any_case else path} for path in paths}
                found = repository.checkout.ignored(set().union(*forms.values()))
                return {path for path in paths if found & forms[path]}
            except GitFailed as error:
                self._note(error)
        return ignore_files.setdefault(repository.folder, IgnoreFiles(repository.root)).ignored(paths)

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
                if is_real_folder(entry):
                    if not self.rules.is_excluded(path, folder=True):
                        folders.append(path)
                elif entry.name == IGNORE_FILE:
                    survey.ignore_files[path] = stamp_of(entry.path)
                elif entry.name.endswith(BRAIN_SUFFIX):
                    # Those in an inner repository are its own daemon's.
                    if not is_in_inner_repository(self._root, path):
                        survey.brains.add(path)
                elif self.rules.is_of_interest(path) and not self.rules.is_excluded(path):
                    files.append(path)
        return files, folders

    def _read_folder(self, folder: str, survey: FileList) -> list[os.DirEntry[str]]:
        full = os.path.join(self._root, folder)
        try:
            modified = _time_read(os.stat(full).st_mtime_ns)
            with os.scandir(full) as listing:
                entries = list(listing)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            survey.skipped[f"{folder}/"] = f"unreadable: {error.strerror}"
            survey.passed_over.add(folder)
            return []
        if folder and not self._may_enter(folder, {entry.name for entry in entries}, survey):
            survey.passed_over.add(folder)
            return []
        survey.folders[folder] = modified
        return entries

    def _may_enter(self, folder: str, names: set[str], survey: FileList) -> bool:
        if not names and folder in self.repositories.holding(folder).submodules():
            survey.skipped[f"{folder}/"] = NOT_CHECKED_OUT
        if ".git" in names:
            survey.repositories[folder] = self.repositories.rules_stamp(folder)
            repository = self.repositories.at(folder)
            if repository and repository.unusable:
                survey.skipped[f"{folder}/"] = repository.unusable
            if repository is None or repository.unusable or self.is_apart(folder):
                return False
        return names.isdisjoint(_FOREIGN_MARKS)

    @staticmethod
    def _well_named(paths: list[str], survey: FileList) -> list[str]:
        for path in filter(has_controls, paths):
            survey.skipped[printable(path)] = "its name is not UTF-8, or has control characters"
            survey.passed_over.add(path)
        return [path for path in paths if path not in survey.passed_over]


def is_in_inner_repository(root: Path, path: str) -> bool:
    """Sidecar writes nothing of its own there."""
    return any(os.path.lexists(f"{root}/{folder}/.git") for folder in lineage(folder_of(path)))


def _time_read(modified: int) -> int:
    """A folder that has just changed may do so again and keep its time, so `news_in` must find it changed."""
    return modified - 1 if 0 <= time.time_ns() - modified < _CLOCK_TICK_NS else modified


def _join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name
