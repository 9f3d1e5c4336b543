"""Works out which change a question is about: the uncommitted work, a branch's, or one that is only thought of."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from sidecar.api.impact import AskImpact
from sidecar.api.impact_values import ChangeKind
from sidecar.brains.lookup import check_readable, relative_path
from sidecar.brains.worktree import Worktree
from sidecar.errors import InvalidRequest, NotFound, SidecarError
from sidecar.executors import Executor
from sidecar.git.changes import (
    Difference,
    commit_named,
    merge_base,
    placed_in,
    recorded_commit,
    staged_files,
    tracked_differences,
    untracked_files,
)
from sidecar.git.checkout import GitFailed
from sidecar.impact.body_edits import without_parsing
from sidecar.impact.changes import Change, Changes, compare
from sidecar.impact.files import MOST_FILES, ChangedFiles, FilePair, FileReader
from sidecar.impact.worktrees import Heads, heads_of
from sidecar.syntax.resolver import below, is_within
from sidecar.text import printable


@dataclass(frozen=True)
class Part:
    """One repository of the tree. `start` is the commit that the change starts from there."""

    heads: Heads
    start: str | None


@dataclass
class Subject:
    """Outside git there are no `parts`. `gaps` tell of the repositories that were not compared as asked."""

    title: str = ""
    parts: dict[str, Part] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    staged: list[Difference] = field(default_factory=list)
    files: ChangedFiles = field(default_factory=ChangedFiles)
    changes: Changes = field(default_factory=lambda: Changes(()))


async def find_subject(
    worktree: Worktree, reader: FileReader, asked: AskImpact, catch_up: Callable[[], Awaitable[object]]
) -> Subject:
    """git is asked while the index catches up. The files are read after that, so that none of its work is repeated."""
    root, given = worktree.root, asked.paths or []
    named = [(relative_path(root, path), name) for path, _, name in (each.partition("::") for each in given)]
    paths = [path for path, _ in named] if all(path for path, _ in named) else []
    if not worktree.scanned.is_set() or worktree.checkout is None:
        await catch_up()
    known = set(worktree.tree.last.repositories)
    (subject, differences), _ = await asyncio.gather(_ask_git(worktree, reader, asked.base.strip(), paths), catch_up())
    if known != worktree.tree.last.repositories.keys():
        subject, differences = await _ask_git(worktree, reader, asked.base.strip(), paths)
    if not subject.parts and not subject.gaps and (asked.base or not named):
        raise InvalidRequest(f"{root} is not in git, so there is no diff; give only `paths`, the files to be changed.")
    reader.entry_of = worktree.entry
    await Executor.IMPACT.run(_fill, subject, worktree, reader, differences, named)
    return subject


async def _ask_git(
    worktree: Worktree, reader: FileReader, base: str, paths: Sequence[str]
) -> tuple[Subject, list[Difference]]:
    subject = await Executor.IMPACT.run(_find_starts, worktree, base)
    tracked: list[Difference] = []
    untracked: list[Difference] = []

    async def add(found: list[Difference], folder: str, ask: Callable[[], list[Difference]]) -> None:
        found += placed_in(folder, await Executor.IMPACT.run(ask))

    asking = []
    for folder, part in subject.parts.items():
        is_whole = not paths or any(is_within(folder, path) for path in paths)
        inner = [] if is_whole else [below(path, folder) for path in paths if is_within(path, folder)]
        if is_whole or inner:
            root = part.heads.own.root
            asking += [
                add(tracked, folder, partial(tracked_differences, root, part.start, inner)),
                add(untracked, folder, partial(untracked_files, root, inner)),
                add(subject.staged, folder, partial(staged_files, root, part.start, inner)),
            ]
    await asyncio.gather(*asking)
    return subject, await Executor.IMPACT.run(reader.readable, tracked, untracked)


def _find_starts(worktree: Worktree, base: str) -> Subject:
    """A submodule starts from the commit that its outer repository's start names. A clone seeks `base` by itself."""
    subject, repositories = Subject("Uncommitted work"), worktree.tree.repositories
    if worktree.checkout:
        heads = heads_of(repositories.own)
        start = _start_in(heads, base)
        subject.parts[""] = Part(heads, start)
        if start is None:
            subject.title = "Work before the first commit"
        elif base:
            subject.title = f"Work since {start[:8]}, where this branch meets {base}"
    elif base:
        subject.title = f"Work since {base}, in each repository"
    lacking: dict[str, SidecarError] = {}
    for repository in worktree.tree.inner_repositories():
        folder, outer = repository.folder, repositories.holding(repository.folder)
        try:
            heads, around = heads_of(repository), subject.parts.get(outer.folder)
            start = around.start if around else None
            start = start and recorded_commit(outer.root, start, outer.inside(folder))
            subject.parts[folder] = Part(heads, start or _start_in(heads, base))
        except GitFailed as error:
            subject.gaps.append(f"{folder} was not compared: {error}")
        except (InvalidRequest, NotFound) as error:
            subject.parts[folder], lacking[folder] = Part(heads, heads.own.commit), error
    if lacking and len(lacking) == len(subject.parts):
        raise next(iter(lacking.values()))
    if lacking:
        subject.gaps.append(f"Only uncommitted work counts where `{base}` is no base: {', '.join(lacking)}.")
    return subject


def _start_in(heads: Heads, base: str) -> str | None:
    root, head = heads.own.root, heads.own.commit
    if not base or (head is None and base == "HEAD"):
        return head
    commit = commit_named(root, base)
    if start := head and merge_base(root, commit, head):
        return start
    raise InvalidRequest(f"`{base}` shares no history with this branch; in a shallow clone, fetch more of it.")


def _fill(
    subject: Subject,
    worktree: Worktree,
    reader: FileReader,
    differences: Sequence[Difference],
    named: Sequence[tuple[str, str]],
) -> None:
    subject.files = files = reader.read(differences)
    files.pairs = [without_parsing(pair, worktree.entry(pair.path)) for pair in files.pairs]
    subject.changes = compare(files.pairs)
    on_disk = set(files.paths)
    if only_staged := [each for each in subject.staged if each.path not in on_disk]:
        files.others |= {each.path: "changed only in git's index" for each in reader.readable(only_staged, ())}
    changed = files.paths
    for path, name in named:
        symbols = (each.symbol for each in subject.changes.symbols)
        is_changed = any(each.path == path and f".{name}." in f".{each.name}." for each in symbols)
        if not (is_changed if name else any(is_within(each, path) for each in changed)):
            _suppose_changed(subject, worktree, reader, path, name)
    if named and not changed:
        subject.title = "Nothing has changed there. A change would touch"


def _suppose_changed(subject: Subject, worktree: Worktree, reader: FileReader, given: str, name: str) -> None:
    if given:
        check_readable(worktree, given)
    is_folder = os.path.isdir(worktree.root / given)
    paths = sorted(each.path for each in worktree.entries(given and f"{given}/")) if is_folder else [given]
    files, changes = subject.files, subject.changes
    for path in paths:
        if len(changes.pairs) >= MOST_FILES:
            files.left_out.append(path)
        elif version := next((each.new for each in changes.pairs if each.path == path), None) or reader.current(path):
            names = [each for each in version.symbols if not name or f".{name}." in f".{each}."]
            if name and not names:
                raise NotFound(f"{path} defines no `{printable(name)}`; get_brain lists what it does.")
            known = {each.symbol for each in changes.symbols}
            supposed = (Change(each, ChangeKind.UNCHANGED, version, version) for each in names)
            changes.symbols += [each for each in supposed if each.symbol not in known]
            if path not in files.paths:
                files.pairs.append(FilePair(version, version))
                changes.pairs = [*changes.pairs, files.pairs[-1]]
        else:
            files.others[path] = "unchanged"
