"""Finds the repository around a folder, and names every place where Sidecar keeps something for it.

It reads git's own pointer files instead of running git, and depends on no variable but HOME, because editors strip the
others: every client must arrive at the same daemon.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sidecar.client.state_folder import existing_state, recorded_root, tie, unused_state
from sidecar.client.state_folder import short_hash as short_hash
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.files import stamp_of
from sidecar.system.paths import real_folder
from sidecar.system.private_folders import make_private_folder

SETTINGS_NAME = "sidecar.toml"
BRAIN_FOLDER = ".brain"
CODE_INDEX_NAME = "search.db"
SYMBOL_STORE_NAME = "symbols.db"
NOTE_INDEX_NAME = "notes.db"
_HOLDING_DISKS = ("/mnt", "/media", "/Volumes", "/mnt/c", "/mnt/c/Users")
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
        return self.index_file, *(self.state / name for name in (CODE_INDEX_NAME, SYMBOL_STORE_NAME, NOTE_INDEX_NAME))

    @property
    def notes_folder(self) -> Path:
        """Where the notes are unless `knowledge.folder` names another place."""
        return self.state / "notes"

    @property
    def stopped_marker(self) -> Path:
        """Stands from `down` to the next deliberate start, so that running proxies leave the daemon stopped."""
        return self.state / "stopped"

    @property
    def model_marker(self) -> Path:
        """Stands once Ollama has had a model for this repository."""
        return self.state / "model-found"

    @property
    def set_up_marker(self) -> Path:
        """Stands once this user has asked for brains here. A cloned repository cannot bring it along."""
        return self.state / "set-up"

    @property
    def context_file(self) -> Path:
        return self.main / BRAIN_FOLDER / "context.md"

    @property
    def is_state_apart(self) -> bool:
        """Whether the state is in the user's data folder, for want of a `.git` that could take it."""
        return self.state.parent != self.common_dir

    @property
    def is_project(self) -> bool:
        """False for a folder that is neither in git nor known to Sidecar."""
        return self.git_dir is not None or _is_marked(self.worktree) or os.path.isdir(self.state)

    def make_state_folder(self) -> None:
        """Refuses one that cannot be written."""
        if self.is_state_apart:
            self.state.parent.mkdir(parents=True, exist_ok=True)
        if not os.path.isdir(self.state):
            make_private_folder(self.state, exist_ok=True)
        if not os.access(self.state, os.W_OK):
            raise SidecarError(
                f"{self.state} holds this repository's notes and tasks, and cannot be written; "
                "make it writable, or run Sidecar as its owner."
            )
        if self.is_state_apart or self.state.parent.name != ".git":
            tie(self.state, self.main, marks_project=self.is_state_apart)


def data_folder() -> Path:
    return Path.home() / ".local" / "share" / "sidecar"


def pause_marker() -> Path:
    """Stands while background model work is paused in all of this user's daemons."""
    return data_folder() / "paused"


def locate(start: str | Path | None = None) -> Location:
    """The worktree that holds `start`, or the working folder."""
    folder = _existing_folder(start)
    folder = _project_of_state_around(folder) or folder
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
    root = next(filter(_is_marked, candidates), folder)
    return Location(
        root, root, None, None, existing_state(_projects(), root, [root]) or unused_state(_projects(), root)
    )


def projects_around(folder: Path) -> Iterator[Location]:
    """The repositories and served folders that hold `folder`, innermost first, each once whatever its worktrees."""
    served = set(map(recorded_root, _projects().glob("*")))
    states = set()
    for candidate in (folder, *folder.parents):
        if candidate in served or os.path.lexists(candidate / ".git"):
            with suppress(SidecarError, OSError):
                if (location := locate(candidate)).state not in states:
                    states.add(location.state)
                    yield location


def _is_marked(folder: Path) -> bool:
    return (folder / SETTINGS_NAME).is_file() or (folder / BRAIN_FOLDER).is_dir()


def _project_of_state_around(folder: Path) -> Path | None:
    """A command that is run among the notes means their project."""
    for state in (folder, *folder.parents):
        if state.name == "sidecar" and state.parent.name == ".git":
            return state.parent.parent
        is_in_git_dir = state.name == "sidecar" and os.path.lexists(state.parent / "HEAD")
        if is_in_git_dir or (state.parent.name == "projects" and state.parent == _projects().resolve()):
            root = recorded_root(state)
            if root is None or not root.is_dir() or root.is_relative_to(state) or locate(root).state.resolve() != state:
                raise InvalidRequest(f"The project of {state} has moved or gone; pass a project with --root DIR.")
            return root
    return None


def _existing_folder(start: str | Path | None) -> Path:
    try:
        folder = real_folder(start or ".")
        os.stat(folder)
    except PermissionError:
        raise InvalidRequest(
            f"{start or 'The working folder'} may not be read; check its permissions, or a Mac's privacy settings."
        ) from None
    except (OSError, RuntimeError):
        raise InvalidRequest(
            f"{start or 'The working folder'} does not exist; pass a project with --root DIR."
        ) from None
    if not folder.is_dir():
        raise InvalidRequest(f"{folder} is not a folder; pass a project with --root DIR.")
    return folder


def _is_too_wide(folder: Path) -> bool:
    is_shared = os.stat(folder).st_mode & _LIKE_TMP == _LIKE_TMP and not os.path.lexists(folder / ".git")
    home = Path.home().resolve()
    holds_homes = (folder in home.parents or str(folder) in _HOLDING_DISKS) and not os.path.lexists(folder / ".git")
    is_known = folder in (folder.parent, home, Path("/home"), Path("/Users"))
    return is_shared or is_known or (holds_homes and not _is_marked(folder))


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
    if not os.path.lexists(state):
        # A project that was served before `git init`, or while it could not be written, keeps that state.
        unwritable = None if os.access(common_dir, os.W_OK) else unused_state(_projects(), main)
        state = existing_state(_projects(), main, [main, common_dir]) or unwritable or state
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


def _projects() -> Path:
    return data_folder() / "projects"
