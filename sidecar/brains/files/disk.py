"""The brain files of one worktree on disk: where each belongs, which Sidecar may change, and which are yet to write.

It replaces files atomically, writes only what would change, never goes through a link, and leaves alone what git tracks
or someone else wrote. A brain is no more readable than its source.
"""

import logging
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from sidecar.brains.files.mirror import MIRROR, MIRROR_RULES, SCRATCH, Mirror
from sidecar.brains.files.parse import BrainFile, parse_brain
from sidecar.brains.index.entries import Entries
from sidecar.brains.index.list_files import BRAIN_SUFFIX, is_in_inner_repository
from sidecar.brains.index.path_rules import lineage
from sidecar.brains.index.read_source import goes_through_link
from sidecar.config.settings import Placement
from sidecar.files import Stamp, read_plain_file, replace_file, stamp_of
from sidecar.git.checkout import Checkout, GitFailed
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.text import decode

PUBLISHED_FOLDERS = frozenset({"public", "static", "assets", "res", "resources"})
_LARGEST_BRAIN = 256_000
_UNREADABLE = "(unreadable)"
_log = logging.getLogger(__name__)

# Lets a recursive delete finish before a brain that it removed comes back.
RESTORE_SECONDS = 0.5
_AFTER_GIT_SECONDS = 0.5
# The more brains fail, as in a read-only checkout, the more rarely each is tried again.
_AFTER_ERROR_SECONDS = 5
_LONGEST_RETRY_SECONDS = 600


class GitIsWriting(Exception):
    """Whether git tracks a file cannot be known until git has finished."""


def places_of(path: str) -> tuple[str, str]:
    """Where the brain of `path` can be: beside it, and in the mirror."""
    return f"{path}{BRAIN_SUFFIX}", f"{MIRROR}/{path}{BRAIN_SUFFIX}"


def source_of(place: str) -> str:
    return place.removeprefix(f"{MIRROR}/").removesuffix(BRAIN_SUFFIX)


def _is_mirrored(place: str) -> bool:
    return place.startswith(f"{MIRROR}/")


def _mode_for(source: Stamp) -> int:
    """Unless everyone may read the source, only the owner may read its brain, whose group can be another."""
    return stat.S_IRUSR | source.mode & (0o644 if source.mode & 0o044 == 0o044 else 0o600)


def _is_more_readable(brain: Stamp | None, source: Stamp) -> bool:
    return brain is not None and bool(brain.mode & 0o044 & ~_mode_for(source))


class BrainFiles:
    """Reads and writes a worktree's brain files. Any thread may look; one at a time may write.

    `shown_to_git` has the places beside sources where some worktree holds a file that is not Sidecar's.
    `excludes_are_due` is set when that may have changed.
    """

    def __init__(self, root: Path, checkout: Checkout | None) -> None:
        self._root = root
        self._checkout = checkout
        self._seen: dict[str, Stamp] = {}
        self._written: dict[str, Stamp | None] = {}
        self.mirror = Mirror(root)
        self.last_stashed = 0
        self.placement = Placement.NONE
        self.model: str | None = None
        self.shown_to_git: frozenset[str] = frozenset()
        self.excludes_are_due = False

    def was_touched(self, path: str) -> bool:
        """Whether someone else made, changed or removed a brain of `path` since the last look."""
        return any(self._stamp(place) != self._seen.get(place) for place in places_of(path))

    def is_too_readable(self, path: str, source: Stamp) -> bool:
        """Whether, at the last look, someone could read a brain of `path` who cannot read the source."""
        return any(_is_more_readable(self._seen.get(place), source) for place in places_of(path))

    def stamps(self) -> dict[str, tuple[int, ...]]:
        """Those of the brain files at the last look."""
        return {place: tuple(stamp) for place, stamp in self._seen.copy().items()}

    def recall(self, stamps: Mapping[str, tuple[int, ...]]) -> None:
        """Takes those of an earlier run for the last look."""
        self._seen = {place: Stamp._make(stamp) for place, stamp in stamps.items()}

    def look(self, path: str) -> list[BrainFile]:
        found = (self._read(place, stamp) for place in places_of(path) if (stamp := self._note(place)))
        return [brain for brain in found if brain.is_brain()]

    def read(self, place: str) -> BrainFile | None:
        stamp = self._stamp(place)
        return self._read(place, stamp) if stamp else None

    def is_own(self, place: str) -> bool:
        """Whether Sidecar wrote the file. Outside the mirror, an empty one or a renamed copy is the user's."""
        brain = self.read(place)
        if brain is None or place.endswith(f"/{SCRATCH}") or place == SCRATCH:
            return brain is not None
        return brain.ours and (_is_mirrored(place) or bool(brain.digest and extension_of(source_of(place))))

    def notice(self, place: str) -> None:
        """Takes in that a file of a brain's name may have come, or changed hands."""
        stamp = self._stamp(place)
        if stamp and stamp != self._written.get(place) and (place in self.shown_to_git) == self.is_own(place):
            self.excludes_are_due = True

    def put(self, path: str, digest: str, text: str, *, tracked_too: bool = False, force: bool = False) -> bool:
        """Makes `text` the brain of `path`, and removes Sidecar's own from the other place. False if it was held back.

        `tracked_too` and `force` also reach a brain beside the source while brains go to the mirror.
        """
        beside, mirrored = places_of(path)
        sibling = self.read(beside)
        target = self._place_for(path, sibling)
        is_done = target is None or self._put_at(target, digest, text, tracked_too=tracked_too, force=force)
        if (
            target == mirrored
            and sibling
            and sibling.is_brain()
            and (force or (tracked_too and self._is_tracked(beside)))
        ):
            self._put_at(beside, digest, text, tracked_too=tracked_too, force=force)
        for place in (beside, mirrored):
            if place != target:
                self.remove(place, prune=place == mirrored)
        return is_done

    def remove(self, place: str, *, prune: bool = True) -> bool:
        """Removes a brain of Sidecar's that git does not track, and the folders that it alone kept alive."""
        stamp = self._stamp(place)
        if stamp is None:
            self._written.pop(place, None)
            return False
        if not self.is_own(place) or (self._written.get(place) != stamp and self._is_anothers(place)):
            return False
        self._wait_for_git(place, stamp)
        if self._is_tracked(place):
            return False
        (self._root / place).unlink(missing_ok=True)
        self._seen.pop(place, None)
        self._written.pop(place, None)
        if self.placement is not Placement.BESIDE and not _is_mirrored(place):
            self.excludes_are_due = True
        if prune:
            with suppress(OSError):
                for folder in reversed(lineage(folder_of(place))):
                    (self._root / folder).rmdir()
            if _is_mirrored(place):
                self.mirror.remove_if_empty()
        return True

    def make_mirror(self, folder: str = "") -> bool:
        """False while git's stash holds the mirror's ignore file, since git would refuse to pop it over a new one."""
        if not self.mirror.is_ignored() and MIRROR_RULES in self.stashed():
            return False
        self.mirror.make(folder)
        return True

    def stashed(self) -> frozenset[str]:
        """The brains in git's stash. They are not written meanwhile, or the stash could not be popped."""
        stashed: frozenset[str] = frozenset()
        if self._checkout is not None:
            with suppress(GitFailed):
                stashed = self._checkout.stashed_brains(MIRROR_RULES)
        self.last_stashed = len(stashed) - (MIRROR_RULES in stashed)
        return stashed

    def forget(self, path: str) -> None:
        for place in places_of(path):
            self._seen.pop(place, None)

    def _place_for(self, path: str, sibling: BrainFile | None) -> str | None:
        """A brain keeps out of folders that get published, and away from a name that someone else's file has.

        That of a file with no extension stays in the mirror too, since git is told to ignore the others by extension.
        """
        if self.placement is Placement.NONE:
            return None
        beside, mirrored = places_of(path)
        is_published = not PUBLISHED_FOLDERS.isdisjoint(path.lower().split("/")[:-1])
        is_taken = not sibling.is_brain() if sibling and not sibling.ours else beside in self.shown_to_git
        stays_away = self.placement is Placement.MIRROR or is_published or is_taken or not extension_of(path)
        return mirrored if stays_away or self._is_anothers(beside) else beside

    def _is_anothers(self, place: str) -> bool:
        """Whether it lies in an inner repository, where only that one's own daemon writes."""
        return not _is_mirrored(place) and is_in_inner_repository(self._root, place)

    def _put_at(self, place: str, digest: str, text: str, *, tracked_too: bool, force: bool) -> bool:
        source = self._stamp(source_of(place))
        # A folder that is being deleted must not get a new file.
        if source is None or self._is_anothers(place):
            return False
        stamp = self._stamp(place)
        if stamp is None and place in self.stashed() and not tracked_too:
            return False
        if goes_through_link(self._root, place):
            raise OSError(0, "its folder is a link")
        if _is_mirrored(place) and not self.make_mirror(folder_of(source_of(place))):
            return False
        if stamp is not None:
            existing = self._read(place, stamp)
            is_current = existing.says_the_same_as(text) and not _is_more_readable(stamp, source)
            is_protected = not existing.ours and (existing.digest == digest or not existing.gives_way(self.model))
            if is_current or (is_protected and not force):
                return is_current
            self._wait_for_git(place, stamp)
        if not tracked_too and self._is_tracked(place):
            return False
        replace_file(self._root / place, text.encode(), mode=_mode_for(source), scratch=SCRATCH)
        self._written[place] = self._note(place)
        if place in self.shown_to_git:
            self.excludes_are_due = True
        return True

    def _read(self, place: str, stamp: Stamp) -> BrainFile:
        """A link, a folder or a binary file reads as someone else's file, and so is kept."""
        text = None
        if stat.S_ISREG(stamp.mode) and not goes_through_link(self._root, place):
            with suppress(OSError):
                data = read_plain_file(self._root / place, _LARGEST_BRAIN)
                # A power cut can leave a file of the right size that holds only zeros.
                text = decode(data) if data.strip(b"\0") else ""
        return parse_brain(_UNREADABLE if text is None else text)

    def _stamp(self, place: str) -> Stamp | None:
        return stamp_of(f"{self._root}/{place}")

    def _note(self, place: str) -> Stamp | None:
        stamp = self._stamp(place)
        if stamp is None:
            self._seen.pop(place, None)
        else:
            self._seen[place] = stamp
        return stamp

    def _wait_for_git(self, place: str, stamp: Stamp) -> None:
        if self._checkout and self._written.get(place) != stamp and self._checkout.may_be_writing(stamp):
            raise GitIsWriting

    def _is_tracked(self, place: str) -> bool:
        try:
            return self._checkout is not None and place in self._checkout.tracked_brains()
        except GitFailed:
            return place not in self._written and self._stamp(place) is not None


class WriteQueue:
    """The brains that are due to be written. Safe to use from any thread. Until it is `enabled` it touches no file."""

    def __init__(self, index: Entries, brain_files: BrainFiles, stop: threading.Event) -> None:
        self._index = index
        self._brain_files = brain_files
        self._stop = stop
        self._list_lock = threading.Lock()
        self._write_lock = threading.Lock()
        self._due: dict[str, float] = {}
        self._held_back: set[str] = set()
        self.enabled = False
        self.errors: dict[str, str] = {}

    def mark(self, paths: Iterable[str], delay: float = 0) -> None:
        """Marks outlast the time before it is `enabled`, since a read may come before the first walk has ended."""
        due = time.monotonic() + delay
        with self._list_lock:
            self._due.update((path, min(due, self._due.get(path, due))) for path in paths)

    def flush(self, *, early: bool = False) -> None:
        """Writes what is due, or with `early` all that is marked. On return no other flush is half done."""
        with self._write_lock:
            now = time.monotonic()
            with self._list_lock:
                paths = [path for path, due in self._due.items() if early or due <= now] if self.enabled else []
                for path in paths:
                    del self._due[path]
            for path in paths:
                self._publish(path)

    @contextmanager
    def paused(self) -> Iterator[Callable[[], set[str]]]:
        """Nothing is written meanwhile. It gives a way to ask whose brain files may not say what is known."""

        def unwritten() -> set[str]:
            with self._list_lock:
                return self._held_back.union(self._due)

        with self._write_lock:
            yield unwritten

    def publish_now(self, path: str, *, tracked_too: bool, force: bool) -> None:
        """Writes one brain: with `tracked_too` even if git tracks it, with `force` even if someone else wrote it."""
        with self._write_lock:
            self._publish(path, tracked_too=tracked_too, force=force)

    def _publish(self, path: str, *, tracked_too: bool = False, force: bool = False) -> None:
        self._held_back.add(path)
        if self._stop.is_set() or not self.enabled:
            return
        try:
            # In this order, since a file may be checked at any moment.
            if self._index.is_unchecked(path):
                self.mark([path])
            elif (brain := self._index.brain(path)) is None:
                for place in places_of(path):
                    self._brain_files.remove(place)
                self._held_back.discard(path)
            elif self._brain_files.put(path, brain.entry.digest, brain.text, tracked_too=tracked_too, force=force):
                self._held_back.discard(path)
        except GitIsWriting:
            self.mark([path], _AFTER_GIT_SECONDS)
        except OSError as error:
            if not self.errors:
                _log.warning("The brain of %s cannot be written: %s", path, error)
            self.errors[path] = error.strerror or str(error)
            self.mark([path], min(_AFTER_ERROR_SECONDS + len(self.errors), _LONGEST_RETRY_SECONDS))
        else:
            self.errors.pop(path, None)
