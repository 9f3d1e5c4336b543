import os
import shutil
import subprocess

import pytest

from sidecar.client.location import data_folder, locate, short_hash
from sidecar.daemon.set_up import prepare
from sidecar.errors import InvalidRequest, SidecarError
from tests.support.project import Project, wait_until


def test_worktrees_share_one_state_folder(project):
    project.commit()
    other = project.add_worktree("../sibling")
    other.write("deep/file.py", "")

    found = locate(other.root / "deep")

    assert (found.worktree, found.main, found.state) == (other.root, project.root, project.root / ".git/sidecar")


def test_outside_git_the_root_is_the_nearest_marked_folder_and_state_is_in_the_data_folder(make_project, home):
    project = make_project("plain", git=False)
    project.write("sidecar.toml", "")
    project.write("deep/file.py", "")

    found = locate(project.root / "deep")

    assert found.worktree == project.root
    assert found.state.is_relative_to(home / ".local/share/sidecar")


def test_a_folder_above_the_home_folder_is_too_wide(home):
    with pytest.raises(InvalidRequest, match="too wide"):
        locate(home.parent)


def test_a_home_folder_kept_in_git_does_not_swallow_the_projects_in_it(home):
    subprocess.run(["git", "init", "-q", home], check=True)
    (home / "project").mkdir()

    assert locate(home / "project")[:3] == (home / "project", home / "project", None)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InvalidRequest, match="nowhere does not exist"):
        locate(tmp_path / "nowhere")


def replaced(root, *, git):
    shutil.rmtree(root)
    Project.create(root, git=git).write("app.py", "")
    return root


def moved_to_another_disk(root):
    copy = shutil.copytree(root, root.with_name("moved"))
    shutil.rmtree(root)
    return copy


def cleaned_by_git(root):
    Project(root).git("init", "-q")
    Project(root).git("add", "app.py")
    Project(root).git("clean", "-ffdxq")
    return root


def emptied(root):
    subprocess.run(["find", root, "-mindepth", "1", "-delete"], check=True)
    Project(root).git("init", "-q")
    Project(root).write("app.py", "")
    return root


def moved_and_replaced(root):
    moved = root.rename(root.with_name("moved"))
    prepare(Project.create(root, git=False).location)
    return moved


FATES = {
    "renamed": (lambda root: root.rename(root.with_name("moved")), True),
    "moved to another disk": (moved_to_another_disk, True),
    "put into git and cleaned": (cleaned_by_git, True),
    "moved, with another in its place": (moved_and_replaced, True),
    "copied": (lambda root: shutil.copytree(root, root.with_name("copy")), False),
    "emptied for a repository": (emptied, False),
    "replaced": (lambda root: replaced(root, git=False), False),
    "replaced by a repository": (lambda root: replaced(root, git=True), False),
}


@pytest.mark.parametrize("fate", FATES)
def test_a_project_outside_git_keeps_its_state_and_no_other_project_gets_it(make_project, fate):
    project = make_project("plain", git=False)
    project.write("app.py", "")
    prepare(project.location)
    state = project.location.state
    change, is_same = FATES[fate]

    root = change(project.root)
    prepare(locate(root))

    assert (locate(root).state == state) is is_same
    assert locate(locate(root).notes_folder / "team").main == root
    assert (state / "set-up").exists()


@pytest.mark.parametrize("fate", [fate for fate in FATES if "in its place" not in fate and "emptied" not in fate])
def test_so_does_one_that_knows_its_state_by_its_path_alone(make_project, fate):
    project = make_project("plain", git=False)
    project.write(".brain/last-root", str(project.root))
    state = data_folder() / "projects" / short_hash(project.root)
    state.mkdir(parents=True)
    # The clock of the file system ticks every few milliseconds.
    wait_until(lambda: project.write("app.py", "").stat().st_mtime_ns > state.stat().st_mtime_ns)
    change, is_same = FATES[fate]

    assert (locate(change(project.root)).state == state) is is_same


def test_git_does_not_see_what_ties_a_project_to_its_state(make_project):
    project = make_project("plain", git=False)
    prepare(project.location)
    project.git("init", "-q")
    assert project.git("status", "--porcelain", "-uall") == "?? .brain/context.md\n?? sidecar.toml\n"


def test_a_checkout_that_cannot_be_written_has_one_state(make_project, monkeypatch):
    used, unused = make_project("used"), make_project("unused")
    prepare(used.location)
    with monkeypatch.context() as read_only:
        # Permissions do not bind root.
        read_only.setattr(os, "access", lambda path, _: ".git" not in str(path))
        with pytest.raises(SidecarError, match="holds this repository's notes and tasks, and cannot be written"):
            used.location.make_state_folder()
        apart = unused.location
        apart.make_state_folder()

    assert apart.is_state_apart
    assert unused.location == apart


def test_the_notes_of_a_submodule_belong_to_it(project, make_project):
    inner = make_project("inner")
    inner.commit()
    project.git("-c", "protocol.file.allow=always", "submodule", "add", str(inner.root), "inner")
    location = locate(project.root / "inner")
    prepare(location)

    assert locate(location.notes_folder) == location


def test_a_folder_of_notes_belongs_to_the_project_around_it(project, start):
    project.write("sidecar.toml", 'knowledge.folder = "docs/notes"')
    start()
    wait_until((project.root / "docs/notes/.git").exists)

    assert locate(project.root / "docs/notes").worktree == project.root
