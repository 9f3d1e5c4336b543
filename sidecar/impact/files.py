"""Reads both sides of the files that differ between a commit and a worktree, under the rules for any source."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

from sidecar.brains.index.entry import Entry
from sidecar.brains.index.list_files import BRAIN_SUFFIX, FileLister
from sidecar.brains.index.path_rules import PathRules, is_test, lineage
from sidecar.brains.index.read_source import Skip, SourceFile, TooShort, read_source
from sidecar.client.location import BRAIN_FOLDER, SETTINGS_NAME, locate
from sidecar.config.settings import Settings
from sidecar.files import stamp_of
from sidecar.git.changes import Difference, placed_in, read_objects, tracked_differences, untracked_files
from sidecar.git.checkout import checkout_of
from sidecar.impact.versions import Version, Versions
from sidecar.syntax.registry import EXTENSIONS, language_of, searchable_text, syntax_error
from sidecar.syntax.resolver import below, child, folder_of, name_of
from sidecar.syntax.scripts import HEAD_BYTES, extension_by_name, extension_for
from sidecar.syntax.symbols.codebase import words_in
from sidecar.system.links import is_link
from sidecar.system.paths import as_on_disk
from sidecar.text import has_controls

MOST_FILES = 200
_MOST_BYTES = 6_000_000
_MOST_BYTES_HASHED = 20_000_000


@dataclass(frozen=True, slots=True)
class FilePair:
    """A side is None where the file is not there."""

    old: Version | None
    new: Version | None

    @property
    def path(self) -> str:
        return next(version.path for version in (self.new, self.old) if version)

    @property
    def is_newly_broken(self) -> bool:
        """Whether the new side has a syntax error and the old one none, so definitions may only seem to be gone."""
        if self.new is None or self.new.table.error_line is None or (self.old and self.old.table.error_line):
            return False
        return syntax_error(self.path, self.new.source.unmasked_text) is not None


@dataclass
class ChangedFiles:
    """`others` says what became of each file with no symbols to compare. `left_out` are those over the limits."""

    pairs: list[FilePair] = field(default_factory=list)
    others: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        return [*(pair.path for pair in self.pairs), *self.others, *self.left_out]


class FileReader:
    """For one question about one worktree, which the daemon need not serve. Everything here blocks.

    With a `folder`, it is a worktree of the inner repository that stands there, and every path starts with that.
    """

    def __init__(self, root: Path, settings: Settings, rules: PathRules, versions: Versions, folder: str = "") -> None:
        self.root = root
        self.folder = folder
        self.has_hidden_changes = False
        self.entry_of: Callable[[str], Entry | None] = lambda _: None
        self._rules = rules
        self._limit = settings.limits.source_bytes
        self._versions = versions
        self._is_foreign = cache(lambda folder: is_link(root / folder) or self.tree.is_foreign(folder))

    @cached_property
    def tree(self) -> FileLister:
        return FileLister(self.root, checkout_of(locate(self.root)), self._rules)

    def differences(self, commit: str | None, paths: Collection[str] = ()) -> list[Difference]:
        inner = list(map(self._inside, paths))
        tracked, untracked = tracked_differences(self.root, commit, inner), untracked_files(self.root, inner)
        return self.readable(placed_in(self.folder, tracked), placed_in(self.folder, untracked))

    def readable(self, tracked: Iterable[Difference], untracked: Iterable[Difference]) -> list[Difference]:
        """Those that may be read and named. Sidecar's own files are nobody's change."""
        tracked, untracked = map(self._as_on_disk, tracked), map(self._as_on_disk, untracked)
        new = {each.path: each for each in untracked if name_of(each.path) != SETTINGS_NAME}
        found = new | {each.path: each for each in tracked}
        found = {path: each for path, each in found.items() if not _is_own(path)}
        hidden = {path for path in found if self._is_hidden(path)}
        for repository, paths in self.tree.repositories.grouped(map(self._inside, found)).items():
            hidden.update(child(self.folder, path) for path in repository.excluded(paths))
        self.has_hidden_changes |= not hidden <= new.keys()
        return [found[path] for path in sorted(found.keys() - hidden - self._ignored(found.keys() - new.keys()))]

    def read(self, differences: Sequence[Difference]) -> ChangedFiles:
        """Those that really differ. Past the limits, tests are left out first."""
        found = ChangedFiles()
        taken: list[tuple[Difference, SourceFile | None]] = []
        size = 0
        for each in sorted(differences, key=lambda each: is_test(each.path)):
            path, is_there = each.path, os.path.lexists(self.root / self._inside(each.path))
            if self._has_blob(path, each.blob) if each.blob else not is_there:
                continue
            try:
                if not each.is_plain or not self.is_parsed(path):
                    raise Skip("no symbols")
                if len(taken) >= MOST_FILES or size > _MOST_BYTES:
                    found.left_out.append(path)
                    continue
                source = self._on_disk(path)
            except Skip:
                found.others[path] = _fate(each.blob is not None, is_there)
                continue
            taken.append((each, source))
            size += len(source.data) if source else 0
        self._pair(taken, found)
        return found

    def naming(self, differences: Iterable[Difference], names: Collection[str]) -> Iterator[Difference]:
        """Those whose files have one of the names in them now."""
        for each in differences:
            with suppress(Skip):
                source = self._on_disk(each.path) if self.is_parsed(each.path) else None
                if source and not words_in(searchable_text(each.path, source.unmasked_text)).isdisjoint(names):
                    yield each

    def current(self, path: str) -> Version | None:
        """The version on disk, if it has one with symbols. The caller knows that the file may be read."""
        with suppress(Skip):
            source = self._on_disk(path)
            return self._version(source) if source and self.is_parsed(path) else None
        return None

    def committed(self, commit: str, path: str) -> Version | None:
        return self.stored({f"{commit}:{path}": path}).get(f"{commit}:{path}")

    def stored(self, paths: dict[str, str]) -> dict[str, Version]:
        """Takes the path for each name of a blob. A name must always mean the same blob."""
        found = {name: version for name, path in paths.items() if (version := self._versions.known(path, name))}
        wanted: dict[Path, dict[str, str]] = {}
        for name in paths.keys() - found.keys():
            repository = self.tree.repositories.holding(inner := self._inside(paths[name]))
            commit, colon, _ = name.partition(":")
            wanted.setdefault(repository.root, {})[f"{commit}:{repository.inside(inner)}" if colon else name] = name
        for root, names in wanted.items():
            for spelt, data in read_objects(root, list(names), self._limit).items():
                with suppress(Skip):
                    found[names[spelt]] = self._version(SourceFile(paths[names[spelt]], data), names[spelt])
        return found

    def is_parsed(self, path: str) -> bool:
        """For a file with no extension, whether it may be: that depends on each version's shebang."""
        return not extension_by_name(path) or (self._rules.is_source(path) and language_of(path) is not None)

    def _pair(self, taken: Sequence[tuple[Difference, SourceFile | None]], found: ChangedFiles) -> None:
        stored = self.stored({each.blob: each.path for each, _ in taken if each.blob})
        for each, source in taken:
            try:
                old = self._named(stored.get(each.blob or ""), each.path)
                new = self._version(source) if source else None
                if each.blob and old is None:
                    raise Skip("not readable as it was")
            except Skip:
                found.others[each.path] = _fate(each.blob is not None, source is not None)
                continue
            if not (old and new and old.lines == new.lines):
                found.pairs.append(FilePair(old, new))

    def _named(self, version: Version | None, path: str) -> Version | None:
        """Two files may have had one blob."""
        return (
            version if version is None or version.path == path else self._version(SourceFile(path, version.source.data))
        )

    def _version(self, source: SourceFile, name: str = "") -> Version:
        extension = extension_for(source.path, source.data[:HEAD_BYTES].decode(errors="replace"))
        if extension not in EXTENSIONS or not self._rules.is_source(source.path, extension):
            raise Skip("no symbols")
        with suppress(TooShort):
            source.check_worth_a_brain()
        return self._versions.of(source, name)

    def _on_disk(self, path: str) -> SourceFile | None:
        stamp, entry = stamp_of(self.root / self._inside(path)), self.entry_of(path)
        source = replace(read_source(self.root, self._inside(path), stamp, self._limit), path=path) if stamp else None
        return replace(source, clean_digest=entry.digest) if source and entry and entry.is_clean else source

    def _has_blob(self, path: str, blob: str) -> bool:
        """git also lists a file that was only touched."""
        path = self._inside(path)
        with suppress(Skip, OSError):
            if os.path.islink(self.root / path):
                return _is_blob(os.fsencode(os.readlink(self.root / path)), blob)
            stamp = stamp_of(self.root / path)
            return stamp is not None and _is_blob(read_source(self.root, path, stamp, _MOST_BYTES_HASHED).data, blob)
        return False

    def _as_on_disk(self, difference: Difference) -> Difference:
        """Where the disk ignores case, git keeps the case in which a file was added, and on macOS composes names."""
        if not self._rules.any_case:
            return difference
        return replace(difference, path=child(self.folder, as_on_disk(self.root, self._inside(difference.path))))

    def _is_hidden(self, path: str) -> bool:
        folders = lineage(folder_of(self._inside(path)))
        return has_controls(path) or self._rules.is_excluded(path) or any(map(self._is_foreign, folders))

    def _inside(self, path: str) -> str:
        return below(path, self.folder)

    def _ignored(self, paths: Collection[str]) -> set[str]:
        """A file that has left git's index, and is ignored now, is still listed as a difference."""
        return {child(self.folder, path) for path in self.tree.ignored(list(map(self._inside, paths)))}


def _is_own(path: str) -> bool:
    return path.endswith(BRAIN_SUFFIX) or path.startswith(f"{BRAIN_FOLDER}/")


def _fate(was_there: bool, is_there: bool) -> str:
    return "removed" if not is_there else "changed" if was_there else "added"


def _is_blob(data: bytes, blob: str) -> bool:
    """Whether git would store these bytes as that blob, with or without its conversion of line ends."""
    algorithm = "sha1" if len(blob) == 40 else "sha256"
    forms = {data, data.replace(b"\r\n", b"\n")}
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(form), form)).hexdigest() == blob for form in forms)
