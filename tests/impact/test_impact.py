import json
import os

import pytest

from tests.impact.shop import CART, FILES, MONEY
from tests.support.project import paths_below
from tests.support.web import new_token

ANSWER = """\
Uncommitted work: 3 files, 4 symbols.
shop/money.py
  signature round_price L6-7: def round_price(amount, places=2)  ->  def round_price(amount, places)
  removed legacy
  changed tax L10-11
    11- return amount * RATE / 100
    11+ return amount * RATE / 100.0
shop/new.py (added)
  added Coupon L1-3
README.md (changed)
Left behind:
  shop/cart.py:1  from shop.money import legacy, round_price
  shop/cart.py:9 Cart.total  return sum(round_price(line) for line in self.lines)
  shop/cart.py:12 Cart.rough  return legacy(round_price(self.total(), 0))
  tests/test_rounding.py:5 test_half  assert round_price(0.5)
Users outside the diff:
  round_price (1): shop/cart.py:12 Cart.rough
Tests, best first:
  tests/test_rounding.py  uses round_price; see test_half
  tests/test_cart.py  is named after cart.py, which uses round_price; see test_total
Notes:
  shared/prices.md cites shop/money.py::round_price (outdated)
Claims:
  ada (you) holds repo:shop/**: Rounding"""


def changed(answer):
    return {each["symbol"]: each["change"] for each in answer["changed"]}


def files(answer):
    return {each["path"]: each["change"] for each in answer["files"]}


def behind(answer):
    return [f"{each['path']}:{each['line']}" for each in answer["users"] if each.get("left_behind")]


def reset(project):
    project.git("reset", "-q", "--hard")
    project.git("clean", "-fdq", "shop", "tests")


def test_a_diff_gives_symbols_users_tests_notes_and_claims(project, daemon):
    agent = daemon.client(name="ada")
    assert agent.call("impact").text.startswith("Uncommitted work: no changes.")
    for name, cited in (("prices", "round_price"), ("rate", "RATE")):
        note = {"path": f"shared/{name}.md", "content": f"See `shop/money.py::{cited}`.", "commit_message": "Add"}
        assert not agent.call("write_document", **note).failed
    assert not agent.call("claim_resource", space="shared", resource_key="repo:shop/**", note="Rounding").failed
    edited = MONEY.replace("places=2", "places").replace("/ 100", "/ 100.0").partition("\n\ndef legacy")[0]
    project.write("shop/money.py", edited)
    project.git("add", "shop")
    project.write("shop/new.py", "class Coupon:\n    def value(self):\n        return 1\n")
    project.write("README.md", "# The shop\n")
    before = (project.root / ".git/index").read_bytes(), paths_below(project.root / ".git/objects")

    assert agent.call("impact").text == ANSWER
    assert before == ((project.root / ".git/index").read_bytes(), paths_below(project.root / ".git/objects"))
    remote = daemon.client(token=new_token(daemon, code=True, spaces=())).call("impact").text
    assert "  shop/cart.py:12 Cart.rough [legacy]\n" in remote
    assert "  changed tax L10-11 (at 11)\n" in remote
    assert [text for text in ("return", "Notes", "Claims") if text in remote] == []
    answer = json.loads(project.sidecar("impact", "--json").stdout)
    assert changed(answer) == {
        "shop/money.py::round_price": "signature",
        "shop/money.py::tax": "changed",
        "shop/money.py::legacy": "removed",
        "shop/new.py::Coupon": "added",
    }
    assert answer["collisions"] == []


def test_layout_moves_and_renames_are_no_change_of_a_symbol(project, daemon):
    reformatted = MONEY.replace("(amount, places=2)", "(\n    amount,\n    places = 2,  # cents\n)").replace(
        "\n", "\r\n"
    )
    project.write("shop/money.py", reformatted.replace("int(amount)", "(int( amount ))"))
    answer = daemon.command("impact")
    assert (changed(answer), files(answer)) == ({}, {"shop/money.py": "only layout, order or comments"})

    reset(project)
    project.git("config", "core.autocrlf", "true")
    for path in ("shop/money.py", "README.md"):
        project.write(path, FILES[path].replace("\n", "\r\n"))
    assert files(daemon.command("impact")) == {}

    kept, _, moved = MONEY.partition("def legacy")
    project.write("shop/money.py", f"from shop.old import legacy\n{kept}")
    project.write("shop/old.py", f"def legacy{moved}")
    answer = daemon.command("impact")
    assert (changed(answer), behind(answer)) == ({}, [])
    assert files(answer)["shop/old.py"] == "added; 1 definition moved from shop/money.py"
    project.write("shop/money.py", kept)
    assert behind(daemon.command("impact")) == ["shop/cart.py:1", "shop/cart.py:12"]

    reset(project)
    project.git("mv", "shop/mail.py", "shop/post.py")
    answer = daemon.command("impact")
    assert (changed(answer), files(answer)) == ({}, {"shop/post.py": "renamed from shop/mail.py"})
    assert behind(answer) == ["tests/test_mail.py:1", "tests/test_mail.py:5"]
    (project.root / "shop/post.py").unlink()
    answer = daemon.command("impact")
    assert changed(answer) == {"shop/mail.py::send": "removed"}
    assert behind(answer) == ["tests/test_mail.py:1", "tests/test_mail.py:5"]
    assert answer["tests"][0]["path"] == "tests/test_mail.py"


def test_a_member_changes_without_its_class(project, daemon):
    project.write("shop/cart.py", CART.replace("def total(self)", "def sum(self)") + "\n    # Later.\n    size = 1\n")
    answer = daemon.command("impact")
    assert changed(answer) == {
        "shop/cart.py::Cart.sum": "added",
        "shop/cart.py::Cart.size": "added",
        "shop/cart.py::Cart.total": "removed",
    }
    assert behind(answer) == ["shop/cart.py:12", "tests/test_cart.py:5"]
    longer = CART.replace("= lines\n", "= lines\n        self.total()\n").replace(
        "total(self):\n", "total(self):\n        pass\n"
    )
    project.write("shop/cart.py", longer)
    answer = daemon.command("impact")
    assert [(each["line"], each["end_line"]) for each in answer["changed"]] == [(5, 7), (9, 11)]
    users = [(each["symbol"], each["line"]) for each in answer["users"] if each["of"].endswith("total")]
    assert users == [("Cart.rough", 14), ("test_total", 5)]
    project.write("shop/cart.py", CART.replace("self, lines", "self, lines, owner"))
    assert behind(daemon.command("impact")) == ["tests/test_cart.py:5"]
    project.write("shop/cart.py", CART.replace("class Cart", "@final\nclass Cart"))
    project.write("shop/money.py", MONEY.replace("RATE = 19", "TAX_RATE = 19"))
    answer = daemon.command("impact", paths=["shop"])
    assert changed(answer)["shop/cart.py::Cart"] == "changed"
    assert behind(answer) == ["shop/money.py:11"]
    project.write("shop/money.py", MONEY.replace("19", "20"))
    assert changed(daemon.command("impact", paths=["shop/money.py"])) == {"shop/money.py::RATE": "changed"}


def test_a_base_counts_from_the_merge_base_and_is_never_an_option(project, daemon):
    project.git("branch", "trunk")
    project.git("checkout", "-qb", "feature")
    project.write("shop/mail.py", "def send(text):\n    print(text, flush=True)\n")
    project.commit()
    project.git("checkout", "-q", "trunk")
    project.write("shop/cart.py", CART.replace("sum(", "max("))
    project.git("commit", "-qam", "Other work")
    project.git("checkout", "-q", "feature")
    project.write("shop/money.py", MONEY.replace("/ 100", "/ 10"))
    assert list(changed(daemon.command("impact", base="trunk"))) == ["shop/mail.py::send", "shop/money.py::tax"]
    agent = daemon.client()
    for base, cause in (("--output=made", "is not a revision"), ("nowhere", "knows no commit"), ("a\nb", "is not a")):
        result = agent.call("impact", base=base)
        assert result.failed
        assert cause in result.text
    assert "knows no commit" in agent.call("impact", base="HEAD:README.md").text
    assert "knows no commit" in agent.call("impact", base="trunk..feature").text
    assert not (project.root / "made").exists()

    supposed = daemon.command("impact", paths=["shop/cart.py::total"])
    assert changed(supposed) == {"shop/cart.py::Cart.total": "unchanged"}
    assert [each["symbol"] for each in supposed["users"]] == ["Cart.rough", "test_total"]
    assert supposed["tests"][0]["path"] == "tests/test_cart.py"
    assert "does not exist" in agent.call("impact", paths=["shop/none.py"]).text
    assert "outside the worktree" in agent.call("impact", paths=["../other.py"]).text


def test_what_is_private_stays_unread_and_no_driver_runs(project, start):
    token = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    project.write("api.py", f'def call(key="{token}"):\n    return key\n')
    for path in (".hidden/a.py", "private/b.py", "local.py"):
        project.write(path, "def confidential():\n    return 1\n")
    project.write("sidecar.toml", '[brains]\nexclude = ["private/"]\n')
    project.write("large.py", "SIZE = 1\n" * 300_000)
    (project.root / "old_link.py").symlink_to("api.py")
    project.write(".gitattributes", "*.py diff=loud\n")
    project.commit()
    for driver in ("command", "textconv"):
        project.git("config", f"diff.loud.{driver}", "touch ran;")
    daemon = start()
    project.git("rm", "-q", "--cached", "local.py")
    project.write(".gitignore", "local.py\n")
    for path in (".hidden/a.py", "private/b.py", "local.py", "env/c.py"):
        project.write(path, "def confidential(more):\n    return 2\n")
    project.write("env/pyvenv.cfg", "")
    for touched in ("large.py", "old_link.py"):
        os.utime(project.root / touched, (1, 1), follow_symlinks=False)
    (project.root / "link.py").symlink_to(".hidden/a.py")
    project.write("api.py", "def call(key):\n    return key\n")
    answer = daemon.command("impact")
    assert files(answer) == {"api.py": "changed", "link.py": "added"}
    assert changed(answer) == {"api.py::call": "signature"}
    assert token not in json.dumps(answer)
    assert answer["incomplete"] == ["Dot files and excluded files are not compared."]
    assert not (project.root / "ran").exists()
    assert "ignored by git" in daemon.client().call("impact", paths=["local.py"]).text


@pytest.mark.slow
def test_with_no_commit_all_is_added_and_a_huge_diff_says_what_was_cut(project, start):
    for number in range(205):
        project.write(f"parts/part_{number:03}.py", f"def make_{number}():\n    return {number}\n")
    project.git("add", "parts/part_000.py")
    text = start().client().call("impact").text
    assert text.startswith("Work before the first commit: 205 files, 200 symbols.\nparts/part_000.py (added)\n")
    assert "more files; narrow `paths`" in text
    assert "5 files past the limit of 200 were not compared" in text
    assert len(text.encode()) < 3000


def test_outside_git_only_paths_can_be_asked_about(make_project, start):
    project = make_project("plain", git=False)
    for path, text in FILES.items():
        project.write(path, text)
    agent = start(project).client()
    assert "is not in git" in agent.call("impact").text
    assert "send (1): tests/test_mail.py:5 test_send" in agent.call("impact", paths=["shop/mail.py"]).text
