"""People upgrade with their stores in place, so each release has a sample that every later one must open whole."""

import tarfile
from pathlib import Path

import pytest

from tests.backup.archives import Commands
from tests.notes.notebook import DaemonNotes
from tests.support.postgres import sqlite_only
from tests.support.project import Project, wait_until
from tests.upgrade.make_sample import PICTURE, PRICING, SOURCE

pytestmark = sqlite_only


@pytest.fixture
def shop(tmp_path):
    with tarfile.open(Path(__file__).with_name("store-1.tar.gz")) as sample:
        sample.extractall(tmp_path, filter="data")
    return Project(tmp_path / "shop")


def test_a_released_store_opens_whole_with_no_model_call(shop, start, ollama):
    daemon = start(shop, wait=False)
    assert wait_until(lambda: (told := daemon.status()["knowledge"])["open"] and told)["notes"] > 0
    daemon.settle()
    notes, agent = DaemonNotes(daemon, shop.location.notes_folder), daemon.client()

    wait_until(lambda: "team/draft.md" in notes.listed())
    assert notes.get("team/pricing.md")["content"] == f"{PRICING}Tax comes later.\n"
    assert len(daemon.command("notes.history", path="team/pricing.md", limit=10)) == 2
    assert (notes.disk.root / "team/plan.png").read_bytes() == PICTURE
    assert "hr/pay.md" not in notes.listed()
    assert daemon.command("notes.show", path="hr/pay.md")["content"] == "Pay rises in May.\n"
    bot = daemon.client(token=(shop.root.parent / "token").read_text())
    assert "`bot` has no read permission" in bot.call("list_spaces").json["message"]
    assert [task["title"] for task in agent.call("list_tasks").json["tasks"]] == ["Count the stock"]
    assert daemon.command("audit.verify")["fault"] is None
    readers = {(each["kind"], each["can_read_source"]) for each in daemon.command("principal.list")}
    assert readers == {("owner", True), ("local", True), ("token", False)}

    brain = agent.get_brain("cart.py")
    assert "It does one plain job" in brain
    assert "team/pricing.md" in brain
    assert ollama.calls == []
    wait_until(lambda: shop.brains() == [".brain/files/cart.py.brain"])
    assert not (shop.root / ".brain/knowledge").exists()
    assert shop.git("status", "--porcelain", "-uall") == "?? .brain/context.md\n?? sidecar.toml\n"


def test_a_backup_may_be_the_first_command_and_takes_the_moved_notes(shop, tmp_path):
    Commands(shop)("backup", tmp_path / "new.tar.gz")

    assert not (shop.root / ".brain/knowledge").exists()
    with tarfile.open(tmp_path / "new.tar.gz") as archive:
        assert any(name.endswith("team/plan.png") for name in archive.getnames())


def test_a_restore_may_be_the_first_command_and_keeps_what_it_replaces(shop, tmp_path):
    Commands(shop)("restore", tmp_path / "backup.tar.gz", "--force")

    assert not (shop.root / ".brain/knowledge").exists()
    assert (shop.location.notes_folder / "hr/pay.md").read_text() == "Pay rises in May.\n"
    assert [file.read_bytes() for file in shop.location.state.rglob("plan.png")] == [PICTURE]


@pytest.mark.parametrize("was_outdated", [False, True])
def test_a_released_anchor_keeps_its_flag_and_gains_its_passage(shop, start, was_outdated):
    changed = SOURCE.replace("sum", "max")
    shop.write("cart.py", changed if was_outdated else SOURCE)
    notes = DaemonNotes(start(shop), shop.location.notes_folder)
    assert notes.get("team/pricing.md")["outdated"] == ["cart.py"] * was_outdated

    shop.write("cart.py", changed)
    notes.change("append_document", "team/pricing.md", text="Lunch is at one.\n")
    (change,) = notes.get("team/pricing.md")["changes"]
    assert (change["lines"], "-    return sum(prices)" in change.get("diff", "")) == ([1], not was_outdated)
    notes.change("edit_document", "team/pricing.md", old_text="nothing", new_text="up")
    assert notes.listed(outdated=True) == []
