import itertools

from sidecar.telegram import poller
from tests.support.fake_telegram import USER
from tests.support.project import wait_until

GROUP, STRANGER = -100777, 666


def audited(requester, action):
    def found():
        return [
            each for each in requester.daemon.command("audit.list", wanted={}, limit=200) if each["action"] == action
        ]

    return wait_until(found)


def test_each_kind_arrives_with_buttons_and_then_shows_its_outcome(requester, telegram, project):
    ids = [requester.propose(), requester.ask_approval(description="To production."), requester.ask_review()]
    proposal, approval, review = map(telegram.message_with, ids)
    assert "in project" in proposal.text
    assert "+# Plan" in proposal.text
    assert "To production." in approval.text
    assert "It is done." in review.text

    answers = [telegram.click(*each) for each in ((proposal, "Approve"), (approval, "Reject"), (review, "Send back"))]

    assert answers == ["Approved.", "Rejected.", "Sent back."]
    assert [requester.status_of(each) for each in ids] == ["approved", "REJECTED", "READY"]
    for item_id, ending in zip(ids, ("Approved", "Rejected", "Sent back"), strict=True):
        assert telegram.message_with(item_id, f"{ending} by owner").buttons == {}
    assert project.read(project.location.notes_folder / "shared/plan.md") == "# Plan\n"
    assert [(each["actor"], each["via"]) for each in audited(requester, "task.reject")] == [("owner", "telegram")]
    wait_until(lambda: not telegram.updates)
    assert len(telegram.messages) == 3


def test_only_the_configured_user_decides_and_only_once(requester, telegram):
    telegram.chats.add(GROUP)
    requester.daemon.configure(f"[telegram]\nchat_id = {GROUP}\n")
    task_id = requester.ask_approval()
    message = telegram.message_with(task_id)
    approve, reject = message.buttons.values()

    telegram.reply(message, "/approve", STRANGER)
    assert "not the one who decides" in telegram.click(message, "Approve", STRANGER)
    assert (message.chat, requester.status_of(task_id)) == (GROUP, "AWAITING_APPROVAL")
    assert str(STRANGER) in str(audited(requester, "telegram.press")[0]["details"])

    first, *others = map(telegram.answer_to, [telegram.press(message, each) for each in (approve, approve, reject)])

    assert first == "Approved."
    assert all("approved by owner already" in each for each in others)
    assert len(audited(requester, "task.approve")) == 1
    assert requester.status_of(task_id) == "READY"


def test_a_reply_gives_a_reason_but_only_a_command_decides(requester, telegram):
    task_id = requester.ask_review()
    message = telegram.message_with(task_id)

    telegram.reply(message, "approve? not yet")
    telegram.message_with("Nothing was decided")
    telegram.reply(message, "/rework@stand_in_bot Add <tests>.")

    telegram.message_with(task_id, "Sent back by owner.\nAdd <tests>.")
    assert requester.daemon.command("task.show", task_id=task_id)["feedback"] == "Add <tests>."


def test_what_ends_or_changes_elsewhere_loses_its_buttons(requester, telegram):
    rejected, cancelled, edited = ids = [requester.ask_approval() for _ in range(3)]
    *_, outdated = map(telegram.message_with, ids)
    approve = outdated.buttons["Approve"]

    requester.daemon.command("task.reject", task_id=rejected, note="Not now.")
    requester.daemon.command("task.update", task_id=cancelled, status="CANCELLED")
    requester.daemon.command("task.update", task_id=edited, description="And drop the database.")

    assert "changed by owner after you saw it" in telegram.answer_to(telegram.press(outdated, approve))
    for texts in ((rejected, "Rejected by owner.\nNot now."), (cancelled, "Withdrawn"), (edited, "Changed by")):
        assert telegram.message_with(*texts).buttons == {}
    newer = telegram.message_with(edited, "And drop the database.")
    assert newer.silent
    assert telegram.click(newer, "Approve") == "Approved."


def test_a_conflict_on_approval_is_told_and_leaves_the_buttons(requester, telegram, project):
    proposal_id = requester.propose()
    message = telegram.message_with(proposal_id)
    project.write(project.location.notes_folder / "shared/plan.md", "# Another plan\n")

    assert "has been edited since" in telegram.click(message, "Approve")
    telegram.answers_late = True
    telegram.press(message, message.buttons["Approve"])
    telegram.message_with("has been edited since")

    assert requester.status_of(proposal_id) == "pending_approval"
    telegram.press(message, message.buttons["Reject"])
    telegram.message_with(proposal_id, "Rejected by owner")


def test_a_huge_diff_says_that_it_is_cut_and_comes_whole_as_a_file(requester, telegram):
    message = telegram.message_with(requester.propose(content="".join(f"Line {n} é\n" for n in range(3000))))

    assert "This shows only part" in message.live_text
    assert list(message.buttons) == ["Approve, partly unseen", "Reject", "Send it all as a file"]
    assert telegram.click(message, "Send it all as a file") == "Sent."
    assert "+Line 2999 é\n" in telegram.files[0]


def test_another_principal_sees_and_decides_only_what_it_may(requester, telegram):
    token = requester.add_editor("Ann", ["read", "approve"])
    requester.daemon.configure('[telegram]\nprincipal = "ann"\n')
    requester.ask_review()
    first, second = map(telegram.message_with, [requester.ask_approval(), requester.ask_approval()])

    telegram.click(first, "Approve")
    telegram.message_with("Approved by Ann")
    requester.daemon.command("token.revoke", named=token["id"])

    assert telegram.message_with("can no longer be decided here") is second
    assert second.buttons == {}
    assert len(telegram.messages) == 2
    assert "without an active token" in str(requester.daemon.status()["problems"])
    assert not requester.call("propose_write", path="shared/a.md", content="A", commit_message="Add")["notified"]


def test_odd_updates_block_nothing_even_when_numbered_anew(requester, telegram, monkeypatch):
    monkeypatch.setattr(poller, "LEFT_FOR_OTHERS_SECONDS", 0)
    monkeypatch.setattr(poller, "POLL_SECONDS", 0.05)
    message = telegram.message_with(requester.ask_approval())
    telegram.push(callback_query={"id": "inline", "from": {"id": USER}})
    telegram.push(message={"chat": {"id": USER}, "sticker": {}})
    telegram.press(message, "approve:\0:x")

    assert "No running Sidecar knows" in telegram.answer_to(telegram.press(message, "approve:abcd"))
    wait_until(lambda: not telegram.updates)
    polls = telegram.calls.count("getUpdates")
    wait_until(lambda: telegram.calls.count("getUpdates") > polls)
    telegram.numbers = itertools.count(1)
    query = telegram.press(message, message.buttons["Approve"])
    assert telegram.answer_to(query) == "Approved."
