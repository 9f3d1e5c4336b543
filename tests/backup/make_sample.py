"""Makes a sample of today's archive format: `python -m tests.backup.make_sample FOLDER`, where FOLDER is a new one.

Run it once for each new format. A sample that exists stands for the backups that people have, and is never made again.
"""

import os
import sys
from pathlib import Path

from sidecar.backup.format import FORMAT
from tests.backup.archives import Commands, write_note
from tests.support.fake_ollama import FakeOllama
from tests.support.in_process import InProcessDaemon
from tests.support.project import Project, isolated_environment, wait_until

SOURCE = "def total(prices):\n    return sum(prices)\n"


def sample(number):
    return Path(__file__).with_name(f"format-{number}.tar.gz")


def fill(project):
    """Leaves it stopped, with prose, a task, committed notes and uncommitted files."""
    project.write("cart.py", SOURCE)
    project.commit()
    daemon = InProcessDaemon(project)
    daemon.start()
    try:
        for name in ("kept", "edited", "deleted"):
            write_note(daemon, f"team/{name}.md", f"As {name} was committed.\n")
        daemon.client().call("create_task", space="team", title="Count the stock")
        wait_until(lambda: "prose: fresh" in project.brain("cart.py"), 120)
    finally:
        daemon.stop()
    project.write(project.location.notes_folder / "team/edited.md", b"Edited\r\non disk\r\n")
    (project.location.notes_folder / "team/deleted.md").unlink()
    (project.location.notes_folder / "latest").symlink_to("team/kept.md")


def main(folder):
    folder.mkdir()
    with FakeOllama() as ollama:
        environment = isolated_environment(folder, ollama.url)
        os.environ.clear()
        os.environ.update(environment)
        project = Project.create(folder / "shop")
        fill(project)
        Commands(project)("backup", sample(FORMAT))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
