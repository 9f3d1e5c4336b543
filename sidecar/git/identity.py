"""Tells whether two checkouts are clones of one repository: by their origin, however spelt, and their first commits."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from sidecar.client.location import Location
from sidecar.git.checkout import run_git
from sidecar.system.byte_names import decode_name
from sidecar.system.paths import IS_WINDOWS, has_drive, path_in_url, with_slashes

_WITH_SCHEME = re.compile(r"[a-z][\w+.-]*://(?:[^/]*@)?(?P<host>[^/]*?)(?::\d*)?(?P<path>/[^?#]*)", re.IGNORECASE)
_LIKE_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:\\]{2,}):(?P<path>.*)")


@dataclass(frozen=True)
class Identity:
    """`origin` holds no credentials. `first_commits` is empty in a shallow clone, and before the first commit."""

    origin: str | None = None
    first_commits: tuple[str, ...] = ()

    def shares_history_with(self, other: "Identity") -> bool:
        return not set(self.first_commits).isdisjoint(other.first_commits)

    def is_same_as(self, other: "Identity", *, at_same_path: bool) -> bool:
        """Without an origin the path must agree too, since projects begun from one template share a first commit."""
        if self.origin != other.origin:
            return False
        if self.origin is None:
            return at_same_path and self.shares_history_with(other)
        return self.shares_history_with(other) or not (self.first_commits and other.first_commits)


def first_commits_of(location: Location) -> tuple[str, ...]:
    """Of every branch, since the one that is checked out may be an orphan. It reads the whole history."""
    if location.common_dir is None or (location.common_dir / "shallow").exists():
        return ()
    asked = ("--no-replace-objects", "rev-list", "--max-parents=0", "--ignore-missing", "--branches", "--remotes")
    return tuple(sorted(run_git(location.main, *asked, "HEAD", "--").decode().split()))


def origin_of(location: Location) -> str | None:
    """The remote `origin`, or else the only one."""
    names = decode_name(run_git(location.main, "remote")).split() if location.common_dir else []
    if "origin" not in names and len(names) != 1:
        return None
    url = run_git(location.main, "remote", "get-url", "--", "origin" if "origin" in names else names[0])
    return plain_address(decode_name(url).strip(), location.main)


def plain_address(url: str, base: Path) -> str:
    """The same for each spelling of one repository's URL: any scheme, user, password, port and letter case."""
    if IS_WINDOWS and has_drive(path := with_slashes(unquote(path_in_url(url) or ""))):
        url = path
    found = _WITH_SCHEME.match(url) or _LIKE_SCP.match(url)
    if found and found["host"]:
        address = f"{found['host']}/{unquote(found['path']).lstrip('/')}".lower()
    else:
        address = os.path.realpath(base / os.path.expanduser(unquote(found["path"]) if found else url))
        address = Path(address).as_posix()
    return address.rstrip("/").removesuffix(".git").rstrip("/")
