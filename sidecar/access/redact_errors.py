"""What a failure may tell a caller from outside: what went wrong, but not where anything lies on the machine."""

import re
from pathlib import Path

from sidecar.errors import SidecarError
from sidecar.store.state.database import OutcomeUnknown, StateUnavailable


def for_outsiders(error: SidecarError, root: Path | None = None) -> SidecarError:
    """The database's own account of a failure names its file or its server. `root` is the caller's worktree."""
    if isinstance(error, OutcomeUnknown):
        return OutcomeUnknown("The database did not answer, so the change may have been made; look before you retry.")
    if isinstance(error, StateUnavailable):
        return StateUnavailable("The database cannot be used now; try later, or have the owner run `sidecar status`.")
    message = without_root(str(error), root) if root else str(error)
    return error if message == str(error) else type(error)(message, **error.details)


def without_root(text: str, root: Path) -> str:
    """Where a clause ends with the worktree's path, its name stands instead."""
    return re.sub(rf" {re.escape(str(root))}(?=[;.](?:\s|$))", lambda _: f" `{root.name}`", text)
