"""The dispatcher as its owner drives it, with small Python scripts for agents' programs."""

import sys
import textwrap

import tomli_w

from tests.support.project import wait_until

# A script finds its task in TASK, and can report in the test's folder OUT.
PRELUDE = """
import os, pathlib, signal, subprocess, sys, time
OUT = pathlib.Path(sys.argv[1])
TASK = sys.stdin.buffer.read().decode()

def tell(name, value):
    (OUT / f"{name}.tmp").write_text(str(value))
    (OUT / f"{name}.tmp").rename(OUT / name)

def wait_for(name):
    for _ in range(30_000):
        if (OUT / name).exists():
            return
        time.sleep(0.02)
"""
WAITS = """
tell(os.environ["SIDECAR_JOB_TASK"], os.getpid())
wait_for("go")
"""


class DispatchDriver:
    def __init__(self, daemon, folder):
        self.daemon = daemon
        self.project = daemon.project
        self.command = daemon.command
        self.out = folder / "out"
        self.out.mkdir()
        self._settings = {"backoff_seconds": 0, "commands": {}}
        self.configure()

    def configure(self, **settings):
        self._settings |= settings
        (self.project.location.state / "config.toml").write_text(tomli_w.dumps({"dispatcher": self._settings}))
        self.command("reload")

    def script(self, name, body, *arguments):
        command = [sys.executable, "-IS", "-c", PRELUDE + textwrap.dedent(body), str(self.out), *arguments]
        self.configure(commands=self._settings["commands"] | {name: command})

    def add_agent(self, body, name="coder", *, resume=True, **options):
        self.script(name, body)
        self.command("agent.add", name=name, **options)
        if resume:
            self.command("agent.resume")

    def file(self, title="Tidy up", **fields):
        return self.command("task.create", **{"space": "shared", "title": title, **fields})["task_id"]

    def task(self, task_id):
        return self.command("task.show", task_id=task_id)

    def jobs(self, task_id=None):
        """Oldest first."""
        return self.command("agent.jobs", limit=100, task_id=task_id)[::-1]

    def statuses(self, task_id=None):
        return [job["status"] for job in self.jobs(task_id)]

    def wait(self, task_id, status="COMPLETED"):
        """The task, once it has this status and its job is over."""
        wait_until(lambda: self.task(task_id)["status"] == status and "RUNNING" not in self.statuses(task_id))
        return self.task(task_id)

    def told(self, name):
        wait_until((self.out / name).exists)
        return (self.out / name).read_text()

    def go(self):
        (self.out / "go").touch()

    def why(self, task_id, agent="coder"):
        return self.command("agent.why", task_id=task_id)["agents"][agent]

    def pass_over(self, *task_ids, **fields):
        """Checks that a task of the lowest priority is done while these get no job."""
        self.wait(self.file("Last in line", priority="P4", **fields))
        assert [job for job in self.jobs() if job["task_id"] in task_ids] == []
