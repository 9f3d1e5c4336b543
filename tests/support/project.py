"""A repository as a user has it: files, git, and the `sidecar` command."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

from sidecar.client.location import locate
from sidecar.client.socket import read_endpoint
from sidecar.errors import SidecarError
from sidecar.system.in_use import open_unobtrusively
from tests.support.mcp_client import ProxyClient

SIDECAR = [sys.executable, "-P", "-m", "sidecar"]
ON_WINDOWS = sys.platform == "win32"
MIRROR = ".brain/files/"
UNEXPECTED = "Unexpected failure"
_FOREIGN_VARIABLES = (
    "SIDECAR_",
    "CODEBRAIN_",
    "BRAINY_",
    "OLLAMA_",
    "GIT_",
    "XDG_",
    "PYTHONDONTWRITEBYTECODE",
    "PSModulePath",
)


def isolated_environment(home, ollama_url):
    """This process's variables, without any that leads to the user's own settings or Ollama, or slows each start."""
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_FOREIGN_VARIABLES)}
    homes = dict.fromkeys(("HOME", "USERPROFILE") if ON_WINDOWS else ("HOME",), str(home))
    return kept | homes | {"GIT_CONFIG_NOSYSTEM": "1", "SIDECAR_OLLAMA_URL": ollama_url}


def wait_until(condition, seconds=30):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def is_alive(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def paths_below(root):
    """Every file and folder. Unlike `rglob`, it passes over a folder that a daemon removes meanwhile."""
    return sorted(Path(folder, name) for folder, folders, files in os.walk(root) for name in (*folders, *files))


def section(brain, heading):
    return re.search(rf"^## {heading}\n\n(.*?)\n(?=\n|\Z)", brain, re.DOTALL | re.MULTILINE)[1]


class Project:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.program = SIDECAR
        self._proxies = []

    @classmethod
    def create(cls, root, *, git=True):
        root.mkdir(parents=True)
        project = cls(root)
        if git:
            project.git("init", "-q")
        return project

    @property
    def location(self):
        return locate(self.root)

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def read(self, path):
        """The file's text, or nothing if it does not exist."""
        # On Windows, a plain `open` fails at the moment when the daemon replaces the file.
        opener = open_unobtrusively if ON_WINDOWS else None
        with contextlib.suppress(FileNotFoundError), open(self.root / path, "rb", opener=opener) as file:
            return file.read().decode()
        return ""

    def brain(self, path):
        """The brain of a source, from the mirror or from beside it."""
        return self.read(f"{MIRROR}{path}.brain") or self.read(f"{path}.brain")

    def brains(self):
        found = (path for path in paths_below(self.root) if path.match("?*.brain"))
        return sorted(path.relative_to(self.root).as_posix() for path in found)

    def summarised(self):
        """The sources that have a brain on disk."""
        return sorted(path.removeprefix(MIRROR).removesuffix(".brain") for path in self.brains())

    def wait_for_brain(self, path, text):
        """The brain of `path`, once it holds `text`."""
        return wait_until(lambda: text in (brain := self.brain(path)) and brain)

    def git(self, *arguments, check=True):
        command = ["git", *arguments]
        return subprocess.run(command, cwd=self.root, check=check, capture_output=True, encoding="utf-8").stdout

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")

    def add_worktree(self, path, branch="other"):
        self.git("worktree", "add", "-q", "-b", branch, str(path))
        return Project(self.root / path)

    def sidecar(self, *arguments, status=0, env=None, cwd=None):
        """Runs the command line. `env` adds variables, or with None takes them away."""
        variables = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        command = [*self.program, *arguments]
        done = subprocess.run(
            command, cwd=cwd or self.root, env=variables, capture_output=True, encoding="utf-8", timeout=240
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.sidecar(*arguments, "--json", **options).stdout)

    def proxy(self, *arguments, **options):
        """An initialised client of a new `sidecar mcp` process, once its daemon answers."""
        self._proxies.append(ProxyClient([*self.program, "mcp", *arguments], **{"cwd": self.root, **options}))
        self._proxies[-1].initialize()
        self._proxies[-1].answer_to(self._proxies[-1].send("resources/templates/list"))
        return self._proxies[-1]

    def daemon_pid(self):
        with contextlib.suppress(SidecarError):
            return (read_endpoint(self.location) or {}).get("pid")
        return None

    def log(self):
        with contextlib.suppress(SidecarError, OSError):
            return self.location.log_file.read_text("utf-8")
        return ""

    def close(self):
        for proxy in self._proxies:
            proxy.close()
        pid = self.daemon_pid()
        if pid not in (None, os.getpid()) and is_alive(pid):
            psutil.Process(pid).terminate()
            wait_until(lambda: not is_alive(pid))
