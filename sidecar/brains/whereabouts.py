"""Follows a path that a caller gave into the worktree of the repository that holds it."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sidecar.api.operation import Call
from sidecar.brains.lookup import resolve
from sidecar.client.location import Location, linked_worktrees
from sidecar.errors import InvalidRequest, SidecarError
from sidecar.system.paths import IS_WINDOWS, real_path, with_slashes
from sidecar.text import printable

_ARROW = " -> "


@dataclass(frozen=True)
class Followed:
    """The call as if it were made in that worktree, and what was given as it is spelt from there.

    `notice` tells the caller where the answer's paths start. In their own worktree it is empty.
    """

    call: Call
    given: str
    notice: str = ""

    @property
    def is_whole(self) -> bool:
        """Whether just the other worktree was named."""
        return bool(self.notice) and real_path(self.call.root, self.given) == self.call.root

    def noted(self, text: str) -> str:
        return f"{self.notice}\n{text}" if self.notice else text


class Whereabouts:
    def __init__(self, location: Location) -> None:
        self._location = location

    def owner(self, root: Path, real: Path) -> Path:
        """The worktree that holds `real`: `root`, unless the path leads into another one that git knows of."""
        common_dir = self._location.common_dir
        for folder in (real, *real.parents):
            if folder == root or common_dir is None:
                break
            if os.path.exists(folder / ".git"):
                own = (self._location.main, self._location.worktree)
                if folder in own or folder in linked_worktrees(common_dir):
                    return folder
        return root

    def follow(self, call: Call, given: str) -> Followed:
        """`given` is a path, a symbol or any text. A token is not followed, and learns of no other worktree's place."""
        start, *onward = given.strip().split(_ARROW)
        root = self._holding(call, start)
        if root == call.root:
            return Followed(call, given)
        legs = [start, *onward]
        spelt = (
            os.path.join(call.root, with_slashes(each) if IS_WINDOWS else each)
            if self._holding(call, each) == root
            else each
            for each in legs
        )
        return Followed(replace(call, root=root), _ARROW.join(spelt), f"Paths are relative to {printable(str(root))}/")

    def follow_all(self, call: Call, paths: Sequence[str]) -> tuple[Followed, list[str]]:
        """For an answer about one worktree. If that alone is named, no paths are left."""
        found = [self.follow(call, path) for path in paths] or [Followed(call, "")]
        if len(roots := {each.call.root for each in found}) > 1:
            names = " and ".join(sorted(root.name for root in roots))
            raise InvalidRequest(f"The paths lie in several worktrees ({names}); ask about one at a time.")
        return found[0], [each.given for each in found] if paths and not any(each.is_whole for each in found) else []

    def _holding(self, call: Call, given: str) -> Path:
        with suppress(SidecarError, OSError, ValueError):
            if call.actor.is_local:
                return self.owner(call.root, resolve(call.root, given.partition("::")[0]))
        return call.root
