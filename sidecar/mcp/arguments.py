"""Reads the names of a tool's arguments as an agent meant them. What has no one plain meaning is left to be refused."""

import posixpath
from collections.abc import Collection, Mapping
from typing import Any

from sidecar.errors import InvalidRequest
from sidecar.notes.paths import TOP_LEVEL_SPACE, space_of
from sidecar.system.paths import composed

_FILE = "path file filepath filename"
# What agents call an argument, from the habit of other tools. Letter case, `_`, `-` and a plural's `s` do not count.
_OTHER_NAMES = {
    "claim_token": "token",
    "commit_message": "message",
    "content": "text body",
    "dependencies": "dependson",
    "description": "body detail",
    "expected_git_commit": "gitcommit",
    "job_id": "id",
    "limit": "maxresult topk",
    "new_path": "to destination",
    "new_text": "newstring newstr",
    "note": "comment message reason progress",
    "old_text": "oldstring oldstr",
    "path": _FILE,
    "paths": _FILE,
    "query": "q pattern",
    "reason": "note message error",
    "resource_key": f"key resource {_FILE}",
    "result": "summary note",
    "root": "path",
    "symbol": "name symbolname",
    "symbols": "name symbolname",
    "task_id": "id task",
    "text": "content body",
}


def as_meant(given: Mapping[str, Any], names: Collection[str], *, is_about_notes: bool) -> dict[str, Any]:
    """`given` under the tool's own `names`. No argument takes the place of another that was given too."""
    meant = {name: value for name, value in given.items() if name in names and value is not None}
    for name, value in given.items():
        if name not in names and value is not None:
            fitting = [each for each in names if _plain(name) in (_plain(each), *_OTHER_NAMES.get(each, "").split())]
            meant[fitting[0] if len(fitting) == 1 and fitting[0] not in meant else name] = value
    if "space" not in names and isinstance(meant.get("space"), str):
        if is_about_notes and isinstance(meant.get("path"), str):
            return _with_whole_paths(meant, meant.pop("space"))
        if "task_id" in meant:
            del meant["space"]
    return _with_whole_paths(meant, "") if is_about_notes else meant


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "").removesuffix("s")


def _with_whole_paths(meant: dict[str, Any], space: str) -> dict[str, Any]:
    paths = [name for name in ("path", "new_path") if isinstance(meant.get(name), str)]
    return meant | {name: _whole_path(meant[name], space) for name in paths}


def _whole_path(given: str, space: str) -> str:
    """A bare word gets no `.md`: it may be a private space's name, and the note would be an open one."""
    path = given.replace("\\", "/")
    if space and composed(space_of(path)) != composed(space):
        if "/" in path:
            raise InvalidRequest(
                f"A note's path starts with its space, as in {TOP_LEVEL_SPACE}/decisions.md, and this one does not "
                "start with the `space` given; give the whole path alone."
            )
        path = f"{space}/{path}"
    name = posixpath.basename(path)
    return f"{path}.md" if name and "." not in name and (space or "/" in path) else path
