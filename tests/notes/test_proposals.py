"""Proposals wait for a person, and merge with what has changed meanwhile."""

import json

import pytest

from sidecar.errors import SidecarError
from tests.support.postgres import query

TEXT = "one\ntwo\nthree\nfour\nfive\n"


def _propose(agent, content, path="shared/a.md"):
    return agent.change("propose_write", path, content=content, commit_message="Please")["proposal_id"]


def test_approval_merges_with_later_edits_or_keeps_the_proposal(notes):
    notes.disk.write("shared/a.md", TEXT.replace("\n", "\r\n"))
    reader = notes.holder("reader", "READER", shared="read")
    merging, clashing = _propose(reader, TEXT.replace("one", "ONE")), _propose(reader, TEXT.replace("five", "V"))
    notes.change("edit_document", "shared/a.md", old_text="five", new_text="5")

    assert "-one\n+ONE\n" in notes.daemon.command("proposals.show", key=merging)["diff"]
    approved = notes.daemon.command("proposals.approve", key=merging)
    assert notes.disk.read("shared/a.md") == "ONE\r\ntwo\r\nthree\r\nfour\r\n5\r\n"
    assert notes.log("%H %an %s")[0] == f"{approved['commit']} reader Please"
    assert notes.daemon.command("proposals.approve", key=merging) == approved
    assert [record["actor"] for record in notes.audited("proposal.approve")] == ["owner"]

    assert "edited since" in notes.daemon.command("proposals.show", key=clashing)["conflict"]
    with pytest.raises(SidecarError, match="is kept"):
        notes.daemon.command("proposals.approve", key=clashing)
    assert [each["proposal_id"] for each in reader.ask("list_proposals", status="PENDING")["proposals"]] == [clashing]
    notes.daemon.command("proposals.reject", key=clashing, reason="Use digits")
    with pytest.raises(SidecarError, match="rejected by owner already"):
        notes.daemon.command("proposals.approve", key=clashing)

    outcomes = [(each["status"], each.get("reason")) for each in reader.ask("list_proposals")["proposals"]]
    assert outcomes == [("rejected", "Use digits"), ("approved", None)]
    assert notes.ask("list_proposals") == {"proposals": []}


def test_a_person_reviews_and_reads_from_the_command_line(notes):
    project = notes.daemon.project
    key = _propose(notes, "# Plan\n\x1b[2Jhidden [bold]\n", "team/plan.md")

    shown = notes.command_line("proposals", "show", key)
    assert "+# Plan\n+\\x1b[2Jhidden [bold]\n" in shown
    assert "is approved" in notes.command_line("proposals", "approve", key)
    assert [each["title"] for each in json.loads(notes.command_line("notes", "list", "--json"))["documents"]] == [
        "Plan"
    ]
    assert "There is no note" in project.sidecar("notes", "history", "none.md", status=1).stderr
    assert "There is no space" in project.sidecar("notes", "list", "--space", "", status=1).stderr


def test_the_pages_of_even_the_smallest_proposals_leave_none_out(notes):
    rows = ", ".join(f"('p-{n:010}', 'team', 'a.md', 'writer', 'm', 'pending_approval', {n}, '')" for n in range(450))
    columns = "id, space, path, proposer, message, status, created_at, content"
    query(notes.daemon.project.location.state / "state.db", f"INSERT INTO proposals ({columns}) VALUES {rows}")

    pages = [notes.ask("list_proposals")]
    while cursor := pages[-1].get("next_cursor"):
        pages.append(notes.ask("list_proposals", cursor=cursor))

    listed = [each["proposal_id"] for page in pages for each in page["proposals"]]
    assert listed == [f"p-{n:010}" for n in reversed(range(450))]
