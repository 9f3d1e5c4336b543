"""`sidecar state move`, there and back."""

import shlex
import sqlite3
from contextlib import closing

import pytest

from sidecar.api.actors import OWNER, Permission
from sidecar.config.settings import StateSettings
from sidecar.errors import Conflict, SidecarError
from sidecar.store.state import copy as copying
from sidecar.store.state.tables import metadata
from sidecar.team.membership import state_for
from tests.support.command_line import run_line
from tests.support.postgres import PASSWORD, in_the_first_run, query
from tests.support.team import connected
from tests.tasks.world import WorkWorld

pytestmark = in_the_first_run


@pytest.fixture
def alone(project, team, new_database, monkeypatch):
    """A checkout with a used state.db. It gives a task that the owner made, and the token of a claim on it."""
    monkeypatch.setenv("SIDECAR_STATE_PROJECT", team.project)
    monkeypatch.setenv("SIDECAR_STATE_MEMBER", "alice@pc")
    project.location.make_state_folder()
    with closing(WorkWorld(new_database(project.location.state).parent)) as world:
        claude = world.window()
        world.admin.set_grant(OWNER, "claude", "team", ())
        task_id = world.create(description="Grüße")
        world.create(claude, dependencies=(task_id,))
        world.claim(claude, "repo:src/**")
        return task_id, world.work.task_claims.claim(claude, task_id).token


def move(project, *arguments):
    return run_line(project, shlex.join(["state", "move", *arguments]))


def rows_in(path):
    with closing(sqlite3.connect(path)) as database:
        return {name: set(database.execute(f"SELECT * FROM {name}")) for name in metadata.tables}


def test_work_goes_on_after_a_move_and_the_way_back_gives_the_same_rows(project, team, alone, monkeypatch):
    task_id, token = alone
    database, settings = project.location.state / "state.db", project.location.state / "config.toml"
    settings.write_text("# Mine\n[tasks]\n")
    before = rows_in(database)

    said = move(project, "--url", team.server.url)
    assert "Moved 2 tasks, 1 claim" in said
    assert PASSWORD not in said
    assert (rows_in(database), settings.stat().st_mode & 0o777) == (before, 0o600)
    move(project, "--back")
    assert rows_in(database) == rows_in(database.with_name("state.db.before-1")) == before
    assert settings.read_text().startswith("# Mine\n")
    assert "url" not in settings.read_text()

    def her_state(path, clock):
        state = state_for(project.location, StateSettings(**team.settings("alice")["state"]))
        state.now = clock
        state.open()
        state.wait_for_first_attempt()
        return state

    bob = team.member("bob")
    monkeypatch.setattr("tests.access.conftest.state_at", her_state)
    alice = team.enter_context(closing(WorkWorld(project.root)))
    claude = alice.window()
    assert (alice.task(task_id).owner_vouched, bob.task(task_id).owner_vouched) == (True, False)
    assert [world.access.allows(world.local(), Permission.READ, "team") for world in (alice, bob)] == [False, True]
    assert alice.work.task_claims.complete(claude, task_id, token).status == "COMPLETED"
    assert bob.task(bob.create()).status == "READY"
    assert bob.audit_query.verify(OWNER).fault is None


def test_the_second_teammate_moves_nothing_and_is_warned_of_a_space_that_was_private(project, team, alone, start):
    team.member("bob").create()
    with pytest.raises(Conflict, match=r"has data already.*to join it"):
        move(project, "--url", team.server.url)
    assert team.sql("SELECT count(*) FROM tasks") == [(1,)]
    assert not (project.location.state / "config.toml").exists()

    query(project.location.state / "state.db", "UPDATE spaces SET private = 1 WHERE key = 'tools'")
    team.enrol(project, "alice")
    daemon = connected(start(set_up=False))
    (warning,) = daemon.command("state.show")["problems"]
    assert "`sidecar space set tools --private`" in warning
    with pytest.raises(SidecarError, match="authentication failed"):
        move(project, "--back", "--url", team.server.url.replace(PASSWORD, "wrong"))
    daemon.command("space.change", key="tools", private=True)
    assert daemon.command("state.show")["problems"] == []


def test_a_copy_that_differs_is_undone(project, team, alone, monkeypatch):
    copy = copying.copy_table

    def spoiling(table, source, target, translation):
        if table.name == "claims":
            target.exec_driver_sql("ALTER TABLE claims ALTER lease_until TYPE real")
        return copy(table, source, target, translation)

    monkeypatch.setattr(copying, "copy_table", spoiling)
    with pytest.raises(SidecarError, match="`claims` differs"):
        move(project, "--url", team.server.url)
    assert team.sql("SELECT current_schema()") == [(None,)]


def test_a_daemon_begins_no_empty_project_while_there_is_state_to_move(project, team, alone):
    with closing(state_for(project.location, StateSettings(**team.settings("alice")["state"]))) as state:
        state.open()
        state.wait_for_first_attempt()
        assert "run `sidecar state move`" in state.problem
    assert team.sql("SELECT current_schema()") == [(None,)]
