"""An agent's connection, and what any of its calls may answer. The soak and the team proof share it."""

import threading
import time

from sidecar.client.socket import CONTROL_GREETING, connect, run_command
from tests.support.project import wait_until

EVERYTHING = 10_000_000


class Record:
    """What a round has seen go wrong. While `trouble` is set, a call may fail, provided that it says why."""

    def __init__(self):
        self.faults = []
        self.trouble = threading.Event()


class Agent:
    """`open_client` gives an initialised MCP client for a name."""

    def __init__(self, name, open_client, record):
        self.name = name
        self.record = record
        self.client = open_client(name)
        self.failures = 0
        self._open_client = open_client

    def ask(self, tool, *, may=(), **arguments):
        """The answer, or one of the refusals in `may`. None means that the call may or may not have taken effect."""
        was_troubled = self.record.trouble.is_set()
        result = self.client.call(tool, **arguments)
        if not result.failed:
            return result.json if result.text.startswith("{") else {"text": result.text}
        if result.json["error"] in may:
            return result.json
        self.failures += 1
        is_excused = result.json["error"] == "internal_error" and (was_troubled or self.record.trouble.is_set())
        if not is_excused or "failed unexpectedly" in result.text:
            self.fault(f"{tool} answered {result.text}")
        return None

    def fault(self, text):
        self.record.faults.append(f"{time.strftime('%T')} {self.name}: {text}")

    def reconnect(self):
        """Leaves in the middle of a call, as a closed editor does, and comes back."""
        self.client.send("tools/call", {"name": "repo_map", "arguments": {}})
        self.client.close()
        self.client = self._open_client(self.name)

    def wait_for_service(self, seconds=120):
        """Returns once notes and tasks can be read again. Nobody restarts anything for it."""
        failed = []

        def is_served():
            failed[:] = [each.text for each in map(self.client.call, ("list_documents", "list_tasks")) if each.failed]
            return not failed

        try:
            wait_until(is_served, seconds)
        except AssertionError:
            raise AssertionError(f"{self.name} is still refused after the trouble has passed: {failed}") from None


def command(project, name, **arguments):
    """Asks the running daemon, as the command line does."""
    return run_command(connect(project.location, CONTROL_GREETING), name, arguments)


def audited(project, action):
    """The audit records of what was done under `action`, oldest first."""
    records = command(project, "audit.list", wanted={"action": action, "outcome": "ok"}, limit=EVERYTHING)
    return sorted(records, key=lambda record: record["number"])
