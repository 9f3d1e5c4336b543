"""The daemon as a process: there is one, it recovers by itself, and it knows when to go."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
from pathlib import Path

import psutil
import pytest

import sidecar
from sidecar.client.socket import CONTROL_GREETING, connect, encode, read_endpoint, release, run_command
from sidecar.daemon.set_up import prepare
from sidecar.system.daemon_lock import LifetimeLock
from tests.support.project import ON_WINDOWS, SIDECAR, is_alive, wait_until
from tests.support.windows import has_mode_600

SOURCE = "def total(items):\n    return sum(items)\n"


@pytest.fixture(autouse=True)
def source(project):
    project.write("src/cart.py", SOURCE)


def daemons_of(project):
    """Without the launchers, of which a virtual environment on Windows puts one above each process."""
    words = ["sidecar.daemon", str(project.root)]
    found = [each for each in psutil.process_iter(["cmdline", "ppid"]) if (each.info["cmdline"] or [])[-2:] == words]
    launchers = {each.info["ppid"] for each in found} if ON_WINDOWS else ()
    return [each.pid for each in found if each.pid not in launchers]


def wait_until_ended(location):
    """A daemon's last act is to let go of its lock."""
    lock = LifetimeLock(location)
    wait_until(lock.acquire)
    lock.release()
    assert not location.endpoint_file.exists()


def test_ten_simultaneous_starts_give_one_daemon_that_outlives_them_and_is_replaced_if_killed(project):
    commands = [[*SIDECAR, "up", "--json"]] * 3 + [[*SIDECAR, "mcp"]] * 7
    options = {"cwd": project.root / "src", "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    starts = [subprocess.Popen(command, **options) for command in commands]
    outputs = [start.communicate()[0] for start in starts]

    assert [start.returncode for start in starts] == [0] * 10
    assert {json.loads(output)["pid"] for output in outputs[:3]} == {project.daemon_pid()}
    wait_until(lambda: daemons_of(project) == [project.daemon_pid()])
    assert project.log().count(" serves ") == 1

    first = project.daemon_pid()
    psutil.Process(first).kill()
    wait_until(lambda: not is_alive(first))
    assert ON_WINDOWS or Path(read_endpoint(project.location)["socket"]).exists()
    project.write("src/cart.py", "def later():\n    pass\n")

    assert project.json("up")["pid"] != first
    assert "`later`" in project.brain("src/cart.py")


def test_a_deleted_socket_is_made_again_in_a_private_folder(project, start):
    start()
    path = Path(read_endpoint(project.location)["socket"])

    path.unlink()

    wait_until(lambda: connect(project.location, CONTROL_GREETING)).close()
    assert stat.S_IMODE(path.parent.stat().st_mode) == 0o700
    assert len(str(path)) <= 103


def test_an_older_daemon_gives_way_to_a_newer_client_but_not_the_reverse(project, tmp_path):
    older = tmp_path / "older"
    shutil.copytree(Path(sidecar.__file__).parent, older / "sidecar")
    shutil.copytree(Path(sidecar.__file__).parent.parent / "prompts", older / "prompts")
    (older / "sidecar/__init__.py").write_text('__version__ = "0.0.1"\n')
    old = project.json("up", env={"PYTHONPATH": str(older)})
    assert old["version"] == "0.0.1"

    new = project.json("up")

    assert new["version"] == sidecar.__version__
    wait_until(lambda: not is_alive(old["pid"]))
    assert project.json("up", env={"PYTHONPATH": str(older)})["pid"] == new["pid"]


def test_it_exits_when_its_repository_is_gone(project):
    pid = project.json("up")["pid"]

    project.root.rename(project.root.with_name("elsewhere"))

    wait_until(lambda: not is_alive(pid))
    assert not project.root.exists()


def test_it_stops_when_its_folder_outside_git_is_gone(make_project, start):
    project = make_project("doomed", git=False)
    location = project.location
    start(project)

    project.root.rename(project.root.with_name("elsewhere"))

    wait_until_ended(location)
    assert not project.root.exists()


def test_a_copy_of_the_repository_does_not_reach_the_originals_daemon(project, start, make_project):
    start()
    copy = make_project("copy", git=False)
    shutil.copytree(project.root, copy.root, dirs_exist_ok=True)

    assert connect(copy.location, CONTROL_GREETING) is None


def test_it_refuses_a_home_a_shared_and_the_top_folder(project, home, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    shared.chmod(0o1777)
    for root, command in ((home, "up"), (home, "mcp"), ("/", "mcp"), (shared, "mcp")):
        assert "too wide to watch" in project.sidecar(command, "--root", str(root), status=1).stderr
    assert os.listdir(home) == [".gitconfig"]


def test_over_tcp_only_a_holder_of_the_token_file_is_served(project, start, monkeypatch):
    monkeypatch.setenv("SIDECAR_DAEMON_TRANSPORT", "tcp")
    start()
    endpoint = read_endpoint(project.location)

    assert "def total(" in project.proxy().get_brain("src/cart.py")
    assert has_mode_600(project.location.endpoint_file)
    greeting = {"release": [99, *release()], "mode": "control", "worktree": str(project.root), "key": "guessed"}
    for line in (encode(greeting), b"GET / HTTP/1.1\r\n\r\n"):
        with socket.create_connection(("127.0.0.1", endpoint["port"])) as stranger:
            stranger.sendall(line)
            assert stranger.recv(100) == b""
    assert read_endpoint(project.location) == endpoint


def test_serve_runs_in_the_foreground_with_a_rotating_log_until_it_is_interrupted(project, monkeypatch):
    monkeypatch.setenv("SIDECAR_DAEMON_LOG_BYTES", "1000")
    prepare(project.location)
    with subprocess.Popen([*SIDECAR, "serve"], cwd=project.root, stderr=subprocess.PIPE, text=True) as serving:
        try:
            project.wait_for_brain("src/cart.py", "`total`")
            wait_until(project.daemon_pid)
            assert f"(pid {serving.pid}) already serves" in project.sidecar("serve", status=1).stderr
            project.write("sidecar.toml", "broken")
            for _ in range(30):
                run_command(connect(project.location, CONTROL_GREETING), "reload", {"variables": {}})
        finally:
            serving.send_signal(signal.SIGINT)
        assert "Stopping" in serving.stderr.read()

    assert serving.returncode == 0
    assert not project.location.endpoint_file.exists()
    logs = sorted(project.location.state.glob("daemon.log*"))
    assert [log.name for log in logs] == ["daemon.log", "daemon.log.1", "daemon.log.2"]
    assert all(log.stat().st_size <= 1000 for log in logs)


def test_a_bare_repository_keeps_its_settings_when_its_first_worktree_goes(project, make_project):
    project.write("sidecar.toml", 'brains.placement = "beside"')
    project.commit()
    project.git("clone", "-q", "--bare", ".", "../bare.git")
    first, second = (make_project(name, git=False) for name in ("first", "second"))
    for worktree in (first, second):
        project.git("-C", "../bare.git", "worktree", "add", "-q", str(worktree.root))
        pid = worktree.json("up")["pid"]

    project.git("-C", "../bare.git", "worktree", "remove", "--force", str(first.root))
    wait_until(lambda: second.daemon_pid() not in (None, pid))
    second.write("src/cart.py", "def later():\n    pass\n")

    wait_until(lambda: "`later`" in second.read("src/cart.py.brain"))


def test_a_daemon_that_nobody_asked_for_leaves_when_its_editors_have(project, start, monkeypatch):
    client = start(set_up=False).client()
    monkeypatch.setattr("sidecar.daemon.daemon.UNUSED_SECONDS", 0.5)

    client.close()

    wait_until_ended(project.location)
