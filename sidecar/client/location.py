"""Finds the repository around a folder, and names every place where Sidecar keeps something for it.

It reads git's own pointer files instead of running git, and depends on no variable but HOME, because editors strip the
others: every client must arrive at the same daemon.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sidecar.errors import InvalidRequest
from sidecar.files import read_plain_file, replace_file, stamp_of

SETTINGS_NAME = "sidecar.toml"
BRAIN_FOLDER = ".brain"
CODE_INDEX_NAME = "search.db"
NOTE_INDEX_NAME = "notes.db"
_LIKE_TMP = stat.S_ISVTX | stat.S_IWOTH


class Location(NamedTuple):
    """One worktree of a repository. Outside git, `git_dir` and `common_dir` are None."""

    worktree: Path
    main: Path
    git_dir: Path | None
    common_dir: Path | None
    state: Path

    @property
    def endpoint_file(self) -> Path:
        return self.state / "endpoint.json"

    @property
    def lock_file(self) -> Path:
        return self.state / "daemon.lock"

    @property
    def log_file(self) -> Path:
        return self.state / "daemon.log"

    @property
    def index_file(self) -> Path:
        return self.state / "index.db"

    @property
    def indexes(self) -> tuple[Path, ...]:
        """The databases that can be made again from the sources and the notes."""
        return self.index_file, self.state / CODE_INDEX_NAME, self.state / NOTE_INDEX_NAME

    @property
    def notes_folder(self) -> Path:
        """Where the notes are unless `knowledge.folder` names another place."""
        return self.state / "notes"

    @property
    def stopped_marker(self) -> Path:
        """Stands from `down` to the next deliberate start, so that running proxies leave the daemon stopped."""
        return self.state / "stopped"

    @property
    def set_up_marker(self) -> Path:
        """Stands once this user has asked for brains here. A cloned repository cannot bring it along."""
        return self.state / "set-up"

    @property
    def context_file(self) -> Path:
        return self.main / BRAIN_FOLDER / "context.md"

    def make_state_folder(self) -> None:
        if self.common_dir is None or self.state.parent != self.common_dir:
            self.state.parent.mkdir(parents=True, exist_ok=True)
        if self.common_dir is None:
            self._bring_state_along()
        self.state.mkdir(mode=0o700, exist_ok=True)

    def _bring_state_along(self) -> None:
        """Outside git the state is found by the project's path, so the project remembers where it last stood."""
        marker = self.main / BRAIN_FOLDER / "last-root"
        with suppress(OSError, ValueError):
            earlier = Path(os.fsdecode(read_plain_file(marker, 8192)))
            if earlier == self.main:
                return
            if not earlier.exists() and not self.state.exists():
                _state_in_data_folder(earlier).rename(self.state)
        with suppress(OSError):
            if not marker.parent.is_symlink():
                replace_file(marker, os.fsencode(self.main))


def data_folder() -> Path:
    return Path.home() / ".local" / "share" / "sidecar"


def pause_marker() -> Path:
    """Stands while background model work is paused in all of this user's daemons."""
    return data_folder() / "paused"


def short_hash(path: Path) -> str:
    import hashlib  # Loads OpenSSL, which the proxy rarely needs.

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def locate(start: str | Path | None = None) -> Location:
    """The worktree that holds `start`, or the working folder."""
    folder = _existing_folder(start)
    candidates = []
    for candidate in (folder, *folder.parents):
        if _is_too_wide(candidate):
            break
        candidates.append(candidate)
    if not candidates:
        raise InvalidRequest(
            f"{folder} is a home, shared or top-level folder, too wide to watch; name a project with --root DIR."
        )
    for candidate in candidates:
        git_dir = _git_dir_of(candidate)
        if git_dir is not None:
            return _in_git(candidate, git_dir)
    marked = (path for path in candidates if (path / SETTINGS_NAME).is_file() or (path / BRAIN_FOLDER).is_dir())
    root = next(marked, folder)
    return Location(root, root, None, None, _state_in_data_folder(root))


def _existing_folder(start: str | Path | None) -> Path:
    try:
        folder = Path(start or ".").expanduser().resolve(strict=True)
    except (OSError, RuntimeError):
        raise InvalidRequest(
            f"{start or 'The working folder'} does not exist; pass a project with --root DIR."
        ) from None
    if not folder.is_dir():
        raise InvalidRequest(f"{folder} is not a folder; pass a project with --root DIR.")
    return folder


def _is_too_wide(folder: Path) -> bool:
    is_shared = os.stat(folder).st_mode & _LIKE_TMP == _LIKE_TMP and not os.path.lexists(folder / ".git")
    return is_shared or folder == folder.parent or folder in (Path.home().resolve(), Path("/home"), Path("/Users"))


def _git_dir_of(folder: Path) -> Path | None:
    if folder.parent.name == BRAIN_FOLDER:
        return None
    marker = folder / ".git"
    git_dir = _pointed_to(marker, "gitdir:") if os.path.isfile(marker) else marker
    if git_dir is None or not os.path.lexists(git_dir / "HEAD") or _holds_notes(git_dir):
        return None
    return git_dir.resolve()


def _holds_notes(git_dir: Path) -> bool:
    is_in_state_folder = git_dir.parent.name == "sidecar" or git_dir.is_relative_to(data_folder().resolve())
    return is_in_state_folder and git_dir.match("knowledge*.git")


def _pointed_to(pointer: Path, prefix: str = "") -> Path | None:
    try:
        target = os.fsdecode(pointer.read_bytes())
    except OSError:
        return None
    return (pointer.parent / target.removeprefix(prefix).strip()).resolve()


def _in_git(worktree: Path, git_dir: Path) -> Location:
    common_dir = _pointed_to(git_dir / "commondir") or git_dir
    main = worktree if git_dir == common_dir else _main_worktree(common_dir) or worktree
    state = common_dir / "sidecar"
    if not state.exists() and _state_in_data_folder(main).exists():
        # The folder was served before `git init`, and keeps its notes and state.
        state = _state_in_data_folder(main)
    elif not os.access(state if state.exists() else common_dir, os.W_OK):
        state = _state_in_data_folder(common_dir)
    return Location(worktree, main, git_dir, common_dir, state)


def linked_worktrees(common_dir: Path) -> list[Path]:
    """The roots of the linked worktrees that still exist, oldest first."""
    found = []
    for git_dir in common_dir.glob("worktrees/*"):
        marker = _pointed_to(git_dir / "gitdir")
        if marker is not None and marker.exists() and (made := stamp_of(git_dir / "commondir")):
            found.append((made.mtime_ns, marker.parent))
    return [root for _, root in sorted(found)]


def _main_worktree(common_dir: Path) -> Path | None:
    """A bare repository has none, so its oldest worktree stands in."""
    return common_dir.parent if common_dir.name == ".git" else next(iter(linked_worktrees(common_dir)), None)


def _state_in_data_folder(key: Path) -> Path:
    return data_folder() / "projects" / short_hash(key)
