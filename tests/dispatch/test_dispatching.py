import time
from datetime import datetime

import pytest

from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.match import Matcher
from sidecar.errors import SidecarError
from sidecar.store.state.database import State, StateUnavailable
from tests.dispatch.driver import WAITS, DispatchDriver
from tests.support.project import is_alive, wait_until

FAILS = "sys.exit('no luck')"


@pytest.fixture
def driver(start, tmp_path):
    """With no commit, a job needs no worktree, which would take most of its time."""
    return DispatchDriver(start(set_up=False), tmp_path)


def test_it_is_paused_until_resumed_and_remembers_either_over_a_restart(driver):
    driver.add_agent("print('done')", resume=False)
    first = driver.file()
    driver.daemon.restart()
    assert driver.command("agent.list")["paused"]
    assert driver.jobs() == []

    driver.command("agent.resume")
    driver.wait(first)
    driver.daemon.restart()
    assert not driver.command("agent.list")["paused"]

    driver.command("agent.pause")
    driver.daemon.restart()
    assert "paused" in driver.command("agent.why", task_id=driver.file())["holds"][0]
    assert len(driver.jobs()) == 1


def test_tasks_go_by_priority_after_their_dependencies_and_through_the_review_gate(driver):
    low = driver.file(priority="P4", execution_mode="REVIEW")
    after_review = driver.file(priority="P1", dependencies=[low])
    high = driver.file(priority="P2")
    driver.add_agent("print(TASK)")

    driver.wait(low, "AWAITING_REVIEW")
    assert [job["task_id"] for job in driver.jobs()] == [high, low]
    driver.command("task.review", task_id=low, decision="reject", rework=True, note="Mention the tax.")
    given = driver.wait(low, "AWAITING_REVIEW")["result"]
    assert "Mention the tax." in given and "\n> # Tidy up\n" in given
    driver.command("task.review", task_id=low, decision="accept")
    assert driver.wait(after_review)["worked_by"] == "coder"


def test_a_task_goes_only_to_an_agent_that_fits_it(driver):
    driver.command("space.add", key="hr", private=True)
    unfit = {
        "never dispatched": driver.file(action_class="DEPLOY"),
        "INFRASTRUCTURE is never": driver.file(action_class="INFRASTRUCTURE"),
        "meant for `claude-code`": driver.file(preferred_agent="claude-code"),
        "capability `rust`": driver.file(required_capabilities=["python", "rust"]),
        "in `hr`": driver.file(space="hr"),
    }
    for task_id in list(unfit.values())[:2]:
        assert driver.command("task.approve", task_id=task_id)["runnable"]
    driver.add_agent("print('done')", capabilities=["Python,go"])

    driver.pass_over(*unfit.values(), preferred_agent="CODER", required_capabilities=["PYTHON"])
    for reason, task_id in unfit.items():
        assert reason in driver.why(task_id)
    driver.command("grant.set", name="coder", space="hr", flags=["all"])
    driver.wait(unfit["in `hr`"])


def test_jobs_run_side_by_side_up_to_the_concurrency_and_renew_their_claims(driver):
    driver.configure(heartbeat_seconds=0.05)
    tasks = [driver.file() for _ in range(3)]
    driver.add_agent(WAITS, concurrency=2)
    driver.told(tasks[0])
    driver.told(tasks[1])

    first_lease = driver.task(tasks[0])["lease_until"]
    wait_until(lambda: driver.task(tasks[0])["lease_until"] > first_lease)
    wait_until(lambda: driver.jobs()[0]["heartbeat_at"] > driver.jobs()[0]["started_at"])
    assert driver.command("agent.show", agent_name="coder")["running_tasks"] == tasks[:2]

    driver.command("agent.change", name="coder", enabled=False)
    driver.go()
    driver.wait(tasks[0])
    driver.wait(tasks[1])
    assert driver.jobs(tasks[2]) == []


@pytest.mark.parametrize("cause", ["cancel", "force-release", "revoke", "pause now", "stop"])
def test_the_work_stops_when_its_claim_ends(driver, cause):
    driver.project.commit()
    driver.configure(backoff_seconds=600)
    task_id = driver.file()
    driver.add_agent(WAITS)
    pid = int(driver.told(task_id))

    if cause == "cancel":
        driver.command("task.update", task_id=task_id, status="CANCELLED")
    elif cause == "force-release":
        driver.command("task.release", task_id=task_id)
    elif cause == "revoke":
        driver.command("principal.change", name="coder", enabled=False)
    else:
        driver.command("agent.pause", now=cause == "pause now")
    if cause == "stop":
        driver.daemon.restart()

    driver.wait(task_id, "CANCELLED" if cause == "cancel" else "READY")
    assert driver.statuses() == ["STOPPED"]
    assert not is_alive(pid)
    assert len(driver.project.git("worktree", "list").splitlines()) == 1


def test_a_task_is_tried_three_times_with_a_growing_wait_and_afresh_once_reopened(driver):
    driver.configure(backoff_seconds=0.1)
    task_id = driver.file()
    driver.add_agent(FAILS)

    assert "exited with status 1:\nno luck" in driver.wait(task_id, "FAILED")["reason"]
    jobs = driver.jobs()
    assert [job["attempt"] for job in jobs] == [1, 2, 3]
    waits = [datetime.fromisoformat(job["retry_at"]) - datetime.fromisoformat(job["ended_at"]) for job in jobs[:2]]
    assert [wait.total_seconds() for wait in waits] == pytest.approx([0.1, 0.2], abs=0.01)
    assert jobs[1]["started_at"] >= jobs[0]["retry_at"]
    assert jobs[2]["started_at"] >= jobs[1]["retry_at"]

    driver.script("coder", "print('done')")
    driver.command("task.update", task_id=task_id, status="READY")
    driver.wait(task_id)
    assert driver.jobs()[-1]["attempt"] == 1
    assert driver.command("agent.show", agent_name="coder")["failures"] == 0


def test_the_breaker_stops_one_agent_until_a_resume(driver):
    driver.configure(breaker_failures=2)
    task_id = driver.file(preferred_agent="coder")
    driver.add_agent(FAILS)
    wait_until(lambda: driver.statuses() == ["FAILED", "FAILED"])
    driver.add_agent("print('done')", "other", resume=False)
    driver.script("coder", "print('done')")
    driver.daemon.restart()

    driver.wait(driver.file())
    assert driver.command("agent.show", agent_name="coder")["state"] == "tripped"
    assert any("2 jobs failed in a row" in problem for problem in driver.daemon.status()["problems"])
    assert len(driver.jobs(task_id)) == 2

    driver.command("agent.resume")
    driver.wait(task_id)


def test_a_task_that_another_changes_as_it_is_claimed_is_not_run(driver, monkeypatch):
    client = driver.daemon.client(name="editor")
    begin = JobRecords.begin

    def meddle(records, job_id, agent, task):
        if task.title == "Raced":
            client.call("update_task", task_id=task.id, priority="P1")
        return begin(records, job_id, agent, task)

    monkeypatch.setattr(JobRecords, "begin", meddle)
    task_id = driver.file("Raced")
    driver.add_agent("print('done')")

    driver.pass_over(task_id)
    assert driver.task(task_id)["status"] == "READY"


def test_a_job_whose_end_cannot_be_written_is_settled_later(driver, monkeypatch):
    end = JobRecords.end

    def fail_once(*_):
        monkeypatch.setattr(JobRecords, "end", end)
        raise StateUnavailable("The disk is full.")

    monkeypatch.setattr(JobRecords, "end", fail_once)
    driver.add_agent("print('done')")

    driver.wait(driver.file())
    assert driver.statuses() == ["SUCCEEDED"]


def test_an_idle_dispatcher_neither_searches_nor_writes(driver, monkeypatch):
    driver.configure(heartbeat_seconds=0.01)
    driver.add_agent("print('done')")
    driver.pass_over(driver.file(preferred_agent="nobody"))
    calls = []

    def count(original):
        return lambda *arguments, **options: calls.append(original) or original(*arguments, **options)

    monkeypatch.setattr(Matcher, "next_for", count(Matcher.next_for))
    monkeypatch.setattr(State, "writing", count(State.writing))

    def is_quiet():
        calls.clear()
        time.sleep(0.3)
        return not calls

    wait_until(is_quiet)
    driver.wait(driver.file())
    assert calls


def test_an_agent_is_never_more_than_a_local_agent(driver):
    driver.command("principal.add", name="boss", role="ADMIN")
    for name in ("owner", "Boss"):
        with pytest.raises(SidecarError, match="not a local AGENT"):
            driver.command("agent.add", name=name, worker="ollama")

    driver.command("agent.add", name="ollama")
    with pytest.raises(SidecarError, match="cannot be ADMIN"):
        driver.command("principal.change", name="ollama", role="ADMIN")


def test_a_job_keeps_its_claim_while_the_machine_sleeps(driver, monkeypatch):
    slept = []
    make = State.__init__
    monkeypatch.setattr(State, "__init__", lambda state, path, *_: make(state, path, lambda: time.time() + sum(slept)))
    driver.daemon.restart()
    task_id = driver.file()
    driver.add_agent(WAITS)
    driver.told(task_id)

    slept.append(3600)
    assert driver.task(task_id)["status"] == "CLAIMED"
    driver.go()
    driver.wait(task_id)
    assert driver.statuses() == ["SUCCEEDED"]
