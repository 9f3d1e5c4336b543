"""A worktree and a branch for one task, away from the user's checkout. Everything here blocks.

Nothing is removed by force: a worktree goes only once all that it holds is committed, and a branch only if it has no
commit of its own. A later attempt goes on from what an earlier one left. None of the repository's hooks is run.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.client.location import Location, data_folder, short_hash
from sidecar.git.checkout import GitFailed, run_git
from sidecar.system.byte_names import decode_name

# Ignored files that are nobody's work: brains, byte code and installed packages.
_MADE_AGAIN = re.compile(
    r".+\.\w+\.brain|\.brain/(?:files/?|exclude-from-hatch\.pyd)|(?:.*/)?(?:__pycache__|node_modules)/"
)
# pytest, mypy, ruff, cargo and others put this in a folder that they can make again.
_CACHE_TAG = "CACHEDIR.TAG"


@dataclass(frozen=True)
class Kept:
    """`revision` is the branch or commit with the changes, if there are any; `folder` the worktree, if it stays."""

    revision: str | None
    folder: Path | None


def can_branch(location: Location) -> bool:
    """Whether there is a commit to start from."""
    return location.git_dir is not None and bool(_commit_of(location.main, "HEAD"))


class TaskWorktree:
    def __init__(self, location: Location, task_id: str) -> None:
        self._main = location.main
        self._start = ""
        self.folder = data_folder() / "worktrees" / short_hash(location.state) / task_id
        self.branch = f"sidecar/{task_id}"

    def open(self) -> None:
        if not self._is_linked():
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            if not self.folder.exists():
                with suppress(GitFailed):  # git remembers a worktree whose folder was deleted.
                    _git(self._main, "worktree", "remove", str(self.folder))
            if not _commit_of(self._main, f"refs/heads/{self.branch}"):
                _git(self._main, "branch", "--no-track", self.branch, "HEAD")
            _git(self._main, "worktree", "add", "--quiet", str(self.folder), self.branch)
        self._start = _commit_of(self.folder, "HEAD")

    def environment(self) -> dict[str, str]:
        """The daemon's variables, without those that would point git back at the user's checkout."""
        redirecting = _git(self._main, "rev-parse", "--local-env-vars").split()
        return {name: value for name, value in os.environ.items() if name not in redirecting}

    def close(self, author: str, message: str) -> Kept:
        """Commits what was left uncommitted. If git fails, the worktree stays as it is."""
        with suppress(GitFailed):
            if self._is_linked():
                self._commit(author, message)
                return self._tidy()
        is_ahead = _commit_of(self._main, f"refs/heads/{self.branch}") not in ("", _commit_of(self._main, "HEAD"))
        return Kept(self.branch if is_ahead else None, self.folder if self.folder.exists() else None)

    def _is_linked(self) -> bool:
        """Without this file, git would search upward and might find another repository."""
        return (self.folder / ".git").is_file()

    def _commit(self, author: str, message: str) -> None:
        _git(self.folder, "add", "--all")
        if _git(self.folder, "diff", "--cached", "--name-only"):
            identity = ("-c", f"user.name={author}", "-c", "user.email=agent@sidecar.invalid")
            _git(self.folder, *identity, "commit", "--quiet", "--no-gpg-sign", "--message", message)

    def _tidy(self) -> Kept:
        tip = _commit_of(self.folder, "HEAD")
        current = _git(self.folder, "branch", "--show-current")
        if current != self.branch:
            return Kept(current or tip, self.folder)
        holders = _git(self._main, "branch", "--format=%(refname)", "--contains", tip).splitlines()
        revision = self.branch if tip != self._start or len(holders) == 1 else None
        leftovers = _git(self.folder, "status", "--porcelain", "-z", "--ignored", "--untracked-files=normal")
        if not all(self._is_made_again(entry) for entry in leftovers.split("\0") if entry):
            return Kept(revision, self.folder)
        _git(self._main, "worktree", "remove", str(self.folder))
        if revision is None:
            _git(self._main, "update-ref", "-d", f"refs/heads/{self.branch}", tip)
        return Kept(revision, None)

    def _is_made_again(self, entry: str) -> bool:
        state, path = entry[:2], entry[3:]
        # git names the outermost folder that holds nothing but ignored files.
        if path == ".brain/":
            return all(self._is_made_again(f"{entry}{name}") for name in os.listdir(self.folder / path))
        return state == "!!" and bool(_MADE_AGAIN.fullmatch(path) or os.path.isfile(self.folder / path / _CACHE_TAG))


def _git(folder: Path, *arguments: str) -> str:
    try:
        return decode_name(run_git(folder, "-c", f"core.hooksPath={os.devnull}", *arguments)).strip()
    except GitFailed as error:
        raise GitFailed(str(error).replace("git -c failed", "git failed", 1)) from None


def _commit_of(folder: Path, name: str) -> str:
    return run_git(folder, "rev-parse", "--quiet", "--verify", f"{name}^{{commit}}", succeeds=(0, 1)).decode().strip()
