"""A folder of repositories, submodules and nested clones are served as one tree."""

import json

import pytest

from sidecar.brains.index.list_files import FileLister
from sidecar.brains.index.path_rules import PathRules
from sidecar.client.hook import Hook, respond
from sidecar.config.settings import BrainSettings
from sidecar.search.history import HistoryReader
from sidecar.system.in_use import remove_tree
from tests.support.project import wait_until

MONEY = "def round_price(amount):\n    return round(amount, 2)\n"
CART = "from money.rounding import round_price\n\n\ndef total(items):\n    return round_price(sum(items))\n"
FILLER = "def filler():\n    return 1\n"


def repository(make_project, name, files):
    made = make_project(name)
    for path, text in files.items():
        made.write(path, text)
    made.commit(f"Start {made.root.name}")
    return made


@pytest.fixture
def folder(make_project):
    """Two repositories, of which `shop` depends on `lib`."""
    outer = make_project("work", git=False)
    outer.lib = repository(
        make_project, "work/lib", {"pyproject.toml": '[project]\nname = "money"\n', "money/rounding.py": MONEY}
    )
    outer.shop = repository(
        make_project,
        "work/shop",
        {"pyproject.toml": '[project]\nname = "shop"\ndependencies = ["money"]\n', "cart.py": CART},
    )
    return outer


def hook(event, where, path):
    given = {"session_id": "s", "cwd": str(where.root), "tool_name": "Edit", "tool_input": {"file_path": path}}
    return respond(Hook(event, "claude-code", None), json.dumps(given).encode())


def test_each_repository_keeps_its_own_rules_and_is_left_as_it_was(folder, make_project, start):
    lib, shop = folder.lib, folder.shop
    folder.write(".gitignore", "cart.py\nshunned/\n")
    folder.write("sidecar.toml", 'brains.placement = "beside"\n')
    lib.write(".gitignore", "made/\n")
    lib.write("sidecar.toml", 'brains.exclude = ["private/"]\n')
    lib.commit()
    for path in ("lib/made/a.py", "lib/private/a.py", "shop/made/a.py", "shop/local.py", "loose.py"):
        folder.write(path, FILLER)
    shop.write(".git/info/exclude", "local.py\n")
    shop.add_worktree("../shop-next")
    repository(make_project, "work/shunned", {"a.py": FILLER})
    before = [each.git("status", "--porcelain", "--ignored") for each in (lib, shop)]

    daemon = start(folder)
    client = daemon.client()

    served = ["lib/money/rounding.py", "loose.py", "shop/cart.py", "shop/made/a.py"]
    assert folder.summarised() == served
    assert [each.git("status", "--porcelain", "--ignored") for each in (lib, shop)] == before
    assert not (lib.root / ".git/sidecar").exists()
    for path, reason in {
        "lib/made/a.py": "ignored",
        "lib/private/a.py": "settings of lib",
        "shop/local.py": "ignored",
    }.items():
        assert reason in client.call("get_brain", paths=[path]).text
    assert "shop/cart.py  import 1\n 5 total" in client.call("find_references", symbol="round_price").text
    assert client.call("search_code", query="round_price").json["hits"][0]["path"] == "lib/money/rounding.py"

    shop.write(".git/info/exclude", "made/\n")
    folder.git("clone", "-q", "lib", "copy")
    remove_tree(lib.root)
    wait_until(lambda: folder.summarised() == ["copy/money/rounding.py", "loose.py", "shop/cart.py", "shop/local.py"])


def test_impact_and_the_hooks_go_through_every_repository(folder, start):
    lib, shop = folder.lib, folder.shop
    other = shop.add_worktree("../../elsewhere", "rival")
    other.write("cart.py", CART.replace("sum(items)", "max(items)"))
    daemon = start(folder)
    client = daemon.client()

    hook("before-edit", folder, "lib/money/rounding.py")
    lib.write("money/rounding.py", MONEY.replace("(amount)", "(amount, places)"))
    assert "shop/cart.py:5" in hook("after-edit", folder, "lib/money/rounding.py").stdout
    shop.write("cart.py", CART.replace("sum(items)", "min(items)"))
    assert "branch rival changes shop/cart.py::total" in hook("after-edit", shop, "cart.py").stdout

    impact = daemon.command("impact")
    assert [each["symbol"] for each in impact["changed"]] == [
        "lib/money/rounding.py::round_price",
        "shop/cart.py::total",
    ]
    assert [(each["symbol"], each["branch"]) for each in impact["collisions"]] == [("shop/cart.py::total", "rival")]
    assert [each["path"] for each in daemon.command("impact", paths=["shop"])["files"]] == ["shop/cart.py"]

    lib.git("tag", "v1")
    lib.commit()
    since = daemon.command("impact", base="v1")
    assert [each["change"] for each in since["changed"]] == ["signature", "changed"]
    assert "Only uncommitted work counts where `v1` is no base: shop." in since["incomplete"]
    assert "knows no commit `v2`" in client.call("impact", base="v2").text

    assert not daemon.client(name="holder").call("claim_resource", resource_key="repo:shop/cart.py").failed
    assert "holder" in "".join(hook("before-edit", shop, "cart.py")[1:])
    shop.git("add", "cart.py")
    assert "holder" in respond(Hook("pre-commit", "claude-code", str(shop.root)), b"").stderr


def test_the_histories_are_merged_by_time(folder, monkeypatch):
    reader = HistoryReader(tree := FileLister(folder.root, None, PathRules(BrainSettings())))
    tree.survey()

    for day, (each, path) in enumerate([(folder.shop, "shop/cart.py"), (folder.lib, "lib/money/rounding.py")] * 2, 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2090-01-0{day}T00:00:00")
        folder.write(path, f"day = {day}\n")
        each.commit()
        reader.refresh()
        assert max(reader.history.recency, key=reader.history.recency.get) == path


def test_a_submodule_is_a_gap_until_it_is_checked_out_and_then_part_of_the_diff(project, make_project, start):
    origin = repository(make_project, "origin", {"rounding.py": MONEY})
    project.write("cart.py", CART)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(origin.root), "money")
    project.commit()
    project.git("submodule", "deinit", "-q", "money")
    daemon = start()
    client = daemon.client()

    assert (
        "1 submodule that may use it is not checked out (money/)" in client.call("find_references", symbol="total").text
    )
    assert "money/" in client.call("read_symbol", symbols=["round_price"]).text
    assert "money/" in client.call("search_code", query="nowhere_at_all").json["note"]

    project.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init")
    # The watcher takes it in first, so that the next question finds it there and must leave it so.
    wait_until(lambda: project.brain("money/rounding.py"))
    assert daemon.command("refs", symbol="total")["complete"]
    assert [each["certain"] for each in daemon.command("refs", symbol="round_price")["references"]] == [True, True]

    project.write("money/rounding.py", MONEY.replace("round_price", "rounded"))
    project.git("-C", "money", "commit", "-qam", "Rename")
    for paths in (None, ["money/rounding.py"]):
        impact = daemon.command("impact", paths=paths)
        assert ("money/rounding.py::round_price", "removed") in [
            (each["symbol"], each["change"]) for each in impact["changed"]
        ]
        assert {each["path"] for each in impact["users"] if each.get("left_behind")} == {"cart.py"}
    assert project.git("-C", "money", "status", "--porcelain", "--ignored") == ""


@pytest.mark.slow
@pytest.mark.parametrize("order", ["inner, then outer", "outer, then inner", "at once"])
def test_a_repository_with_its_own_daemon_has_one_writer_and_each_file_one_call(folder, start, ollama, order):
    lib = folder.lib
    for each in (folder, lib):
        each.write("sidecar.toml", 'brains.placement = "beside"\n')
    first, second = (folder, lib) if order.startswith("outer") else (lib, folder)
    if order == "at once":
        ollama.hold()
    daemons = [start(first)]
    if order != "at once":
        daemons[0].settle()
        daemons[0].stop()
        daemons.pop()
    daemons.append(start(second))
    wait_until(lambda: all(each.status()["queue"]["in_hand"] for each in daemons) or order != "at once")
    ollama.release()
    for each in daemons:
        each.settle()

    assert len([call for call in ollama.calls if "def round_price" in call.prompt]) == 1
    assert "prose: fresh" in folder.read(".brain/files/lib/money/rounding.py.brain")
    assert "prose: fresh" in lib.read("money/rounding.py.brain")
    assert "shop/cart.py" not in lib.read("money/rounding.py.brain")


def test_a_repository_that_holds_notes_is_no_part_of_the_tree(folder, make_project):
    for name in ("own-notes", "a-vault"):
        make_project(f"work/{name}").write("private/plan.py", FILLER)
    folder.shop.write(".git/sidecar/config.toml", 'knowledge.folder = "../a-vault"\n')
    tree = FileLister(folder.root, None, PathRules(BrainSettings(), ["own-notes"]))

    assert {path.partition("/")[0] for path in tree.survey().files} == {"lib", "shop"}
    assert all("notes" in tree.refusal(f"{name}/private/plan.py") for name in ("own-notes", "a-vault"))
    assert not tree.has_new_inner_rules()
