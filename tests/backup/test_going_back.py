"""A restore meets what has happened since its backup, outside the repository."""

import pytest

from sidecar.errors import SidecarError
from tests.backup.archives import git, rows, write_note
from tests.inbox.requester import Requester
from tests.support.fake_telegram import USER, FakeTelegram
from tests.support.postgres import sqlite_only
from tests.support.project import wait_until

pytestmark = sqlite_only


def test_revoked_tokens_stay_so_and_an_item_that_waits_again_gets_new_buttons(project, cli, start, tmp_path):
    with FakeTelegram() as telegram:
        requester = Requester(daemon := start())
        daemon.configure(f'[telegram]\ntoken = "{telegram.token}"\nuser_id = {USER}\napi_url = "{telegram.url}"\n')
        kept = requester.add_editor("ann", ["read"])
        revoked, rotated = (daemon.command("token.create", name="ann") for _ in range(2))
        message = telegram.message_with(task_id := requester.ask_approval())
        wait_until(lambda: daemon.status()["telegram"]["unsent"] == 0)
        cli("backup", tmp_path / "b.tar.gz")
        daemon.command("token.revoke", named=revoked["id"])
        daemon.command("token.rotate", named=rotated["id"], grace_seconds=3600)
        daemon.command("task.reject", task_id=task_id)
        wait_until(lambda: not message.buttons)

        said = cli("restore", tmp_path / "b.tar.gz", "--force")
        daemon.restart()

        assert "Those revoked since stay revoked" in said
        live = rows(project.location.state / "state.db", "SELECT id FROM tokens WHERE revoked_at IS NULL")
        assert live == [(kept["id"],)]
        assert daemon.command("audit.verify")["fault"] is None
        assert wait_until(lambda: telegram.messages[1:])[0].buttons
        daemon.stop()


def test_a_restore_pushes_back_nothing_that_was_purged_from_the_remote(cli, start, tmp_path):
    remote = tmp_path / "notes.git"
    git(tmp_path, "init", "-q", "--bare", remote)
    daemon = start()
    daemon.configure(f"knowledge.remote = '{remote}'\n")
    clean = write_note(daemon, "team/plan.md", "A plan.\n")["commit"]
    write_note(daemon, "team/pay.md", "Everybody's pay.\n")
    daemon.command("notes.sync")
    cli("backup", tmp_path / "b.tar.gz")

    said = cli("restore", tmp_path / "b.tar.gz", "--force", "--only", "notes")
    git(remote, "update-ref", "HEAD", clean)
    daemon.restart()

    assert "the next sync takes in the remote's newer commits" in said
    with pytest.raises(SidecarError, match="The remote has lost commits"):
        daemon.command("notes.sync")
    assert git(remote, "rev-parse", "HEAD").strip() == clean
