"""Agents that race for one thing, and agents that drain a queue while the daemon is killed. `bench` runs them large."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.support.postgres import query
from tests.support.project import is_alive, wait_until


def race(clients, tool, **arguments):
    """How each call ended, counted, and the winners. Every request is sent before any answer is read."""
    numbers = [client.send("tools/call", {"name": tool, "arguments": arguments}) for client in clients]
    results = [client.result_of(number) for client, number in zip(clients, numbers, strict=True)]
    winners = [(client, result.json) for client, result in zip(clients, results, strict=True) if not result.failed]
    return Counter(result.json.get("error", "won") for result in results), winners


def race_for_task_and_resource(clients, rounds):
    """The outcomes of each race."""
    outcomes = []
    order = random.Random(rounds)
    key = {"space": "shared", "resource_key": "repo:src/**"}
    for _ in range(rounds):
        runners = order.sample(clients, len(clients))
        task_id = runners[0].call("create_task", space="shared", title="The prize").json["task_id"]
        for_resource, winners = race(runners, "claim_resource", **key)
        outcomes += [race(runners, "claim_task", task_id=task_id)[0], for_resource]
        for client, claim in winners:
            client.call("release_resource", **key, claim_token=claim["claim_token"])
    return outcomes


class Drain:
    """`needs` gives each task's dependencies, and `acknowledged` counts the completions that agents were told of."""

    def __init__(self, project, clients, tasks):
        self._project = project
        self._clients = clients
        self._over = threading.Event()
        self.acknowledged = []
        self.needs = {}
        choice = random.Random(tasks)
        for _ in range(tasks):
            needs = choice.sample(list(self.needs), min(len(self.needs), choice.randint(0, 3)))
            fields = {"dependencies": needs, "priority": choice.choice(["P1", "P2", "P3", "P4"])}
            self.needs[clients[0].call("create_task", space="shared", title="Step", **fields).json["task_id"]] = needs

    def run(self, kills):
        with ThreadPoolExecutor(len(self._clients)) as pool:
            agents = [pool.submit(self._work, client) for client in self._clients]
            try:
                for kill in range(1, kills + 1):
                    self._wait_for(len(self.needs) * kill // (kills + 1), agents)
                    self._kill()
                self._wait_for(len(self.needs), agents)
            finally:
                self._over.set()
            for agent in agents:
                agent.result()

    def faults(self):
        """What the audit log and the agents show to have gone wrong."""
        database = self._project.location.state / "state.db"
        log = query(database, "SELECT action, target FROM audit WHERE outcome = 'ok' ORDER BY number")
        completions = Counter()
        faults = []
        for action, task_id in log:
            if action == "task.claim" and not all(completions[each] for each in self.needs[task_id]):
                faults.append(f"{task_id} was claimed before its dependencies were completed")
            completions[task_id] += action == "task.complete"
        told = Counter(self.acknowledged)
        wrong = [each for each in self.needs if (completions[each], told[each]) != (1, 1)]
        return faults + [f"{each}: {completions[each]} completions, {told[each]} acknowledged" for each in wrong]

    def _wait_for(self, count, agents):
        wait_until(lambda: len(self.acknowledged) >= count or any(agent.done() for agent in agents), 300)

    def _kill(self):
        pid = self._project.daemon_pid()
        psutil.Process(pid).kill()
        wait_until(lambda: not is_alive(pid))
        wait_until(lambda: self._project.daemon_pid() not in (None, pid), 120)

    def _work(self, client):
        while not self._over.is_set():
            claim = client.call("claim_task").json
            if "error" not in claim:
                _insist(client, "complete_task", task_id=claim["task_id"], claim_token=claim["claim_token"])
                self.acknowledged.append(claim["task_id"])
            elif claim["error"] == "not_found":
                self._over.wait(0.05)
            else:
                _give_back_unanswered_claims(client)


def _give_back_unanswered_claims(client):
    for task in _insist(client, "list_tasks", status="CLAIMED")["tasks"]:
        while task["yours"] and client.call("release_task", task_id=task["task_id"], claim_token="lost").failed:
            task = {"yours": False} | _insist(client, "get_task", task_id=task["task_id"])


def _insist(client, tool, **arguments):
    """Repeats a call for as long as the daemon's death is what fails it."""

    def attempt():
        answer = client.call(tool, **arguments).json
        assert answer.get("error") in (None, "internal_error"), answer
        return "error" not in answer and answer

    return wait_until(attempt, 120)
