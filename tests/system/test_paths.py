"""One spelling for a file. What needs a disk that ignores case runs on macOS and Windows, and under wine."""

import json
import os
from contextlib import suppress

import pytest

from sidecar.client.hook import Hook, respond
from sidecar.client.location import locate
from sidecar.errors import DaemonUnavailable, SidecarError
from sidecar.git.changes import head_commit, tracked_differences
from sidecar.git.ignore_files import Excludes
from sidecar.system.paths import fault_on_windows, ignores_case, inside, path_in_url, with_slashes
from tests.editors.test_hooks import agent
from tests.support.project import Project, wait_until

CODE = "def total(items):\n    return sum(items)\n"
COMPOSED, DECOMPOSED = "caf\u00e9", "cafe\u0301"


@pytest.fixture(autouse=True)
def no_model(ollama):
    ollama.models = []


def agent_once_greeted(daemon, name):
    """Under wine on a busy machine, the first client's imports can outlast the wait for a greeting."""
    with suppress(DaemonUnavailable):
        return agent(daemon, name)
    return None


def test_every_windows_form_of_a_path_gives_one():
    forms = [r"C:\a\b.py", r"c:\a/b.py", "/c:/a/b.py", r"\c:\a\b.py", r"\\?\C:\a\b.py", "//./c:/a/b.py"]
    assert {with_slashes(each, on_windows=True) for each in forms} == {"C:/a/b.py"}
    assert with_slashes(r"\\?\UNC\server\share\a.py", on_windows=True) == "//server/share/a.py"
    assert with_slashes("/c:/a/b.py", on_windows=False) == "/c:/a/b.py"
    for name in ("db:migrate", "c:name", "/c/no such folder/a.py", "src/a.py", ""):
        assert with_slashes(name, on_windows=True) == name


def test_the_names_that_windows_cannot_hold_are_known():
    bad = ["what?.md", "a:b.md", 'a"b', "a|b", "<a>", "a*", "end.", "end ", "CON", "aux.md", "Nul .x.md", "com1.md"]
    assert [name for name in bad if not fault_on_windows(name)] == []
    assert list(filter(fault_on_windows, ["console.md", "com10.md", "my aux.md", "a.b c#.md", "密码.md"])) == []


def test_excludes_hold_for_every_spelling_that_opens_the_file():
    patterns = ["private/", "Keys*.py", "!keys_public.py", f"{COMPOSED}/", "[Z-a]x"]
    exact, lenient = Excludes(patterns), Excludes(patterns, any_case=True)
    for path in ("private/a.py", f"{DECOMPOSED}/a.py", "Keys_public.py"):
        assert exact.match(path) and lenient.match(path)
    for path in ("Private/a.py", "keys.py", f"{DECOMPOSED.upper()}/a.py"):
        assert lenient.match(path) and not exact.match(path)
    assert not lenient.match("keys_public.py")


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege there.")
def test_a_path_through_a_link_to_the_root_and_in_another_unicode_form_is_the_same_file(project, tmp_path):
    project.write(f"{DECOMPOSED}/a.py", CODE)
    (tmp_path / "tmp").symlink_to(project.root)

    assert inside(project.root, f"{tmp_path}/tmp/{COMPOSED}/a.py") == f"{DECOMPOSED}/a.py"
    assert inside(project.root, f"{COMPOSED}\\new.py") == f"{DECOMPOSED}/new.py"
    assert inside(project.root, "../tmp") == ""
    assert inside(project.root, "..") is None
    assert locate(tmp_path / "tmp") == project.location


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="No such note can be there.")
def test_no_new_note_gets_a_name_that_windows_cannot_hold_but_one_that_is_there_stays_usable(project, start):
    client = start().client()
    for path in ("shared/what?.md", "shared/a:b/new.md", "shared/aux.md"):
        assert "Windows could not hold it" in client.call("write_document", path=path, content="New\n").text
    (project.location.notes_folder / "shared/10:30").mkdir(parents=True)
    (project.location.notes_folder / "shared/10:30/why?.md").write_text("Because\n")

    assert "Because" in client.call("get_document", path="shared/10:30/why?.md").text
    assert not client.call("append_document", path="shared/10:30/why?.md", text="More\n").failed
    assert not client.call("write_document", path="shared/10:30/next.md", content="New\n").failed
    assert client.call("claim_resource", resource_key=r"repo:C:\elsewhere\cart.py").failed


@pytest.mark.slow
def test_no_new_note_differs_from_another_only_in_letter_case_but_one_may_be_renamed_so(project, start):
    if ignores_case(project.root):
        pytest.skip("This disk has no room for both.")
    daemon = start()
    client = daemon.client()
    for path in ("shared/plans/tax.md", "shared/other.md"):
        assert not client.call("write_document", path=path, content="Rates\n").failed

    for path, twin in (("shared/plans/Tax.md", "shared/plans/tax.md"), ("shared/Plans/new.md", "shared/plans")):
        assert f"letter case from `{twin}`" in client.call("write_document", path=path, content="New\n").text
        with pytest.raises(SidecarError, match="letter case"):
            daemon.command("notes.move", path="shared/other.md", new_path=path, commit_message="Move")
    daemon.command("notes.move", path="shared/plans/tax.md", new_path="shared/plans/Tax.md", commit_message="Move")

    assert client.call("write_document", path="shared/plans/tax.md", content="Again\n").failed
    assert os.listdir(project.location.notes_folder / "shared/plans") == ["Tax.md"]


@pytest.mark.slow
def test_a_note_that_is_renamed_in_letter_case_alone_stays_one_note(project, start):
    client, plans = start().client(), project.location.notes_folder / "shared/plans"

    def committed():
        return Project(plans).git("ls-tree", "--name-only", "HEAD").split()

    assert not client.call("write_document", path="shared/plans/tax.md", content="Rates\n").failed

    # In two steps, since wine would do nothing in one.
    (plans / "tax.md").rename(plans / "tax.tmp").rename(plans / "TAX.md")
    wait_until(lambda: client.call("list_documents") and committed() == ["TAX.md"])


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file:///a%20b", "/a%20b"),
        ("FILE://localhost/a", "/a"),
        ("file:/a", "/a"),
        ("file:///C:/a", "/C:/a"),
        ("file://c:/a", "c:/a"),
        ("file://elsewhere/a", None),
        ("file:a", None),
        ("https://localhost/a", None),
    ],
)
def test_a_file_url_gives_its_path_unless_it_names_another_host(url, path):
    assert path_in_url(url) == path


def test_git_is_asked_about_a_path_in_any_case_only_where_the_disk_ignores_it(project, monkeypatch):
    for path in ("Cart[1].py", "Cart1.py"):
        project.write(path, CODE)
    project.commit()
    head = head_commit(project.root)
    project.git("rm", "-q", "Cart*")

    for any_case, found in ((True, ["Cart[1].py"]), (False, [])):
        monkeypatch.setattr("sidecar.git.changes.ignores_case", lambda _, answer=any_case: answer)
        assert [each.path for each in tracked_differences(project.root, head, ["cart[1].py"])] == found


@pytest.mark.slow
def test_on_a_disk_that_ignores_case_every_spelling_is_one_file_and_none_gets_past_an_exclude(project, start):
    if not ignores_case(project.root):
        pytest.skip("This disk tells letter case apart.")
    project.write("sidecar.toml", '[brains]\nexclude = ["private/", "secrets/"]\n')
    for path in ("src/cart.py", "private/keys.py", "Secrets/keys.py"):
        project.write(path, CODE)
    daemon = start()
    ada, bob = wait_until(lambda: agent_once_greeted(daemon, "ada"), 120), agent(daemon, "bob")
    whole = (project.root / "SRC/Cart.py").as_posix()
    spellings = ["src/Cart.py", r"SRC\CART.PY", whole, whole.swapcase()]
    hidden = ["Private/keys.py", "secrets/keys.py", "Secrets/keys.py"]
    if os.name == "nt":
        spellings += [f"/{whole[0].lower()}{whole[1:]}", f"/{whole[0].lower()}{whole[2:]}", f"//?/{whole}"]
        spellings += [whole.replace("/", "\\"), "src./cart.py"]
        hidden += ["private./keys.py", r"PRIVATE\keys.py."]
    assert not ada.call("claim_resource", resource_key="repo:src/cart.py").failed

    for spelt in spellings:
        assert "source: src/cart.py\n" in ada.get_brain(spelt), spelt
        assert "sum(items)" in ada.call("read_symbol", symbol=f"{spelt}::total").text, spelt
        assert "src/cart.py" in ada.call("search_code", query="total", path=spelt).text, spelt
        assert not ada.call("find_references", symbol="total", path=spelt).failed, spelt
        assert "ada" in bob.call("claim_resource", resource_key=f"repo:{spelt}").text, spelt
        edit = {"session_id": "bob", "cwd": str(project.root).upper(), "tool_name": "Edit"}
        data = json.dumps({**edit, "tool_input": {"file_path": spelt}}).encode()
        assert respond(Hook("before-edit", "cursor", None), data).status == 2, spelt
    for spelt in hidden:
        assert "is excluded" in ada.call("get_brain", paths=[spelt]).text, spelt
    assert project.summarised() == ["src/cart.py"]
    assert locate(str(project.root).swapcase()).worktree.parts == project.root.parts

    assert not ada.call("write_document", path="shared/plans/tax.md", content="Rates\n").failed
    assert ada.call("append_document", path="shared/Plans/TAX.md", text="More\n").json["path"] == "shared/plans/tax.md"
    assert ada.call("write_document", path="Shared/new.md", content="New\n").failed

    # In two steps, since wine takes a change of case alone for no change.
    (project.root / "src/cart.py").rename(project.root / "src/aside").rename(project.root / "src/Cart.py")
    assert os.listdir(project.root / "src") == ["Cart.py"]
    assert [line.split("`")[1] for line in ada.get_brain("src").splitlines() if "`" in line] == ["src/Cart.py"]
    wait_until(lambda: project.summarised() == ["src/Cart.py"])


@pytest.mark.slow
def test_impact_goes_by_the_disks_letter_case_for_callers_and_excludes(project, start):
    if not ignores_case(project.root):
        pytest.skip("This disk tells letter case apart.")
    project.write("Cart.py", CODE)
    project.write("till.py", "from cart import total\n\n\ndef ring(items):\n    return total(items)\n")
    project.write("sidecar.toml", '[brains]\nexclude = ["private/"]\n')
    project.commit()
    project.write("Private/keys.py", CODE)
    (project.root / "Cart.py").rename(project.root / "aside").rename(project.root / "cart.py")
    project.write("cart.py", CODE.replace("(items):", "(items, tax):"))

    client = start().client()

    for asked in ({}, {"paths": ["cart.py"]}):
        told = client.call("impact", **asked).text
        assert "till.py" in told
        assert "tax" in told
        assert "Nothing has changed" not in told
        assert "Cart.py" not in told
        assert "keys.py" not in told
