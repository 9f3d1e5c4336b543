"""The folder `.brain/files/` of one worktree. It ignores itself, and is no more open than the sources' folders."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sidecar.brains.index.list_files import BRAIN_SUFFIX, IGNORE_FILE
from sidecar.brains.index.path_rules import lineage
from sidecar.brains.index.read_source import goes_through_link
from sidecar.client.location import BRAIN_FOLDER
from sidecar.files import read_plain_file, replace_file, stamp_of

MIRROR = f"{BRAIN_FOLDER}/files"
MIRROR_RULES = f"{MIRROR}/{IGNORE_FILE}"
# Hidden from git as a brain is.
SCRATCH = f".sidecar-writing{BRAIN_SUFFIX}"
# git would take *.brain, but yarn 1 needs the longer form.
_RULES = b"# Sidecar writes these brains, and can write them again.\n**/*.brain\n/.gitignore\n"
# hatchling reads no ignore file below the root. But it visits a folder only once, in the order of names, and never
# packs what lies under a name such as *.pyd. It meets the mirror through this link first, and so packs none of it.
HATCH_LINK = f"{BRAIN_FOLDER}/exclude-from-hatch.pyd"
_OPEN_TO_ALL = 0o055


class Mirror:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._was_ignored = False

    def brains(self) -> set[str]:
        if goes_through_link(self._root, MIRROR_RULES):
            return set()
        places: set[str] = set()
        top = str(self._root / MIRROR)
        for folder, _, names in os.walk(top):
            inside = MIRROR + folder.removeprefix(top).replace(os.sep, "/")
            places.update(f"{inside}/{name}" for name in names if name.endswith(BRAIN_SUFFIX))
        return places

    def exists(self) -> bool:
        return os.path.isdir(self._root / MIRROR) and not goes_through_link(self._root, MIRROR_RULES)

    def is_ignored(self) -> bool:
        """A power cut can leave the ignore file empty."""
        stamp = stamp_of(f"{self._root}/{MIRROR_RULES}")
        return stamp is not None and stamp.size > 0

    def make(self, folder: str = "") -> None:
        """Makes the mirror, with the place for the brains of `folder`. No link may lead there."""
        if not self.is_ignored():
            (self._root / MIRROR).mkdir(parents=True, exist_ok=True)
            replace_file(self._root / MIRROR_RULES, _RULES)
        if not self._was_ignored:
            self._was_ignored = True
            self.hide_from_hatchling()
        for each in lineage(folder):
            if not os.path.isdir(f"{self._root}/{MIRROR}/{each}"):
                (self._root / MIRROR / each).mkdir(0o700 if self._is_private(each) else 0o777, exist_ok=True)

    def uses_hatchling(self) -> bool:
        with suppress(OSError):
            return b"hatchling" in read_plain_file(self._root / "pyproject.toml", 1_000_000)
        return False

    def hide_from_hatchling(self) -> None:
        """Where no link can be made, `packager_hints` gives a line instead."""
        if self.exists() and self.is_ignored() and self.uses_hatchling():
            with suppress(OSError):
                (self._root / HATCH_LINK).symlink_to(Path(MIRROR).name)

    def was_deleted(self) -> bool:
        """True once after something, such as `git clean -X`, has taken the mirror or its ignore file away."""
        if not self._was_ignored or self.is_ignored():
            return False
        self._was_ignored = False
        return True

    def restrict(self, folders: Iterable[str]) -> None:
        """Closes the mirrors of those source folders that not everyone may read."""
        for folder in filter(self._is_private, folders):
            place = f"{MIRROR}/{folder}"
            stamp = stamp_of(self._root / place)
            if stamp and stamp.mode & 0o077 and not goes_through_link(self._root, f"{place}/"):
                with suppress(OSError):
                    (self._root / place).chmod(stat.S_IRWXU)

    def remove_if_empty(self) -> None:
        with suppress(OSError):
            with os.scandir(self._root / MIRROR) as entries:
                is_empty = all(entry.name == IGNORE_FILE for entry in entries)
            if is_empty and read_plain_file(self._root / MIRROR_RULES, len(_RULES) + 1) == _RULES:
                self._was_ignored = False
                (self._root / MIRROR_RULES).unlink()
                (self._root / MIRROR).rmdir()
                if os.path.islink(self._root / HATCH_LINK):
                    (self._root / HATCH_LINK).unlink()
                (self._root / BRAIN_FOLDER).rmdir()

    def _is_private(self, folder: str) -> bool:
        """The root does not count, since the mirror lies in it."""
        stamp = stamp_of(f"{self._root}/{folder}") if folder else None
        return stamp is not None and stamp.mode & _OPEN_TO_ALL != _OPEN_TO_ALL
