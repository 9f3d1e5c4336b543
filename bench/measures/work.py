"""Claiming the next of 100,000 tasks, and a resource among 1,000 live claims, through the proxy, in both databases.

300 claims of each kind through the proxy, in each database; then 20 proxy processes in the races and the drain.
"""

import sqlite3
from contextlib import closing

import tomli_w

from bench.figures import Figure, median_within, require, spread
from bench.repository import timed
from sidecar.store.state.tables import tasks
from tests.support.postgres import Postgres, programs

TASKS = 100_000
CLAIMS = 1000
RUNS = 300
SPACES = ("shared", "projects", "systems", "tools", "team")
SHAPES = ("repo:src/pkg{0}/**", "repo:lib/mod{0}.py", "repo:app/part{0}/**/*.ts", "repo:docs/**/page{0}.md")

_BY_SPACE = " ".join(f"WHEN {number} THEN '{space}'" for number, space in enumerate(SPACES))
# Filing so many would take minutes, so the row is copied: all runnable, in every space and priority.
_COPIES = f"""
WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {TASKS - 1})
INSERT INTO tasks (id, space, priority, {{kept}})
SELECT 't-' || (100000000 + n), CASE n % {len(SPACES)} {_BY_SPACE} END, 'P' || (1 + n % 4), {{kept}} FROM copies, tasks
""".format(kept=", ".join(each.name for each in tasks.c if each.name not in ("number", "id", "space", "priority")))


def run(lab):
    repository, agent = _with_one_task(lab, {})
    with closing(sqlite3.connect(repository.location.state / "state.db", timeout=30)) as database, database:
        database.execute(_COPIES)
    for measure, seconds in _claiming(agent):
        yield median_within(measure, seconds, 0.010)
    repository.close()

    if not programs():
        yield Figure("the same in PostgreSQL", "not measured: its server is not installed")
        return
    server = lab.enter(Postgres(fsync=True))
    _, agent = _with_one_task(lab, {"url": server.url, "project": "bench"})
    server.sql(f"{_COPIES}; ANALYZE tasks", "bench")
    for measure, seconds in _claiming(agent):
        yield Figure(f"{measure}, in PostgreSQL on the loopback", spread(seconds), data={"s": seconds})


def _with_one_task(lab, state):
    repository = lab.repository({"cart.py": b"class Cart:\n    pass\n"}, lab.no_model())
    repository.location.make_state_folder()
    (repository.location.state / "config.toml").write_text(tomli_w.dumps({"state": state}))
    repository.sidecar("up")
    agent = repository.proxy()
    _timed_call(agent, "create_task", space="shared", title="One of many", description="Do it well. " * 20)
    return repository, agent


def _claiming(agent):
    seconds = [_timed_call(agent, "claim_task") for _ in range(RUNS)]
    yield f"`claim_task`, the next among {TASKS:,} tasks", seconds

    keys = [SHAPES[number % len(SHAPES)].format(number) for number in range(CLAIMS + RUNS)]
    seconds = [_timed_call(agent, "claim_resource", space="shared", resource_key=key) for key in keys]
    yield f"`claim_resource` among {CLAIMS:,} live claims", seconds[CLAIMS:]


def _timed_call(agent, tool, **arguments):
    seconds, result = timed(lambda: agent.call(tool, **arguments))
    require(not result.failed, f"{tool} failed: {result.text}")
    return seconds
