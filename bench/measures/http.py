"""100 HTTP clients for a minute: their errors, lost writes and waits, and the daemon's memory.

100 principals, half of them with a session, append to one note, write their own, search, read, and do tasks, pausing a
second on average between steps. Every acknowledged write is then looked up, and the audit chain verified.
"""

import time

from bench.figures import Figure, memory_under, require, spread
from sidecar.client.socket import CONTROL_GREETING, connect, run_command
from tests.support.web import new_token, open_port
from tests.web.crowd import Crowd

CLIENTS = 100
SECONDS = 60
PAUSE_SECONDS = 1


class _Owner:
    """The command line's requests without its processes, since there are hundreds of them."""

    def __init__(self, location):
        self._location = location

    def command(self, name, /, **arguments):
        return run_command(connect(self._location, CONTROL_GREETING), name, arguments)


def run(lab):
    repository = lab.repository({"cart.py": b"class Cart:\n    pass\n"}, lab.no_model())
    repository.sidecar("up")
    owner = _Owner(repository.location)
    tokens = [new_token(owner, f"member{number}", code=True) for number in range(CLIENTS)]
    crowd = Crowd(repository.proxy(), open_port(owner), tokens)
    end = time.monotonic() + SECONDS
    crowd.work(lambda _: time.monotonic() < end, PAUSE_SECONDS)
    faults = crowd.faults(repository.location.notes_folder)
    seconds = [each for member in crowd.members for each in member.seconds]
    require(crowd.writes, f"Nothing was written: {faults[:1]}")
    repository.sidecar("audit", "verify")
    yield Figure(
        f"{CLIENTS} HTTP clients for {SECONDS} s",
        f"{len(faults)} faults in {len(seconds):,} calls, {crowd.writes:,} of them writes",
        "no error, no lost write",
        not faults,
        {"faults": faults},
    )
    yield Figure("a call among those", spread(seconds))
    yield memory_under("daemon memory after that", repository.daemon().memory_info().rss, 200)
