"""What `service run` tells its supervisor: 0 to leave it stopped, and anything else to start it again."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from sidecar.cli import lifecycle
from sidecar.daemon import process, under_service
from sidecar.daemon.set_up import prepare
from sidecar.daemon.under_service import run_as_service
from sidecar.system.autostart.manager import START_AGAIN
from sidecar.system.daemon_lock import LifetimeLock
from tests.backup.archives import Commands
from tests.support.project import SIDECAR, wait_until

SECRETS = ("SIDECAR_TELEGRAM_TOKEN", "SIDECAR_TOKEN")


@pytest.fixture
def location(project):
    prepare(project.location)
    return project.location


@pytest.fixture
def starts(monkeypatch):
    """In the place of a daemon that ends at once, as one does that gives way to an upgrade."""
    started = []
    monkeypatch.setattr(process, "run_daemon", lambda location, *_, **__: started.append(location))
    return started


@pytest.fixture
def run_until(location, capsys, monkeypatch):
    """Runs the service until it says that it waits, then ends its wait, and gives its exit status."""
    monkeypatch.setattr(under_service, "LOOK_SECONDS", 0.01)

    def run(words, end_the_wait):
        said = []
        with ThreadPoolExecutor(1) as pool:
            service = pool.submit(run_as_service, location.main)
            try:
                wait_until(lambda: said.append(capsys.readouterr().err) or words in "".join(said))
                assert not service.done()
            finally:
                end_the_wait()
        return service.result()

    return run


def test_it_serves_until_down_and_its_programs_get_no_secret(project, location, home, monkeypatch):
    monkeypatch.setattr(lifecycle, "STOP_SECONDS", 600)
    seen = home / "seen"
    (home / "git").write_text(f'#!/bin/sh\n(env; echo "$*") >>"{seen}"\nexec "{shutil.which("git")}" "$@"\n')
    (home / "git").chmod(0o755)
    variables = os.environ | dict.fromkeys(SECRETS, "4242:swordfish-swordfish") | {"PATH": f"{home}:{os.defpath}"}
    with subprocess.Popen([*SIDECAR, "service", "run", "--root", project.root], cwd="/", env=variables) as service:
        try:
            given = wait_until(lambda: seen.exists() and "ls-files" in (text := seen.read_text()) and text, 120)
            wait_until(lambda: project.daemon_pid() == service.pid, 120)
            Commands(project)("down")
            assert service.wait(120) == START_AGAIN
        finally:
            service.kill()

    assert under_service.is_resting(location)
    assert "SIDECAR_OLLAMA_URL" in given
    assert "swordfish" not in given


def test_it_stands_by_while_another_daemon_serves(location, starts, run_until):
    other = LifetimeLock(location)
    assert other.acquire()

    assert (run_until("standing by", other.release), starts) == (START_AGAIN, [])


def test_after_down_or_clean_it_rests_until_up_and_then_serves_again(location, starts, run_until):
    location.stopped_marker.touch()
    assert run_until("resting", location.stopped_marker.unlink) == START_AGAIN
    location.set_up_marker.unlink()
    assert run_until("resting", location.set_up_marker.touch) == START_AGAIN
    assert starts == []

    assert (run_as_service(location.main), starts) == (START_AGAIN, [location])


def test_a_down_before_the_last_boot_does_not_hold_it_back(location, starts):
    location.stopped_marker.touch()
    os.utime(location.stopped_marker, (1, 1))

    assert (run_as_service(location.main), starts) == (START_AGAIN, [location])
    assert not location.stopped_marker.exists()


def test_it_ends_for_good_where_the_repository_or_its_state_is_gone(project, location, starts, run_until):
    location.stopped_marker.touch()
    run_until("resting", lambda: shutil.rmtree(location.state))

    assert (run_as_service(project.root), run_as_service(project.root / "gone"), starts) == (0, 0, [])
