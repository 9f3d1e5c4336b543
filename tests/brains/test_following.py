"""Brains follow the disk, through events alone unless a test says otherwise."""

import os
import random
import sys
import threading
import time

import pytest

from sidecar.brains.index.list_files import FileLister
from sidecar.brains.set_up import set_up
from sidecar.brains.watch.loop import WatchLoop
from sidecar.brains.worktree import Worktree
from sidecar.config.settings import Settings
from sidecar.files import stamp_of
from sidecar.git.checkout import Checkout
from sidecar.system import folder_watcher
from tests.brains.removing import remove_tree
from tests.support.project import paths_below, section, wait_until

PRICING = '"""Prices things."""\n\n\ndef price_of(item):\n    return 1\n'
CART = "from shop.pricing import price_of\n\n\nclass Cart:\n    def total(self):\n        return price_of(1)\n"


@pytest.fixture(autouse=True)
def no_model(ollama):
    ollama.models = []


@pytest.fixture
def shop(project):
    project.write("shop/__init__.py", "")
    project.write("shop/pricing.py", PRICING)
    project.write("shop/cart.py", CART)
    return project


def facts_of(project):
    """Every brain without its times."""
    times = ("source_mtime:", "generated_at:")
    return {
        name: [line for line in project.read(name).split("\n") if not line.startswith(times)]
        for name in project.brains()
    }


def test_every_source_gets_a_brain_with_facts_in_both_directions(shop, start):
    start()

    assert shop.summarised() == ["shop/cart.py", "shop/pricing.py"]
    pricing = shop.brain("shop/pricing.py")
    assert "model: none\n" in pricing
    assert "prose: pending\n" in pricing
    assert section(pricing, "Purpose") == "Prices things."
    assert section(pricing, "Key exports") == "- `price_of` (L4-5) — `def price_of(item)`"
    assert section(pricing, "Collaborators") == "- `shop/cart.py` — imports this"
    assert section(shop.brain("shop/cart.py"), "Collaborators") == "- `shop/pricing.py` — imported here"


@pytest.fixture
def asked(monkeypatch):
    """Set once a request for a rescan is in the queue."""
    event, rescan = threading.Event(), WatchLoop.rescan

    def noted(watch_loop, configuration=None):
        done = rescan(watch_loop, configuration)
        if configuration is None:
            event.set()
        return done

    monkeypatch.setattr(WatchLoop, "rescan", noted)
    return event


@pytest.fixture
def held_scans(monkeypatch, asked):
    """A scan waits for a request once it has read its files. For each, whether the first counted as done by then."""
    scans, reconcile = [], Worktree.reconcile

    def held(worktree, *arguments):
        reconcile(worktree, *arguments)
        scans.append(worktree.scanned.is_set())
        assert asked.wait(60)

    monkeypatch.setattr(Worktree, "reconcile", held)
    return scans


@pytest.mark.parametrize(("rules", "walks"), [("shop/.gitignore", 1), (".gitignore", 2), (".git/info/exclude", 2)])
def test_a_request_during_the_first_walk_sees_all_earlier_changes_and_walks_again_only_for_the_top_rules(
    shop, start, monkeypatch, asked, rules, walks
):
    shop.write("shop/draft.py", PRICING)
    shop.write(rules, "?*.brain\n")
    set_up(shop.location, Settings())
    walked, survey = [], FileLister.survey

    def held(tree):
        walked.append(survey(tree))
        assert asked.wait(60)
        return walked[-1]

    monkeypatch.setattr(FileLister, "survey", held)
    daemon = start(set_up=False, wait=False)
    wait_until(lambda: walked)
    shop.write("shop/cart.py", CART.replace("Cart", "Basket"))
    shop.write("shop/orders.py", PRICING)
    shop.write(rules, shop.read(rules) + "draft.py\n")
    daemon.sync()

    assert shop.summarised() == ["shop/cart.py", "shop/orders.py", "shop/pricing.py"]
    assert "`Basket`" in shop.brain("shop/cart.py")
    assert len(walked) == walks


def test_a_set_up_and_an_edit_late_in_the_first_scan_belong_to_it_and_cost_no_second_walk(shop, start, held_scans):
    daemon = start(set_up=False, wait=False)
    wait_until(lambda: held_scans)
    shop.write("shop/cart.py", CART.replace("Cart", "Basket"))
    shop.location.set_up_marker.touch()
    daemon.command("reload")
    daemon.sync()

    assert len(shop.brains()) == 2
    assert "`Basket`" in shop.brain("shop/cart.py")
    assert held_scans == [False]


@pytest.mark.parametrize("change", ["a clone's rules", "git's index"])
def test_a_request_late_in_the_first_scan_sees_a_file_that_is_ignored_no_longer(
    shop, start, monkeypatch, held_scans, change
):
    shop.write("lib/draft.py", PRICING)
    if change == "git's index":
        shop.write(".gitignore", "lib/\n")
    else:
        shop.git("init", "lib")
        shop.write("lib/.git/info/exclude", "draft.py\n")
    monkeypatch.setattr("sidecar.brains.watch.loop.TICK_SECONDS", 60)
    daemon = start(wait=False)
    wait_until(lambda: held_scans)
    if change == "git's index":
        shop.git("add", "--force", "lib/draft.py")
    else:
        shop.write("lib/.git/info/exclude", "")
    daemon.sync()

    assert "lib/draft.py" in shop.summarised()


def test_git_sees_only_the_settings_and_the_context(shop, start, placement):
    shop.commit()
    index = (shop.root / ".git/index").read_bytes()
    start()

    assert (shop.root / ".git/index").read_bytes() == index
    assert shop.git("status", "--porcelain", "-uall").splitlines() == ["?? .brain/context.md", "?? sidecar.toml"]


def test_importers_follow_when_another_file_starts_and_stops_importing(shop, start):
    start()

    shop.write("shop/checkout.py", "from . import pricing\n")
    shop.wait_for_brain("shop/pricing.py", "`shop/checkout.py` — imports this")
    shop.write("shop/checkout.py", "import json, os\n")
    wait_until(lambda: "checkout" not in shop.brain("shop/pricing.py"))


def test_no_save_new_file_or_change_of_a_folder_lists_the_repository(shop, start, monkeypatch):
    start()
    listings = []
    listed = Checkout.files
    monkeypatch.setattr(Checkout, "files", lambda self: listings.append(1) or listed(self))

    shop.write("shop/cart.py", CART + "\n\ndef plain():\n    pass\n")
    shop.wait_for_brain("shop/cart.py", "`plain`")
    shop.write("shop/cart.py.tmp", CART + "\n\ndef atomic():\n    pass\n").replace(shop.root / "shop/cart.py")
    shop.wait_for_brain("shop/cart.py", "`atomic`")
    shop.write("shop/tax/deep/rates.py", PRICING)
    shop.wait_for_brain("shop/tax/deep/rates.py", "`price_of`")
    (shop.root / "shop/tax").rename(shop.root / "tax")
    shop.wait_for_brain("tax/deep/rates.py", "source: tax/deep/rates.py")
    shop.write("tax/.gitignore", "rates.py\n")
    wait_until(lambda: not shop.brain("tax/deep/rates.py"))

    assert listings == []


def test_a_read_right_after_a_write_is_current_even_with_the_same_size_and_time(shop, start):
    client = start().client()
    for number in range(100, 130):
        file = shop.write("shop/cart.py", f"def version_{number}():\n    pass\n")
        os.utime(file, ns=(1, 1))
        assert f"def version_{number}(" in client.get_brain("shop/cart.py")


def test_a_read_sees_an_import_of_a_file_written_just_before(shop, start):
    client = start().client()

    shop.write("shop/tax/rates.py", "STANDARD_RATE = 20\n")
    shop.write("shop/cart.py", "from shop.tax.rates import STANDARD_RATE\n")

    assert "Imports: shop/tax/rates.py" in client.get_brain("shop/cart.py")


def test_a_brain_goes_with_its_source_and_so_does_the_folder_that_it_kept_alive(shop, start, beside):
    shop.write("old/deep/only.py", PRICING)
    start()

    (shop.root / "old/deep/only.py").unlink()

    wait_until(lambda: not (shop.root / "old").exists())


def test_a_moved_folder_is_followed_and_watched_in_its_new_place(shop, start):
    start()

    (shop.root / "shop").rename(shop.root / "store")
    shop.wait_for_brain("store/pricing.py", "source: store/pricing.py")
    shop.write("store/pricing.py", "def after_the_move():\n    pass\n")

    shop.wait_for_brain("store/pricing.py", "`after_the_move`")


def test_a_folder_that_is_deleted_and_made_again_is_watched_again(shop, start):
    start()

    remove_tree(shop.root / "shop")
    shop.write("shop/cart.py", "def first():\n    pass\n")
    shop.wait_for_brain("shop/cart.py", "`first`")
    shop.write("shop/cart.py", "def second():\n    pass\n")

    shop.wait_for_brain("shop/cart.py", "`second`")


def test_a_branch_switch_and_back_restores_the_same_brains(shop, start):
    shop.commit()
    shop.git("switch", "-qc", "other")
    shop.write("extra/new.py", "import shop.pricing\n")
    (shop.root / "shop/cart.py").unlink()
    shop.commit()
    shop.git("switch", "-q", "main")
    start()
    on_main = facts_of(shop)

    shop.git("switch", "-q", "other")
    wait_until(lambda: shop.summarised() == ["extra/new.py", "shop/pricing.py"])
    shop.git("switch", "-q", "main")

    wait_until(lambda: facts_of(shop) == on_main and not (shop.root / "extra").exists())


def test_deleted_brains_come_back(shop, start, placement):
    start()

    shop.git("clean", "-qfdX")

    wait_until(lambda: len(shop.brains()) == 2)
    assert "py.brain" not in shop.git("status", "--porcelain", "-uall")

    wait_until(lambda: shop.summarised() == ["shop/cart.py", "shop/pricing.py"])
    (shop.root / shop.brains()[0]).unlink()
    shop.wait_for_brain("shop/cart.py", "`Cart`")


def test_changes_while_it_was_down_are_found(shop, start):
    daemon = start()
    daemon.stop()
    (shop.root / "shop/cart.py").rename(shop.root / "shop/basket.py")

    daemon.start()

    assert shop.summarised() == ["shop/basket.py", "shop/pricing.py"]
    assert section(shop.brain("shop/pricing.py"), "Collaborators") == "- `shop/basket.py` — imports this"


def test_lost_events_are_made_up_for_by_a_rescan(shop, start, monkeypatch):
    monkeypatch.setenv("SIDECAR_WATCH_RESCAN_SECONDS", "0.1")
    wait = folder_watcher.FolderWatcher.wait
    monkeypatch.setattr(
        folder_watcher.FolderWatcher, "wait", lambda *arguments: wait(*arguments) and folder_watcher.Events()
    )
    start()

    shop.write("shop/cart.py", "def unannounced():\n    pass\n")

    shop.wait_for_brain("shop/cart.py", "`unannounced`")
    shop.write("shop/tax/rates.py", PRICING)
    shop.wait_for_brain("shop/tax/rates.py", "`price_of`")


def test_a_save_does_not_wait_for_the_search_for_lost_events(shop, start, monkeypatch):
    begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setenv("SIDECAR_WATCH_RESCAN_SECONDS", "0.001")
    monkeypatch.setattr("sidecar.brains.watch.loop.IDLE_FACTOR", 0)
    monkeypatch.setattr(Worktree, "inspect", lambda _: begun.set() or (may_end.wait(60) and []))
    start()
    assert begun.wait(30)

    shop.write("shop/cart.py", "def meanwhile():\n    pass\n")

    shop.wait_for_brain("shop/cart.py", "`meanwhile`")
    may_end.set()


def test_at_the_watch_limit_it_polls_and_says_so(shop, start, monkeypatch):
    def refuse(*_):
        raise OSError("OS file watch limit reached.")

    monkeypatch.setattr(folder_watcher, "RustNotify", refuse)
    daemon = start()

    shop.write("shop/cart.py", "def polled():\n    pass\n")
    shop.write("fresh/module.py", PRICING)

    shop.wait_for_brain("shop/cart.py", "`polled`")
    shop.wait_for_brain("fresh/module.py", "`price_of`")
    status = daemon.status()
    assert status["polling"]
    assert "refused more watches" in status["problems"][0]
    assert ("fs.inotify.max_user_watches" in status["problems"][0]) == (sys.platform == "linux")


def test_ignored_trees_get_no_watches_and_sourceless_folders_few(shop, start):
    shop.write(".gitignore", "out/\n")
    for number in range(100):
        shop.write(f"out/{number}/built.py", PRICING)
        shop.write(f"node_modules/{number}/index.js", "export const one = 1;\n")
        shop.write(f"locale/{number}/messages.po", "text")
    os.utime(shop.root / "locale/7", (1, 1))

    assert start().status()["watches"] < 40
    assert len(shop.brains()) == 2

    shop.write("locale/7/formats.py", PRICING)
    shop.wait_for_brain("locale/7/formats.py", "`price_of`")


@pytest.mark.parametrize("git", [True, False])
def test_ignore_rules_apply_and_are_followed_as_they_change(make_project, start, git):
    project = make_project("other", git=git)
    project.write(".gitignore", "secret_*.py\r\n!secret_shown.py\r\n")
    project.write("pkg/.gitignore", "/local/\n")
    for name in ("secret_key.py", "secret_shown.py", "pkg/local/a.py", "pkg/b.py", ".hidden/c.py", "env/lib/d.py"):
        project.write(name, PRICING)
    project.write("env/pyvenv.cfg", "")
    start(project)
    assert project.summarised() == ["pkg/b.py", "secret_shown.py"]

    project.write("secret_new.py", PRICING)
    project.write("pkg/.gitignore", "b.py\n")

    wait_until(lambda: project.summarised() == ["pkg/local/a.py", "secret_shown.py"])


def test_a_folder_that_becomes_a_repository_is_rid_of_the_brains_in_it(shop, start):
    shop.write("sidecar.toml", 'brains.placement = "beside"\n')
    shop.write("inner/deep/module.py", PRICING)
    start()

    shop.git("init", "-q", "inner")

    wait_until(
        lambda: [each for each in shop.brains() if "inner" in each] == [".brain/files/inner/deep/module.py.brain"]
    )


def test_new_excludes_and_extensions_apply_without_a_restart(shop, start, quick_housekeeping):
    shop.write("schema.SQL", "CREATE TABLE items (id INTEGER);\n")
    start()

    shop.write("sidecar.toml", '[brains]\nexclude = ["cart.py"]\nextra_extensions = ["sql"]\n')

    wait_until(lambda: shop.summarised() == ["schema.SQL", "shop/pricing.py"])


def test_excluding_a_folder_takes_its_brains_away(shop, start):
    daemon = start()

    daemon.configure('brains.exclude = ["shop/"]')

    assert shop.brains() == []


def test_a_changed_manifest_changes_what_imports_resolve_to(project, start):
    project.write("src/lib/money.ts", "export const cents = 100;\n")
    project.write("src/app.tsx", 'import { cents } from "kit/money";\nexport const App = () => <p>{cents}</p>;\n')
    start()

    project.write("tsconfig.json", '{"compilerOptions": {"paths": {"kit/*": ["./src/lib/*"]}}}')

    project.wait_for_brain("src/lib/money.ts", "`src/app.tsx` — imports this")


def test_a_name_that_is_not_utf8_is_skipped_and_does_not_stop_the_watcher(shop, start):
    daemon = start()

    shop.write(os.fsdecode(b"shop/caf\xe9.py"), PRICING)
    wait_until(lambda: "shop/caf\\xe9.py" in [each["path"] for each in daemon.status()["skipped"]])
    shop.write("shop/cart.py", "def still_followed():\n    pass\n")

    shop.wait_for_brain("shop/cart.py", "`still_followed`")


@pytest.mark.slow
def test_one_recursive_watch_follows_sources_and_notes_and_keeps_reads_current(shop, start, monkeypatch):
    monkeypatch.setenv("SIDECAR_WATCH_RECURSIVE", "true")
    monkeypatch.setenv("SIDECAR_KNOWLEDGE_SETTLE_SECONDS", "0")
    monkeypatch.setattr("sidecar.brains.watch.plan.FEWEST_FILES_FOR_INOTIFY", 0)
    asked, notify = set(), folder_watcher.RustNotify
    monkeypatch.setattr(folder_watcher, "RustNotify", lambda *given: asked.add((*given[0], given[4])) or notify(*given))
    daemon = start()
    client = daemon.client()
    client.call("write_document", path="shared/deep/tax.md", content="Old\n")

    shop.write("shop/cart.py", "def followed():\n    pass\n")
    shop.wait_for_brain("shop/cart.py", "`followed`")
    for name in ("alpha", "gamma"):
        for path in ("shop/cart.py", "new/deep/fresh.py"):
            shop.write(path, f"def {name}():\n    pass\n")
        assert client.get_brain(".").count(f"`{name}`") == 2
    notes = shop.location.notes_folder
    wait_until(lambda: (str(notes), True) in asked)
    (notes / "shared/deep/tax.md").write_text("By hand\n")
    wait_until(lambda: "+By hand" in shop.git("-C", ".git/sidecar/notes", "log", "-1", "-p"), 20)

    assert asked == {(str(shop.root), True), (str(notes), True)}
    assert daemon.status()["watches"] == 1


def test_a_recursive_watch_drops_the_events_of_other_folders_and_tells_when_a_flood_is_over(shop):
    watcher = folder_watcher.FolderWatcher(shop.root, threading.Event())
    watcher.watch(["", "shop"], recursive=True)
    (shop.root / "out").mkdir()
    assert "out" in wait_until(lambda: watcher.wait(1).paths)

    for number in range(1100):
        (shop.root / f"out/{number}.py").touch()
    shop.write("shop/cart.py", PRICING)

    batches = []
    wait_until(lambda: batches.append(watcher.wait(0.1)) or batches[-1].flooded)
    watcher.close()
    assert not any(each.lost or any(path.startswith("out/") for path in each.paths) for each in batches)
    # Windows may lose it in the flood, which is why that is told.
    assert os.name == "nt" or any("shop/cart.py" in each.paths for each in batches)


@pytest.mark.parametrize(("seed", "recursive"), [(1, False), (2, False), (3, False), (1, True), (2, True)])
def test_random_changes_converge_on_what_a_fresh_scan_gives(project, make_project, start, monkeypatch, seed, recursive):
    monkeypatch.setenv("SIDECAR_WATCH_RECURSIVE", str(recursive))
    chance = random.Random(seed)
    names = [f"{folder}/{module}" for folder in ("a", "b", "a/c") for module in "xyz"]
    start()
    for step in range(80):
        file = project.root / f"{chance.choice(names)}.py"
        action = chance.random()
        try:
            if action < 0.6:
                imported = chance.choice(names).replace("/", ".")
                project.write(file, f"import {imported}\n\n\ndef step_{step}():\n    pass\n")
            elif action < 0.75:
                file.unlink()
            elif action < 0.9:
                file.replace(project.root / f"{chance.choice(names)}.py")
            else:
                file.parent.rename(project.root / f"moved{step}")
        except (FileNotFoundError, PermissionError):  # Windows moves no file that is being read.
            continue

    fresh = make_project("fresh")
    for source in (path for path in paths_below(project.root) if path.suffix == ".py"):
        fresh.write(source.relative_to(project.root), source.read_bytes())
    start(fresh)

    assert len(fresh.brains()) > 3
    wait_until(lambda: facts_of(project) == facts_of(fresh))


def test_a_folder_put_under_git_keeps_its_daemon_and_hides_its_brains(make_project, start, quick_housekeeping):
    project = make_project("young", git=False)
    project.write("pricing.py", PRICING)
    daemon = start(project)
    state = project.location.state

    project.git("init", "-q")

    wait_until(lambda: project.git("ls-files", "-o", "--exclude-standard", ".brain") == ".brain/context.md\n")
    assert project.location.state == state
    project.write("pricing.py", "def in_git():\n    pass\n")
    project.wait_for_brain("pricing.py", "`in_git`")
    assert daemon.status()["files"] == 1


def test_a_folder_and_the_imports_of_a_file_are_current_on_the_very_next_read(shop, start):
    client = start().client()

    shop.write("shop/tax/rates.py", PRICING)
    assert "`shop/tax/rates.py`" in client.get_brain(".")
    (shop.root / "shop/pricing.py").unlink()
    assert "pricing" not in client.get_brain("shop/cart.py")


def test_the_users_own_ignore_file_is_followed(shop, start, home):
    start()

    (home / ".config/git").mkdir(parents=True)
    (home / ".config/git/ignore").write_text("cart.py\n")

    wait_until(lambda: shop.summarised() == ["shop/pricing.py"])


def test_brains_are_hidden_again_or_the_user_is_told_how(shop, start, beside):
    daemon = start()
    shop.write(".git/info/exclude", "*.log\n")
    wait_until(lambda: "py.brain" not in shop.git("status", "--porcelain", "-uall"))

    shop.write(".gitignore", "/*\n!/shop/\n!/shop/**\n")

    assert "at the end of .gitignore add the line ?*.brain" in daemon.sync()["packagers"][0]


def test_a_stash_of_everything_can_be_popped(shop, start, placement):
    daemon = start()
    shop.commit()

    shop.git("stash", "--all")
    shop.write("shop/new.py", PRICING)
    daemon.sync()
    assert "stash holds 2 brains" in daemon.status()["problems"][0]
    shop.git("stash", "pop")

    daemon.sync()
    assert len(shop.brains()) == 3
    assert daemon.status()["problems"] == []


def test_neither_a_held_index_lock_nor_a_power_cut_leaves_a_brain_outdated(shop, start):
    daemon = start()
    daemon.stop()
    zeroed = shop.write(".brain/files/shop/pricing.py.brain", bytes(300))
    shop.write("shop/cart.py", "def meanwhile():\n    pass\n")
    lock = shop.write(".git/index.lock", "")
    os.utime(lock, ns=(0, stamp_of(zeroed).ctime_ns + 100))
    wait_until(lambda: time.time() - lock.stat().st_mtime > 0.2)

    daemon.start()

    assert "`meanwhile`" in shop.brain("shop/cart.py")
    assert "`price_of`" in shop.brain("shop/pricing.py")


def test_a_question_sees_a_file_become_a_script_before_any_event_tells(shop, start, monkeypatch):
    script = "#!/usr/bin/env python3\nfrom shop.pricing import price_of\nprice_of(2)\n"
    shop.write("bin/emptied", script)
    shop.write("bin/plain", "Not yet a script.\n")
    monkeypatch.setattr(folder_watcher.FolderWatcher, "wait", lambda *_: time.sleep(0.02) or folder_watcher.Events())
    daemon = start()

    def users():
        return {each["path"] for each in daemon.command("refs", symbol="price_of")["references"]}

    shop.write("bin/emptied", "")
    assert users() == {"shop/cart.py"}
    for path in ("bin/emptied", "bin/plain"):
        shop.write(path, script)
    assert users() == {"shop/cart.py", "bin/emptied", "bin/plain"}
