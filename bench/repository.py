"""A repository that is served by the `sidecar` executable under measurement, and what can be read of its brains."""

import hashlib
import os
import re
import subprocess
import time

import psutil

from bench.figures import require
from tests.support.mcp_client import ProxyClient
from tests.support.project import Project, section

_COLLABORATOR = re.compile(r"^- `(.+)` — (.*)$", re.MULTILINE)
_CUT = re.compile(r"^- … and (\d+) more$", re.MULTILINE)


class Repository(Project):
    def __init__(self, root, executable, variables):
        super().__init__(root)
        self.executable = executable
        self._variables = variables

    def sidecar(self, *arguments, status=0):
        """Runs the command line, with no time limit, since a real model may need hours."""
        command = [self.executable, *arguments]
        done = subprocess.run(command, cwd=self.root, env=os.environ | self._variables, capture_output=True, text=True)
        require(status in (None, done.returncode), f"`sidecar {' '.join(arguments)}` failed: {done.stderr.strip()}")
        return done

    def proxy(self, *arguments):
        client = ProxyClient([self.executable, "mcp", *arguments], cwd=self.root, env=os.environ | self._variables)
        self._proxies.append(client)
        client.initialize()
        return client

    def add_worktree(self, path, branch="other"):
        return Repository(super().add_worktree(path, branch).root, self.executable, self._variables)

    def daemon(self):
        pid = self.daemon_pid()
        require(pid is not None, "The daemon is not running.")
        return psutil.Process(pid)

    def finish_prose(self):
        """The status once the model has nothing left to write. A file that it failed on is finished too."""
        done = self.sidecar("up", "--wait", status=None)
        status = self.json("status")
        owed = status["prose"]["pending"] + status["prose"]["stale"]
        require(status["files"] and not owed, f"`sidecar up --wait` left {owed} files owing: {done.stderr.strip()}")
        return status

    def finish_symbols(self):
        while (symbols := self.json("status")["symbols"])["preparing"]:
            require(not symbols["problem"], "The symbols cannot be stored.")
            time.sleep(1)

    def replace_files(self, old, new):
        """Turns the files of `old` into those of `new`, and gives the paths that it wrote."""
        for path in old.keys() - new.keys():
            (self.root / path).unlink()
        changed = [path for path in new if new[path] != old.get(path)]
        for path in changed:
            self.write(path, new[path])
        return changed


def timed(action, *arguments):
    """The seconds that the call took, and its value."""
    started = time.perf_counter()
    value = action(*arguments)
    return time.perf_counter() - started, value


def list_tools(start_server):
    """Starts an MCP server, and returns its client once it has listed its tools."""
    client = start_server()
    require(client.request("tools/list")["tools"], "The server listed no tool.")
    return client


def stamps(folder, pattern="*"):
    """What changes when a file below `folder` is written or replaced."""
    found = {path: path.lstat() for path in folder.rglob(pattern)}
    return {path: (stat.st_mtime_ns, stat.st_size, stat.st_ino) for path, stat in found.items()}


def changed_between(before, after):
    return sorted(str(path) for path in before.keys() | after.keys() if before.get(path) != after.get(path))


def header(brain, key):
    found = re.search(rf"^{key}: (.*)$", brain.partition("\n---\n")[0], re.MULTILINE)
    return found[1] if found else None


def describes(brain, content):
    return header(brain, "source_hash") == f"sha256:{hashlib.sha256(content).hexdigest()}"


def collaborators(path, brain):
    """The (importer, imported) pairs that a brain lists, and how many files it says that it left out."""
    text = section(brain, "Collaborators")
    listed = _COLLABORATOR.findall(text)
    edges = {(path, other) for other, role in listed if "imported here" in role}
    edges |= {(other, path) for other, role in listed if "imports this" in role}
    return edges, sum(map(int, _CUT.findall(text)))
