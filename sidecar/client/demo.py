"""The proxy's side of `sidecar mcp --demo`. The demo's daemon lives for as long as this process holds a pipe open."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sidecar.client.location import Location, locate
from sidecar.client.socket import DaemonSocket, connect
from sidecar.errors import DaemonUnavailable
from sidecar.system.process import start_apart


@contextmanager
def demo_repository() -> Iterator[Location]:
    """A sample repository with a running daemon. Both are gone when the block ends, or soon after this process."""
    import subprocess  # Only the demo pays for this import.

    daemon = start_apart(
        [sys.executable, "-P", "-m", "sidecar.daemon.demo"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=os.path.abspath(os.sep),
    )
    assert daemon.stdout is not None
    try:
        report = json.loads(daemon.stdout.readline() or "{}")
        if "root" not in report:
            raise DaemonUnavailable(report.get("error", "The demo died as it started; run `sidecar doctor`."))
        yield locate(report["root"])
    finally:
        # This closes the daemon's input, then waits until it has cleaned up and closed its output.
        daemon.communicate()


def demo_link(location: Location, greeting: Mapping[str, object]) -> DaemonSocket:
    """It never starts a daemon, since an ordinary one would use the user's settings and outlive the demo."""
    link = connect(location, greeting)
    if link is None:
        raise DaemonUnavailable("The demo has ended; restart this MCP server for a new one.")
    return link
