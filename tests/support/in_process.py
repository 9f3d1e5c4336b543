"""The real daemon on a thread of the test's process, which spares each test the cost of starting Python."""

import asyncio
import os
import threading

from sidecar.brains.set_up import set_up
from sidecar.client.socket import CONTROL_GREETING, connect, run_command
from sidecar.config.load import LiveSettings
from sidecar.daemon.daemon import Daemon
from sidecar.system.daemon_lock import LifetimeLock
from tests.support.mcp_client import McpClient
from tests.support.project import wait_until


class InProcessDaemon:
    """Clients reach it through its socket. `where` is a `Project`, such as another worktree."""

    def __init__(self, project, *, set_up=True):
        self.project = project
        self._sets_up = set_up
        self._links = []
        self._thread = None
        self._stop = None

    def start(self, *, wait=True):
        location = self.project.location
        location.make_state_folder()
        settings = LiveSettings(location, os.environ)
        if self._sets_up:
            set_up(location, settings.current)
        lock = LifetimeLock(location)
        assert lock.acquire()
        listening = threading.Event()

        async def run():
            daemon = Daemon(location, lock, settings)
            loop = asyncio.get_running_loop()
            self._stop = lambda: loop.call_soon_threadsafe(daemon.stop, "the test is over")
            try:
                await daemon.run(listening.set)
            finally:
                self._stop = None
                lock.release()

        self._thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
        self._thread.start()
        assert listening.wait(30)
        if wait:
            self.sync()

    def stop(self):
        while self._links:
            self._links.pop().close()
        if self._stop is not None:
            self._stop()
        self._thread.join(30)
        assert not self._thread.is_alive()

    def restart(self):
        self.stop()
        self.start()

    def command(self, name, /, where=None, **arguments):
        return run_command(connect((where or self.project).location, CONTROL_GREETING), name, arguments)

    def sync(self, where=None):
        return self.command("sync", where)

    def status(self, where=None):
        return self.command("status", where)

    def settle(self, where=None):
        """Waits until the facts are on disk and the model has nothing left to write."""
        self.sync(where)
        wait_until(lambda: self.status(where)["queue"]["files"] == 0)

    def configure(self, text):
        """Replaces this user's settings for the repository."""
        (self.project.location.state / "config.toml").write_text(text)
        self.command("reload")
        self.sync()

    def client(self, where=None, *, client_name="test-client", **greeting):
        """An initialised MCP client, as a proxy in that worktree would be."""
        link = connect((where or self.project).location, {"mode": "mcp", **greeting})
        self._links.append(link)
        client = McpClient(link.send, link.receive)
        client.close = link.close
        client.initialize(client_name)
        return client
