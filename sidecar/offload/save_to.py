"""`save_to`: a new file in the worktree, which appears whole or not at all and never replaces anything."""

import errno
import os
import secrets
import stat
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from sidecar.brains.index.path_rules import is_hidden, lineage
from sidecar.brains.lookup import relative_path
from sidecar.errors import Conflict, Forbidden, InvalidRequest, SidecarError
from sidecar.executors import Executor
from sidecar.offload.failures import Unfinished
from sidecar.secrets.values import MASK
from sidecar.syntax.paths import folder_of
from sidecar.text import clip, counted

# Given a path relative to the worktree, it raises a `SidecarError` if the caller may not write there.
Guard = Callable[[str], Awaitable[None]]

_FIRST_LINES = 5
_LINE_BYTES = 160
_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL)


@dataclass(frozen=True)
class Target:
    """The file that a caller named. It is checked before the model is called, and again when it is written."""

    root: Path
    given: str
    guard: Guard

    async def check(self) -> str:
        """Its path relative to the root."""
        try:
            path = await Executor.OFFLOAD.run(_free_path, self.root, self.given)
        except OSError as error:
            raise InvalidRequest(f"{self.given} cannot be written ({error.strerror}); choose another path.") from None
        await self.guard(path)
        return path

    async def save(self, text: str) -> str:
        """Gives the path, size and first lines. A failure is `Unfinished`, so the text is not lost."""
        if MASK in text:
            raise Unfinished(
                f"Nothing was saved, since the answer has {MASK} where a source has a secret; "
                "write the file yourself, with the real value or a reference to it.",
                text,
            )
        text = text if text.endswith("\n") else f"{text}\n"
        data = text.encode(errors="replace")
        try:
            path = await self.check()
            await Executor.OFFLOAD.run(_create, self.root, path, data)
        except OSError as error:
            raise Unfinished(f"{self.given} could not be written ({error.strerror}).", text) from None
        except SidecarError as error:
            raise Unfinished(f"Nothing was saved: {error}", text) from None
        lines = data.decode().split("\n")[:-1]
        start = "\n".join(clip(line, _LINE_BYTES) for line in lines[:_FIRST_LINES])
        return f"Saved {path} ({len(data)} bytes, {counted(len(lines), 'line')}). It starts:\n{start}"


def _free_path(root: Path, given: str) -> str:
    path = relative_path(root, given)
    names = path.casefold().split("/")
    if given.startswith("~"):
        raise Forbidden(f"{given} lies outside the worktree {root}; give a path inside it.")
    if not path or given.endswith(("/", "\\")):
        raise InvalidRequest(f"{given} is a folder; give `save_to` the name of a new file.")
    if is_hidden(path):
        raise Forbidden(f"{path} is a dotfile or in a dot folder, where `save_to` never writes; choose another path.")
    if any(name == "sidecar.toml" or name.endswith(".brain") for name in names):
        raise Forbidden(f"{path} is named like Sidecar's own settings or brains; choose another path.")
    # The given name counts too: a link that leads nowhere is there, although its target is not.
    if any(os.path.lexists(root / name) for name in (given, given.replace("\\", "/"), path)):
        raise Conflict(f"{path} already exists, and `save_to` only makes new files; choose another path.")
    _check_folders(root, path)
    return path


def _check_folders(root: Path, path: str) -> None:
    nearest = root
    for folder in lineage(folder_of(path)):
        if not os.path.lexists(root / folder):
            break
        nearest = root / folder
        if not stat.S_ISDIR(os.lstat(nearest).st_mode):
            raise InvalidRequest(f"{folder} is not a folder; choose another path.")
        if os.path.lexists(nearest / ".git"):
            raise Forbidden(f"{path} is inside {folder}, which is another repository or worktree; choose another path.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    for name in path.split("/"):
        (nearest / name).exists()  # Raises for a name that is too long for this file system.


def _create(root: Path, path: str, data: bytes) -> None:
    for folder in lineage(folder_of(path)):
        (root / folder).mkdir(exist_ok=True)
        if (root / folder).is_symlink():
            raise Forbidden(f"{folder} has become a link; choose another path.")
    temporary = (root / path).with_name(f".sidecar-{secrets.token_hex(8)}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _give_name(temporary, root / path)
    finally:
        temporary.unlink(missing_ok=True)


def _give_name(temporary: Path, file: Path) -> None:
    """Fails if the name is taken. Where there are no hard links, an empty file holds the name for an instant."""
    try:
        os.link(temporary, file)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        file.touch(exist_ok=False)
        os.replace(temporary, file)
