import errno
import itertools
import os
import select
import shutil
import socket
from pathlib import Path

import pytest

from sidecar.backup import restore
from sidecar.backup.swap import Swap, finish_interrupted, swap_in
from tests.backup.archives import Commands, files_in, git, rows, write_note
from tests.support.project import ON_WINDOWS, wait_until
from tests.support.windows import has_mode_600


def use_folder(project, folder):
    project.location.make_state_folder()
    (project.location.state / "config.toml").write_text(f"knowledge.folder = '{folder}'\n")


def precious(project):
    state = project.location.state
    head = git(project.location.notes_folder, "rev-parse", "HEAD")
    return files_in(project.location.notes_folder), head, (state / "state.db").read_bytes()


def test_a_fresh_clone_gets_everything_back_byte_for_byte(original, project, cli):
    project.git("pull", "-q", str(original.root))

    said = cli("restore", original.archive)

    assert "Kept" not in said
    assert "tokens made since no longer work" in said
    assert files_in(project.location.notes_folder) == files_in(original.location.notes_folder)
    for command in (("log", "--format=raw"), ("status", "--porcelain")):
        assert git(project.location.notes_folder, *command) == git(original.location.notes_folder, *command)
    times = [(each.location.notes_folder / "team/kept.md").stat().st_mtime for each in (project, original)]
    assert times[0] == pytest.approx(times[1], abs=0.001)
    assert project.git("status", "--porcelain") == ""
    assert has_mode_600(project.location.state / "state.db")
    restores = rows(project.location.state / "state.db", "SELECT target FROM audit WHERE action = 'backup.restore'")
    assert restores == [(str(original.archive),)]


def test_a_running_daemon_is_stopped_only_for_a_restore_that_goes_ahead_and_all_that_is_replaced_is_kept(
    original, project, cli, start, ollama, tmp_path
):
    ollama.models = []
    project.git("pull", "-q", str(original.root))
    daemon = start()
    write_note(daemon, "team/newer.md", "Newer.\n")
    (tmp_path / "cut.tar.gz").write_bytes(original.archive.read_bytes()[:-200])

    assert "pass --force" in cli("restore", original.archive, fails=True)
    assert "damaged" in cli("restore", tmp_path / "cut.tar.gz", "--force", fails=True)
    assert daemon.status()["prose"]["fresh"] == 0
    said = cli("restore", original.archive, "--force")

    assert project.daemon_pid() is None
    (kept,) = (project.location.state / "replaced").iterdir()
    assert all(f"Kept what was replaced as {kept / name}\n" in said for name in ("state.db", "notes", "knowledge.git"))
    assert git(kept / "notes", "show", "HEAD:team/newer.md") == "Newer.\n"
    assert rows(kept / "state.db", "SELECT target FROM audit WHERE action = 'note.write'") == [("team/newer.md",)]
    assert files_in(project.location.notes_folder) == files_in(original.location.notes_folder)
    daemon.restart()
    assert daemon.status()["prose"]["fresh"] == 1


def test_a_damaged_database_is_replaced_alone_and_its_journal_goes_with_it(original, used, cli):
    state = used.location.state
    for name in ("state.db", "state.db-wal"):
        (state / name).write_bytes(b"damaged" * 1000)

    restored = cli.json("restore", original.archive, "--force", "--only", "state")

    assert {Path(restored["kept"][0] + suffix).read_bytes() for suffix in ("", "-wal")} == {b"damaged" * 1000}
    assert rows(state / "state.db", "SELECT title FROM tasks") == [("Count the stock",)]
    assert used.read(used.location.notes_folder / "team/newer.md") == "Written after the backup.\n"


def test_restoring_the_notes_alone_is_recorded_in_the_state_that_stays(original, used, cli):
    cli("restore", original.archive, "--force", "--only", "notes")

    actions = rows(used.location.state / "state.db", "SELECT action FROM audit ORDER BY number")
    assert actions[-2:] == [("backup.create",), ("backup.restore",)]
    assert used.read(used.location.notes_folder / "team/newer.md") == ""


def test_a_vault_elsewhere_comes_back_with_its_branches_and_keeps_its_remote(project, cli, make_project, tmp_path):
    source = make_project("upstream")
    source.write(".gitattributes", "*.md text eol=crlf\n")
    source.write("Daily/Monday.md", "One\nTwo\n")
    source.commit("Before the cut")
    source.commit()
    vault = tmp_path / "My Vault"
    git(tmp_path, "clone", "-q", "--depth=1", source.root.as_uri(), vault)
    git(vault, "branch", "draft")
    git(vault, "tag", "-am", "First", "v1")
    (vault / ".obsidian").mkdir()
    (vault / ".obsidian/app.json").write_text("{}")
    use_folder(project, vault)
    cli("backup", tmp_path / "vault.tar.gz")
    files, references = files_in(vault), git(vault, "show-ref", "--heads", "--tags")
    remote = git(vault, "remote", "get-url", "origin")
    (vault / "Daily/Monday.md").write_text("Spoilt")

    kept = cli.json("restore", tmp_path / "vault.tar.gz", "--force")["kept"]

    assert files_in(vault) == files
    assert git(vault, "show-ref", "--heads", "--tags") == references
    assert git(vault, "remote", "get-url", "origin") == remote
    assert ON_WINDOWS or remote.strip() == source.root.as_uri()
    git(vault, "fsck", "--full")
    assert Path(kept[-1]).parent == tmp_path
    assert Path(kept[-1], "Daily/Monday.md").read_text() == "Spoilt"

    plain = make_project("plain", git=False)
    Commands(plain)("restore", tmp_path / "vault.tar.gz")
    assert files_in(plain.location.notes_folder) == files_in(vault) == files


def test_a_project_with_no_notes_yet_goes_there_and_back(project, cli, make_project, tmp_path):
    project.location.make_state_folder()
    cli("backup", tmp_path / "empty.tar.gz")

    assert Commands(make_project("other")).json("restore", tmp_path / "empty.tar.gz")["backup"]["commits"] == 0


def test_a_full_disk_replaces_nothing_and_leaves_nothing(original, used, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = precious(used)
    monkeypatch.setattr(restore, "lay_out", full)

    assert "nothing was replaced" in cli("restore", original.archive, "--force", fails=True)
    assert precious(used) == before
    assert not (used.location.state / "restoring").exists()


def test_a_failure_at_any_rename_is_undone_and_a_kill_there_is_finished_later(project, monkeypatch, tmp_path):
    project.location.make_state_folder()
    state, location, rename = project.location.state, project.location, os.rename
    swaps = [Swap(state / "new" / name, state / name, state / "old" / name) for name in ("db", "notes")]
    old = {"db": "old", "db-wal": "old", "notes/a.md": "old"}

    def texts(folder):
        return {name: (folder / name).read_text() for name in old if (folder / name).exists()}

    def failing(step):
        calls = itertools.count()

        def attempt(source, target):
            if next(calls) == step:
                shutil.copytree(state, tmp_path / "at-the-kill")
                raise OSError(errno.EIO, "Input/output error")
            return rename(source, target)

        return attempt

    for step in range(5):
        shutil.rmtree(state)
        for name, text in (old | {"new/db": "new", "new/notes/a.md": "new"}).items():
            project.write(state / name, text)
        with monkeypatch.context() as patch, pytest.raises(OSError, match="Input/output"):
            patch.setattr(os, "rename", failing(step))
            swap_in(location, swaps)
        assert texts(state) == old
        assert not finish_interrupted(location)

        shutil.rmtree(state)
        (tmp_path / "at-the-kill").rename(state)
        assert finish_interrupted(location)
        assert texts(state) == {"db": "new", "notes/a.md": "new"}
        assert texts(state / "old") == old


def test_the_daemon_finishes_a_killed_restore_before_it_opens_the_state(original, project, cli, start, monkeypatch):
    def ended(*_):
        raise OSError(errno.EIO, "Ended between the plan and the first rename")

    with monkeypatch.context() as patch:
        patch.setattr("sidecar.backup.swap.flush_all", ended)
        assert "`sidecar up` finishes it" in cli("restore", original.archive, fails=True)
    assert not (project.location.state / "state.db").exists()

    daemon = start()

    assert len(daemon.client().call("list_tasks").json["tasks"]) == 1
    wait_until(lambda: daemon.status()["knowledge"]["notes"])
    assert project.read(project.location.notes_folder / "team/kept.md") == "As kept was committed.\n"


def test_a_teams_database_is_not_even_contacted(original, project, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as database:
        monkeypatch.setenv("SIDECAR_STATE_URL", f"postgresql://me:swordfish@127.0.0.1:{database.getsockname()[1]}/team")

        said = cli("restore", original.archive)

        assert select.select([database], [], [], 0)[0] == []
    assert "sidecar state move" in said
    assert "swordfish" not in said
    assert rows(project.location.state / "state.db", "SELECT title FROM tasks") == [("Count the stock",)]


def test_a_restored_state_moves_into_postgresql_and_a_backup_brings_it_out_again(
    original, project, cli, team, make_project, tmp_path
):
    team.enrol(project, "alice")
    cli("restore", original.archive)
    cli("state", "move")
    cli("down")

    summary = cli.json("backup", tmp_path / "team.tar.gz")

    alone = make_project("alone")
    Commands(alone)("restore", tmp_path / "team.tar.gz")
    assert summary["audit_fault"] is None
    assert rows(alone.location.state / "state.db", "SELECT title FROM tasks") == [("Count the stock",)]
