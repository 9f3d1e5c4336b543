"""Makes a sample of all that a release stores: `python -m tests.upgrade.make_sample SIDECAR FOLDER ARCHIVE`.

SIDECAR is that release's command, and FOLDER a new one whose path will be in the sample. A sample that exists stands
for the projects that people have, and is never made again.
"""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.fake_ollama import FakeOllama
from tests.support.project import Project, isolated_environment

SOURCE = "def total(prices):\n    return sum(prices)\n"
PICTURE = b"\x89PNG\r\n\x1a\n\x00plan"
PRICING = "[The total](../../../cart.py) rounds nothing.\n"
_LEFT_OUT = ("*.sample", "daemon.log", "remembered.json")


def fill(project, command):
    def sidecar(*arguments, text=""):
        done = subprocess.run([command, *arguments], cwd=project.root, input=text, stdout=subprocess.PIPE, text=True)
        done.check_returncode()
        return done.stdout

    project.write("cart.py", SOURCE)
    project.commit()
    try:
        sidecar("up", "--wait")
        sidecar("space", "add", "hr", "--private")
        sidecar("notes", "write", "hr/pay.md", text="Pay rises in May.\n")
        sidecar("notes", "write", "team/pricing.md", text=PRICING)
        sidecar("notes", "append", "team/pricing.md", text="Tax comes later.\n")
        sidecar("tasks", "create", "Count the stock", "--space", "team")
        sidecar("principal", "add", "bot", "--role", "AGENT")
        token = json.loads(sidecar("token", "create", "bot", "--json"))["token"]
        sidecar("backup", "../backup.tar.gz")
    finally:
        sidecar("down")
    (project.root.parent / "token").write_text(token)
    notes = Project(project.root / ".brain/knowledge")
    notes.write("team/draft.md", "Not committed yet.\n")
    notes.write("team/plan.png", PICTURE)


def _without_owner(member):
    if any(Path(member.name).match(pattern) for pattern in _LEFT_OUT):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(command, folder, archive):
    (folder / "home").mkdir(parents=True)
    with FakeOllama() as ollama:
        environment = isolated_environment(folder / "home", ollama.url)
        os.environ.clear()
        os.environ.update(environment)
        fill(Project.create(folder / "shop"), command)
    with tarfile.open(archive, "x:gz") as packed:
        for name in ("shop", "token", "backup.tar.gz"):
            packed.add(folder / name, name, filter=_without_owner)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
