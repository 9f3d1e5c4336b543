"""What the daemon hands to the bot."""

from dataclasses import dataclass
from pathlib import Path

from sidecar.access.permissions import Access
from sidecar.audit.write import Audit
from sidecar.inbox.operations import Inbox
from sidecar.router import Router
from sidecar.store.state.database import State


@dataclass(frozen=True)
class BotServices:
    """`site` names this daemon among those on the database, and `root` is the main worktree."""

    state: State
    access: Access
    audit: Audit
    inbox: Inbox
    site: str
    root: Path
    operations: Router
