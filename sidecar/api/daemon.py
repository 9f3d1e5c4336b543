"""What the command line asks of the daemon as a process, and of its HTTP port."""

from dataclasses import dataclass

from sidecar.api.codec import omitted
from sidecar.api.operation import Operation


@dataclass(frozen=True)
class ShownSetting:
    """A setting's value, without any secret, and the file or variable that gave it."""

    value: object
    origin: str


class Reload(Operation[None], name="reload"):
    """Applies the settings and the marker files now. `variables` replace those that the daemon started with."""

    variables: dict[str, str] | None = None


class Stop(Operation[int], name="stop"):
    """Gives the daemon's pid, and has it stop."""


@dataclass(frozen=True)
class PortReport:
    """An open HTTP port, with its count of MCP `sessions`. `problem` is why it is not the one in the settings."""

    url: str
    local_url: str
    sessions: int
    problem: str | None = omitted(default=None)


class OpenPort(Operation[PortReport], name="http.open"):
    """Opens the HTTP port unless it is open. With `anywhere`, a spare one will do if that cannot be had."""

    anywhere: bool = False
