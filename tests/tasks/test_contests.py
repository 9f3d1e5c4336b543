from tests.tasks.contests import Drain, race_for_task_and_resource


def test_a_race_has_one_winner(start):
    daemon = start()
    clients = [daemon.client() for _ in range(20)]
    assert race_for_task_and_resource(clients, 3) == [{"won": 1, "conflict": 19}] * 6


def test_a_killed_daemon_loses_no_lease_and_repeats_no_task(project):
    holder, *agents = (project.proxy("--as", f"agent-{number}") for number in range(4))
    holder.call("claim_resource", space="shared", resource_key="repo:a.py")
    drain = Drain(project, agents, 40)
    drain.run(kills=1)
    assert drain.faults() == []
    (claim,) = holder.call("list_resource_claims").json["claims"]
    assert claim["yours"] and claim["active"]
