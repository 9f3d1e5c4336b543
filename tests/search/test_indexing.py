"""How the search index follows worktrees, and survives restarts and damage."""

import os
import sqlite3
import sys
from contextlib import closing

import pytest

from sidecar.brains.index import entries
from sidecar.brains.watch import plan
from sidecar.brains.worktree import Worktree
from sidecar.client.location import CODE_INDEX_NAME
from sidecar.search import service
from sidecar.system import folder_watcher
from sidecar.system.folder_watcher import Events, FolderWatcher
from sidecar.system.inotify import InotifyQueue
from tests.search.shop import SHOP, Searcher
from tests.support.project import wait_until


@pytest.fixture(autouse=True)
def short_quiet(monkeypatch):
    monkeypatch.setattr(service, "QUIET_SECONDS", 0.02)


def document_ids(project):
    with closing(sqlite3.connect(project.location.state / CODE_INDEX_NAME)) as database:
        return [number for (number,) in database.execute("SELECT id FROM documents ORDER BY id")]


@pytest.fixture
def large(monkeypatch):
    """The shop counts as a large repository, and its watcher tells nothing."""
    monkeypatch.setattr(plan, "FEWEST_FILES_FOR_INOTIFY", 0)
    wait = FolderWatcher.wait
    monkeypatch.setattr(FolderWatcher, "wait", lambda *arguments: wait(*arguments) and Events())


@pytest.mark.parametrize("is_large", [False, True])
def test_an_edit_a_move_and_a_deletion_show_in_the_very_next_search(project, request, is_large):
    if is_large:
        request.getfixturevalue("large")
    shop = request.getfixturevalue("shop")
    for name in ("alpha", "gamma", "delta"):
        project.write("new/deep/fresh.py", f"def {name}():\n    pass\n")
        assert shop.first(name) == f"new/deep/fresh.py:1 {name}"
    assert shop.paths("alpha gamma") == []

    (project.root / "new/deep/fresh.py").rename(project.root / "shop/moved.py")
    assert shop.paths("delta") == ["shop/moved.py"]

    (project.root / "shop").rename(project.root / "store")
    assert shop.paths("delta") == ["store/moved.py"]

    (project.root / "store/moved.py").unlink()
    assert shop.paths("delta") == []


def test_a_source_in_a_folder_that_has_no_watch_shows_in_the_very_next_search(project, request, monkeypatch):
    monkeypatch.setattr(plan, "SPARE_WATCHES", 0)
    monkeypatch.setattr(plan.WatchPlan, "next_unwatched", lambda _: [])
    project.write("locale/fr/messages.po", "text")
    shop = request.getfixturevalue("shop")

    project.write("locale/fr/formats.py", "def zebra():\n    pass\n")

    assert shop.paths("zebra") == ["locale/fr/formats.py"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify.")
def test_the_watches_of_a_search_give_way_when_watches_run_short(project, large, daemon, shop, monkeypatch):
    shop.hits("Cart")
    closed = []
    close, notify = InotifyQueue.close, folder_watcher.RustNotify

    def refuse_until_closed(*arguments):
        if not closed:
            raise OSError("OS file watch limit reached.")
        return notify(*arguments)

    monkeypatch.setattr(InotifyQueue, "close", lambda queue: closed.append(close(queue)))
    monkeypatch.setattr(folder_watcher, "RustNotify", refuse_until_closed)
    daemon.sync()

    assert not daemon.status()["polling"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has inotify.")
def test_a_search_in_a_large_repository_checks_only_the_files_that_changed(project, large, daemon, shop, monkeypatch):
    daemon.sync()
    shop.hits("Cart")
    checked = []
    changed_in = Worktree.changed_in
    monkeypatch.setattr(Worktree, "changed_in", lambda *arguments: checked.append(1) or changed_in(*arguments))

    project.write("shop/cart.py", "def zebra():\n    pass\n")

    assert shop.first("zebra") == "shop/cart.py:1 zebra"
    assert checked == []


def test_a_search_follows_more_changes_than_the_worktree_remembers(project, request, monkeypatch):
    monkeypatch.setattr(entries, "CHANGES_KEPT", 1)
    shop = request.getfixturevalue("shop")
    assert shop.paths("密码") == ["shop/login.py"]

    (project.root / "shop/login.py").unlink()
    for name in ("one", "two"):
        project.write(f"shop/{name}.py", f"zebra = '{name}'\n")

    assert sorted(shop.paths("zebra 密码")) == ["shop/one.py", "shop/two.py"]


def test_each_worktree_is_answered_from_its_own_content_and_shares_the_rest(project, daemon, shop, tmp_path):
    project.commit()
    other = project.add_worktree(tmp_path / "other")
    other.write("shop/login.py", "def sign_out():\n    pass\n")

    there = Searcher(daemon, other)

    assert there.first("sign_out") == "shop/login.py:1 sign_out"
    assert there.paths("密码") == []
    assert shop.paths("密码") == ["shop/login.py"]
    assert len(document_ids(project)) == len(SHOP) + 1


def test_the_index_fills_unasked_and_a_restart_writes_nothing_to_it(project, daemon):
    wait_until(lambda: daemon.status()["search"]["indexed"] == len(SHOP))
    daemon.stop()
    before = (project.location.state / CODE_INDEX_NAME).read_bytes()

    daemon.start()
    assert Searcher(daemon).first("Cart") == "shop/cart.py:6 Cart"
    daemon.stop()

    assert (project.location.state / CODE_INDEX_NAME).read_bytes() == before


def test_a_search_that_cannot_wait_for_the_index_says_so(monkeypatch, request):
    monkeypatch.setattr(service, "QUIET_SECONDS", 3600)
    monkeypatch.setattr(service, "WAIT_SECONDS", 0)

    assert "still indexing" in request.getfixturevalue("shop").ask("Cart").json["incomplete"]


def test_old_versions_are_dropped_oldest_first_once_they_take_too_much_room(project, shop, monkeypatch):
    shop.hits("Cart")
    in_use = document_ids(project)
    for version in range(10):
        project.write("big.py", f"VERSION = {version}\n" + "print(VERSION)\n" * 20)
        assert shop.hits("VERSION")[0]["snippet"] == f"VERSION = {version}"
    newest = document_ids(project)[-2:]

    monkeypatch.setattr(service, "FEWEST_SPARE_TERMS", 0)
    project.write("small.py", "SMALL = 1000\n")

    wait_until(lambda: len(document_ids(project)) <= len(SHOP) + 6)
    assert {*in_use, *newest} <= set(document_ids(project))


@pytest.mark.parametrize("damage", ["garbage", "cut"])
def test_a_damaged_index_is_rebuilt_within_the_first_search(project, daemon, shop, damage, monkeypatch):
    expected = shop.hits("cart total")
    daemon.stop()
    index = project.location.state / CODE_INDEX_NAME
    data = index.read_bytes()
    index.write_bytes(os.urandom(9000) if damage == "garbage" else data[:4096] + b"\xff" * (len(data) - 4096))
    monkeypatch.setattr(service, "QUIET_SECONDS", 3600)

    daemon.start()

    assert Searcher(daemon).hits("cart total") == expected


@pytest.mark.slow
def test_a_full_disk_leaves_the_rest_searchable_and_is_reported_until_there_is_room(project, request, monkeypatch):
    connect, connections = sqlite3.connect, []

    def noted(path, *arguments, **options):
        connection = connect(path, *arguments, **options)
        if str(path).endswith(CODE_INDEX_NAME):
            connections.append(connection)
        return connection

    def with_no_room(*arguments, **options):
        connection = noted(*arguments, **options)
        if connection in connections:
            connection.execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(service, "QUIET_SECONDS", 3600)
    monkeypatch.setattr(sqlite3, "connect", noted)
    daemon, shop = request.getfixturevalue("daemon"), request.getfixturevalue("shop")
    shop.hits("Cart")

    with monkeypatch.context() as full_disk:
        full_disk.setattr(sqlite3, "connect", with_no_room)
        connections[-1].execute("PRAGMA max_page_count = 1")
        project.write("big.py", "".join(f"zebra_{number} = {number}\n" for number in range(2000)))
        answer = shop.ask("Cart").json
        assert answer["hits"][0]["path"] == "shop/cart.py"
        assert "1 file could not be indexed" in answer["incomplete"]
        assert any("search.db cannot be written" in problem for problem in daemon.status()["problems"])

    connections[-1].execute("PRAGMA max_page_count = 1000000")
    assert shop.paths("zebra") == ["big.py"]
    assert daemon.status()["search"]["problem"] is None
