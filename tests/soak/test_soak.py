"""A short round of the soak, and proof that each of its checks can fail. `make bench ARGS=soak` plays a long one."""

import sqlite3
from contextlib import closing

import pytest

from tests.soak import gauges
from tests.soak.agent import command
from tests.soak.apart import soak
from tests.soak.claiming import audit_faults
from tests.soak.coding import brain_faults, copy_sources, sources_of
from tests.soak.round import Cast, log_faults
from tests.soak.writing import folder_of, repository_faults
from tests.support.project import UNEXPECTED, Project, wait_until


@pytest.mark.parametrize("recursive", [False, True])
def test_nothing_acknowledged_is_lost_and_the_brains_converge_through_every_kind_of_trouble(tmp_path, recursive):
    report = soak(tmp_path, seed=1, steps=1, recursive=recursive)

    assert report["faults"] == []
    troubles = {"kill", "reconnect", "ollama down", "ollama failing", "second worktree"}
    if report["disk"] != "not tried":
        troubles |= {"full disk", "kill on full disk", "start on full disk"}
    assert report["troubles"].keys() == troubles
    assert min(report["brains"], report["note_writes"], report["task_and_claim_writes"]) > 5


def test_each_check_notices_its_own_kind_of_damage(project, start, tmp_path, monkeypatch):
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_SETTLE_SECONDS", "0")
    cast = Cast(project, seed=1)
    daemon = start()
    cast.join(lambda name: daemon.client(name=name))
    cast.agents[0].wait_for_service()
    while not (cast.promises.completed and cast.promises.areas and cast.scribes[0].commits):
        for member in cast.members:
            member.step()
    fresh = copy_sources(project, tmp_path / "fresh")
    start(fresh).stop()
    wait_until(lambda: not cast.unsettled(fresh))
    assert cast.record.faults + cast.broken_promises() + audit_faults(project) == []

    source = sources_of(fresh)[0]
    fresh.write(f".brain/files/{source}.brain", fresh.brain(source).replace("(L", "(L1"))
    assert len(brain_faults(project, fresh)) == 1

    command(project, "claim.release", resource_key=next(iter(cast.promises.areas.values())))
    cast.promises.claimed.append(cast.promises.claimed[0])
    with closing(sqlite3.connect(project.location.state / "state.db", timeout=60)) as database, database:
        database.execute("UPDATE tasks SET status = 'FAILED' WHERE status = 'COMPLETED'")
        for (guard,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            database.execute(f"DROP TRIGGER {guard}")
        database.execute("UPDATE audit SET actor = 'nobody' WHERE number = 1")
    cast.agents[0].ask("append_document", path="projects/scribe-1/0.md", text="Not its own\n", commit_message="Add")
    cast.scribes[1].commits.add("0" * 40)
    told = "\n".join(cast.broken_promises())
    expected = [
        "claim on repo:",
        "two holders",
        "completion of",
        "its notes are",
        "not in the history",
        "no audit record",
    ]
    assert [words for words in expected if words not in told] == []
    assert audit_faults(project)

    daemon.stop()
    objects = project.location.state / "knowledge.git/objects"
    for loose in objects.glob("??/*"):
        loose.unlink()
    assert "fsck" in repository_faults(folder_of(project))[0]
    assert any("not committed" in fault for fault in cast.unsettled(fresh))


def test_a_catch_all_or_a_traceback_in_the_log_is_a_fault(tmp_path):
    project = Project.create(tmp_path / "logged")
    project.write(".git/sidecar/daemon.log", f"2026 INFO Fine\n2026 ERROR {UNEXPECTED}\n2026 ERROR Odd\nTraceback\n")
    assert len(log_faults(project)) == 2


def test_a_steady_rise_is_not_flat_but_a_warm_up_and_a_spike_are():
    level = {"memory": 140_000_000, "descriptors": 36, "threads": 12, "watches": 15}
    for name, step in {"memory": 100_000, "descriptors": 0.1, "threads": 0.1, "watches": 0.1}.items():
        leak = [level | {name: level[name] + step * number} for number in range(100)]
        assert gauges.rising(leak) == [name]
        assert gauges.rising(leak[:25] + [leak[25]] * 74 + leak[-1:]) == []
