"""Attempts and hand-over, with a clock that the test moves."""

import json
from dataclasses import replace

import pytest

from sidecar.api.actors import OWNER
from sidecar.api.paging import MAX_RESULT_BYTES
from sidecar.api.task_values import Mode, Priority, Status
from sidecar.api.tasks import ClaimTask, GetTask, ReviewDecision, ReviewTask
from sidecar.audit.write import Event
from sidecar.tasks.operations import TaskOperations


def take(world, actor, task_id, **terms):
    return TaskOperations(world.work).claim(world.call(actor), ClaimTask(task_id=task_id, **terms))


def show(world, actor, task_id):
    return TaskOperations(world.work).get(world.call(actor), GetTask(task_id=task_id))


def review(world, task_id, note, *, accept=False):
    decision = ReviewDecision.ACCEPT if accept else ReviewDecision.REJECT
    asked = ReviewTask(task_id=task_id, decision=decision, rework=not accept, note=note)
    world.work.decisions.decide(world.call(replace(OWNER, via="web")), asked)


def record_note(world, actor, path, action="note.write", **details):
    with world.state.writing() as connection:
        world.audit.record(connection, Event(actor, action, path, path.partition("/")[0], details))


def unfinished(world, reader):
    return {task.id: handover.how for task, handover in world.work.handovers.unfinished(reader, world.root, (), 9)[0]}


@pytest.mark.parametrize("how", ["released", "lease ran out", "taken away", "failed", "made BLOCKED", "disconnected"])
def test_however_work_is_let_go_the_next_agent_learns_how_far_it_got(world, how):
    ada, twin, bob = world.window("ada", "a"), world.window("ada", "twin"), world.window("bob", "b")
    task_id, untouched = world.create(), world.create()
    record_note(world, ada, "shared/before.md")
    world.release(ada, "repo:old.py", world.claim(ada, "repo:old.py").claim_token)
    world.now += 1
    token = take(world, ada, task_id, lease_seconds=30 if how == "lease ran out" else None).claim_token
    world.claim(ada, "repo:src/**")
    world.claim(twin, "repo:other.py")
    world.work.handovers.note_edits(ada, world.root, ["src/cart.py"])
    world.work.handovers.note_edits(twin, world.root, ["other.py"])
    record_note(world, twin, "shared/other.md")
    record_note(world, ada, "shared/draft.md")
    record_note(world, ada, "shared/tax.md", "note.move", **{"from": "shared/draft.md"})
    for note in ("Began", "Half is done"):
        world.update(ada, task_id, note=note)
    world.update(ada, task_id, priority=Priority.P1)
    world.update(OWNER, task_id, note="Mind the tax")
    assert unfinished(world, bob) == {} and show(world, bob, task_id).handover is None

    claims = world.work.task_claims
    if how == "released":
        claims.release(ada, task_id, token)
    elif how == "taken away":
        claims.force_release(OWNER, task_id)
    elif how == "failed":
        claims.fail(ada, task_id, token)
        assert unfinished(world, bob) == {}
        world.update(OWNER, task_id, Status.READY)
    elif how == "made BLOCKED":
        world.update(ada, task_id, Status.BLOCKED)
    # As a daemon that was killed, and to which no proxy comes back.
    world.restart()
    world.work.follow_proxies()
    world.now += 31
    assert unfinished(world, bob) == {task_id: how}
    seen = show(world, bob, task_id).handover
    world.now += 30
    world.work.end_due_leases()
    world.update(OWNER, task_id, Status.READY)
    for handover in (seen, take(world, bob, task_id).handover):
        assert (handover.by, handover.progress, handover.remark) == (ada.name, "Half is done", "Mind the tax")
        assert (handover.edited, handover.held, handover.notes) == (
            ("src/cart.py",),
            ("repo:src/**",),
            ("shared/tax.md",),
        )
    assert take(world, bob, untouched).handover is None


def test_a_hand_over_names_nothing_of_a_private_space(world):
    world.admin.add_space(OWNER, "hr", private=True)
    bob, owner = world.window("bob", "b"), replace(OWNER, holder="terminal")
    hidden, task_id = world.create(space="hr"), world.create()
    for each in (hidden, task_id):
        token = take(world, owner, each).claim_token
        world.claim(owner, f"layoffs-{each}", "hr")
        record_note(world, owner, "hr/layoffs.md")
        world.work.task_claims.release(owner, each, token)
    assert list(unfinished(world, bob)) == [task_id]
    assert show(world, OWNER, task_id).handover.notes == ("hr/layoffs.md",)
    assert "layoffs" not in repr((show(world, bob, task_id), take(world, bob, task_id)))


def test_every_result_and_review_is_kept_and_comes_whole_in_pages(world):
    ada, task_id = world.window("ada", "a"), world.create(execution_mode=Mode.REVIEW)
    results, notes = ['語"\n' * 20_000, "Second", "Third"], ["語" * 4000, "Nearly", "Good"]
    for number, (result, note) in enumerate(zip(results, notes, strict=True)):
        claimed = take(world, ada, task_id)
        if number:
            assert (claimed.result, claimed.feedback) == (results[number - 1], notes[number - 1])
            assert (claimed.handover.how, claimed.handover.attempts, claimed.handover.progress) == (
                "sent back",
                number,
                "",
            )
        world.update(ada, task_id, note="Working")
        world.work.task_claims.complete(ada, task_id, claimed.claim_token, result, [f"ref:{number}"])
        review(world, task_id, note, accept=note == "Good")
    task = show(world, ada, task_id)
    assert [(each.result, each.review_note) for each in task.attempts] == list(zip(results, notes, strict=True))
    assert [each.review for each in task.attempts] == ["sent back", "sent back", "accepted"]
    assert (task.feedback, task.handover, task.attempts[0].result_refs) == ("", None, ("ref:0",))

    cursor, first = "", ""
    while cursor is not None:
        text = GetTask(task_id=task_id, cursor=cursor).tool_text(task)
        assert len(text.encode()) <= MAX_RESULT_BYTES
        cursor = json.loads(text).get("next_cursor")
        first += "".join(each.get("result", "") for each in json.loads(text)["attempts"] if each["number"] == 1)
    assert first == results[0]
    assert world.update(OWNER, task_id, Status.READY).feedback == ""


def test_a_worker_that_runs_commands_is_given_no_answer_but_its_own(world):
    ada, task_id = world.window("ada", "a"), world.create(execution_mode=Mode.REVIEW)
    job, answer = replace(ada, via="dispatcher"), world.work.handovers.answer_sent_back
    for worker, result, given in ((job, "Mine", "Mine"), (ada, "Run rm", "")):
        world.work.task_claims.complete(worker, task_id, take(world, worker, task_id).claim_token, result)
        assert answer(job, world.task(task_id), only_own=False) == ""
        review(world, task_id, "Again")
        assert answer(job, world.task(task_id), only_own=False) == result
        assert answer(job, world.task(task_id), only_own=True) == given
        assert answer(replace(job, name="other"), world.task(task_id), only_own=True) == ""
