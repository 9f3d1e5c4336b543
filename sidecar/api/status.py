"""All that `sidecar status`, `up` and `doctor` are told of a running daemon."""

# `omitted` makes a field, not a default that instances share.

from dataclasses import dataclass
from pathlib import Path

from sidecar.api.backup import BackupReport
from sidecar.api.brains import BrainsReport
from sidecar.api.codec import omitted
from sidecar.api.daemon import PortReport, ShownSetting
from sidecar.api.model import Health
from sidecar.api.operation import Operation
from sidecar.api.reports import DispatcherReport, SyncStatus, TelegramReport
from sidecar.api.state import StateReport

# For a part whose None means that it is switched off, and so stays in the JSON. It is false, as None is.
_UNKNOWN = ()


@dataclass(frozen=True)
class NotesStatus:
    """Until the notes are `open`, `folder` is where they will be. `proposals` counts the pending ones."""

    folder: Path | None
    open: bool
    notes: int | None = omitted(default=None)
    uncommitted: int | None = omitted(default=None)
    proposals: int | None = omitted(default=None)


@dataclass(frozen=True)
class SearchStatus:
    indexed: int
    problem: str | None


@dataclass(frozen=True)
class SymbolsStatus:
    """While it is `preparing`, answers are as complete, but may take longer."""

    preparing: bool
    problem: str | None


@dataclass(frozen=True, kw_only=True)
class DaemonStatus(BrainsReport):
    """The brains' report, with every other part's. `problems` has those of all parts.

    What follows `settings` is left out while the features that load late have not loaded, and `tasks`, a count
    for each status, also while the state cannot be read.
    """

    running: bool = True
    pid: int
    version: str
    uptime_seconds: int
    address: str
    set_up: bool
    editors: int
    worktrees: list[Path]
    knowledge: NotesStatus
    model: Health
    settings: dict[str, ShownSetting]
    state: StateReport | None = omitted(default=None)
    search: SearchStatus | None = omitted(default=None)
    symbols: SymbolsStatus | None = omitted(default=None)
    tasks: dict[str, int] | None = omitted(default=None)
    dispatcher: DispatcherReport | None = omitted(default=None)
    backup: BackupReport | None = omitted(default=None)
    second_copy: Path | None = omitted(default=_UNKNOWN)
    sync: SyncStatus | None = omitted(default=_UNKNOWN)
    telegram: TelegramReport | None = omitted(default=_UNKNOWN)
    http: PortReport | None = omitted(default=_UNKNOWN)


class GetStatus(Operation[DaemonStatus], name="status"):
    """A `quick` one waits neither for the features to load nor for the HTTP port to open.

    Finding the packagers that would take the notes costs a walk of the tree, which `with_leaks` asks for.
    """

    quick: bool = False
    with_leaks: bool = True
