"""Moves the notes between `.brain/knowledge` and the state folder, which share one history, with all that is in them.

On one file system that is one rename. Across two, the folder is renamed, copied, and removed only once its copy is
whole and in place, so that after a kill the next call goes on from what it finds. Hold the daemon's lock.
"""

import errno
import logging
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import Location
from sidecar.config.load import Loaded
from sidecar.errors import BadSetting, SidecarError
from sidecar.files import replace_file
from sidecar.git.checkout import GitFailed, run_git
from sidecar.git.exclude import hide_notes, show_notes
from sidecar.notes.storage.folder import FORMER_DEFAULT, Move, due_move, folder_of, in_transit, is_users_choice
from sidecar.system.files import flush_all
from sidecar.system.in_use import move, remove_tree
from sidecar.system.links import is_link

_log = logging.getLogger(__name__)


def is_move_due(location: Location, loaded: Loaded) -> bool:
    return _due(location, loaded) is not None


def move_notes(location: Location, loaded: Loaded) -> None:
    """A folder that cannot be moved stays in use where it is, and `exposure` reports it."""
    try:
        if due := _due(location, loaded):
            _carry_out(due, location)
            _log.info("Moved the notes from %s to %s", due.source, due.target)
            _mend_pointer(due.target, location, loaded)
        _show_to_git(location, loaded)
    except (OSError, SidecarError) as error:
        _log.warning("The notes' folder could not be put in order: %s", error)


def _due(location: Location, loaded: Loaded) -> Move | None:
    return due_move(location, loaded.settings.knowledge.folder, is_trusted=is_users_choice(loaded))


def _carry_out(due: Move, location: Location) -> None:
    source, target, leaving = due.source, due.target, in_transit(due.source)
    if not leaving.exists():
        _hide(location, source, target)
        _make_pointer_absolute(source)
        _set_aside(target, location)
        try:
            move(source, target, replace=False)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
        _hide(location, leaving, _draft(target))
        move(source, leaving, replace=False)
    if not target.exists():
        try:
            _copy(leaving, target)
        except OSError:
            remove_tree(_draft(target), ignore_errors=True)
            move(leaving, source, replace=False)
            raise
    flush_all(target)
    remove_tree(leaving)


def _copy(source: Path, target: Path) -> None:
    draft = _draft(target)
    remove_tree(draft, ignore_errors=True)
    shutil.copytree(source, draft, symlinks=True, ignore=_pipes_and_sockets)
    flush_all(draft)
    move(draft, target, replace=False)


def _draft(target: Path) -> Path:
    return target.with_name(f"{target.name}.part")


def _pipes_and_sockets(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if Path(folder, name).is_fifo() or Path(folder, name).is_socket()]


def _set_aside(target: Path, location: Location) -> None:
    """Clears the place. Files are there only if both folders have been in use, and the source was the later."""
    target.parent.mkdir(exist_ok=True)
    if not os.path.lexists(target):
        return
    if not is_link(target) and all(set(files) <= {".git"} for _, _, files in os.walk(target)):
        remove_tree(target)
        return
    kept = location.state / "replaced" / time.strftime("%Y-%m-%d-%H%M%S") / "notes"
    kept.parent.mkdir(parents=True)
    move(target, kept, replace=False)
    _log.warning("What was in %s is kept in %s", target, kept)


def _make_pointer_absolute(folder: Path) -> None:
    """The folder may be a worktree of a repository of the user's, and must still find it."""
    if (folder / ".git").is_file():
        with suppress(GitFailed):
            git_dir = run_git(folder, "--git-dir=.git", "rev-parse", "--absolute-git-dir")
            replace_file(folder / ".git", b"gitdir: " + git_dir)


def _mend_pointer(moved: Path, location: Location, loaded: Loaded) -> None:
    if (moved / ".git").is_file():
        folder = folder_of(location, loaded)
        if folder.path == moved and folder.history is not None:
            folder.point_to_history()
        elif folder.path == moved:
            run_git(moved, "worktree", "repair")


def _hide(location: Location, *folders: Path) -> None:
    for folder in folders:
        if location.common_dir and folder.parent == (location.main / FORMER_DEFAULT).parent:
            hide_notes(location.common_dir, folder.relative_to(location.main).as_posix())


def _show_to_git(location: Location, loaded: Loaded) -> None:
    """What is saved in the former place from now on is the user's own file."""
    former = location.main / FORMER_DEFAULT
    if location.common_dir is None or _due(location, loaded) is not None:
        return
    with suppress(BadSetting):
        in_use = folder_of(location, loaded)
        holds_notes = in_use.path == former or os.path.lexists(former / ".git")
        if in_use.path.exists():
            in_use.hide()
        if holds_notes and not is_link(former):
            _hide(location, former)
        for folder in (in_transit(former), _draft(former), *(() if holds_notes else (former,))):
            show_notes(location.common_dir, folder.relative_to(location.main).as_posix())
