"""Which database holds the state."""

from dataclasses import dataclass
from pathlib import Path

from sidecar.api.codec import omitted
from sidecar.api.operation import Operation


@dataclass(frozen=True)
class StateReport:
    """Only a team's has a `server`, a `project` and a `member`; the first two are None until they are known."""

    database: str
    path: Path | None
    usable: bool
    server: str | None = omitted(default="")
    project: str | None = omitted(default="")
    member: str = omitted(default="")
    problems: tuple[str, ...] | None = omitted(default=None)


class ShowState(Operation[StateReport], name="state.show", needs_state=False):
    pass
