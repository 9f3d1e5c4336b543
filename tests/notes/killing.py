"""Kills a daemon amid writes, and checks what must survive. The test and the benchmark share it."""

import threading
from functools import partial

import psutil

from sidecar.client.socket import CONTROL_GREETING, connect, run_command
from tests.support.mcp_client import McpClient
from tests.support.project import Project, is_alive, wait_until

_WRITERS = 3


class Killings:
    """`promised` maps the commit of each acknowledged write to its note and its line."""

    def __init__(self, project, chance):
        self._project = project
        self._chance = chance
        self._folder = Project(project.location.notes_folder)
        self._rounds = 0
        self.promised = {}
        self.locks_left = 0

    def play_round(self):
        self._project.sidecar("up")
        self._rounds += 1
        before = len(self.promised)
        writers = [threading.Thread(target=self._write_on, args=(number,)) for number in range(_WRITERS)]
        for writer in writers:
            writer.start()
        wait_until(lambda: len(self.promised) >= before + _WRITERS, 300)
        threading.Event().wait(self._chance.uniform(0, 0.15))
        pid = self._project.daemon_pid()
        psutil.Process(pid).kill()
        for writer in writers:
            writer.join()
        wait_until(lambda: not is_alive(pid))
        self.locks_left += (self._project.location.state / "knowledge.git/index.lock").exists()

    def faults(self, start=None):
        """Whatever is wrong once a new daemon has started, by `sidecar up` unless `start` does it."""
        (start or partial(self._project.sidecar, "up"))()
        self._command("notes.list")
        git = self._folder.git
        authors = dict(line.split() for line in git("log", "--format=%H %an").splitlines())
        records = self._command("audit.list", wanted={"action": "note.append"}, limit=100_000)
        faults = [
            f"{line!r} is lost or doubled"
            for commit, (path, line) in self.promised.items()
            if commit not in authors or self._folder.read(path).count(line) != 1
        ]
        faults += [f"{commit} is by {name}" for commit, name in authors.items() if name != "doomed"]
        if sorted(record["details"]["commit"] for record in records) != sorted(authors):
            faults.append("the audit log and the commits differ")
        complaints = git("fsck", "--strict", "--no-dangling") + git("status", "--porcelain")
        return faults + complaints.splitlines()

    def _command(self, name, **arguments):
        return run_command(connect(self._project.location, CONTROL_GREETING), name, arguments)

    def _write_on(self, writer):
        link = connect(self._project.location, {"mode": "mcp", "name": "doomed"})
        client = McpClient(link.send, link.receive)
        try:
            client.initialize()
            for number in range(100_000):
                line = f"round {self._rounds} writer {writer} line {number}\n"
                path = "log.md" if number % 2 else f"team/{self._rounds}/{writer}-{number}.md"
                result = client.call("append_document", path=path, text=line, commit_message="Add")
                if not result.failed:
                    self.promised[result.json["commit"]] = (path, line)
        except (AssertionError, OSError, ValueError):
            pass  # The daemon has been killed.
        finally:
            link.close()
