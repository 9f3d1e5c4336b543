"""`sidecar notes path` and `notes edit`, and what `up` says of the folder."""

import sys
from pathlib import Path

import pytest

from tests.support.project import ON_WINDOWS, Project

APPEND = "import sys; open(sys.argv[1], 'a', newline='').write('Line' + chr(10))"
WRITER = f'"{sys.executable}" -c "{APPEND}"'


@pytest.mark.slow
def test_they_lead_to_the_notes_from_anywhere_and_leave_a_stopped_daemon_stopped(project, start, monkeypatch):
    def edit(note, editor=WRITER, **options):
        monkeypatch.setenv("VISUAL", editor)
        return project.sidecar("notes", "edit", note, **options)

    folder = Path(project.json("notes", "path")["folder"])
    assert folder == project.root / ".git/sidecar/notes"
    assert "commits it when it next starts" in edit("team/a b.md", cwd=folder / "shared").stdout
    assert project.daemon_pid() is None

    start()
    assert f"Notes: {folder}" in project.sidecar("up").stdout
    assert edit("a b.md", cwd=folder / "team").stdout == "Saved and committed team/a b.md.\n"
    assert Project(folder).git("show", "HEAD:team/a b.md") == "Line\nLine\n"

    assert ("ends in a dot" if ON_WINDOWS else "starts with a dot") in edit("../config.md", status=1).stderr
    assert "no space `taem`" in edit("taem/a.md", status=1).stderr
    assert "`no-such-editor` cannot be run" in edit("a.md", "no-such-editor -w", status=1).stderr


def test_up_and_status_each_warn_once_of_an_image_that_would_take_the_notes(project, start):
    start()
    project.write("deploy/web/Dockerfile", "COPY . .\n")

    for command in ("up", "status"):
        (warning,) = project.json(command)["problems"]
        assert "would copy the notes and tasks in .git/sidecar" in warning
