"""What was taken away stays so in a state that is new, restored, or older."""

import json
import shutil

import pytest

from sidecar.errors import SidecarError
from tests.support.command_line import run_line
from tests.support.postgres import in_the_first_run, sqlite_only
from tests.support.team import connected

NAMES = ("evil", "blind", "reader", "lim", "back")


def give(daemon):
    for name in NAMES:
        daemon.command("principal.add", name=name, role="AGENT", local=True)
    daemon.command("space.add", key="hr", private=True)
    daemon.command("grant.set", name="lim", space="hr", flags=["read"])
    daemon.command("principal.add", name="bot", role="AGENT")
    return daemon.command("token.create", name="bot")


def take_away(daemon, token):
    daemon.command("principal.change", name="evil", enabled=False)
    daemon.command("principal.change", name="blind", can_use_code=False, can_use_model=False)
    daemon.command("principal.change", name="reader", role="READER")
    for enabled in (False, True):
        daemon.command("principal.change", name="back", enabled=enabled)
    for space, flags in {"team": [], "tools": ["read"], "hr": []}.items():
        daemon.command("grant.set", name="lim", space=space, flags=flags)
    daemon.command("token.revoke", named=token["id"])


def assert_still_taken(daemon, token):
    with pytest.raises(SidecarError, match="is disabled"):
        daemon.client(name="evil")
    with pytest.raises(SidecarError, match=r"is revoked|not known"):
        daemon.client(token=token["token"])
    assert not daemon.client(name="back").call("list_spaces").failed
    blind, reader, lim = (daemon.command("principal.show", name=name) for name in ("blind", "reader", "lim"))
    assert (blind["can_use_code"], blind["can_use_model"], reader["role"]) == (False, False, "READER")
    granted = {each["space"]: each["permissions"] for each in lim["grants"] if each["source"] == "grant"}
    assert granted == {"hr": [], "team": [], "tools": ["read", "propose"]}
    assert daemon.command("space.show", key="hr")["private"]


def lose(project):
    for file in project.location.state.glob("state.db*"):
        file.unlink()


@pytest.mark.slow
@sqlite_only
@pytest.mark.parametrize("then", ["nothing", "restore", "copy"])
def test_a_lost_state_gives_nothing_back_until_the_owner_does(project, start, tmp_path, then):
    daemon, database = start(), project.location.state / "state.db"
    token = give(daemon)
    run_line(project, f"backup {tmp_path}/early.tar.gz")
    daemon.stop()
    shutil.copy(database, tmp_path / "early.db")
    daemon.start()
    take_away(daemon, token)
    daemon.stop()
    lose(project)
    if then == "restore":
        run_line(project, f"restore {tmp_path}/early.tar.gz --only state --force")
    elif then == "copy":
        shutil.copy(tmp_path / "early.db", database)
    daemon.start()
    assert_still_taken(daemon, token)

    daemon.command("principal.change", name="evil", enabled=True)
    daemon.restart()
    assert not daemon.client(name="evil").call("list_spaces").failed


@sqlite_only
def test_the_record_of_the_first_release_counts(project, start):
    project.location.make_state_folder()
    (project.location.state / "restricted.json").write_text(
        json.dumps([["evil", "AGENT", "local", False, True, True, 1]])
    )
    assert not start().command("principal.show", name="evil")["enabled"]


@in_the_first_run
def test_a_state_that_a_team_replaced_gives_nothing_back(project, start, team, monkeypatch):
    monkeypatch.setenv("SIDECAR_STATE_PROJECT", team.project)
    daemon = start()
    token = give(daemon)
    unheard = daemon.command("token.create", name="bot")
    daemon.stop()
    run_line(project, f"state move --url {team.server.url}")
    daemon.start()
    take_away(connected(daemon), token)
    daemon.stop()
    team.sql(f"UPDATE tokens SET revoked_at = 1 WHERE id = '{unheard['id']}'")
    (project.location.state / "config.toml").unlink()
    daemon.start()

    assert_still_taken(daemon, token)
    with pytest.raises(SidecarError, match="is suspended"):
        daemon.client(token=unheard["token"])
    assert "`state.url` is no longer set" in daemon.command("state.show")["problems"][0]
    daemon.command("token.revive", named=unheard["id"])
    daemon.restart()
    daemon.client(token=unheard["token"])
