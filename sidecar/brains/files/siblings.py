"""The `.brain` files that lie beside sources: finds CodeBrain's, and hides Sidecar's from git and no one else's.

git tries every ignore line on every untracked file, so a line for each brain would cost the square of their number.
There is a line for each source extension instead, and an exception for each file of such a name that is not Sidecar's.
"""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from sidecar.brains.files.disk import BrainFiles
from sidecar.brains.files.mirror import HATCH_LINK, MIRROR, SCRATCH, Mirror
from sidecar.brains.index.list_files import BRAIN_SUFFIX, FileList, FileLister
from sidecar.brains.index.path_rules import PathRules
from sidecar.client.location import BRAIN_FOLDER, Location
from sidecar.config.settings import BrainSettings, Placement
from sidecar.files import Stamp, stamp_of
from sidecar.git.checkout import GitFailed, checkout_of, worktrees_of
from sidecar.git.exclude import exact_pattern, lines_outside_block, read_block, write_block
from sidecar.git.ignore_files import ignore_spec
from sidecar.syntax.resolver import extension_of
from sidecar.system.byte_names import decode_name

_LAST_ROOT = f"{BRAIN_FOLDER}/last-root"


def placement_in(location: Location, settings: BrainSettings, survey: FileList | None = None) -> Placement:
    """Where no setting says otherwise, brains stay beside their sources if CodeBrain has put some there.

    A `survey` of the location's worktree saves a walk of it.
    """
    if "placement" in settings.model_fields_set:
        return settings.placement
    for each in worktrees_of(location):
        if each.worktree in (location.worktree, location.main):
            places = survey.brains if survey and each.worktree == location.worktree else _siblings_in(each, settings)
            if _has_foreign_brains(each, settings, places):
                return Placement.BESIDE
    return settings.placement


def _siblings_in(location: Location, settings: BrainSettings) -> Collection[str]:
    if checkout := checkout_of(location):
        with suppress(GitFailed):
            return [*checkout.tracked_brains(), *checkout.untracked_brains(MIRROR)]
    return FileLister(location.worktree, None, PathRules(settings)).survey().brains


def _has_foreign_brains(location: Location, settings: BrainSettings, places: Collection[str]) -> bool:
    checkout, rules = checkout_of(location), PathRules(settings)
    brain_files = BrainFiles(location.worktree, checkout)
    for place in places:
        source = place.removesuffix(BRAIN_SUFFIX)
        if rules.is_source(source) and os.path.isfile(location.worktree / source):
            brain = brain_files.read(place)
            if brain and brain.digest and not brain.ours and not rules.is_excluded(source):
                return True
    return False


class ExcludeBlock:
    """Keeps Sidecar's block in `.git/info/exclude` in line with the disk. All worktrees share that file."""

    def __init__(self, location: Location) -> None:
        self._location = location
        self._own: dict[str, Stamp | None] = {}

    def update(self, extensions: Iterable[str]) -> frozenset[str]:
        """Hides the brains that will be written beside sources with `extensions`, and those that lie there still.

        Gives the paths that git must go on seeing. Raises `OSError` and `GitFailed`.
        """
        common_dir, main = self._location.common_dir, self._location.main
        if common_dir is None:
            return frozenset()
        hidden = set(extensions)
        foreign: set[str] = set()
        if hidden or any(line.endswith(BRAIN_SUFFIX) for line in read_block(common_dir)):
            own, foreign = self._sort_files()
            hidden |= set(map(_source_extension, own))
        users_rules = ignore_spec([*self._users_own_rules(), *lines_outside_block(common_dir)])
        shown = {place for place in foreign if _source_extension(place) in hidden and not users_rules.match_file(place)}
        patterns = [f"/{_LAST_ROOT}"] if os.path.lexists(main / _LAST_ROOT) else []
        roots = [each.worktree for each in worktrees_of(self._location)]
        if any(os.path.islink(root / HATCH_LINK) or Mirror(root).uses_hatchling() for root in roots):
            patterns.append(f"/{HATCH_LINK}")
        if hidden:
            patterns += [SCRATCH, *(f"*{_in_any_case(extension)}{BRAIN_SUFFIX}" for extension in sorted(hidden))]
        write_block(common_dir, main, [*patterns, *(f"!{exact_pattern(place)}" for place in sorted(shown))])
        return frozenset(shown)

    def _sort_files(self) -> tuple[set[str], set[str]]:
        """The untracked files of all worktrees that are named as a sibling is: Sidecar's, and the others."""
        own, foreign = set(), set()
        known, self._own = self._own, {}
        for location in worktrees_of(self._location):
            checkout = checkout_of(location)
            brain_files = BrainFiles(location.worktree, checkout)
            if brain_files.mirror.exists():
                brain_files.make_mirror()
            for place in filter(_source_extension, checkout.untracked_brains(MIRROR) if checkout else ()):
                file = f"{location.worktree}/{place}"
                stamp = stamp_of(file)
                if known.get(file) == stamp or brain_files.is_own(place):
                    self._own[file] = stamp
                    own.add(place)
                else:
                    foreign.add(place)
        return own, foreign

    def _users_own_rules(self) -> list[str]:
        """An exception in the block would outrank these."""
        checkout = checkout_of(self._location)
        with suppress(OSError):
            return decode_name(checkout.user_ignore_file().read_bytes()).splitlines() if checkout else []
        return []


def _source_extension(place: str) -> str:
    return extension_of(place.removesuffix(BRAIN_SUFFIX))


def _in_any_case(extension: str) -> str:
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", exact_pattern(extension)[1:])
