"""Asks the git command about one worktree. It only reads, and takes no lock that could block the user's own git."""

import os
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sidecar.client.location import Location, linked_worktrees, locate
from sidecar.errors import SidecarError
from sidecar.files import Stamp, stamp_of
from sidecar.system.byte_names import decode_name, encode_name

_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# A daemon started from a git hook inherits these, and they would point git at another worktree or index.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_LITERAL_PATHSPECS")
_TIMEOUT_SECONDS = 120
# By default git does not flush loose objects.
DURABLE = ("-c", "core.fsync=objects", "-c", "core.fsyncMethod=fsync")
_INDEX_WRITE_SECONDS = 0.1
_ABANDONED_LOCK_SECONDS = 60


class GitFailed(SidecarError):
    """git is missing, or refused."""


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING}


def run_git(
    folder: Path, *arguments: str, stdin: bytes = b"", succeeds: Collection[int] = (0,), index: Path | None = None
) -> bytes:
    """`index` takes the place of the repository's own."""
    environment = git_environment() | ({"GIT_INDEX_FILE": str(index)} if index else {})
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-C", str(folder), *arguments]
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, env=environment, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise GitFailed(f"git could not be run ({error}); check that it is installed.") from None
    if done.returncode not in succeeds:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        name = next((each for each in arguments if each[0] != "-" and "=" not in each), arguments[0])
        raise GitFailed(f"git {name} failed ({reason}); run `git status` there to see more.")
    return done.stdout


def _names(output: bytes) -> list[str]:
    return [decode_name(name) for name in output.split(b"\0") if name]


class Checkout:
    """Paths are relative to the worktree's root, with forward slashes."""

    def __init__(self, root: Path, git_dir: Path, common_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir
        self.common_dir = common_dir
        self._tracked_brains: tuple[Stamp | None, frozenset[str]] | None = None
        self._stashed_brains: tuple[Stamp | None, frozenset[str]] | None = None
        self._settings_files = (common_dir / "config", Path.home() / ".gitconfig", _user_git_folder() / "config")
        self._user_ignore_file: tuple[object, Path] | None = None

    def files(self) -> list[str]:
        """The tracked files, and the untracked ones that are not ignored."""
        return _names(run_git(self.root, "ls-files", "-co", "--exclude-standard", "-z"))

    def tracked_files(self) -> list[str]:
        """Those in git's index, which takes no walk of the tree."""
        return _names(run_git(self.root, "ls-files", "-z"))

    def ignored(self, paths: Collection[str]) -> set[str]:
        """A tracked file is never ignored. That check reads all of git's index, so it is kept for those that match."""
        return self._check_ignore(self._check_ignore(paths, "--no-index"))

    def _check_ignore(self, paths: Collection[str], *options: str) -> set[str]:
        if not paths:
            return set()
        # The leading ./ keeps a name that starts with a colon from being read as pathspec magic.
        asked = b"".join(b"./" + encode_name(path) + b"\0" for path in paths)
        found = _names(run_git(self.root, "check-ignore", *options, "-z", "--stdin", stdin=asked, succeeds=(0, 1)))
        return {name.removeprefix("./") for name in found}

    def index_stamp(self) -> Stamp | None:
        return stamp_of(self.git_dir / "index")

    def tracked_brains(self) -> frozenset[str]:
        """The brain files in git's index. git is asked only when the index has changed."""
        index = self.index_stamp()
        if self._tracked_brains is None or self._tracked_brains[0] != index:
            names = _names(run_git(self.root, "ls-files", "-z", "--", "*.brain")) if index else []
            self._tracked_brains = (index, frozenset(names))
        return self._tracked_brains[1]

    def untracked_brains(self, outside: str) -> list[str]:
        """The untracked brain files, ignored or not, that lie neither in an ignored folder nor in `outside`."""
        rules = ("--exclude-standard", "--exclude=!?*.brain", f"--exclude=/{outside}/")
        return _names(run_git(self.root, "ls-files", "-o", *rules, "-z", "--", "*.brain"))

    def stashed_brains(self, ignore_file: str) -> frozenset[str]:
        """The brain files, and their `ignore_file`, that the latest `git stash --all` took away."""
        stash = self._stash_stamp()
        if self._stashed_brains is None or self._stashed_brains[0] != stash:
            listing = ("ls-tree", "-r", "-z", "--name-only", "refs/stash^3")
            names = _names(run_git(self.root, *listing, succeeds=(0, 128))) if stash else []
            self._stashed_brains = (stash, frozenset(name for name in names if name.endswith((".brain", ignore_file))))
        return self._stashed_brains[1]

    def exposed_brains(self) -> list[str]:
        """The untracked brain files that `git status` shows."""
        return _names(run_git(self.root, "ls-files", "-o", "--exclude-standard", "-z", "--", "*.brain"))

    def rules_stamp(self) -> object:
        """Changes with the ignore rules that lie outside the watched folders, and with the stash."""
        rules = (self.common_dir / "info" / "exclude", self.user_ignore_file())
        return [*(stamp_of(path, follow=True) for path in rules), self._stash_stamp()]

    def user_ignore_file(self) -> Path:
        settings = [stamp_of(path, follow=True) for path in self._settings_files]
        if self._user_ignore_file is None or self._user_ignore_file[0] != settings:
            self._user_ignore_file = (settings, self._find_user_ignore_file())
        return self._user_ignore_file[1]

    def _find_user_ignore_file(self) -> Path:
        with suppress(GitFailed):
            named = run_git(self.root, "config", "--path", "core.excludesFile", succeeds=(0, 1)).strip()
            if named:
                return self.root / decode_name(named)
        return _user_git_folder() / "ignore"

    def _stash_stamp(self) -> Stamp | None:
        return stamp_of(f"{self.common_dir}/logs/refs/stash")

    def operation(self) -> str | None:
        """The name of the unfinished rebase or merge, if there is one."""
        return next((name for marker, name in _OPERATIONS.items() if (self.git_dir / marker).exists()), None)

    def may_be_writing(self, file: Stamp) -> bool:
        """Whether a git command that is still running may have written `file`, so that its index lags behind."""
        lock = stamp_of(self.git_dir / "index.lock")
        if lock is None:
            return False
        age = time.time() - lock.mtime_ns / 1e9
        return age < _INDEX_WRITE_SECONDS or (age < _ABANDONED_LOCK_SECONDS and file.ctime_ns >= lock.mtime_ns)


def _user_git_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git"


def checkout_of(location: Location) -> Checkout | None:
    if location.git_dir is None or location.common_dir is None:
        return None
    return Checkout(location.worktree, location.git_dir, location.common_dir)


def worktrees_of(location: Location) -> list[Location]:
    """Every worktree of the repository that is still there."""
    roots = [location.worktree, location.main, *(linked_worktrees(location.common_dir) if location.common_dir else ())]
    found = {}
    for root in roots:
        with suppress(SidecarError):
            other = locate(root)
            if other.state == location.state:
                found[other.worktree] = other
    return list(found.values())
