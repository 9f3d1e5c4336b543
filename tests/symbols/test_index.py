import os
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest
import tree_sitter

from sidecar.client.location import SYMBOL_STORE_NAME
from sidecar.symbols import service
from tests.support.project import wait_until
from tests.support.workers import workers_of

MONEY = "def round_price(amount):\n    return round(amount, 2)\n"
USER = "from money import round_price\n\nprice = round_price({})\n"


@pytest.fixture
def shop(project):
    project.write("money.py", MONEY)
    project.write("cart.py", USER.format(0))
    return project


def users(daemon):
    found = daemon.command("refs", symbol="round_price")
    assert found["complete"]
    return sorted({use["path"] for use in found["references"]})


def count(project, table):
    with closing(sqlite3.connect(project.location.state / SYMBOL_STORE_NAME)) as database:
        return database.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def prepared(daemon):
    wait_until(lambda: not daemon.status()["symbols"]["preparing"])


def test_a_write_a_move_and_a_deletion_show_in_the_very_next_answer(shop, start, monkeypatch):
    monkeypatch.setattr(service, "QUIET_SECONDS", 3600)
    daemon = start()
    assert users(daemon) == ["cart.py"]
    shop.write("new/bill.py", USER.format(0))
    assert users(daemon) == ["cart.py", "new/bill.py"]
    (shop.root / "new").rename(shop.root / "old")
    shop.write("cart.py", "price = 'round_price'\n")
    assert users(daemon) == ["old/bill.py"]
    (shop.root / "old/bill.py").unlink()
    assert users(daemon) == []


@pytest.mark.slow
def test_many_tables_are_made_unasked_by_a_child_that_ends_and_a_restart_writes_none(shop, start):
    for number in range(1, 40):
        shop.write(f"user_{number}.py", USER.format(number))
    daemon = start()
    prepared(daemon)
    assert count(shop, "tables") == 41
    wait_until(lambda: not workers_of(psutil.Process()))
    daemon.stop()
    stored = (shop.location.state / SYMBOL_STORE_NAME).read_bytes()

    daemon.start()
    assert len(users(daemon)) == 40
    daemon.stop()
    assert (shop.location.state / SYMBOL_STORE_NAME).read_bytes() == stored


def test_a_damaged_store_costs_no_use(shop, start):
    daemon = start()
    users(daemon)
    store = shop.location.state / SYMBOL_STORE_NAME
    for damaged in (lambda data: os.urandom(9000), lambda data: data[:4096] + b"\xff" * (len(data) - 4096)):
        daemon.stop()
        store.write_bytes(damaged(store.read_bytes()))
        daemon.start()
        assert users(daemon) == users(daemon) == ["cart.py"]


def test_a_store_that_cannot_be_written_costs_no_use_and_is_reported(shop, start):
    (shop.location.state / SYMBOL_STORE_NAME).mkdir(parents=True)
    daemon = start()
    assert users(daemon) == users(daemon) == ["cart.py"]
    assert any("symbols.db cannot be written" in problem for problem in daemon.status()["problems"])


def test_old_versions_are_dropped_once_there_are_too_many(shop, start, monkeypatch):
    monkeypatch.setattr(service, "FEWEST_SPARE", 3)
    daemon = start()
    for version in range(1, 10):
        shop.write("cart.py", USER.format(version))
        users(daemon)
    wait_until(lambda: count(shop, "contents") == count(shop, "tables") == 2 + 3)
    assert users(daemon) == ["cart.py"]


def test_a_saved_file_is_parsed_once_for_its_brain_and_its_symbols(shop, start, ollama, monkeypatch):
    ollama.models = []
    parsed, new_parser = [], tree_sitter.Parser

    def counting(language):
        parser = new_parser(language)
        return SimpleNamespace(parse=lambda data: parsed.append(data) or parser.parse(data))

    monkeypatch.setattr(tree_sitter, "Parser", counting)
    daemon = start()
    shop.write("bill.py", USER.format("'once'"))

    assert users(daemon) == ["bill.py", "cart.py"]
    assert parsed.count(USER.format("'once'").encode()) == 1
