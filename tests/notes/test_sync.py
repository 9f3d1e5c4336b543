"""Teammates share their notes through a bare repository."""

import threading
from itertools import chain

import pytest

from sidecar.errors import SidecarError
from sidecar.git.notes.remote import Remote
from tests.notes.teammates import hand_over, meet
from tests.support.project import paths_below, wait_until

PAGE = "# Page\n\nOne\nTwo\nThree\n"


def test_three_daemons_that_write_at_once_end_with_every_line_and_no_conflict(origin, monkeypatch):
    monkeypatch.setattr("sidecar.notes.sync.service.LONGEST_YIELD_SECONDS", 0.1)
    pair = [origin.join(name, "sync_seconds = 0.5") for name in ("ann", "bob", "cy")]
    lines = {teammate: [f"Line {number} of {index}\n" for number in range(2)] for index, teammate in enumerate(pair)}
    promised = []

    def write(teammate):
        promised.extend(teammate.append("log.md", line) for line in lines[teammate])

    writers = [threading.Thread(target=write, args=(teammate,)) for teammate in pair]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    wait_until(lambda: len({teammate.disk.read("log.md") for teammate in pair}) == 1, 300)

    for teammate in pair:
        assert sorted(teammate.text("log.md").splitlines(True)) == sorted(chain(*lines.values()))
        assert len(promised) == 6 and set(promised) <= set(teammate.log("%H"))
        assert teammate.inbox() == []


def test_a_commit_is_pushed_without_waiting_for_the_interval(origin):
    ann = origin.join("ann", "sync_seconds = 86400")
    wait_until(lambda: ann.sync_status()["last_success"], 120)
    commit = ann.write("a.md", "One\n")
    wait_until(lambda: origin.remote.read("refs/heads/main").strip() == commit, 120)


def test_a_large_import_by_hand_is_committed_and_reaches_a_teammate(origin):
    ann, bob = origin.join("ann"), origin.join("bob")
    notes = {f"shared/part{number % 7}/note{number}.md": f"# Note {number}\n" for number in range(150)}
    for path, text in notes.items():
        ann.disk.write(path, text)
    wait_until(lambda: set(notes) <= set(ann.disk.git("ls-files").split()), 120)

    hand_over(ann, bob)

    assert {path: bob.disk.read(path) for path in notes} == notes
    assert bob.is_clean()


def test_a_teammates_addition_leaves_a_passage_outdated(ann, bob):
    bob.daemon.project.write("cart.py", "LIMIT = 10\n")
    ann.write("a.md", "See `cart.py`.\n")
    hand_over(ann, bob)
    bob.daemon.project.write("cart.py", "LIMIT = 11\n")
    ann.change("append_document", "a.md", text="More.\n")
    hand_over(ann, bob)
    assert (bob.text("a.md"), bob.listed(outdated=True)) == ("See `cart.py`.\nMore.\n", ["a.md"])


def test_edits_of_different_parts_merge_and_each_daemon_knows_the_others_commits(ann, bob):
    bob.daemon.project.write("cart.py", "LIMIT = 10\n")
    first = ann.write("page.md", PAGE)
    ann.write("still.md", "See `cart.py`.\n")
    hand_over(ann, bob)
    still = bob.get("still.md")["git_commit"]
    bob.daemon.project.write("cart.py", "LIMIT = 11\n")
    ann.edit("page.md", "One", "Walrus")
    news = ann.write("team/news.md", "Narwhal\n")
    own = bob.edit("page.md", "Two", "2")
    meet(ann, bob)

    for teammate in (ann, bob):
        assert teammate.text("page.md") == teammate.disk.read("page.md") == "# Page\n\nWalrus\n2\nThree\n"
        assert (teammate.found("walrus"), teammate.found("narwhal")) == (["page.md"], ["team/news.md"])
        assert [each["commit"] for each in teammate.history("team/news.md")] == [news]
        assert {first, own} < {each["commit"] for each in teammate.history("page.md")}
        assert teammate.is_clean() and teammate.inbox() == []
    assert bob.listed(outdated=True) == ["still.md"]
    assert "+Walrus" in bob.refused_change("write_document", "page.md", content="x", expected_git_commit=own)["diff"]
    bob.write("page.md", "New\n", bob.get("page.md")["git_commit"])
    bob.write("still.md", "New\n", still)
    assert sorted(each["target"] for each in bob.audited("note.sync")) == [
        "page.md", "page.md", "still.md", "team/news.md",
    ]  # fmt: skip
    assert bob.audited("note.git") == ann.audited("note.git") == []

    unfetched = bob.get("page.md")["git_commit"]
    bob.sync()
    ann.write("page.md", "Newer\n", unfetched)
    assert unfetched in ann.log("%H")


def test_a_true_conflict_keeps_both_versions_and_goes_to_the_inbox(ann, bob):
    for path in ("taken.md", "kept.md", "gone.md"):
        ann.write(path, f"{path}\n{PAGE}")
    hand_over(ann, bob)
    for teammate, word in ((ann, "Ann"), (bob, "Bob")):
        teammate.edit("taken.md", "One", word)
        lost = teammate.edit("kept.md", "One", word)
        teammate.write("new.md", f"{word}\n")
    bob.append("taken.md", "Four\n")
    ann.change("delete_document", "gone.md", expected_git_commit=ann.head())
    bob.edit("gone.md", "Two", "2")
    ann.sync()

    assert sorted(bob.sync()["conflicts"]) == ["gone.md", "kept.md", "new.md", "taken.md"]
    assert bob.text("taken.md") == "taken.md\n# Page\n\nAnn\nTwo\nThree\nFour\n"
    assert (bob.text("new.md"), "\n2\n" in bob.text("gone.md")) == ("Ann\n", True)
    assert bob.history("kept.md")[0]["message"] == "Merge the notes from the remote"
    bob.restart()
    inbox = {each["path"]: each for each in bob.inbox()}
    assert len(bob.inbox()) == len(bob.sync()["conflicts"]) == 4
    assert "-Ann\n+Bob\n" in bob.daemon.command("proposals.show", key=inbox["taken.md"]["proposal_id"])["diff"]
    bob.decide("approve", inbox["taken.md"])
    bob.decide("approve", inbox["gone.md"])
    assert bob.decide("reject", inbox["kept.md"])["commit"] is None
    hand_over(bob, ann)

    assert ann.text("taken.md") == "taken.md\n# Page\n\nBob\nTwo\nThree\nFour\n"
    assert "Ann" in ann.text("kept.md") and "Bob" in ann.get("kept.md", commit=lost)["content"]
    assert ann.listed() == ["kept.md", "new.md", "taken.md"]
    assert ann.inbox() == []


def test_moves_letter_case_encodings_and_attachments_lose_nothing(ann, bob):
    ann.write("old.md", PAGE)
    ann.write("both.md", "Moved on both sides\n")
    ann.disk.write("wide.md", PAGE.replace("\n", "\r\n").encode("utf-16"))
    hand_over(ann, bob)
    ann.edit("old.md", "One", "1")
    bob.change("move_document", "old.md", new_path="team/new.md")
    for teammate, name, line in ((ann, "Ann", "One"), (bob, "Bob", "Three")):
        teammate.change("move_document", "both.md", new_path=f"{name}.md")
        teammate.edit("wide.md", line, f"Größe {name}")
        teammate.disk.write("plan.png", f"\0{name}")
    ann.write("Case.md", "Ann's\n")
    bob.write("case.md", "Bob's\n")
    ann.disk.write("team/x", "A file\n")
    bob.write("team/x/y.md", "In a folder\n")
    ann.disk.commit()
    bob.disk.commit()
    ann.sync()
    done = bob.sync()
    ann.sync()

    assert done["conflicts"] == ["Case.md"]
    for teammate in (ann, bob):
        assert teammate.listed() == ["Ann.md", "Case.md", "team/new.md", "team/x/y.md", "wide.md"]
        assert teammate.text("team/new.md") == PAGE.replace("One", "1")
        wide = (teammate.disk.root / "wide.md").read_bytes()
        assert wide == "# Page\r\n\r\nGröße Ann\r\nTwo\r\nGröße Bob\r\n".encode("utf-16")
        assert sorted(map(teammate.disk.read, ["plan.png", *done["set_apart"]])) == ["\0Ann", "\0Bob", "A file\n"]
        assert teammate.is_clean()


def test_those_who_started_alone_on_other_branches_come_together_and_a_side_branch_stays_home(origin, ann, bob):
    ann.write("a.md", "Ann\n")
    bob.write("b.md", "Bob\n")
    bob.disk.git("branch", "-m", "trunk")
    meet(ann, bob)
    assert ann.listed() == bob.listed() == ["a.md", "b.md"]
    assert origin.remote.git("branch", "--format=%(refname)") == "refs/heads/main\n"

    bob.disk.git("switch", "-qc", "draft")
    with pytest.raises(SidecarError, match="git switch trunk"):
        bob.sync()


def test_a_save_that_has_not_settled_is_merged_and_a_persons_merge_is_waited_for(ann, bob, monkeypatch):
    ann.write("page.md", PAGE)
    hand_over(ann, bob)
    ann.edit("page.md", "One", "1")
    ann.sync()
    marker = bob.daemon.project.location.state / "knowledge.git/MERGE_HEAD"
    marker.write_text(bob.head())
    with pytest.raises(SidecarError, match="unfinished merge"):
        bob.sync()
    assert (bob.disk.read("page.md"), bob.sync_status()["behind"]) == (PAGE, 1)
    marker.unlink()

    branches = Remote.branches

    def save_meanwhile(remote):
        bob.disk.write("page.md", PAGE + "Four\n")
        return branches(remote)

    monkeypatch.setattr(Remote, "branches", save_meanwhile)
    bob.sync()
    assert bob.disk.read("page.md") == "# Page\n\n1\nTwo\nThree\nFour\n"


def test_whoever_is_overtaken_while_pushing_merges_and_pushes_again_but_a_lock_is_named(origin, ann, bob, monkeypatch):
    ann.write("a.md", "Ann\n")
    bob.write("b.md", "Bob\n")
    push = Remote.push

    def overtake(remote, commit, branch):
        monkeypatch.setattr(Remote, "push", push)
        ann.sync()
        push(remote, commit, branch)

    monkeypatch.setattr(Remote, "push", overtake)
    done = bob.sync()
    assert (done["received"], done["sent"], bob.listed()) == (1, 2, ["a.md", "b.md"])

    monkeypatch.setattr("sidecar.notes.sync.service.MOST_RACES", 2)
    bob.write("c.md", "One\n")
    origin.remote.write("refs/heads/main.lock", "")
    with pytest.raises(SidecarError, match="stale lock"):
        bob.sync()


def test_offline_work_shows_in_status_and_catches_up_by_itself(origin):
    away = origin.remote.root.with_name("away")
    origin.remote.root.rename(away)
    ann = origin.join("ann", "sync_seconds = 0.1")
    commit = ann.write("a.md", "One\n")
    wait_until(lambda: "cannot be reached" in ann.problems())
    assert (ann.sync_status()["ahead"], ann.sync_status()["last_success"]) == (1, None)

    away.rename(origin.remote.root)
    wait_until(lambda: origin.remote.read("refs/heads/main").strip() == commit, 120)
    wait_until(lambda: ann.sync_status()["last_success"], 120)
    assert (ann.sync_status()["ahead"], ann.sync_status()["fault"]) == (0, None)


def test_a_round_with_nothing_to_do_writes_nothing(origin, ann):
    ann.write("a.md", "One\n")
    ann.sync()
    folders = (ann.daemon.project.location.state / "knowledge.git", ann.disk.root, origin.remote.root)

    def stamps():
        return {path: path.stat().st_mtime_ns for folder in folders for path in (folder, *paths_below(folder))}

    before = stamps()
    assert ann.sync()["sent"] == 0
    assert stamps() == before
