"""No restore gives back what was taken away."""

import shutil

import pytest

from sidecar.backup.restrictions import carry_into_team_copy
from sidecar.config.settings import LocalAgents
from sidecar.errors import SidecarError
from tests.backup.archives import rows
from tests.support.postgres import sqlite_only

pytestmark = sqlite_only


def given_rights(daemon):
    do = daemon.command
    do("space.add", key="hr")
    do("space.add", key="legal", private=True)
    for name, role in {"bot": "AGENT", "ann": "EDITOR", "root": "ADMIN", "kept": "EDITOR"}.items():
        do("principal.add", name=name, role=role)
    for name in ("ann", "kept"):
        do("principal.change", name=name, can_use_code=True, can_use_model=True, can_read_source=True)
    do("principal.change", name="root", can_read_source=True)
    do("principal.add", name="claude", role="AGENT", local=True)
    for name, space in [("ann", "hr"), ("ann", "team"), ("kept", "hr"), ("claude", "legal"), ("claude", "team")]:
        do("grant.set", name=name, space=space, flags=["all"])
    return {name: do("token.create", name=name) for name in ("ann", "kept")}


def take_rights_away(daemon, tokens):
    do = daemon.command
    do("space.change", key="hr", private=True)
    do("space.add", key="board", private=True)
    do("principal.change", name="bot", enabled=False)
    do("principal.change", name="ann", role="AGENT", can_use_code=False, can_use_model=False, can_read_source=False)
    do("principal.change", name="root", role="READER", can_read_source=False)
    do("principal.add", name="late", role="AGENT", local=True)
    do("principal.change", name="late", enabled=False)
    do("grant.set", name="ann", space="hr", flags=[])
    do("grant.set", name="ann", space="team", flags=["read"])
    do("grant.reset", name="claude", space="legal")
    do("grant.reset", name="claude", space="team")
    do("grant.set", name="claude", space="shared", flags=[])
    do("token.revoke", named=tokens["ann"]["id"])


def rights_in(state):
    tables = ("principals ORDER BY name", "spaces ORDER BY key", "grants ORDER BY principal, space")
    return [
        *(rows(state, f"SELECT * FROM {each}") for each in tables),
        rows(state, "SELECT id, revoked_at FROM tokens"),
    ]


def token_states(daemon):
    return {token["principal"]: token["state"] for token in daemon.command("token.list")}


@pytest.mark.parametrize("later_state", ["the state", "the copy of a clean stop"])
def test_every_right_that_was_taken_away_stays_so_and_no_other_is_lost(project, cli, start, tmp_path, later_state):
    tokens = given_rights(daemon := start())
    cli("backup", tmp_path / "b.tar.gz")
    take_rights_away(daemon, tokens)
    daemon.stop()
    expected = rights_in(state := project.location.state / "state.db")
    if later_state != "the state":
        state.write_bytes(b"damaged" * 1000)

    said = cli("restore", tmp_path / "b.tar.gz", "--only", "state", "--force")

    assert rights_in(state) == expected
    assert "`bot` is disabled" in said and "cannot tell" not in said
    daemon.start()
    assert daemon.command("audit.verify")["fault"] is None
    assert daemon.status()["problems"] == []


@pytest.mark.parametrize("later_state", ["none", "a copy that may lag", "an unrelated state"])
def test_where_nothing_can_tell_a_token_is_dead_until_it_is_revived(project, cli, start, tmp_path, home, later_state):
    tokens = given_rights(daemon := start())
    daemon.command("agent.resume")
    cli("backup", tmp_path / "b.tar.gz")
    daemon.command("token.revoke", named=tokens["ann"]["id"])
    daemon.stop()
    (project.location.state / "state.db").unlink()
    (project.location.state / "copy-is-final").unlink()
    (project.location.state / "restricted.json").unlink()
    if later_state != "a copy that may lag":
        shutil.rmtree(home / ".local/share/sidecar/copies")
    if later_state == "an unrelated state":
        daemon.start()

    said = cli("restore", tmp_path / "b.tar.gz", "--only", "state", "--force")
    daemon.restart()

    assert "cannot tell" in said and "sidecar token revive ID" in said and "sidecar grant set claude legal read" in said
    assert token_states(daemon) == {"ann": "revoked" if "copy" in later_state else "suspended", "kept": "suspended"}
    assert daemon.command("agent.list")["paused"]
    assert daemon.command("grant.list", name="claude", space="legal") == []
    with pytest.raises(SidecarError, match="suspended"):
        daemon.command("token.rotate", named=tokens["kept"]["id"])
    daemon.command("token.revive", named=tokens["kept"]["id"])
    daemon.command("token.revoke", named=tokens["ann"]["id"])
    with pytest.raises(SidecarError, match="final"):
        daemon.command("token.revive", named=tokens["ann"]["id"])
    assert token_states(daemon) == {"ann": "revoked", "kept": "active"}


def test_work_that_was_stopped_does_not_run_again(project, cli, start, tmp_path):
    do = (daemon := start()).command
    for name in ("removed", "disabled", "kept"):
        do("agent.add", name=name, worker="ollama", capabilities=["none"])
    ids = {}
    for title in ("cancelled", "claimed", "edited", "kept"):
        mode = {"execution_mode": "APPROVAL"} if title == "edited" else {}
        ids[title] = do("task.create", space="team", title=title, required_capabilities=["x"], **mode)["task_id"]
    do("task.approve", task_id=ids["edited"])
    daemon.client().call("claim_task", task_id=ids["claimed"])
    do("agent.resume")
    cli("backup", tmp_path / "b.tar.gz")
    do("agent.pause")
    do("agent.remove", name="removed")
    do("agent.change", name="disabled", enabled=False)
    for title in ("cancelled", "claimed"):
        do("task.update", task_id=ids[title], status="CANCELLED")
    do("task.update", task_id=ids["edited"], description="Leave the data alone.")

    cli("restore", tmp_path / "b.tar.gz", "--force")
    daemon.restart()

    overview = do("agent.list")
    assert overview["paused"]
    assert {agent["name"]: agent["enabled"] for agent in overview["agents"]} == {"disabled": False, "kept": True}
    assert rows(project.location.state / "state.db", "SELECT title, status, approved_by FROM tasks") == [
        ("cancelled", "BLOCKED", None),
        ("claimed", "BLOCKED", None),
        ("edited", "AWAITING_APPROVAL", None),
        ("kept", "READY", None),
    ]
    assert do("task.update", task_id=ids["claimed"], status="READY")["status"] == "READY"


def test_a_teams_state_that_moves_back_gives_back_nothing_that_this_checkout_took_away(project, start, tmp_path):
    tokens = given_rights(daemon := start())
    daemon.stop()
    state = project.location.state / "state.db"
    earlier, team = (shutil.copy(state, tmp_path / name) for name in ("earlier.db", "team.db"))
    daemon.start()
    take_rights_away(daemon, tokens)
    daemon.stop()

    assert carry_into_team_copy(state, earlier, LocalAgents.PROPOSE) == []
    assert "`bot` is disabled" in carry_into_team_copy(team, state, LocalAgents.PROPOSE)[0]
    assert rights_in(team) == rights_in(state)
