"""Teammates' daemons around one bare repository."""

import pytest

from tests.notes.notebook import DaemonNotes
from tests.support.project import Project


class Teammate(DaemonNotes):
    def sync(self, **allowed):
        return self.daemon.command("notes.sync", **allowed)

    def sync_status(self):
        return self.daemon.status()["sync"]

    def text(self, path):
        return self.get(path)["content"]

    def edit(self, path, old, new):
        return self.change("edit_document", path, old_text=old, new_text=new)["commit"]

    def append(self, path, text):
        return self.change("append_document", path, text=text)["commit"]

    def inbox(self):
        return self.daemon.command("proposals.list", status="pending")

    def decide(self, verb, proposal):
        return self.daemon.command(f"proposals.{verb}", key=proposal["proposal_id"], reason="So be it")

    def head(self):
        return self.log("%H")[0]


class SharedRemote:
    def __init__(self, folder, make_project, start):
        self._make_project = make_project
        self._start = start
        self.remote = Project.create(folder / "notes.git", git=False)
        self.remote.git("init", "-q", "--bare", "--initial-branch=master")

    def join(self, name, settings="", remote=None, ready=lambda daemon: daemon):
        project = self._make_project(name)
        project.location.make_state_folder()
        text = f"[knowledge]\nremote = '{remote or self.remote.root}'\n{settings}\n"
        (project.location.state / "config.toml").write_text(text)
        return Teammate(ready(self._start(project)), project.location.notes_folder)

    def clone(self):
        """Someone who uses plain git."""
        self.remote.git("clone", "-q", "--branch=main", ".", "../clone")
        return Project(self.remote.root.parent / "clone")


def hand_over(giver, taker):
    giver.sync()
    taker.sync()


def meet(first, second):
    """Afterwards both have the same notes. `first` pushes first, so `second` makes the merge."""
    hand_over(first, second)
    first.sync()


@pytest.fixture
def origin(tmp_path, make_project, start):
    return SharedRemote(tmp_path, make_project, start)


@pytest.fixture
def ann(origin, by_hand):
    return origin.join("ann")


@pytest.fixture
def bob(origin, by_hand):
    return origin.join("bob")
