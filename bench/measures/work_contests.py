"""Twenty proxies race for a task and a resource, then drain 1,000 tasks through ten kills of the daemon.

300 claims of each kind through the proxy, in each database; then 20 proxy processes in the races and the drain.
"""

from bench.figures import Figure, duration
from bench.repository import timed
from tests.tasks.contests import Drain, race_for_task_and_resource

AGENTS = 20
ROUNDS = 50
TASKS = 1000
KILLS = 10


def run(lab):
    _, clients = _agents(lab)
    outcomes = race_for_task_and_resource(clients, ROUNDS)
    clean = outcomes.count({"won": 1, "conflict": AGENTS - 1})
    yield Figure(
        f"{AGENTS} proxies race for one task and for one resource, {ROUNDS} rounds",
        f"{clean} of {len(outcomes)} races had one winner and {AGENTS - 1} conflicts",
        "all",
        clean == 2 * ROUNDS,
        {"outcomes": [dict(each) for each in outcomes]},
    )
    for client in clients:
        client.close()

    repository, clients = _agents(lab)
    drain = Drain(repository, clients, TASKS)
    seconds, _ = timed(drain.run, KILLS)
    faults = drain.faults()
    repository.sidecar("audit", "verify")
    yield Figure(
        f"{AGENTS} agents drain {TASKS:,} dependent tasks through {KILLS} kills",
        f"{len(drain.acknowledged):,} completed in {duration(seconds)}, {len(faults)} faults",
        "each once, after its dependencies",
        not faults,
        {"s": seconds, "faults": faults},
    )


def _agents(lab):
    repository = lab.repository({"README.md": b"Tasks\n"}, lab.no_model())
    repository.sidecar("up")
    return repository, [repository.proxy("--as", f"agent-{number}") for number in range(AGENTS)]
