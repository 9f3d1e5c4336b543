import codecs

from tests.support.pages import field_in
from tests.support.web import new_token

NOTE = "shared/plan.md"
TEXT = "# Plan\n\none\n\ntwo\n\nthree\n"


def write(daemon, content, path=NOTE, expected=None):
    return daemon.command(
        "notes.write", path=path, content=content, commit_message="Write", expected_git_commit=expected
    )["commit"]


def content_of(daemon, path=NOTE):
    return daemon.command("notes.show", path=path)["content"]


def test_an_edit_keeps_the_note_s_own_line_ends_and_encoding(project, daemon, owner):
    styles = [("\n", "utf-8", b""), ("\r\n", "utf-8", codecs.BOM_UTF8), ("\r\n", "utf-16-le", codecs.BOM_UTF16_LE)]
    write(daemon, TEXT)
    for number, (end, encoding, mark) in enumerate([*styles, ("\n", "cp1252", b"")]):
        path = f"shared/{number}.md"
        file = project.write(project.location.notes_folder / path, mark + f"# Café{end}{end}one{end}".encode(encoding))
        editor = owner.get("/admin/notes/edit", params={"path": path})
        assert ">\n# Café\n\none\n</textarea>" in editor.text
        form = {"path": path, "base": field_in(editor, "base")}
        assert "Nothing had changed" in owner.submit("/notes/edit", content="# Café\r\n\r\none\r\n", **form)
        assert "Saved as" in owner.submit("/notes/edit", content="# Café\r\n\r\nfermé\r\n", **form)
        assert file.read_bytes() == mark + f"# Café{end}{end}fermé{end}".encode(encoding)


def test_a_collision_can_be_merged_or_overridden_but_only_as_it_was_seen(daemon, owner):
    base = write(daemon, TEXT)
    seen = write(daemon, TEXT.replace("three", "theirs"), expected=base)
    form = {"path": NOTE, "base": base, "content": TEXT.replace("one", "mine")}
    assert "Merges with your change" in owner.submit("/notes/edit", 409, how="save", **form)
    latest = write(daemon, TEXT.replace("three", "theirs again"), expected=seen)
    for how in ("merge", "replace"):
        assert "theirs again" in owner.submit("/notes/edit", 409, how=how, seen=seen, **form)
    owner.submit("/notes/edit", how="merge", seen=latest, **form)
    assert content_of(daemon) == "# Plan\n\nmine\n\ntwo\n\ntheirs again\n"

    form["content"] = TEXT.replace("one", "overlapping")
    refused = owner.post("/admin/notes/edit", data={"csrf": owner.csrf, "how": "merge", "seen": latest, **form})
    assert "Overlaps your change" in refused.text
    owner.submit("/notes/edit", how="replace", seen=field_in(refused, "seen"), **form)
    assert content_of(daemon) == form["content"]


def test_a_note_that_went_meanwhile_can_be_saved_anew(daemon, owner):
    form = {"path": NOTE, "base": write(daemon, TEXT), "content": "mine"}
    daemon.command("notes.delete", path=NOTE, commit_message="Delete", expected_git_commit=None)
    assert "deleted or moved while you were editing" in owner.submit("/notes/edit", 409, **form)
    owner.submit("/notes/edit", how="replace", seen="", **form)
    assert content_of(daemon) == "mine"


def test_whatever_is_refused_the_text_comes_back(daemon, visit):
    write(daemon, TEXT)
    agent = visit(new_token(daemon))
    refusals = [
        (400, {"path": "../out.md"}, "name a note like"),
        (409, {"path": NOTE}, "already; choose another path"),
        (403, {"path": "team/a"}, "no write permission"),
        (400, {"path": NOTE, "base": "0" * 40}, "not a commit"),
        (400, {"path": "shared/b.md", "message": "sidecar_3f9c0a17_" + "a1" * 24}, "The commit message"),
    ]
    for status, form, cause in refusals:
        page = agent.submit("/notes/new", status, content="An hour of typing", **form)
        assert cause in page
        assert "An hour of typing" in page


def test_a_note_over_a_megabyte_is_saved_whole(daemon, owner):
    owner.submit("/notes/new", path="shared/long", content=("é" * 99 + "\r\n") * 6000)
    assert content_of(daemon, "shared/long.md") == ("é" * 99 + "\n") * 6000


def test_a_reader_proposes_and_learns_the_outcome(daemon, visit, owner):
    base = write(daemon, TEXT)
    reader = visit(new_token(daemon, "rita", "READER"))
    assert "Propose a change" in reader.read("/notes/view", path=NOTE)
    assert "Pending approval" in reader.submit("/notes/edit", path=NOTE, base=base, content="new", how="propose")
    [proposal] = [each["proposal_id"] for each in daemon.command("proposals.list")]
    assert "Nothing waits for you" in reader.read("/inbox")
    reader.submit("/inbox/decide", 403, id=proposal, version=1, verdict="approve")
    owner.submit("/inbox/decide", id=proposal, version=1, verdict="reject", reason="Too short")
    assert "Too short" in reader.read(f"/inbox/proposals/{proposal}")
    assert content_of(daemon) == TEXT


def test_history_follows_a_move_and_restores_a_deleted_note(daemon, owner):
    first, moved = write(daemon, TEXT), "team/moved.md"
    second = write(daemon, TEXT + "four\n", expected=first)
    owner.submit("/notes/move", path=NOTE, new_path=moved, base=second)
    assert "1 # Plan" in owner.read("/notes/diff", path=moved, commit=first)
    assert "8 four" in owner.read("/notes/diff", path=moved, commit=second)
    assert "8 four" in owner.read("/notes/diff", path=moved, commit=first, to="now")
    assert "earlier version" in owner.read("/notes/view", path=moved, commit=first)
    owner.submit("/notes/delete", 409, path=moved, base=first)
    latest = daemon.command("notes.show", path=moved)["commit"]
    assert "as shared/plan.md" in owner.submit("/notes/delete", path=moved, base=latest)
    history = f"/admin/notes/history?path={moved}"
    assert "See its history" in owner.read("/notes/view", 404, path=moved)
    owner.submit("/notes/revert", path=moved, commit=first, base=field_in(owner.get(history), "base"))
    assert content_of(daemon, moved) == TEXT


def test_a_wiki_link_finds_its_note_or_else_searches(daemon, owner):
    write(daemon, TEXT)
    assert owner.get("/admin/notes/named", params={"name": "PLAN"}).url.params["path"] == NOTE
    assert owner.get("/admin/notes/named", params={"name": "nothing"}).url.path == "/admin/notes"


def test_code_in_a_title_is_shown_as_code(daemon, owner):
    write(daemon, "# Why `Cart<T>` rounds\n")
    for address in ("/admin/notes", f"/admin/notes/view?path={NOTE}"):
        assert "Why <code>Cart&lt;T&gt;</code> rounds" in owner.get(address).text
