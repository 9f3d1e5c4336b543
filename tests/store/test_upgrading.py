"""A used state.db of each earlier revision opens whole.

`first_rows.json` has rows for every table, in the shape that it was first given. Those of the revisions up to 0004 come
from a daemon of that time. Add rows for a new table, and never change the others.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sidecar.api.actors import OWNER, Permission
from sidecar.dispatch.agents import Agents
from sidecar.dispatch.jobs import JobRecords
from sidecar.store.state.migrate import MIGRATIONS, known_revisions
from sidecar.store.state.tables import metadata
from tests.support.postgres import state_at
from tests.tasks.world import WorkWorld

FIRST_ROWS = json.loads(Path(__file__).with_name("first_rows.json").read_text())
REVISIONS = known_revisions(MIGRATIONS)
DONE, HELD = (task["id"] for task in FIRST_ROWS["tasks"])


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """By revision, a state.db that has been in use since the first, and the tables that it has."""
    folder = tmp_path_factory.mktemp("releases")
    migrations = shutil.copytree(MIGRATIONS, folder / "migrations", ignore=shutil.ignore_patterns("r0*"))
    found, filled = {}, []
    for revision in REVISIONS:
        shutil.copy(next(MIGRATIONS.glob(f"versions/r{revision}_*.py")), migrations / "versions")
        state_at(folder / "state.db", migrations=migrations).close()
        with closing(sqlite3.connect(folder / "state.db")) as database, database:
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
            for table in tables - {"alembic_version", *filled}:
                fill(database, table)
                filled.append(table)
        found[revision] = (shutil.copy(folder / "state.db", folder / revision), list(filled))
    assert set(filled) == metadata.tables.keys()
    return found


def fill(database, table):
    database.execute(f"DELETE FROM {table}")
    names = list(FIRST_ROWS[table][0])
    values = ", ".join(f":{name}" for name in names)
    database.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({values})", FIRST_ROWS[table])


def as_first_written(path, table):
    """Without `site`, which meant something else before there were teams."""
    names = [name for name in FIRST_ROWS[table][0] if name != "site"]
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute(f"SELECT {', '.join(names)} FROM {table}"))


@pytest.mark.parametrize("revision", REVISIONS[:-1])
def test_every_row_is_kept_and_tokens_leases_agents_and_the_chain_go_on(releases, revision, tmp_path):
    earlier, tables = releases[revision]
    path = shutil.copy(earlier, tmp_path / "state.db")
    with closing(WorkWorld(tmp_path)) as world:
        world.now = FIRST_ROWS["claims"][0]["claimed_at"] + 3600
        for table in tables:
            assert as_first_written(path, table) == as_first_written(earlier, table) != set(), table
        assert world.access.spaces(world.sign_in.identify("the bot's token", "mcp"), Permission.READ) == ["hr"]
        if "tasks" in tables:
            finish_the_held_work(world)
        if "agents" in tables:
            agents = Agents(world.state, world.audit, world.access, world.admin)
            agents.open()
            assert (agents.paused, list(agents.by_key)) == (False, ["coder"])
            assert [job.task_id for job in JobRecords(world.state, world.audit).listed(10)] == [DONE]
        world.create()
        assert world.audit_query.verify(OWNER, "{number}:{hash}".format(**FIRST_ROWS["audit_head"][0])).fault is None


def finish_the_held_work(world):
    claude = world.window()
    world.work.follow_proxies()
    world.now += 3600
    assert world.task(HELD).owner_vouched
    (attempt,), _ = world.work.handovers.past_of(OWNER, world.root, world.task(DONE))
    assert (attempt.ended, attempt.result) == ("completed", world.task(DONE).result)
    (claim,) = world.work.claims.on_file(world.root, "cart.py")
    assert claim.lease.is_held_by(claude)
    assert claim.lease.site == world.task(HELD).lease.site == world.state.member.site
    world.release(claude, "repo:cart.py", "the claim's token")
    assert world.work.task_claims.complete(claude, HELD, "the task's token").status == "COMPLETED"
