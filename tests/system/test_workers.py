"""Workers only save time: whatever happens to them, every job comes back and no process stays."""

import operator
import os
import signal
import subprocess
import sys

import psutil
import pytest

from sidecar.system import workers as module
from sidecar.system.workers import Workers
from tests.support.project import is_alive, wait_until
from tests.support.workers import workers_of

pytestmark = pytest.mark.slow


def results_of(jobs):
    with Workers(operator.call, 2) as workers:
        workers.hire(1)
        for name, call in jobs.items():
            workers.add(name, *call)
        results = dict(workers.take(wait=True) for _ in jobs)
        assert not workers
    wait_until(lambda: not workers_of(psutil.Process()))
    return results


def test_a_job_that_raises_prints_or_ends_its_worker_costs_no_other():
    jobs = {
        "ends": (os._exit, 1),
        "long": (bytes, 10**6),
        "raises": (int, "x"),
        "prints": (print, "x"),
        "last": (abs, -1),
    }

    assert results_of(jobs) == {"ends": None, "long": bytes(10**6), "raises": None, "prints": None, "last": 1}


@pytest.mark.skipif(os.name != "posix", reason="Windows has classes of priority instead.")
def test_a_worker_has_the_lowest_priority():
    assert results_of({"priority": (os.nice, 0)})["priority"] >= 19


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such signal.")
def test_a_worker_that_is_stopped_is_not_waited_for_for_ever(monkeypatch):
    with Workers(signal.raise_signal, 1) as workers:
        workers.hire(1)
        workers.add("harmless", signal.SIGCONT)
        workers.take(wait=True)
        (stopped,) = workers_of(psutil.Process())
        monkeypatch.setattr(module, "SILENT_SECONDS", 0.2)
        workers.add("stops", signal.SIGSTOP)

        assert workers.take(wait=True) == ("stops", None)
        wait_until(lambda: not is_alive(stopped.pid))


@pytest.mark.parametrize(("owner", "name"), [(module, "LOADED_CODE"), (sys, "executable")])
def test_after_an_upgrade_every_job_comes_back_undone(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, "replaced")

    assert results_of({"one": (abs, -1), "two": (abs, -2)}) == {"one": None, "two": None}


@pytest.mark.parametrize("is_stopped", [False, True] if os.name == "posix" else [False])
def test_a_worker_ends_with_a_parent_that_is_killed(is_stopped):
    script = (
        "import os, time; from sidecar.system.workers import Workers; w = Workers(os.getpid, 1); w.hire(1); "
        "w.add('pid'); print(w.take(wait=True)[1], flush=True); time.sleep(60)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, start_new_session=True) as parent:
        worker = int(parent.stdout.readline())
        if is_stopped:
            psutil.Process(worker).suspend()
            wait_until(lambda: psutil.Process(worker).status() == psutil.STATUS_STOPPED)
        parent.kill()

    wait_until(lambda: not is_alive(worker))
