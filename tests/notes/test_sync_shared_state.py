"""Teammates whose daemons share one PostgreSQL as well as the notes' remote."""

import pytest
import tomli_w

from sidecar.errors import SidecarError
from sidecar.notes.repository import OpenNotes
from tests.notes.teammates import meet
from tests.support.team import connected


@pytest.fixture
def pair(origin, by_hand, team):
    return [origin.join(name, tomli_w.dumps(team.settings(name)), ready=connected) for name in ("ann", "bob")]


def test_a_proposal_is_decided_on_any_daemon_and_only_once(pair, monkeypatch):
    ann, bob = pair
    ann.write("page.md", "Ann\n")
    bob.write("page.md", "Bob\n")
    ann.sync()
    bob.sync()
    (proposal,) = ann.inbox()
    change, refusals = OpenNotes.change, []

    def decide_meanwhile(notes, *arguments):
        monkeypatch.setattr(OpenNotes, "change", change)
        for verb in ("approve", "reject"):
            with pytest.raises(SidecarError, match="on another machine") as refusal:
                bob.decide(verb, proposal)
            refusals.append(refusal)
        return change(notes, *arguments)

    monkeypatch.setattr(OpenNotes, "change", decide_meanwhile)
    approved = ann.decide("approve", proposal)
    assert bob.decide("approve", proposal) == approved
    meet(ann, bob)

    assert len(refusals) == 2
    assert ann.text("page.md") == bob.text("page.md") == "Bob\n"
    assert [len(bob.audited(f"note.{verb}")) for verb in ("write", "merge", "sync", "git")] == [2, 2, 0, 0]
    assert len(bob.audited("proposal.approve")) == 1

    ann.write("unfetched.md", "One\n")
    ann.sync()
    bob.decide("approve", ann.change("propose_write", "unfetched.md", content="Two\n"))
    assert bob.text("unfetched.md") == "Two\n"


def test_each_checkout_judges_a_note_by_the_code_that_its_author_saw(pair):
    ann, bob = pair
    ann.daemon.project.write("cart.py", "LIMIT = 10\n")
    bob.daemon.project.write("cart.py", "LIMIT = 11\n")
    ann.write("cart.md", "See `cart.py`.\n")
    bob.restart()
    connected(bob.daemon)
    bob.listed()
    meet(ann, bob)
    assert (ann.listed(outdated=True), bob.listed(outdated=True)) == ([], ["cart.md"])

    bob.daemon.command("notes.confirm", path="cart.md")
    assert ann.listed(outdated=True) == bob.listed(outdated=True) == []
