import asyncio

import pytest
from typer.testing import CliRunner

from sidecar.api.actors import OWNER, Actor, Kind
from sidecar.api.inbox import DecideItem, Ending, ItemKind, Verdict
from sidecar.api.operation import Call
from sidecar.cli.tasks import tasks
from sidecar.daemon import wiring
from sidecar.errors import Conflict, Forbidden, InvalidRequest, SidecarError
from sidecar.inbox.operations import Inbox
from sidecar.router import Router
from tests.inbox.requester import Requester
from tests.support.project import wait_until

BOT = Actor("bot", Kind.LOCAL, "web")


@pytest.fixture
def requester(start, project, monkeypatch):
    made = {}

    def keeping(*needs):
        made.update(inbox=Inbox(*needs), loop=asyncio.get_running_loop())
        return made["inbox"]

    monkeypatch.setattr(wiring, "Inbox", keeping)
    requester = Requester(start())
    requester.inbox = made["inbox"]
    requester.run = lambda call: asyncio.run_coroutine_threadsafe(call, made["loop"]).result()
    router = Router([requester.inbox])

    def decide(actor, item_id, version, verdict, reason=""):
        asked = DecideItem(item_id=item_id, version=version, verdict=verdict, reason=reason)
        return requester.run(router.run(Call(actor, project.root), asked))

    requester.decide = decide
    return requester


def test_each_kind_is_listed_shown_and_decided_once(requester):
    inbox, run = requester.inbox, requester.run
    ids = [requester.propose(), requester.ask_approval(description="To production."), requester.ask_review()]

    proposal, approval, review = sorted(run(inbox.waiting(OWNER)), key=lambda item: ids.index(item.id))

    assert [proposal.kind, approval.kind, review.kind] == [ItemKind.PROPOSAL, ItemKind.APPROVAL, ItemKind.REVIEW]
    assert "+# Plan" in run(inbox.detail(OWNER, proposal.id)).diff
    assert run(inbox.detail(OWNER, approval.id)).description == "To production."
    assert run(inbox.detail(OWNER, review.id)).result == "It is done."
    for item in (proposal, approval):
        with pytest.raises(InvalidRequest, match="Only finished work"):
            requester.decide(OWNER, item.id, item.version, Verdict.REWORK)
    for item in (proposal, approval, review):
        assert run(inbox.outcome(OWNER, item.id, item.version)) is None
        outcome = requester.decide(OWNER, item.id, item.version, Verdict.APPROVE, "Good.")
        assert (outcome.ending, outcome.by, outcome.reason) == (Ending.APPROVED, "owner", "Good.")
        with pytest.raises(Conflict, match=f"{'accepted' if item is review else 'approved'} by owner already"):
            requester.decide(OWNER, item.id, item.version, Verdict.REJECT)
        assert run(inbox.detail(OWNER, item.id)) is None
    assert [requester.status_of(each) for each in ids] == ["approved", "READY", "COMPLETED"]
    assert run(inbox.waiting(OWNER)) == []


def test_a_decision_holds_only_for_the_version_that_was_seen(requester, project):
    inbox, run = requester.inbox, requester.run
    edited, reworked = requester.ask_approval(), requester.ask_review()
    first, second = run(inbox.waiting(OWNER))
    requester.call("update_task", task_id=edited, note="And drop the database.")
    requester.decide(OWNER, reworked, second.version, Verdict.REWORK, "Add tests.")
    requester.finish(reworked, "Now with tests.")

    with pytest.raises(Conflict, match="changed by bot after you saw it"):
        requester.decide(OWNER, edited, first.version, Verdict.APPROVE)
    with pytest.raises(Conflict, match="sent back by owner"):
        requester.decide(OWNER, reworked, second.version, Verdict.APPROVE)
    with pytest.raises(SidecarError, match=f"not {second.version}; look at it again"):
        requester.daemon.command("task.review", task_id=reworked, decision="accept", version=second.version)
    refused = CliRunner().invoke(tasks.app, ["approve", edited, "--if-version", "1", "--root", str(project.root)])

    assert "at version 2, not 1" in str(refused.exception)
    assert [requester.status_of(edited), requester.status_of(reworked)] == ["AWAITING_APPROVAL", "AWAITING_REVIEW"]
    assert run(inbox.detail(OWNER, reworked)).feedback == "Add tests."
    version = requester.daemon.command("task.show", task_id=edited)["version"]
    assert requester.daemon.command("task.approve", task_id=edited, version=version)["status"] == "READY"


def test_nobody_is_offered_what_they_may_not_decide(requester):
    inbox, run = requester.inbox, requester.run
    token = requester.add_editor("ann", ["read", "create_tasks", "approve"])
    ann = Actor("ann", Kind.TOKEN, "web", token_id=token["id"])
    as_ann = Requester(requester.daemon, token=token["token"])
    own = [as_ann.propose(), as_ann.ask_approval()]
    others = requester.ask_approval()
    requester.ask_review()

    assert run(inbox.waiting(BOT)) == []
    assert [item.id for item in run(inbox.waiting(ann))] == [others]
    for actor, item_id in [(BOT, others), *((ann, each) for each in own)]:
        with pytest.raises(Forbidden):
            requester.decide(actor, item_id, 1, Verdict.APPROVE)


def test_listeners_hear_of_an_item_and_of_its_withdrawal(requester):
    heard = []
    requester.inbox.changed.subscribe(lambda: heard.append(True))

    task_id = requester.ask_approval()
    wait_until(lambda: heard)
    heard.clear()
    requester.daemon.command("task.update", task_id=task_id, status="CANCELLED")

    wait_until(lambda: heard)
    assert requester.run(requester.inbox.outcome(OWNER, task_id, 1)).ending is Ending.WITHDRAWN
