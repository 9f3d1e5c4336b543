"""Takes changed paths into a worktree, at a cost that goes by the change and not by the size of the repository.

A file costs one look, and a folder that came, went or changed its ignore rules a walk of that folder. Every search
and symbol question waits for this, so a file that is slow to parse is put off.
"""

from collections.abc import Collection, Set

from sidecar.brains.index.list_files import BRAIN_SUFFIX
from sidecar.brains.index.path_rules import folders_above, lineage
from sidecar.brains.watch.plan import WatchPlan
from sidecar.brains.worktree import Worktree
from sidecar.syntax.parser import hurrying
from sidecar.syntax.resolver import folder_of
from sidecar.system.paths import folded
from sidecar.text import has_controls


class ChangeHandler:
    """Applies changes, on one thread at a time. Each method gives False if a whole rescan is needed instead."""

    def __init__(self, worktree: Worktree, plan: WatchPlan) -> None:
        self._worktree = worktree
        self._tree = worktree.tree
        self._plan = plan

    def look_in(self, folders: Set[str], also: Collection[str] = ()) -> bool:
        """Finds out what has changed directly in `folders`, and follows that and the paths of `also`."""
        if not folders:
            return self.follow(also)
        rules = (path for path in self._tree.last.ignore_files if folder_of(path) in folders)
        return self.follow(self._tree.news_in(folders).union(also, rules, self.take_rewritten(folders)))

    def take_rewritten(self, folders: Set[str]) -> list[str]:
        """The files directly in `folders` that may have changed in place, which no folder's time shows."""
        return [*self._worktree.changed_in(folders), *self._tree.take_possible_scripts(folders)]

    @hurrying()
    def follow(self, paths: Collection[str], vanished: Collection[str] = ()) -> bool:
        known, new_files, reshaped = self._sorted(paths, vanished)
        new_files = self._tree.admit(new_files)
        if "" in reshaped or any(map(has_controls, new_files)):
            return False
        self._walk(reshaped)
        # A walk may have found that a file no longer counts.
        files = known | new_files
        self._worktree.refresh([path for path in files if reshaped.isdisjoint(lineage(folder_of(path)))])
        if not self._cover_arrivals():
            return False
        self._worktree.brain_files.mirror.restrict(path for path in paths if path in self._tree.last.folders)
        for path in paths:
            if path.endswith(BRAIN_SUFFIX):
                self._worktree.brain_files.notice(path)
        return True

    def _sorted(self, paths: Collection[str], vanished: Collection[str]) -> tuple[set[str], set[str], set[str]]:
        """Known files, files that may be new sources, and folders to walk."""
        folders = self._tree.last.folders
        known, new_files, reshaped = set(), set(), set()
        for path in paths:
            source = path.removesuffix(BRAIN_SUFFIX)
            if self._worktree.index.revision(source):
                known.add(source)
            if folder_of(path) not in folders:
                continue
            if self._tree.changes_the_rules(path):
                reshaped.add(folder_of(path))
            elif self._tree.is_folder(path):
                if (path in vanished or path not in folders) and not self._tree.rules.is_excluded(path, folder=True):
                    reshaped.add(path)
            elif path not in known and self._tree.rules.is_of_interest(path):
                new_files.add(path)
            if path in folders and not self._tree.is_folder(path):
                reshaped.add(path)
        return known, new_files, reshaped

    def _walk(self, folders: set[str]) -> None:
        outermost = {folder for folder in folders if folders.isdisjoint(lineage(folder_of(folder)))}
        if not outermost:
            return
        prefixes = tuple(f"{folder}/" for folder in outermost)
        known_before = {path for path in self._worktree.index.paths() if path.startswith(prefixes)}
        self._plan.late |= outermost & self._tree.last.folders.keys()
        survey = self._tree.survey_again(outermost)
        self._plan.late |= survey.folders.keys()
        self._worktree.reconcile(survey, known_before)
        for place in survey.brains:
            self._worktree.brain_files.notice(place)

    def _cover_arrivals(self) -> bool:
        """A read can take in a file before any event has told of it, or of its folder."""
        arrivals = self._worktree.take_arrivals()
        folders = folders_above(arrivals)
        self._walk({folder for folder in folders if folder not in self._tree.last.folders})
        self._plan.include({folder for folder in folders if folder in self._tree.last.folders})
        return not (arrivals and self._tree.rules.any_case and self._is_known_twice(arrivals))

    def _is_known_twice(self, paths: Collection[str]) -> bool:
        """After a rename that changes only letter case, the old name still opens the file. Only a walk drops it."""
        wanted = set(map(folded, paths))
        return sum(folded(path) in wanted for path in self._worktree.index.paths()) > len(wanted)
