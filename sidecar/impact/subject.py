"""Works out which change a question is about: the uncommitted work, a branch's, or one that is only thought of."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from sidecar.api.impact import AskImpact
from sidecar.api.impact_values import ChangeKind
from sidecar.brains.lookup import check_readable, relative_path, without_lists
from sidecar.brains.worktree import Worktree
from sidecar.errors import InvalidRequest, NotFound
from sidecar.executors import Executor
from sidecar.git.changes import Difference, commit_named, merge_base, staged_files, tracked_differences, untracked_files
from sidecar.impact.body_edits import without_parsing
from sidecar.impact.changes import Change, Changes, compare
from sidecar.impact.files import MOST_FILES, ChangedFiles, FilePair, FileReader
from sidecar.impact.worktrees import Heads, heads_around
from sidecar.syntax.resolver import is_within
from sidecar.text import printable

MOST_PATHS = 200


@dataclass
class Subject:
    """`start` is the commit that the change starts from. Outside git there are no `heads`."""

    title: str
    heads: Heads | None = None
    start: str | None = None
    staged: Sequence[Difference] = ()
    files: ChangedFiles = field(default_factory=ChangedFiles)
    changes: Changes = field(default_factory=lambda: Changes(()))


async def find_subject(
    worktree: Worktree, reader: FileReader, asked: AskImpact, catch_up: Callable[[], Awaitable[object]]
) -> Subject:
    """git is asked while the index catches up. The files are read after that, so that none of its work is repeated."""
    root, given = worktree.root, without_lists(worktree.root, asked.paths or [])
    if len(given) > MOST_PATHS:
        raise InvalidRequest(f"{len(given):,} paths are too many; give at most {MOST_PATHS}, or their folders.")
    named = [(relative_path(root, path), name) for path, _, name in (each.partition("::") for each in given)]
    if worktree.checkout is None and (asked.base or not named):
        raise InvalidRequest(f"{root} is not in git, so there is no diff; give only `paths`, the files to be changed.")
    paths = [path for path, _ in named] if all(path for path, _ in named) else []
    (subject, differences), _ = await asyncio.gather(_ask_git(worktree, reader, asked.base.strip(), paths), catch_up())
    reader.entry_of = worktree.entry
    await Executor.IMPACT.run(_fill, subject, worktree, reader, differences, named)
    return subject


async def _ask_git(
    worktree: Worktree, reader: FileReader, base: str, paths: Sequence[str]
) -> tuple[Subject, list[Difference]]:
    if worktree.checkout is None:
        return Subject(""), []
    (subject, tracked), untracked = await asyncio.gather(
        Executor.IMPACT.run(_tracked, reader, base, paths), Executor.IMPACT.run(untracked_files, reader.root, paths)
    )
    differences, subject.staged = await asyncio.gather(
        Executor.IMPACT.run(reader.readable, tracked, untracked),
        Executor.IMPACT.run(staged_files, reader.root, subject.start, paths),
    )
    return subject, differences


def _tracked(reader: FileReader, base: str, paths: Sequence[str]) -> tuple[Subject, list[Difference]]:
    heads = heads_around(reader.root)
    start = heads.own.commit
    title = "Uncommitted work" if start else "Work before the first commit"
    if base and not (start is None and base == "HEAD"):
        commit = commit_named(reader.root, base)
        start = merge_base(reader.root, commit, start) if start else None
        if start is None:
            raise InvalidRequest(f"`{base}` shares no history with this branch; in a shallow clone, fetch more of it.")
        title = f"Work since {start[:8]}, where this branch meets {base}"
    return Subject(title, heads, start), tracked_differences(reader.root, start, paths)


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
