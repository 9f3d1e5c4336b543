"""Notes in `.brain/knowledge` move to the state folder, whole."""

import errno
import itertools
import os
import shutil

import pytest

from sidecar.config.load import load_settings
from sidecar.daemon.set_up import prepare
from sidecar.notes.storage.exposure import placement
from sidecar.notes.storage.move_folder import move_notes
from tests.notes.notebook import DaemonNotes
from tests.support.project import Project

FORMER = ".brain/knowledge"
FILES = {"team/kept.md": "Kept\n", "team/draft.md": "Not committed\n", "team/plan.png": "\x01picture"}


class Killed(BaseException):
    pass


def lay_out_former(project, *, own_repository=False):
    location = project.location
    location.make_state_folder()
    project.write(".git/info/exclude", "# Sidecar: begin\n?*.brain\n/.brain/*\n!/.brain/context.md\n# Sidecar: end\n")
    folder = Project.create(project.root / FORMER, git=False)
    folder.git("init", "-q", *([] if own_repository else [f"--separate-git-dir={location.state}/knowledge.git"]))
    if not own_repository:
        folder.write(".git", "gitdir: ../../.git/sidecar/knowledge.git\n")
    folder.write("team/kept.md", "Kept\n")
    folder.commit("Begin")
    for path, text in FILES.items():
        folder.write(path, text)
    (folder.root / "latest").symlink_to("team/kept.md")
    return folder


def move(project):
    move_notes(project.location, load_settings(project.location, os.environ))


def assert_whole(project, place=None):
    folder = Project(place or project.location.notes_folder)
    assert {path: folder.read(path) for path in FILES} == FILES
    assert os.readlink(folder.root / "latest") == "team/kept.md"
    assert folder.git("log", "--format=%s") == "Begin\n"
    assert project.git("status", "--porcelain", "-uall", "--", f"{FORMER}*") == ""


def fail_at(step, patch, *, across):
    """Counts each change to the disk. `across` puts the state folder on another file system."""
    steps = itertools.count()

    def counted(name, original):
        def call(*paths, **options):
            if next(steps) == step:
                raise Killed
            if across and name == "rename" and len({".brain" in str(path) for path in paths}) == 2:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return original(*paths, **options)

        return call

    for name in ("rename", "replace", "mkdir", "rmdir", "unlink", "symlink", "utime"):
        patch.setattr(os, name, counted(name, getattr(os, name)))


@pytest.mark.slow
@pytest.mark.parametrize("across", [False, True])
def test_a_kill_at_any_step_loses_nothing_and_shows_git_nothing(project, monkeypatch, across):
    monkeypatch.setattr(os, "sync", lambda: None, raising=False)
    lay_out_former(project)
    for step in itertools.count():
        copy = Project(shutil.copytree(project.root, project.root.with_name(f"copy-{step}"), symlinks=True))
        with monkeypatch.context() as patch:
            fail_at(step, patch, across=across)
            try:
                move(copy)
                break
            except Killed:
                assert copy.git("status", "--porcelain") == ""
        with monkeypatch.context() as patch:
            fail_at(None, patch, across=across)
            move(copy)
        assert_whole(copy)
        assert list(copy.root.glob(".brain/*")) == list(copy.location.state.glob("notes.*")) == []
    assert_whole(copy)
    assert step > (20 if across else 3)


def test_a_folder_that_cannot_be_copied_stays_in_use_and_hidden(project, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder = lay_out_former(project)
    fail_at(None, monkeypatch, across=True)
    monkeypatch.setattr(shutil, "copyfile", full_disk)
    prepare(project.location)

    assert_whole(project, folder.root)
    found = placement(project.location, load_settings(project.location, os.environ))
    assert found.folder == folder.root
    assert "have yet to move" in found.warnings[0]


def test_a_clone_of_the_users_own_moves_with_its_git(project):
    lay_out_former(project, own_repository=True)
    prepare(project.location)

    assert_whole(project)
    assert (project.location.notes_folder / ".git").is_dir()
    assert Project(project.location.notes_folder).location == project.location


def test_notes_that_git_clean_took_come_back_in_the_new_place(by_hand, project, start):
    lay_out_former(project)
    project.git("clean", "-ffdxq")
    notes = DaemonNotes(start(set_up=False), project.location.notes_folder)

    assert notes.get("team/kept.md")["content"] == notes.disk.read("team/kept.md") == "Kept\n"
    assert not (project.root / FORMER).exists()


def test_a_file_saved_in_the_former_place_later_is_plain_to_git_and_named(project, start):
    project.commit()
    other = project.add_worktree("../other")
    lay_out_former(project)
    daemon = start()
    for each in (project, other):
        each.write(f"{FORMER}/x.md", "Mine\n")
    move(project)

    problems = " ".join(daemon.status()["problems"])
    for each in (project, other):
        assert f"?? {FORMER}/x.md" in each.git("status", "--porcelain", "-uall")
        assert f"{each.root}/{FORMER}/x.md is not among the notes" in problems


@pytest.mark.parametrize(("file", "returns"), [(".git/sidecar/config.toml", True), ("sidecar.toml", False)])
def test_a_setting_keeps_the_notes_there_but_only_the_users_own_brings_them_back(project, file, returns):
    former = lay_out_former(project).root
    setting = project.write(file, f'knowledge.folder = "{FORMER}"\n')
    prepare(project.location)
    assert_whole(project, former)

    setting.write_text("")
    prepare(project.location)
    assert_whole(project)

    setting.write_text(f'knowledge.folder = "{FORMER}"\n')
    prepare(project.location)
    assert_whole(project, former if returns else None)
    assert former.exists() is returns


def test_a_folder_that_the_code_tracks_stays_hidden_and_is_named(project):
    folder = lay_out_former(project)
    project.git("update-index", "--add", f"{FORMER}/team/kept.md")
    prepare(project.location)

    assert "draft.md" not in project.git("status", "--porcelain", "-uall")
    (warning,) = placement(project.location, load_settings(project.location, os.environ)).warnings
    assert f"{folder.root} are not in use" in warning


def test_notes_behind_a_link_stay_there_but_a_link_that_was_cloned_counts_for_nothing(project):
    def folder():
        prepare(project.location)
        return placement(project.location, load_settings(project.location, os.environ)).folder

    project.write("wiki/a.md", "Kept\n")
    (project.root / ".brain").mkdir()
    (project.root / FORMER).symlink_to("../wiki")
    assert folder() == project.location.notes_folder

    shutil.rmtree(project.location.notes_folder)
    Project(project.root / "wiki").git("init", "-q")
    assert folder() == project.root / "wiki"


@pytest.mark.parametrize("link", ["../../../cart.py", "../../../../cart.py"])
def test_a_relative_link_leads_to_the_code_from_the_former_place_and_from_the_new(notes, project, link):
    project.write("cart.py", "def total():\n    return 1\n")
    notes.write("team/a.md", f"[It]({link}) adds.\n")
    project.write("cart.py", "def total():\n    return 2\n")
    assert notes.get("team/a.md")["outdated"]
