"""A restart reads only what differs, and ends where a start with nothing stored would."""

import json
import os
import random
import sqlite3
import threading
from contextlib import closing

import pytest

from sidecar.brains.index import cache, entries, look
from sidecar.brains.index.list_files import FileLister
from sidecar.brains.worktree import Worktree
from sidecar.store.rebuildable import remove_index
from sidecar.syntax.graph import ImportGraph
from sidecar.system.in_use import remove_tree
from tests.brains.test_following import CART, PRICING, facts_of, no_model, shop  # noqa: F401
from tests.support.project import section

SOURCES = ["shop/cart.py", "shop/pricing.py"]


@pytest.fixture
def old_files(monkeypatch):
    """Every stamp counts as old enough to be trusted."""
    monkeypatch.setattr("sidecar.files.LONGEST_TICK_NS", -(10**9))


@pytest.fixture
def restart(monkeypatch):
    """Starts a stopped daemon, and gives the files that it read, resolved and rendered."""
    work = {"read": set(), "resolved": set(), "rendered": set()}

    def note(owner, name, kind, path_in):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: work[kind].add(path_in(given)) or original(*given))

    note(look, "read_source", "read", lambda given: given[1])
    note(ImportGraph, "resolve", "resolved", lambda given: given[1])
    note(entries, "render", "rendered", lambda given: given[0].path)

    def start_again(daemon):
        for paths in work.values():
            paths.clear()
        daemon.start()
        return {kind: sorted(paths) for kind, paths in work.items() if paths}

    return start_again


def test_only_what_changed_meanwhile_is_read_resolved_and_rendered(shop, start, old_files, restart):  # noqa: F811
    shop.write("README.md", "# Shop\n")
    daemon = start()
    before = daemon.status()
    daemon.stop()
    stored = shop.location.index_file.read_bytes()

    assert restart(daemon) == {}
    assert [daemon.status()[key] for key in ("files", "skipped")] == [before["files"], before["skipped"]]
    daemon.stop()
    assert shop.location.index_file.read_bytes() == stored

    status = os.stat(shop.root / "shop/cart.py")
    file = shop.write("shop/cart.py", CART.replace("shop.pricing", "shop.nothing"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert restart(daemon) == {"read": ["shop/cart.py"], "resolved": ["shop/cart.py"], "rendered": SOURCES}
    assert section(shop.brain("shop/pricing.py"), "Collaborators") == "_None._"

    daemon.stop()
    shop.write("shop/nothing.py", PRICING)
    assert restart(daemon)["read"] == ["shop/nothing.py"]
    assert "`shop/nothing.py` — imported here" in shop.brain("shop/cart.py")


def test_a_read_during_the_first_walk_updates_the_brain_of_what_it_no_longer_imports(
    shop,  # noqa: F811
    start,
    old_files,
    monkeypatch,
):
    daemon = start()
    daemon.stop()
    assert "shop/cart.py" in shop.brain("shop/pricing.py")
    shop.write("shop/cart.py", "class Basket:\n    def total(self):\n        return 1\n")
    was_read, survey = threading.Event(), FileLister.survey
    monkeypatch.setattr(FileLister, "survey", lambda tree: was_read.wait(60) and survey(tree))

    daemon.start(wait=False)
    assert "class Basket" in daemon.client().call("get_brain", path="shop/cart.py").text
    was_read.set()
    daemon.sync()

    assert "shop/cart.py" not in shop.brain("shop/pricing.py")


def test_code_with_no_parser_is_taken_back_unseen(shop, start, old_files, restart, monkeypatch):  # noqa: F811
    shop.write("shop/fast.pyx", "cart.total()\n")
    daemon = start()
    before = daemon.client().call("find_references", symbol="Cart.total").text
    daemon.stop()
    monkeypatch.setattr(look.EntryReader, "read", lambda _, path, limit: pytest.fail(f"{path} was looked at"))

    restart(daemon)

    assert "fast.pyx" in before
    assert daemon.client().call("find_references", symbol="Cart.total").text == before


def test_a_doc_that_is_imported_stays_so(project, start, old_files, restart):
    project.write("guide.md", "# Guide\n")
    project.write("page.ts", 'import guide from "./guide.md";\n')
    daemon = start()
    daemon.stop()

    assert restart(daemon) == {}
    assert "`guide.md` — imported here" in project.brain("page.ts")


def test_a_stamp_that_was_young_vouches_for_nothing(shop, start, restart, monkeypatch):  # noqa: F811
    monkeypatch.setattr("sidecar.files.LONGEST_TICK_NS", 3600 * 10**9)
    daemon = start()
    daemon.stop()

    assert restart(daemon)["read"] == ["shop/__init__.py", *SOURCES]


def test_other_code_other_settings_or_damage_void_the_snapshot(shop, start, old_files, restart, monkeypatch):  # noqa: F811
    def damage():
        with closing(sqlite3.connect(shop.location.index_file)) as database, database:
            database.execute("UPDATE snapshots SET record = substr(record, 1, length(record) - 9)")

    daemon = start()
    expected = facts_of(shop)
    for trouble in (
        lambda: monkeypatch.setattr(cache, "LOADED_CODE", "upgraded"),
        lambda: (shop.location.state / "config.toml").write_text('brains.facts_only = ["nothing/"]'),
        damage,
    ):
        daemon.stop()
        trouble()
        assert restart(daemon)["read"] == ["shop/__init__.py", *SOURCES]
        assert facts_of(shop) == expected


def test_restarts_amid_changes_and_kills_give_what_a_fresh_scan_does(project, start, old_files, placement, monkeypatch):
    chance = random.Random(2 if placement == "beside" else 1)
    names = [f"{folder}/{module}" for folder in ("a", "b") for module in ("x", "y", "index")]

    def change():
        name, other, action = chance.choice(names), chance.choice(names), chance.random()
        if action < 0.55:
            first = chance.choice([f'export * from "@/{other}";', f'import {{ x }} from "../{other}";'])
            project.write(f"{name}.ts", f'{first}\nimport "../{other}.css";\nexport const {name[2:]} = {action};\n')
        elif action < 0.65:
            project.write(f"{name}.css", "p {}\n")
        elif action < 0.75:
            (project.root / f"{name}{chance.choice(['.ts', '.css'])}").unlink(missing_ok=True)
        elif action < 0.85:
            project.write(
                "tsconfig.json", json.dumps({"compilerOptions": {"paths": {"@/*": [chance.choice(["./_*", "./*"])]}}})
            )
        elif action < 0.92:
            project.write(".gitignore", f"{name}.ts\n")
        elif brains := project.brains():
            (project.root / chance.choice(brains)).unlink()

    daemon = start()
    for _ in range(6):
        with monkeypatch.context() as killed:
            if chance.random() < 0.4:
                killed.setattr(Worktree, "save_snapshot", lambda _: None)
                change()
                daemon.sync()
            daemon.stop()
        for _ in range(5):
            change()
        daemon.start()
    restarted = facts_of(project)

    daemon.stop()
    remove_index(project.location.index_file)
    remove_tree(project.root / ".brain/files", ignore_errors=True)
    daemon.start()

    assert len(restarted) > 2
    assert facts_of(project) == restarted


def test_a_brain_that_git_held_back_is_written_once_it_no_longer_does(shop, start, old_files, beside):  # noqa: F811
    daemon = start()
    shop.git("add", "-f", "shop/cart.py.brain")
    shop.write("shop/cart.py", CART.replace("Cart", "Basket"))
    daemon.sync()
    daemon.stop()
    assert "Basket" not in shop.brain("shop/cart.py")

    shop.git("rm", "-q", "--cached", "shop/cart.py.brain")
    daemon.start()

    assert "Basket" in shop.brain("shop/cart.py")


def test_brains_leave_and_reenter_a_folder_that_is_a_repository_for_a_time(shop, start, old_files, beside):  # noqa: F811
    shop.write("lib/money.py", PRICING)
    mirrored = shop.root / ".brain/files/lib/money.py.brain"
    daemon = start()
    daemon.stop()

    shop.git("init", "-q", "lib")
    daemon.start()
    daemon.stop()
    assert mirrored.exists()

    remove_tree(shop.root / "lib/.git")
    daemon.start()
    assert not mirrored.exists()
    assert (shop.root / "lib/money.py.brain").exists()


def test_a_snapshot_from_before_a_kill_brings_no_old_import_back(shop, start, old_files, restart, monkeypatch):  # noqa: F811
    daemon = start()
    daemon.restart()
    with monkeypatch.context() as killed:
        killed.setattr(Worktree, "save_snapshot", lambda _: None)
        shop.write("shop/cart.py", PRICING)
        daemon.sync()
        daemon.stop()

    assert restart(daemon)["read"] == SOURCES
    assert section(shop.brain("shop/pricing.py"), "Collaborators") == "_None._"
