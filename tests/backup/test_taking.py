import errno
import itertools
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from sidecar.backup import create
from sidecar.store.state.database import State
from tests.backup.archives import BYTES_NAME, Commands, git, members_of, rows
from tests.support.project import wait_until
from tests.support.windows import has_mode_600


def test_a_backup_amid_writes_restores_to_a_state_and_notes_that_verify_and_agree(
    cli, start, make_project, tmp_path, monkeypatch
):
    daemon = start()
    acknowledged = []
    enough = threading.Event()

    def work(client, name):
        for number in itertools.count():
            note = {"path": f"team/{name}-{number}.md", "content": "Text.\n", "commit_message": "Write"}
            if name == "proposer":
                proposal = client.call("propose_write", **note).json["proposal_id"]
                daemon.command("proposals.approve", key=proposal)
            else:
                client.call("write_document", **note).json["commit"]
            client.call("create_task", space="team", title=note["path"]).json["task_id"]
            acknowledged.append(note["path"])
            if enough.is_set():
                return

    def after_a_chance_to_write(action, seconds):
        def delayed(*arguments):
            threading.Event().wait(seconds)
            return action(*arguments)

        return delayed

    monkeypatch.setattr(State, "copy_to", after_a_chance_to_write(State.copy_to, 0.2))
    monkeypatch.setattr(create, "write_pack", after_a_chance_to_write(create.write_pack, 0.1))
    with ThreadPoolExecutor(2) as pool:
        writers = [pool.submit(work, daemon.client(name=name), name) for name in ("writer", "proposer")]
        try:
            first_of_each = ("team/writer-0.md", "team/proposer-0.md")
            wait_until(lambda: all(map(acknowledged.count, first_of_each)) or any(w.done() for w in writers), 120)
            before = list(acknowledged)
            summary = cli.json("backup", tmp_path / "live.tar.gz")
        finally:
            enough.set()
        for writer in writers:
            writer.result()

    clone = make_project("elsewhere")
    Commands(clone)("restore", tmp_path / "live.tar.gz")
    notes, database = clone.location.notes_folder, clone.location.state / "state.db"
    git(notes, "fsck", "--full", "--strict")
    assert git(notes, "status", "--porcelain") == ""
    commits = set(git(notes, "rev-list", "HEAD").split())
    recorded = rows(database, "SELECT details FROM audit WHERE action IN ('note.write', 'proposal.approve')")
    assert {json.loads(details)["commit"] for (details,) in recorded} == commits
    approved = {commit for (commit,) in rows(database, "SELECT git_commit FROM proposals") if commit}
    assert approved == set(git(notes, "rev-list", "--author=proposer", "HEAD").split()) != set()
    tasks = {title for (title,) in rows(database, "SELECT title FROM tasks")}
    assert set(before) <= tasks <= set(git(notes, "ls-files").split())
    verdict = start(clone).command("audit.verify", checkpoint=summary["audit_checkpoint"])
    assert verdict["fault"] is None


def test_the_archive_is_private_and_holds_the_documented_members_and_no_settings(original):
    members = members_of(original.archive)

    assert list(members) == [
        *("sidecar-backup.json", "state.db", "history.pack", "prose.jsonl"),
        *("notes/team/edited.md", f"notes/team/{BYTES_NAME}", "notes/team/pictures/plan.png", "contents.json"),
    ]
    assert not any(b"swordfish" in data for data in members.values())
    assert has_mode_600(original.archive)
    assert [original.summary[key] for key in ("notes", "commits", "uncommitted_files", "prose")] == [2, 3, 3, 1]


def test_with_the_daemon_stopped_none_starts_nothing_is_committed_and_the_backup_is_audited(original):
    state = original.location.state

    assert original.daemon_pid() is None
    assert git(original.location.notes_folder, "rev-list", "--count", "HEAD") == "3\n"
    last = rows(state / "state.db", "SELECT action, target FROM audit ORDER BY number")[-1]
    assert last == ("backup.create", str(original.archive))
    assert not (state / "backing-up").exists()


def test_a_file_is_replaced_only_with_force_and_what_is_left_out_is_named(used, cli, tmp_path):
    target = tmp_path / "taken.tar.gz"
    target.write_text("mine")
    os.mkfifo(used.location.notes_folder / "pipe")
    used.write(used.location.notes_folder / "plugin/.git/config", "")
    used.location.index_file.write_text("not a database, but long enough to be taken for one")

    assert "exists already" in cli("backup", target, fails=True)
    assert target.read_text() == "mine"
    said = cli("backup", target, "--force")

    assert "notes/team/newer.md" in members_of(target)
    assert "pipe in the knowledge folder is not a plain file" in said
    assert "plugin/.git in the knowledge folder belongs to another git repository" in said
    assert "The prose cannot be read" in said


@pytest.mark.parametrize(
    ("target", "complaint"),
    [(".git/sidecar/notes/b.tar.gz", "cannot lie in"), ("no/b.tar.gz", "does not exist"), (".brain", "is a folder")],
)
def test_an_unfit_place_is_refused(used, cli, target, complaint):
    assert complaint in cli("backup", used.root / target, "--force", fails=True)


def test_a_full_disk_leaves_the_earlier_backup_and_nothing_else(used, cli, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    target = tmp_path / "backups" / "b.tar.gz"
    target.parent.mkdir()
    target.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)

    assert "No space left on device" in cli("backup", target, "--force", fails=True)
    assert {path.name: path.read_text() for path in target.parent.iterdir()} == {"b.tar.gz": "earlier"}
    assert not (used.location.state / "backing-up").exists()


def test_a_damaged_database_gives_no_backup(used, cli, tmp_path):
    (used.location.state / "state.db").write_bytes(b"damaged" * 1000)

    assert "is damaged" in cli("backup", tmp_path / "b.tar.gz", fails=True)
    assert not (tmp_path / "b.tar.gz").exists()


def test_a_repository_that_was_never_set_up_has_nothing_to_back_up(project, cli, tmp_path):
    assert "has stored nothing" in cli("backup", tmp_path / "b.tar.gz", fails=True)
    assert not project.location.state.exists()
