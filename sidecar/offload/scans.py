"""Scans and the project's context, as an agent asks for them. Whatever it names stays inside its worktree."""

import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from sidecar.api.brains import ScanReport
from sidecar.api.offload import DraftContext, ScanFile, ScanFolder
from sidecar.brains.index.path_rules import PathRules
from sidecar.brains.lookup import relative_path
from sidecar.brains.prose.project_context import CONTEXT_PATH
from sidecar.brains.prose.scan import Scan
from sidecar.brains.service import Brains
from sidecar.config.settings import Settings
from sidecar.errors import InvalidRequest, NotFound, SidecarError
from sidecar.executors import Executor
from sidecar.offload.jobs import FOR_GUESTS, JobProgress
from sidecar.syntax.resolver import extension_of, folder_of
from sidecar.system.paths import inside, with_slashes
from sidecar.text import counted, has_controls, one_line, printable

_MOST_LISTED = 20
# The rest of the answer time is for queueing what is left.
_SHARE_FOR_THE_MODEL = 0.9
_NOT_SET_UP = (
    "This repository is not set up, so no brain file is written and nothing goes on in the background; "
    "run `sidecar up`."
)


class Scans:
    """Runs scans and words their reports. `main` is the main worktree, which holds the one context of all."""

    def __init__(self, brains: Brains, settings: Callable[[], Settings], main: Path) -> None:
        self._brains = brains
        self._settings = settings
        self._main = main

    async def draft_context(self, root: Path, asked: DraftContext) -> str:
        await Executor.OFFLOAD.run(_check_folder, root, asked.root)
        shown = CONTEXT_PATH if root == self._main else self._main / CONTEXT_PATH
        try:
            is_written = await self._brains.draft_context(root, force=asked.force)
        except OSError as error:
            raise SidecarError(f"{shown} cannot be written ({error.strerror}); mend that and try again.") from None
        if not is_written:
            return f"Kept {shown}, which already exists; `force` replaces it."
        return f"Wrote {shown}. Fill in its Overview and Notes for Claude: the local model reads them."

    async def file(self, root: Path, asked: ScanFile, is_guest: bool, progress: JobProgress) -> str:
        path = await Executor.OFFLOAD.run(relative_path, root, asked.path)
        if await Executor.OFFLOAD.run(os.path.isdir, root / path):
            raise InvalidRequest(f"{asked.path} is a folder; name a file, or use codebrain_scan_repo.")
        scan = Scan(await self._brains.sources_under(root, [asked.path]), asked.force)
        report = await self._scan(root, scan, progress, is_guest)
        if report.generated:
            return "\n".join([f"generated: {path}", *self._set_up_notes()])
        if report.skipped:
            return "\n".join([f"skipped: {path} ({report.skipped[path]})", *self._set_up_notes()])
        raise SidecarError(report.problem or f"The model could not describe {path}: {report.failed[path]}")

    async def folder(self, root: Path, asked: ScanFolder, is_guest: bool, progress: JobProgress) -> str:
        """Answers within the answer time, and leaves the rest to the background queue."""
        settings = self._settings()
        deadline = time.monotonic() + settings.offload.answer_seconds * _SHARE_FOR_THE_MODEL
        progress.reach("Reading files")
        await Executor.OFFLOAD.run(_check_folder, root, asked.root)
        extensions = {"." + each.strip().lower().lstrip("*.") for each in asked.extensions or ()}
        sources = await self._brains.sources_under(root, [asked.root])
        paths = await Executor.OFFLOAD.run(_narrowed, root, sources, extensions, asked.exclude_dirs or ())
        scan = Scan(paths, asked.force, max(0, deadline - time.monotonic()))
        report = await self._scan(root, scan, progress, is_guest)

        rules = PathRules(settings.brains)
        notes = [
            f"`{one_line(each)}` is not a source extension here; add it to brains.extra_extensions in sidecar.toml."
            for each in sorted(extensions)
            if not rules.is_source(f"name{each}")
        ]
        failures = _listed(f"{path}: {reason}" for path, reason in report.failed.items())
        lines = [report.headline(), *self._left_over(report), *(["Failed:", *failures] if failures else [])]
        return "\n".join([*lines, *notes, *self._set_up_notes()])

    async def _scan(self, root: Path, scan: Scan, progress: JobProgress, is_guest: bool) -> ScanReport:
        async def on_progress(path: str, done: int, total: int) -> None:
            progress.reach(f"Describing {path} ({done + 1} of {total})")

        report = await self._brains.scan(root, scan, on_progress)
        if not is_guest:
            return report
        return replace(report, failed=dict.fromkeys(report.failed, FOR_GUESTS), problem=report.problem and FOR_GUESTS)

    def _left_over(self, report: ScanReport) -> list[str]:
        if not report.queued:
            return []
        count = counted(len(report.queued), "file")
        if self._brains.is_set_up:
            heading = f"Still queued: {count}, for the background; codebrain_status shows how far it is."
        else:
            heading = f"Not done: {count}; scan again to go on."
        return [heading, *_listed(report.queued), *([report.problem] if report.problem else [])]

    def _set_up_notes(self) -> list[str]:
        return [] if self._brains.is_set_up else [_NOT_SET_UP]


def _check_folder(root: Path, given: str) -> None:
    folder = root / relative_path(root, given)
    if os.path.isfile(folder):
        raise InvalidRequest(f'{given} is a file; give a folder as `root`, or "." for the whole repository.')
    if not os.path.isdir(folder):
        raise NotFound(f'{given} does not exist; give a folder of the repository, or "." for all of it.')


def _narrowed(root: Path, paths: Sequence[str], extensions: set[str], exclude_dirs: Sequence[str]) -> list[str]:
    """`exclude_dirs` are folder names at any depth, or paths of folders."""
    names = [with_slashes(each).removeprefix("./") for each in exclude_dirs]
    names += [inside(root, each) or "" for each in names if not has_controls(each)]
    excluded = [f"/{name.strip('/')}/" for name in names]
    return [
        path
        for path in paths
        if (not extensions or extension_of(path) in extensions)
        and not any(each in f"/{folder_of(path)}/" for each in excluded if each != "//")
    ]


def _listed(items: Iterable[str]) -> list[str]:
    lines = [f"- {printable(item)}" for item in items]
    more = len(lines) - _MOST_LISTED
    return lines if more <= 0 else [*lines[:_MOST_LISTED], f"- and {more:,} more"]
