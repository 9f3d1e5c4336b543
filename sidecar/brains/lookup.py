"""Answers a caller's question about a path. It checks the disk first, and words what the reader must be warned of.

Whatever a caller names is confined to the worktree, and never reaches an ignored file, a dotfile or `.git`.
"""

import os
import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import NoReturn

from sidecar.brains.files.render import purpose_of
from sidecar.brains.index.entries import Brain
from sidecar.brains.index.entry import Entry, ProseState
from sidecar.brains.index.path_rules import is_code, lineage
from sidecar.brains.index.read_source import TOO_SHORT, Skip
from sidecar.brains.worktree import Worktree
from sidecar.errors import Forbidden, InvalidRequest, NotFound
from sidecar.syntax.resolver import extension_of, folder_of, name_of
from sidecar.system.paths import real_path
from sidecar.text import clip, counted, has_controls, one_line, printable

_LINE_BYTES = 160
_MOST_UNSEEN = 2
_LEAST_LIKENESS = 0.85
_MOST_IMPORTERS = 20
# How many other files a look-up may read before the first scan has come to them.
_MOST_READ_AHEAD = 30


@dataclass(frozen=True)
class FoundFile:
    """A source file's current brain. `is_complete` is false while the worktree's first scan is running."""

    worktree: Worktree
    brain: Brain
    is_complete: bool

    def warnings(self) -> Iterator[str]:
        entry = self.brain.entry
        if entry.kept and not entry.current and entry.prose is not None and entry.prose.foreign:
            yield (
                f"The prose is from a brain that {entry.prose.model} wrote for an earlier version of this file; "
                "the facts are current. A forced scan replaces it."
            )
        elif entry.prose is not None and not entry.current:
            yield "Purpose, gotchas and conventions describe an earlier version; the facts are current."
        if entry.state is ProseState.FAILED and entry.failure is not None:
            yield f"The model could not describe this file: {entry.failure.reason}"
        if entry.facts.error_line is not None:
            yield f"The parser stumbled at line {entry.facts.error_line}, so the facts may be incomplete."
        if self.worktree.index.has_cut_imports(entry.path):
            yield "Resolving this file's imports took too long, so some of them are missing."
        if not self.is_complete:
            yield "Sidecar is still reading this repository, so this file's imports and importers may be incomplete."

    def pieces(self) -> list[str]:
        """One piece, so that no page parts a brain from its warnings."""
        return [self.brain.text + "".join(map(quoted_warning, self.warnings()))]


@dataclass(frozen=True)
class FoundFolder:
    """The source files in and below a folder."""

    path: str
    entries: list[Entry]
    is_complete: bool

    def pieces(self) -> list[str]:
        """A heading and a line for each file, which may go on separate pages."""
        gap = (
            ""
            if self.is_complete
            else quoted_warning("Sidecar is still reading this repository, so some files are missing here.")
        )
        heading = f"# {self.path or '.'}/ ({counted(len(self.entries), 'source file')})\n{gap}\n"
        return [heading, *map(_line_for, self.entries)]


def quoted_warning(warning: str) -> str:
    return f"\n> Warning: {one_line(warning)}\n"


def _line_for(entry: Entry) -> str:
    names = ", ".join(f"`{symbol.name}`" for symbol in entry.facts.symbols if symbol.exported)
    summary = clip(purpose_of(entry) or one_line(names), _LINE_BYTES)
    lag = " (stale)" if entry.prose is not None and not entry.current else ""
    return f"- `{entry.path}`" + (f" — {summary}{lag}" if summary else "") + "\n"


def resolve(root: Path, given: str) -> Path:
    """The real path that `given` names, which may be absolute, or spelt the Windows way."""
    if not given.strip() or has_controls(given):
        raise InvalidRequest(f"`{printable(given)}` is not a usable path; give one relative to the repository's root.")
    return real_path(root, given)


def relative_path(root: Path, given: str) -> str:
    """`given` relative to `root`, which is itself the empty string."""
    real = resolve(root, given)
    if not real.is_relative_to(root):
        raise Forbidden(f"{given} lies outside the worktree {root}; give a path inside it.")
    return "" if real == root else real.relative_to(root).as_posix()


def without_lists(root: Path, paths: Sequence[str]) -> list[str]:
    """Takes apart a lone `a.py, b.py`. A comma in a name that exists, or in a test's title, is part of it."""
    if len(paths) != 1 or "," not in paths[0] or '"' in paths[0] or os.path.lexists(root / paths[0]):
        return list(paths)
    parts = [part.strip() for part in paths[0].split(",") if part.strip()]
    is_list = all("." in part for part in parts) or any(os.path.lexists(root / part) for part in parts)
    return parts if parts and is_list else list(paths)


def check_readable(worktree: Worktree, path: str) -> None:
    if reason := worktree.tree.refusal(path):
        raise Forbidden(f"{path} is {reason}, so Sidecar does not read it; open it directly.")
    if not os.path.lexists(worktree.root / path):
        raise NotFound(f"{path} does not exist; give a path relative to {worktree.root}.{_namesakes(worktree, path)}")


def read_text(worktree: Worktree, given: str) -> tuple[str, str]:
    """The path and text of any file that a caller may have read on their behalf."""
    path = relative_path(worktree.root, given)
    if os.path.isdir(worktree.root / path):
        raise InvalidRequest(f"{given} is a folder; name the files in it.")
    check_readable(worktree, path)
    try:
        return path, replace(worktree.read(path), clean_digest="", as_written=True).text
    except Skip as skip:
        raise InvalidRequest(f"{path} cannot be used ({skip}); name a text file.") from None


def look_up(worktree: Worktree, path: str) -> FoundFile | FoundFolder:
    """The current brain of a file, or the listing of a folder, for which the caller has caught up already."""
    index, is_complete = worktree.index, worktree.scanned.is_set()
    if not index.revision(path):
        if os.path.isdir(worktree.root / path):
            return FoundFolder(path, _entries_below(worktree, path), is_complete)
        _check_is_source(worktree, path)
    earlier = index.entry(path)
    worktree.refresh([path])
    entry = index.entry(path)
    if entry is not None and (earlier is None or earlier.digest != entry.digest or not is_complete):
        # What it imports may have been written a moment ago too, before the watcher could tell.
        named = " ".join(name for each in entry.facts.imports for name in (each.module, *each.names))
        _catch_up(worktree, index.consulted(path), set(re.findall(r"[\w-]+", named)))
    deleted = [other for other in index.imports(path) if not os.path.lexists(f"{worktree.root}/{other}")]
    worktree.refresh(deleted, urgent=True)
    brain = index.brain(path)
    if brain is None:
        explain_no_brain(worktree, path)
    return FoundFile(worktree, brain, is_complete)


def unseen(worktree: Worktree, prefix: str = "") -> str | None:
    """What must go with "it is nowhere": the code that was not read, with a count."""
    skipped = {path for path, why in worktree.skipped().items() if is_code(path) and why != TOO_SHORT}
    found = skipped.union(worktree.other_code(), list(worktree.tree.last.skipped))
    paths = sorted(
        (path for path in found if path.startswith(prefix)), key=lambda path: (path[-1] != "/", len(path), path)
    )
    if not paths:
        return None
    folders = sum(path.endswith("/") for path in paths)
    counts = [counted(count, kind) for count, kind in ((folders, "folder"), (len(paths) - folders, "file")) if count]
    named = clip(printable(" ".join(paths[:_MOST_UNSEEN]) + (" …" if paths[_MOST_UNSEEN:] else "")), _LINE_BYTES)
    return f"Not read: {' and '.join(counts)} ({named})."


def explain_no_brain(worktree: Worktree, path: str) -> NoReturn:
    """Raises the reason why a path has no entry."""
    if reason := worktree.index.skip_reason(path):
        raise InvalidRequest(f"{path} has no brain ({reason}); open it directly.{_importers(worktree, path)}")
    _check_is_source(worktree, path)
    if not worktree.scanned.is_set():
        raise NotFound(f"Sidecar is still reading this repository, and has not come to {path}; try again shortly.")
    raise NotFound(f"{path} has just gone; check its name and try again.")


def _check_is_source(worktree: Worktree, path: str) -> None:
    check_readable(worktree, path)
    if not worktree.tree.is_source(path):
        raise InvalidRequest(
            f"{path} has no brain, since `{extension_of(path) or path}` is not a source extension; "
            f"open it directly, or add the extension to brains.extra_extensions.{_importers(worktree, path)}"
        )


def _importers(worktree: Worktree, path: str) -> str:
    """A sentence on the files that import one which has no brain to list them."""
    importers = sorted(worktree.index.importers(path))
    rest = f" and {len(importers) - _MOST_IMPORTERS:,} more" if len(importers) > _MOST_IMPORTERS else ""
    return f" Imported by: {', '.join(importers[:_MOST_IMPORTERS])}{rest}." if importers else ""


def _entries_below(worktree: Worktree, folder: str) -> list[Entry]:
    if folder and folder not in worktree.tree.last.folders:
        check_readable(worktree, f"{folder}/")
    if not worktree.scanned.is_set():
        _catch_up(worktree, [folder])
    entries = worktree.entries(f"{folder}/" if folder else "")
    return sorted(entries, key=lambda entry: (folder_of(entry.path), entry.path))


def _catch_up(worktree: Worktree, folders: list[str], likely_names: Container[str] = ()) -> None:
    """Takes in the sources in `folders` that are not known yet: during the first scan only a few, the likely first."""
    tree = worktree.tree
    unknown = []
    for folder in folders:
        if folder and folder not in tree.last.folders and not _is_new_folder(worktree, folder):
            continue
        paths = (f"{folder}/{name}".lstrip("/") for name in _names_in(worktree.root / folder))
        unknown += [path for path in paths if tree.rules.is_source(path) and not worktree.index.revision(path)]
    unknown = [path for path in unknown if path not in tree.last.passed_over and not has_controls(path)]
    if not worktree.scanned.is_set():
        unknown.sort(key=lambda path: name_of(path).partition(".")[0] not in likely_names)
        del unknown[_MOST_READ_AHEAD:]
    worktree.refresh(tree.admit(unknown), urgent=True)


def _is_new_folder(worktree: Worktree, folder: str) -> bool:
    full = worktree.root / folder
    if not os.path.isdir(full) or Path(os.path.realpath(full)) != full:
        return False
    return worktree.tree.last.passed_over.isdisjoint(lineage(folder)) and not worktree.tree.refusal(f"{folder}/")


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _misspelt(path: str, known: list[str]) -> list[str]:
    folder = folder_of(path)
    beside = {name_of(each): each for each in known if folder_of(each) == folder}
    return [beside[name] for name in get_close_matches(name_of(path), beside, 1, _LEAST_LIKENESS)]


def _namesakes(worktree: Worktree, path: str) -> str:
    ending = "/" + name_of(path).lower()
    known = [entry.path for entry in worktree.entries()]
    found = sorted(each for each in known if f"/{each}".lower().endswith(ending)) or _misspelt(path, known)
    return f" Did you mean {' or '.join(found)}?" if 0 < len(found) <= 3 else ""
