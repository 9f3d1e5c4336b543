"""Every write is one commit, and no write loses another."""

import threading
from functools import partial

import pytest

from tests.notes.notebook import GITHUB_TOKEN, DaemonNotes
from tests.support.project import wait_until


def _all_at_once(agents, tool, arguments_for):
    sent = [
        agent.client.send("tools/call", {"name": tool, "arguments": {"commit_message": "Race", **arguments_for(n)}})
        for n, agent in enumerate(agents)
    ]
    return [agent.client.result_of(number) for agent, number in zip(agents, sent, strict=True)]


def test_a_write_is_one_commit_under_the_writers_name_and_byte_for_byte(notes):
    content = "---\nversion: 1.10\nok: NO\n---\r\n# Größe  \n\tno line end"
    commit = notes.change("write_document", "projects/deep/a b.md", content=content, commit_message="Start")["commit"]

    assert notes.disk.read("projects/deep/a b.md") == content
    assert notes.log("%H %an %s") == [f"{commit} writer Start"]
    assert notes.get("projects/deep/a b.md") == {
        "path": "projects/deep/a b.md",
        "space": "projects",
        "content": content,
        "git_commit": commit,
        "outdated": [],
    }
    assert notes.write("projects/deep/a b.md", content) == commit
    assert notes.refused_change("write_document", "projects/deep/a b.md", content="Other")["error"] == "conflict"
    assert len(notes.log()) == 1
    assert notes.is_clean()
    (record,) = notes.audited("note.write")
    assert (record["actor"], record["details"]["commit"]) == ("writer", commit)
    assert record["id"] in notes.disk.git("log", "-1")


@pytest.mark.slow
def test_twenty_writers_lose_nothing(notes):
    agents = [notes.agent(f"agent-{n}") for n in range(20)]
    base = notes.write("one.md", "Start\n")

    def replacing(n):
        return {"path": "one.md", "content": f"By {n}\n", "expected_git_commit": base}

    results = _all_at_once(agents, "write_document", replacing)
    (winner,) = [n for n, result in enumerate(results) if not result.failed]
    losers = [result.json for result in results if result.failed]
    assert {(each["error"], each["current_commit"]) for each in losers} == {
        ("conflict", results[winner].json["commit"])
    }
    assert all(f"-Start\n+By {winner}\n" in each["diff"] for each in losers)

    own_notes = _all_at_once(agents, "write_document", lambda n: replacing(n) | {"path": f"team/{n}.md"})
    appends = _all_at_once(agents, "append_document", lambda n: {"path": "one.md", "text": f"line {n}"})

    assert not any(result.failed for result in own_notes + appends)
    assert set(notes.disk.read("one.md").splitlines()) == {f"By {winner}", *(f"line {n}" for n in range(20))}
    assert len(notes.log()) == 42
    assert notes.is_clean()


@pytest.mark.slow
def test_a_person_appending_on_disk_amid_an_agents_appends_loses_no_line(watched):
    notes = watched
    notes.write("log.md", "")
    done = threading.Event()
    typed = []

    def type_lines():
        # It ends, since on a slow machine a person who never pauses keeps the agent out.
        while len(typed) < 40 and not done.wait(0.02 * (len(typed) % 7)):
            typed.append(f"person {len(typed)}")
            with (notes.disk.root / "log.md").open("a") as file:
                file.write(f"{typed[-1]}\n")

    person = threading.Thread(target=type_lines)
    person.start()
    landed = [f"agent {n}" for n in range(10)]
    try:
        for line in landed:
            append = partial(
                notes.client.call, "append_document", path="log.md", text=f"{line}\n", commit_message="Add"
            )
            wait_until(lambda append=append: not append().failed, 300)
    finally:
        done.set()
        person.join()

    assert sorted(notes.get("log.md")["content"].splitlines()) == sorted([*typed, *landed])


def test_edit_move_delete_and_revert_keep_the_history(notes):
    first = notes.write("shared/a.md", "one\ntwo\ntwo\n")
    assert "2 times" in notes.refused_change("edit_document", "shared/a.md", old_text="two", new_text="2")["message"]
    assert "not in" in notes.refused_change("edit_document", "shared/a.md", old_text="six", new_text="6")["message"]
    notes.change("edit_document", "shared/a.md", old_text="one", new_text="1", commit_message="Edit")
    notes.write("team/taken.md", "Taken\n")
    assert notes.refused_change("move_document", "shared/a.md", new_path="team/taken.md")["error"] == "conflict"
    assert "this very note" in notes.refused_change("move_document", "shared/a.md", new_path="shared/a.md")["message"]
    moved = notes.change("move_document", "shared/a.md", new_path="team/b.md", commit_message="Move")

    assert [each["message"] for each in notes.history("team/b.md")] == ["Move", "Edit", "Change"]
    assert notes.get("team/b.md", commit=first[:8])["content"] == "one\ntwo\ntwo\n"
    assert (
        "moved"
        in notes.refused_change("write_document", "shared/a.md", content="x", expected_git_commit=first)["message"]
    )
    assert notes.refused_change("delete_document", "team/b.md", expected_git_commit=first)["error"] == "conflict"

    notes.change("delete_document", "team/b.md", expected_git_commit=moved["commit"])
    assert notes.refusal("get_document", path="team/b.md")["error"] == "not_found"
    notes.daemon.command("notes.revert", path="team/b.md")
    assert notes.disk.read("team/b.md") == "1\ntwo\ntwo\n"
    assert "-one\n+1\n" in notes.daemon.command("notes.diff", path="team/b.md", since=first)
    assert notes.log()[0] == "Test: Revert the last change"
    assert notes.is_clean()


def test_only_the_last_page_of_a_note_has_its_commit_and_all_pages_are_of_one_version(notes):
    content = "# Big\n\n## Small\n\nShort.\n\n## Long\n\n" + '数据 "quoted" \\ line\n' * 3000
    commit = notes.write("big.md", content)
    pages = [notes.get("big.md")]
    notes.change("edit_document", "big.md", old_text="Short.", new_text="No longer short.")
    while "next_cursor" in pages[-1]:
        result = notes.client.call("get_document", path="big.md", cursor=pages[-1]["next_cursor"])
        assert len(result.text.encode()) <= 25_000
        pages.append(result.json)

    assert "".join(page["content"] for page in pages) == content
    assert [page.get("git_commit") for page in pages] == [None] * (len(pages) - 1) + [commit]
    assert all(page["partial"] for page in pages)
    section = notes.get("big.md", section="small")
    assert (section["content"], section["partial"]) == ("## Small\n\nNo longer short.\n\n", True)
    assert "git_commit" not in section


def test_bad_paths_secrets_and_oversized_notes_are_refused(notes, tmp_path):
    notes.write("team/real.md", "Real\n")
    (notes.disk.root / "shared/out").symlink_to(tmp_path)
    (notes.disk.root / "shared/other.md").symlink_to("../team/real.md")
    (notes.disk.root / "team/alias.md").symlink_to("real.md")
    paths = ["../a.md", "/a.md", "shared/../a.md", "./a.md", "shared/.git/a.md", "a.txt", "a\n.md", "shared//a.md", ""]
    paths += ["shared/out/a.md", "shared/other.md", "team/real.md/a.md", "shared/git~1/a.md", "a" * 300 + ".md"]
    for path in paths:
        assert notes.refused_change("write_document", path, content="x")["error"] == "invalid_request", path
        assert notes.refusal("get_document", path=path)["error"] == "invalid_request", path
    assert notes.get("team/alias.md")["path"] == "team/real.md"

    for tool, arguments in [
        ("write_document", {"content": f"a\n{GITHUB_TOKEN}"}),
        ("propose_write", {"content": f"a\n{GITHUB_TOKEN}"}),
        ("append_document", {"text": "x", "commit_message": f"a\n{GITHUB_TOKEN}"}),
        ("edit_document", {"old_text": "Real", "new_text": f"a\n{GITHUB_TOKEN}"}),
    ]:
        message = notes.refused_change(tool, "team/real.md", **arguments)["message"]
        assert "a GitHub token on line 2" in message
        assert GITHUB_TOKEN not in message
    assert "limits.note_bytes" in notes.refused_change("write_document", "a.md", content="x" * 2_100_000)["message"]
    assert len(notes.log()) == 1


def test_a_repository_that_was_never_set_up_gets_its_folder_with_the_first_write(project, start):
    notes = DaemonNotes(start(set_up=False), project.location.notes_folder)
    assert notes.listed() == notes.found("anything") == []
    notes.refused_change("write_document", "a.md", content=GITHUB_TOKEN)
    notes.change("propose_write", "a.md", content="Proposed\n")
    assert [path.name for path in project.root.iterdir()] == [".git"]

    notes.write("a.md", "First\n")

    assert notes.disk.read("a.md") == "First\n"
    assert project.git("status", "--porcelain") == ""
