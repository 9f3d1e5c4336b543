import time
from datetime import datetime

import pytest

from sidecar.dispatch.jobs import JobRecords
from sidecar.dispatch.match import Matcher
from sidecar.errors import SidecarError
from sidecar.store.state.database import State, StateUnavailable
from tests.dispatch.crew import WAITS, Crew
from tests.support.project import is_alive, wait_until

FAILS = "sys.exit('no luck')"


@pytest.fixture
def crew(start, tmp_path):
    """With no commit, a job needs no worktree, which would take most of its time."""
    return Crew(start(set_up=False), tmp_path)


def test_it_is_paused_until_resumed_and_remembers_either_over_a_restart(crew):
    crew.hire("print('done')", resume=False)
    first = crew.file()
    crew.daemon.restart()
    assert crew.command("agent.list")["paused"]
    assert crew.jobs() == []

    crew.command("agent.resume")
    crew.wait(first)
    crew.daemon.restart()
    assert not crew.command("agent.list")["paused"]

    crew.command("agent.pause")
    crew.daemon.restart()
    assert "paused" in crew.command("agent.why", task_id=crew.file())["holds"][0]
    assert len(crew.jobs()) == 1


def test_tasks_go_by_priority_after_their_dependencies_and_through_the_review_gate(crew):
    low = crew.file(priority="P4", execution_mode="REVIEW")
    after_review = crew.file(priority="P1", dependencies=[low])
    high = crew.file(priority="P2")
    crew.hire("print(TASK)")

    crew.wait(low, "AWAITING_REVIEW")
    assert [job["task_id"] for job in crew.jobs()] == [high, low]
    crew.command("task.review", task_id=low, decision="reject", rework=True, note="Mention the tax.")
    assert "Mention the tax." in crew.wait(low, "AWAITING_REVIEW")["result"]
    crew.command("task.review", task_id=low, decision="accept")
    assert crew.wait(after_review)["worked_by"] == "coder"


def test_a_task_goes_only_to_an_agent_that_fits_it(crew):
    crew.command("space.add", key="hr", private=True)
    unfit = {
        "never dispatched": crew.file(action_class="DEPLOY"),
        "INFRASTRUCTURE is never": crew.file(action_class="INFRASTRUCTURE"),
        "meant for `claude-code`": crew.file(preferred_agent="claude-code"),
        "capability `rust`": crew.file(required_capabilities=["python", "rust"]),
        "in `hr`": crew.file(space="hr"),
    }
    for task_id in list(unfit.values())[:2]:
        assert crew.command("task.approve", task_id=task_id)["runnable"]
    crew.hire("print('done')", capabilities=["Python,go"])

    crew.pass_over(*unfit.values(), preferred_agent="CODER", required_capabilities=["PYTHON"])
    for reason, task_id in unfit.items():
        assert reason in crew.why(task_id)
    crew.command("grant.set", name="coder", space="hr", flags=["all"])
    crew.wait(unfit["in `hr`"])


def test_jobs_run_side_by_side_up_to_the_concurrency_and_renew_their_claims(crew):
    crew.configure(heartbeat_seconds=0.05)
    tasks = [crew.file() for _ in range(3)]
    crew.hire(WAITS, concurrency=2)
    crew.told(tasks[0])
    crew.told(tasks[1])

    first_lease = crew.task(tasks[0])["lease_until"]
    wait_until(lambda: crew.task(tasks[0])["lease_until"] > first_lease)
    wait_until(lambda: crew.jobs()[0]["heartbeat_at"] > crew.jobs()[0]["started_at"])
    assert crew.command("agent.show", agent_name="coder")["running_tasks"] == tasks[:2]

    crew.command("agent.change", name="coder", enabled=False)
    crew.go()
    crew.wait(tasks[0])
    crew.wait(tasks[1])
    assert crew.jobs(tasks[2]) == []


@pytest.mark.parametrize("cause", ["cancel", "force-release", "revoke", "pause now", "stop"])
def test_the_work_stops_when_its_claim_ends(crew, cause):
    crew.project.commit()
    crew.configure(backoff_seconds=600)
    task_id = crew.file()
    crew.hire(WAITS)
    pid = int(crew.told(task_id))

    if cause == "cancel":
        crew.command("task.update", task_id=task_id, status="CANCELLED")
    elif cause == "force-release":
        crew.command("task.release", task_id=task_id)
    elif cause == "revoke":
        crew.command("principal.change", name="coder", enabled=False)
    else:
        crew.command("agent.pause", now=cause == "pause now")
    if cause == "stop":
        crew.daemon.restart()

    crew.wait(task_id, "CANCELLED" if cause == "cancel" else "READY")
    assert crew.statuses() == ["STOPPED"]
    assert not is_alive(pid)
    assert len(crew.project.git("worktree", "list").splitlines()) == 1


def test_a_task_is_tried_three_times_with_a_growing_wait_and_afresh_once_reopened(crew):
    crew.configure(backoff_seconds=0.1)
    task_id = crew.file()
    crew.hire(FAILS)

    assert "exited with status 1:\nno luck" in crew.wait(task_id, "FAILED")["reason"]
    jobs = crew.jobs()
    assert [job["attempt"] for job in jobs] == [1, 2, 3]
    waits = [datetime.fromisoformat(job["retry_at"]) - datetime.fromisoformat(job["ended_at"]) for job in jobs[:2]]
    assert [wait.total_seconds() for wait in waits] == pytest.approx([0.1, 0.2], abs=0.01)
    assert jobs[1]["started_at"] >= jobs[0]["retry_at"]
    assert jobs[2]["started_at"] >= jobs[1]["retry_at"]

    crew.script("coder", "print('done')")
    crew.command("task.update", task_id=task_id, status="READY")
    crew.wait(task_id)
    assert crew.jobs()[-1]["attempt"] == 1
    assert crew.command("agent.show", agent_name="coder")["failures"] == 0


def test_the_breaker_stops_one_agent_until_a_resume(crew):
    crew.configure(breaker_failures=2)
    task_id = crew.file(preferred_agent="coder")
    crew.hire(FAILS)
    wait_until(lambda: crew.statuses() == ["FAILED", "FAILED"])
    crew.hire("print('done')", "other", resume=False)
    crew.script("coder", "print('done')")
    crew.daemon.restart()

    crew.wait(crew.file())
    assert crew.command("agent.show", agent_name="coder")["state"] == "tripped"
    assert any("2 jobs failed in a row" in problem for problem in crew.daemon.status()["problems"])
    assert len(crew.jobs(task_id)) == 2

    crew.command("agent.resume")
    crew.wait(task_id)


def test_a_task_that_another_changes_as_it_is_claimed_is_not_run(crew, monkeypatch):
    client = crew.daemon.client(name="editor")
    begin = JobRecords.begin

    def meddle(records, job_id, agent, task):
        if task.title == "Raced":
            client.call("update_task", task_id=task.id, priority="P1")
        return begin(records, job_id, agent, task)

    monkeypatch.setattr(JobRecords, "begin", meddle)
    task_id = crew.file("Raced")
    crew.hire("print('done')")

    crew.pass_over(task_id)
    assert crew.task(task_id)["status"] == "READY"


def test_a_job_whose_end_cannot_be_written_is_settled_later(crew, monkeypatch):
    end = JobRecords.end

    def fail_once(*_):
        monkeypatch.setattr(JobRecords, "end", end)
        raise StateUnavailable("The disk is full.")

    monkeypatch.setattr(JobRecords, "end", fail_once)
    crew.hire("print('done')")

    crew.wait(crew.file())
    assert crew.statuses() == ["SUCCEEDED"]


def test_an_idle_dispatcher_neither_searches_nor_writes(crew, monkeypatch):
    crew.configure(heartbeat_seconds=0.01)
    crew.hire("print('done')")
    crew.pass_over(crew.file(preferred_agent="nobody"))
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
    crew.wait(crew.file())
    assert calls


def test_an_agent_is_never_more_than_a_local_agent(crew):
    crew.command("principal.add", name="boss", role="ADMIN")
    for name in ("owner", "Boss"):
        with pytest.raises(SidecarError, match="not a local AGENT"):
            crew.command("agent.add", name=name, worker="ollama")

    crew.command("agent.add", name="ollama")
    with pytest.raises(SidecarError, match="cannot be ADMIN"):
        crew.command("principal.change", name="ollama", role="ADMIN")


def test_a_job_keeps_its_claim_while_the_machine_sleeps(crew, monkeypatch):
    slept = []
    make = State.__init__
    monkeypatch.setattr(State, "__init__", lambda state, path, *_: make(state, path, lambda: time.time() + sum(slept)))
    crew.daemon.restart()
    task_id = crew.file()
    crew.hire(WAITS)
    crew.told(task_id)

    slept.append(3600)
    assert crew.task(task_id)["status"] == "CLAIMED"
    crew.go()
    crew.wait(task_id)
    assert crew.statuses() == ["SUCCEEDED"]
