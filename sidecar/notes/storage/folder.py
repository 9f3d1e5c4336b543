"""Decides whether a folder may hold the notes, and where their history lies.

By default both are in the state folder, where neither a packager nor `git clean` reaches. A folder that a setting puts
inside the worktree keeps its history there too, and can be checked out again. A folder elsewhere keeps its own `.git`,
so that several projects can share it.
It imports nothing heavy, since the command line makes the folder.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.client.location import BRAIN_FOLDER, Location, locate, short_hash
from sidecar.config.load import Loaded
from sidecar.errors import BadSetting, SidecarError
from sidecar.files import replace_file
from sidecar.git.checkout import run_git
from sidecar.git.exclude import hide_notes
from sidecar.system.links import is_link
from sidecar.system.paths import way_to

FORMER_DEFAULT = Path(BRAIN_FOLDER, "knowledge")
_HISTORY = "knowledge.git"
_FIRST_SPACES = ("shared", "projects", "systems", "tools", "team")
_SETTING = "knowledge.folder"
_NEXT_STEP = "set knowledge.folder to another one"


@dataclass(frozen=True)
class NotesFolder:
    """`history` is set where Sidecar keeps the git directory apart from the notes."""

    path: Path
    location: Location
    history: Path | None

    @property
    def pointer(self) -> Path:
        return self.path / ".git"

    @property
    def is_in_worktree(self) -> bool:
        return self.path.is_relative_to(self.location.main) and not self.path.is_relative_to(self.location.state)

    @property
    def link_base(self) -> str:
        """The place in the repository from which a note's relative links lead to the code, the same in every clone."""
        if self.path == Path(os.path.realpath(self.location.notes_folder)):
            return FORMER_DEFAULT.as_posix()
        return way_to(self.path, self.location.main)

    @property
    def warning(self) -> str | None:
        if self.history is None and self.location.common_dir and self.is_in_worktree:
            return (
                f"{self.path} keeps its history inside the worktree, where `git clean -ffdx` deletes it; move it out."
            )
        return None

    def is_laid_out(self) -> bool:
        return os.path.lexists(self.pointer)

    def check_history(self) -> None:
        if self.history is None and not self.is_laid_out():
            raise SidecarError(f"The knowledge folder {self.path} or its .git has gone; put it back.")

    def is_replaced(self) -> bool:
        """Whether a person has since put a repository of their own here, such as a clone."""
        return self.history is not None and self.pointer.is_dir()

    def make(self, spaces: Iterable[str]) -> None:
        """Makes the folder, hidden from the code's git, with a folder for each space."""
        if Path(os.path.realpath(self.path)) != self.path:
            raise BadSetting(f"{self.path} has become a link; remove the link, or {_NEXT_STEP}.")
        if not (self.location.main.is_dir() and self.location.state.is_dir()):
            raise SidecarError(f"The project at {self.location.main} has gone; run `sidecar up` in its new place.")
        self.hide()
        for space in ("", *spaces):
            if not os.path.lexists(self.path / space):
                (self.path / space).mkdir(parents=True)

    def point_to_history(self) -> None:
        """The pointer is relative, so that it survives a move of the project."""
        if self.history is not None:
            text = os.fsencode(f"gitdir: {way_to(self.history, self.path)}\n")
            if not self.is_laid_out() or self.pointer.read_bytes() != text:
                replace_file(self.pointer, text)

    def hide(self) -> None:
        common_dir, main = self.location.common_dir, self.location.main
        if common_dir is None or not self.is_in_worktree:
            return
        hide_notes(common_dir, self.path.relative_to(main).as_posix())


@dataclass(frozen=True)
class Move:
    source: Path
    target: Path


def folder_of(location: Location, loaded: Loaded) -> NotesFolder:
    return choose_folder(location, loaded.settings.knowledge.folder, is_trusted=is_users_choice(loaded))


def make_folder(location: Location, loaded: Loaded) -> None:
    """Lets a person save a note before the daemon has opened the notes, which is also when it reports any failure."""
    with suppress(SidecarError, OSError):
        folder = folder_of(location, loaded)
        if folder.history is not None and not folder.path.exists():
            folder.make(_FIRST_SPACES)
            if not folder.history.exists():
                # Without a pointer, git that is run in the folder would find the code's repository.
                folder.point_to_history()


def is_users_choice(loaded: Loaded) -> bool:
    return _SETTING in loaded.origins and _SETTING not in loaded.from_repository


def choose_folder(location: Location, setting: str, *, is_trusted: bool) -> NotesFolder:
    """Raises `BadSetting` with the reason. Notes that are due to move are used where they are until they have."""
    if setting and not _names_former_default(location, setting):
        return _named_folder(location, setting, is_trusted=is_trusted)
    move = due_move(location, setting, is_trusted=is_trusted)
    if move and not in_transit(move.source).exists():
        return _with_default_history(move.source, location)
    if move and not move.target.exists():
        raise SidecarError(f"The notes are on their way to {move.target}; run `sidecar up`, which finishes that.")
    if _wants_former_default(location, setting, is_trusted=is_trusted):
        return _named_folder(location, setting, is_trusted=is_trusted)
    return _folder_behind_link(location) or _with_default_history(location.notes_folder, location)


def due_move(location: Location, setting: str, *, is_trusted: bool) -> Move | None:
    """The move between `.brain/knowledge` and the state folder that is unfinished, or that the settings call for."""
    former, default = location.main / FORMER_DEFAULT, location.notes_folder
    if in_transit(default).exists():
        return Move(default, former)
    if _is_untracked_folder(in_transit(former), location):
        return Move(former, default)
    if _wants_former_default(location, setting, is_trusted=is_trusted):
        can_return = _is_in_use(default) and not is_link(default) and not os.path.lexists(former)
        return Move(default, former) if can_return else None
    named = Path(os.path.realpath(location.main / os.path.expanduser(setting)))
    if (setting and (named.is_relative_to(former) or former.is_relative_to(named))) or not _is_untracked_folder(
        former, location
    ):
        return None
    has_our_pointer = (former / ".git").is_file() and not _has_own_repository(former)
    # Once the state folder has the notes, a file that turns up in the former place is the user's own.
    is_first_start = not _is_in_use(default) and (not setting or _has_own_repository(former))
    return Move(former, default) if has_our_pointer or is_first_start else None


def in_transit(folder: Path) -> Path:
    """The folder's name while it is copied to another file system."""
    return folder.with_name(f"{folder.name}.moving")


def files_in(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in sorted(names))


def is_tracked(root: Path, inner: Path) -> bool:
    return bool(run_git(root, "ls-files", "-z", "--", f":(literal){inner.as_posix()}"))


def _is_in_use(folder: Path) -> bool:
    return any(files_in(folder))


def _is_untracked_folder(path: Path, location: Location) -> bool:
    is_real = os.path.isdir(path) and os.path.realpath(path) == str(path)
    return is_real and not (location.common_dir and is_tracked(location.main, path.relative_to(location.main)))


def _names_former_default(location: Location, setting: str) -> bool:
    return Path(os.path.realpath(location.main / os.path.expanduser(setting))) == location.main / FORMER_DEFAULT


def _wants_former_default(location: Location, setting: str, *, is_trusted: bool) -> bool:
    """A line that is pulled into sidecar.toml must not bring private notes back into the worktree."""
    if not _names_former_default(location, setting):
        return False
    return (
        is_trusted or os.path.lexists(location.main / FORMER_DEFAULT / ".git") or not _is_in_use(location.notes_folder)
    )


def _with_default_history(place: Path, location: Location) -> NotesFolder:
    path = Path(os.path.realpath(place))
    return NotesFolder(path, location, None if _has_own_repository(path) else location.state / _HISTORY)


def _folder_behind_link(location: Location) -> NotesFolder | None:
    """A link at `.brain/knowledge` named a folder in the repository. Notes that were written there stay there."""
    former = location.main / FORMER_DEFAULT
    if os.path.realpath(former) != str(former) and not _is_in_use(location.notes_folder):
        with suppress(BadSetting):
            folder = _named_folder(location, FORMER_DEFAULT.as_posix(), is_trusted=False)
            return folder if (folder.history or folder.pointer).exists() else None
    return None


def _named_folder(location: Location, setting: str, *, is_trusted: bool) -> NotesFolder:
    """What is not trusted came with the repository, as a link may have."""
    main = location.main
    path = Path(os.path.realpath(main / os.path.expanduser(setting)))
    if is_trusted and path == Path(os.path.realpath(location.notes_folder)):
        return _with_default_history(path, location)
    is_inside = path.is_relative_to(main)
    if main.is_relative_to(path) or path == Path.home().resolve():
        raise BadSetting(f"The knowledge folder {path} would hold the code or your home too; {_NEXT_STEP}.")
    if not is_trusted and not (is_inside and _is_in_plain_sight(path.relative_to(main))):
        raise BadSetting(
            f"The knowledge folder `{setting}` leads to {path}, outside the repository or into a hidden folder; "
            "only your own settings may name such a place, so set knowledge.folder there."
        )
    if os.path.lexists(path) and not path.is_dir():
        raise BadSetting(f"The knowledge folder {path} is a file; {_NEXT_STEP}.")
    if not is_inside and not path.parent.is_dir():
        raise BadSetting(f"The knowledge folder {path} does not exist; create or mount it, or {_NEXT_STEP}.")
    _refuse_if_tracked(path, location)
    if not is_inside or _has_own_repository(path):
        return NotesFolder(path, location, None)
    inner = path.relative_to(main)
    name = _HISTORY if inner == FORMER_DEFAULT else f"knowledge-{short_hash(inner)}.git"
    return NotesFolder(path, location, location.state / name)


def _is_in_plain_sight(inner: Path) -> bool:
    names = inner.parts[1:] if inner.parts[0] == BRAIN_FOLDER else inner.parts
    return bool(names) and not any(name.startswith(".") for name in names)


def _has_own_repository(path: Path) -> bool:
    pointer = path / ".git"
    return pointer.is_dir() or (pointer.is_file() and not re.search(rb"knowledge[\w-]*\.git\s*$", pointer.read_bytes()))


def _refuse_if_tracked(path: Path, location: Location) -> None:
    if path.is_relative_to(location.main):
        root = location.main if location.common_dir else None
    else:
        root = None if _has_own_repository(path) else _repository_around(path)
    if root and is_tracked(root, path.relative_to(root)):
        raise BadSetting(
            f"The knowledge folder {path} is tracked by the git repository in {root}, so Sidecar's commits would "
            f"change that repository's files; untrack it with `git rm -r --cached`, or {_NEXT_STEP}."
        )


def _repository_around(path: Path) -> Path | None:
    try:
        around = locate(path.parent)
    except SidecarError:
        return None
    return around.worktree if around.git_dir and path.is_relative_to(around.worktree) else None
