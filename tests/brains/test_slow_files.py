"""A file that is slow to parse holds up no answer about another, and is read all the same."""

import threading

import pytest

from sidecar.brains.index import bulk
from sidecar.brains.index.slow_files import STILL_PARSING
from sidecar.symbols import bulk as tables
from sidecar.symbols import service
from sidecar.syntax import parser
from tests.brains.test_following import asked, held_scans, no_model  # noqa: F401
from tests.support.project import wait_until


def long_source(name):
    padding = "# A line that is there for its length.\n" * 2000
    return f"from money import round_price\n{padding}def {name}():\n    return round_price(1)\n"


@pytest.fixture
def daemon(project, start, monkeypatch):
    monkeypatch.setattr(parser, "SLOW_SECONDS", -1)
    monkeypatch.setattr(service, "QUIET_SECONDS", 0.05)
    project.write("money.py", "def round_price(amount):\n    return amount\n\n\ndef tax():\n    pass\n")
    return start()


@pytest.fixture
def workers_go_on(monkeypatch):
    """Until it is set, no worker ends. Then each fails, and leaves its job to the daemon."""
    event = threading.Event()

    def held(*_):
        event.wait(30)

    monkeypatch.setattr(bulk, "in_a_worker", held)
    monkeypatch.setattr(tables, "in_a_worker", held)
    yield event
    event.set()


@pytest.mark.slow
def test_questions_go_on_meanwhile_and_name_it_where_it_may_count(project, daemon, workers_go_on):
    for name in ("first", "second"):
        project.write("slow.py", long_source(name))
        assert daemon.command("refs", symbol="tax")["complete"]
        found = daemon.command("refs", symbol="round_price")
        assert not found["complete"]
        assert "slow.py" in str(found)
    assert daemon.status()["skipped"] == [{"path": "slow.py", "reason": STILL_PARSING}]

    workers_go_on.set()

    project.wait_for_brain("slow.py", "`second`")
    found = daemon.command("refs", symbol="round_price")
    assert found["complete"]
    assert {use["path"] for use in found["references"]} == {"slow.py"}


def test_a_read_of_it_waits_and_one_that_is_ignored_meanwhile_stays_out(project, daemon, workers_go_on):
    project.write("slow.py", long_source("wanted"))
    project.write("private.py", long_source("unwanted"))
    daemon.command("refs", symbol="tax")
    assert "def wanted(" in daemon.client().get_brain("slow.py")
    project.write(".gitignore", "private.py\n")
    daemon.sync()

    workers_go_on.set()

    wait_until(lambda: all(each.name != "slow file" for each in threading.enumerate()))
    assert (daemon.status()["files"], daemon.status()["skipped"]) == (2, [])


def test_up_waits_for_one_that_came_during_the_first_scan(project, start, workers_go_on, held_scans, monkeypatch):  # noqa: F811
    monkeypatch.setattr(parser, "SLOW_SECONDS", -1)
    daemon = start(wait=False)
    wait_until(lambda: held_scans)
    project.write("slow.py", long_source("wanted"))
    daemon.sync()

    assert project.summarised() == ["slow.py"]


@pytest.mark.slow
def test_workers_make_its_facts_and_its_table(project, daemon, monkeypatch):
    made = []
    original = bulk.in_a_worker
    for module in (bulk, tables):
        monkeypatch.setattr(module, "in_a_worker", lambda *job: made.append(original(*job)) or made[-1])

    project.write("slow.py", long_source("by_a_worker"))

    project.wait_for_brain("slow.py", "`by_a_worker`")
    wait_until(lambda: any("by_a_worker" in getattr(each, "names", ()) for each in made))
    assert made[0].entry.path == "slow.py"
