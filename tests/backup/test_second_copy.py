"""The second copy in the user's data folder, and the new clone that gets it back."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sidecar.backup.second_copy.folders import all_copies, copies_folder, take_notice
from sidecar.backup.second_copy.recover import recover
from sidecar.cli import projects
from sidecar.files import stamp_of
from sidecar.git.identity import Identity, plain_address
from sidecar.system.in_use import remove_tree
from tests.backup.archives import PICTURE, Commands, git, rows, write_note
from tests.notes.notebook import GITHUB_TOKEN
from tests.support.postgres import sqlite_only
from tests.support.project import Project, paths_below, wait_until
from tests.support.windows import is_private

pytestmark = sqlite_only


@pytest.fixture
def clone(make_project, tmp_path):
    upstream = make_project("upstream")
    for number in (1, 2):
        upstream.write("cart.py", f"TOTAL = {number}\n")
        upstream.commit()

    def make(name, *options):
        git(tmp_path, "clone", "-q", *options, f"file://{upstream.root}", name)
        return Project(tmp_path / name)

    return make


@pytest.fixture
def up(start):
    """Starts a daemon as its process does, and keeps what `up` would say."""

    def run(where):
        where.location.make_state_folder()
        recover(where.location)
        notice = " ".join(take_notice(where.location))
        daemon = start(where)
        daemon.notice = notice
        return daemon

    return run


def fill(daemon, name="plan"):
    write_note(daemon, f"team/{name}.md", f"The {name}.\n")
    daemon.command("task.create", space="team", title=name)
    return daemon


def held_by(daemon):
    notes = daemon.project.location.notes_folder
    daemon.command("notes.list")
    titles = [title for (title,) in rows(daemon.project.location.state / "state.db", "SELECT title FROM tasks")]
    return sorted(path.stem for path in notes.rglob("*.md")), sorted(titles)


def in_copy(folder):
    if not ((folder / "state.db").exists() and (folder / "knowledge.git/refs/heads/main").exists()):
        return None
    notes = git(folder / "knowledge.git", "ls-tree", "-r", "--name-only", "main").split()
    titles = rows(shutil.copy(folder / "state.db", Path.home() / "look.db"), "SELECT title FROM tasks")
    return sorted(Path(note).stem for note in notes), sorted(title for (title,) in titles)


def copy_of(daemon):
    return Path(wait_until(lambda: daemon.status()["second_copy"]))


def test_a_clone_deleted_under_its_daemon_is_whole_again_at_the_next_up(clone, make_project):
    first = clone("shop")
    try:
        first.sidecar("up")
        first.sidecar("notes", "write", "team/plan.md", "--file", str(first.write("plan.txt", "The plan.\n")))
        first.sidecar("tasks", "create", "Count the stock")
        remove_tree(first.root)
        again = clone("shop")

        assert "Restored 1 note and 1 task" in again.sidecar("up").stdout
        assert "The plan." in again.sidecar("notes", "show", "team/plan.md").stdout
        assert "Count the stock" in again.sidecar("tasks", "list").stdout
        (listed,) = again.json("projects", "list", cwd=Path.home())
        assert (listed["path"], listed["running"], listed["checkout"]) == (str(again.root), True, "present")
    finally:
        first.close()


def test_it_follows_each_change_is_private_and_rests_when_idle(project, start):
    daemon = fill(start())
    folder = copy_of(daemon)
    wait_until(lambda: in_copy(folder) == (["plan"], ["plan"]))
    fill(daemon, "rota")
    wait_until(lambda: in_copy(folder) == (["plan", "rota"], ["plan", "rota"]))

    def is_at_rest():
        before = {path: stamp_of(path) for path in paths_below(folder)}
        for _ in range(3):
            daemon.configure("")
        return before == {path: stamp_of(path) for path in paths_below(folder)}

    wait_until(is_at_rest)
    assert [path for path in (copies_folder(), *paths_below(copies_folder())) if not is_private(path)] == []


def test_a_new_clone_gets_history_files_settings_and_privacy_but_no_live_token(clone, up):
    daemon = fill(up(first := clone("shop")))
    daemon.configure('access.local_agents = "read"\n')
    daemon.command("space.add", key="hr", private=True)
    daemon.command("principal.add", name="bot", role="AGENT")
    daemon.command("token.create", name="bot")
    first.write(first.location.notes_folder / "team/plan.png", PICTURE)
    first.write(first.location.notes_folder / "team/held.md", f"The token is {GITHUB_TOKEN}.\n")
    history = git(first.location.notes_folder, "log", "--format=%H")
    daemon.stop()
    remove_tree(first.root)
    second = clone("elsewhere", "--depth=1")
    second.location.make_state_folder()
    second.write(second.location.notes_folder / "team/early.md", "Saved before the first start.\n")

    daemon = up(second)

    assert held_by(daemon) == (["early", "held", "plan"], ["plan"])
    assert "Restored 1 note and 1 task" in daemon.notice
    assert git(second.location.notes_folder, "log", "--format=%H").endswith(history)
    assert (second.location.notes_folder / "team/plan.png").read_bytes() == PICTURE
    assert daemon.status()["settings"]["access.local_agents"]["value"] == "read"
    assert daemon.command("space.show", key="hr")["private"]
    assert [token["state"] for token in daemon.command("token.list")] == ["suspended"]
    assert "sidecar token revive" in daemon.notice
    assert len(all_copies()) == 1


def test_no_other_checkout_takes_or_overwrites_a_copy(clone, make_project, up, tmp_path):
    daemon = fill(up(first := clone("shop")))
    folder = copy_of(daemon)
    daemon.stop()
    beside = up(clone("beside"))
    twin = fill(up(Project(shutil.copytree(first.root, tmp_path / "twin", symlinks=True))), "twin")
    remove_tree(first.root)
    fork = clone("fork")
    fork.git("remote", "set-url", "origin", "https://example.com/someone/shop")
    others = [beside, up(fork), up(make_project("shop"))]

    assert [held_by(each) for each in others] == [([], [])] * 3
    assert held_by(twin) == (["plan", "twin"], ["plan", "twin"])
    for each in (*others, twin):
        each.stop()
    assert in_copy(folder) == (["plan"], ["plan"])
    assert held_by(up(clone("again"))) == (["plan"], ["plan"])


@pytest.mark.parametrize(("was_in_git", "is_in_git"), [(True, True), (True, False), (False, True), (False, False)])
def test_another_project_in_the_folder_starts_afresh_and_hears_of_the_copy(make_project, up, was_in_git, is_in_git):
    project = make_project("shop", git=was_in_git)
    daemon = fill(up(project))
    folder = copy_of(daemon)
    daemon.stop()
    for path in project.root.iterdir():
        remove_tree(path) if path.is_dir() else path.unlink()
    if is_in_git:
        project.git("init", "-q")

    daemon = up(Project(project.root))

    assert held_by(daemon) == ([], [])
    assert f"`sidecar restore {folder.as_posix()} --force`" in daemon.notice
    assert in_copy(folder) == (["plan"], ["plan"])


def test_a_checkout_that_moves_keeps_its_copy_and_one_that_returns_loses_nothing(clone, up, tmp_path):
    daemon = fill(up(first := clone("shop")))
    folder = copy_of(daemon)
    daemon.stop()
    daemon = up(moved := Project(first.root.rename(tmp_path / "drive")))
    assert copy_of(daemon) == folder
    daemon.stop()
    away = moved.root.rename(tmp_path / "unmounted")
    meanwhile = fill(up(clone("meanwhile")), "rota")
    away.rename(moved.root)
    returned = fill(up(moved), "later")

    folders = [copy_of(each) for each in (meanwhile, returned)]
    for each in (meanwhile, returned):
        each.stop()
    assert list(map(in_copy, folders)) == [(["plan", "rota"],) * 2, (["later", "plan"],) * 2]


@pytest.mark.parametrize(
    ("lost", "options"),
    [
        (["state.db"], "--only state --force"),
        (["knowledge.git", "notes"], "--only notes --force"),
        (["state.db", "knowledge.git", "notes"], "--force"),
    ],
)
def test_a_loss_never_reaches_the_copy_which_restore_then_takes(project, start, lost, options):
    daemon = fill(start())
    folder = copy_of(daemon)
    daemon.stop()
    for path in (project.location.state / name for name in lost):
        remove_tree(path) if path.is_dir() else path.unlink()

    daemon.start()
    wait_until(
        lambda: any(f"`sidecar restore {folder.as_posix()} {options}`" in line for line in daemon.status()["problems"])
    )
    Commands(project)("restore", folder, *options.split())
    daemon.restart()

    assert held_by(daemon) == in_copy(folder) == (["plan"], ["plan"])


def test_a_damaged_state_in_the_copy_does_not_cost_the_notes(clone, up):
    daemon = fill(up(first := clone("shop")))
    folder = copy_of(daemon)
    daemon.stop()
    remove_tree(first.root)
    (folder / "state.db").write_bytes(b"damaged" * 1000)

    daemon = up(clone("shop"))

    assert held_by(daemon) == (["plan"], [])
    assert "could not be brought back" in daemon.notice


def test_a_vault_that_outlived_the_clone_is_left_as_it_is(clone, up, tmp_path):
    (first := clone("shop")).location.make_state_folder()
    (first.location.state / "config.toml").write_text(f"knowledge.folder = '{tmp_path}/vault'\n")
    fill(up(first)).stop()
    remove_tree(first.root)
    (tmp_path / "vault/team/newer.md").write_text("Newer.\n")

    daemon = up(clone("shop"))

    assert "Restored 1 task" in daemon.notice
    assert sorted(path.name for path in (tmp_path / "vault/team").iterdir()) == ["newer.md", "plan.md"]


def test_a_data_folder_that_cannot_be_written_is_a_line_in_status(start):
    copies_folder().parent.mkdir(parents=True)
    copies_folder().touch()
    daemon = fill(start())

    wait_until(lambda: any("The second copy" in line for line in daemon.status()["problems"]))
    copies_folder().unlink()
    daemon.stop()

    assert [in_copy(copy.folder) for copy in all_copies()] == [(["plan"], ["plan"])]


def test_forget_deletes_only_a_copy_that_is_named_and_not_in_use(project, start):
    daemon = fill(start())
    folder = copy_of(daemon)

    def run(*arguments):
        return CliRunner().invoke(projects.app, arguments)

    assert "sidecar down" in str(run("forget", folder.name).exception)
    daemon.stop()
    assert all("no copy of" in str(run("forget", name).exception) for name in ("", "..", "*"))
    assert json.loads(run("list", "--json").stdout)[0]["bytes"] > 0
    assert run("forget", str(project.root)).exit_code == 0
    assert not folder.exists()


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Team/Shop.git",
        "example.com:team/shop",
        "ssh://git@example.com:2222/team/shop.git/",
        "https://ann:p@ss@EXAMPLE.com/team/shop.git",
        "git+ssh://example.com/team/shop",
    ],
)
def test_every_spelling_of_an_origin_is_one_address(url, tmp_path):
    assert plain_address(url, tmp_path) == "example.com/team/shop"
    assert plain_address("../up/.git", tmp_path / "shop") == plain_address(f"file://{tmp_path}/up", tmp_path)


@pytest.mark.parametrize(
    ("one", "other", "at_same_path", "is_same"),
    [
        (("o", ("a", "b")), ("o", ("b",)), False, True),
        (("o", ()), ("o", ("a",)), False, True),
        (("o", ("a",)), ("o", ("b",)), True, False),
        (("o", ("a",)), ("fork", ("a",)), True, False),
        ((None, ("a",)), (None, ("a",)), True, True),
        ((None, ("a",)), (None, ("a",)), False, False),
        ((None, ()), (None, ()), True, False),
    ],
)
def test_which_checkouts_are_of_one_repository(one, other, at_same_path, is_same):
    assert Identity(*one).is_same_as(Identity(*other), at_same_path=at_same_path) is is_same
