"""What Windows does in its own way. `.ci/wine.py` runs these too."""

import logging
import os
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import psutil
import pytest

from sidecar.errors import InvalidRequest
from sidecar.files import LONGEST_TICK_NS, replace_file, stamp_of
from sidecar.symbols.spelling import Spelling
from sidecar.system.autostart import install, task_scheduler
from sidecar.system.autostart.manager import attempt
from sidecar.system.files import flush_all
from sidecar.system.in_use import open_unobtrusively, remove_tree
from sidecar.system.paths import way_to
from sidecar.system.programs import command_words, find_program, run_on_file
from sidecar.system.rotating_log import RotatingLog
from sidecar.system.sqlite_address import sqlite_address
from sidecar.system.workers import Workers
from tests.support.project import ON_WINDOWS, SIDECAR, is_alive, wait_until

only_on_windows = pytest.mark.skipif(not ON_WINDOWS, reason="needs Windows")


def test_a_file_is_replaced_once_another_program_has_closed_it(tmp_path):
    file = tmp_path / "cart.py.brain"
    file.write_bytes(b"old")
    threading.Timer(0.2, file.open("rb").close).start()

    replace_file(file, b"new")

    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_sidecar_reads_can_be_renamed_meanwhile(tmp_path):
    file = tmp_path / "café.py"
    file.write_bytes(b"one\r\n\x1atwo")

    with open(file, "rb", opener=open_unobtrusively) as reading:
        file.rename(tmp_path / "renamed.py")
        assert reading.read() == b"one\r\n\x1atwo"


@only_on_windows
def test_read_only_files_are_flushed_as_they_are_and_removed(tmp_path):
    file = tmp_path / "objects" / "blob"
    file.parent.mkdir()
    file.write_bytes(b"data")
    file.chmod(0o444)

    flush_all(file.parent)
    assert stamp_of(file).mode & 0o222 == 0
    remove_tree(file.parent)
    assert not file.parent.exists()


@only_on_windows
def test_an_editors_path_keeps_its_backslashes():
    assert command_words(r'"C:\Program Files\Edit\e.exe" --wait') == [r"C:\Program Files\Edit\e.exe", "--wait"]


def test_a_program_is_never_one_of_the_working_folder_nor_a_script_for_another_system(tmp_path, monkeypatch):
    tools = tmp_path / "tools"
    tools.mkdir()
    for file in (tmp_path / "code.cmd", tools / "code", tools / "code.js", tools / "code.cmd"):
        file.touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", f'"{tools}"']))

    for name in ("code", "code.cmd", str(tools / "code")):
        assert find_program(name, on_windows=True) == str(tools / "code.cmd")
    assert find_program("code", str(tmp_path / "empty"), on_windows=True) is None


@only_on_windows
def test_an_editor_that_is_a_batch_file_gets_a_notes_name_as_text(tmp_path):
    editor = tmp_path / "my editor.cmd"
    editor.write_text("@echo %1>%2\n")
    note = tmp_path / "R&D,(1).md"

    assert run_on_file([str(editor), "saved"], note) == 0
    assert note.read_text().strip() == "saved"


def test_a_log_that_another_program_holds_loses_no_line_and_rotates_afterwards(tmp_path):
    file = tmp_path / "daemon.log"
    log = RotatingLog(file, maxBytes=8, backupCount=4, encoding="utf-8")
    lines = ["first", "second", "third", "fourth", "fifth"]
    records = [logging.makeLogRecord({"msg": line}) for line in lines]

    log.handle(records[0])
    with file.open("rb"):
        for record in records[1:4]:
            log.handle(record)
    log.handle(records[4])
    log.close()

    assert [line for each in sorted(tmp_path.iterdir(), reverse=True) for line in each.read_text().split()] == lines
    assert file.read_text() == "fifth\n"


@only_on_windows
def test_an_error_reaches_a_pipe_as_utf8(project):
    done = subprocess.run([*SIDECAR, "status", "--root", "ŝop"], cwd=project.root, capture_output=True, timeout=120)

    assert "ŝop does not exist".encode() in done.stderr


def test_a_database_opens_on_a_network_drive_and_under_any_name(tmp_path):
    file = tmp_path / "100% é #1.db"
    file.touch()
    # To POSIX, the server and its share are two more folders.
    for path in (file,) if ON_WINDOWS else (file, PureWindowsPath(f"/{file}")):
        with closing(sqlite3.connect(sqlite_address(path, "mode=rw"), uri=True)) as database:
            assert os.path.samefile(database.execute("PRAGMA database_list").fetchone()[2], file)


@only_on_windows
def test_a_rewrite_that_keeps_the_size_and_the_time_reaches_the_brain(project, ollama, start):
    ollama.models = []
    project.write("cart.py", "def total(items):\n    return sum(items)\n")
    time.sleep(LONGEST_TICK_NS / 1e9 + 0.1)
    start()
    file = project.root / "cart.py"
    before = file.stat()

    with file.open("r+b") as rewriting:
        rewriting.write(b"def price")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    project.wait_for_brain("cart.py", "def price")


@only_on_windows
def test_nothing_is_read_or_changed_through_a_junction(project, ollama, start, tmp_path):
    import _winapi

    ollama.models = []
    outside = tmp_path / "outside" / "keys.py"
    outside.parent.mkdir()
    outside.write_text("def master_key(name):\n    return name * 2\n")
    outside.chmod(0o444)
    project.write("src/cart.py", "def total(items):\n    return sum(items)\n")
    try:
        _winapi.CreateJunction(str(outside.parent), str(project.root / "src" / "linked"))
    except OSError:
        pytest.skip("this system makes no junction")

    client = start().client()

    assert project.summarised() == ["src/cart.py"]
    assert "keys.py" not in client.call("search_code", query="master_key").text
    remove_tree(project.root / "src")
    assert stamp_of(outside).mode & 0o222 == 0


def test_a_symbols_folder_may_start_with_a_drive():
    for folder in ("C:/shop", r"c:\shop\src", "/c:/shop"):
        assert Spelling.of(f"{folder}::total").path == folder


@only_on_windows
def test_a_place_on_another_drive_is_named_whole():
    assert [way_to(rf"{drive}:\shop\notes", r"C:\shop\src") for drive in "CD"] == ["../notes", "D:/shop/notes"]


@only_on_windows
def test_a_worker_process_passes_any_bytes():
    with Workers(bytes, at_once=1) as workers:
        workers.add("job", b"\r\n\x1a\n")
        workers.hire(1)
        assert workers.take(wait=True) == ("job", b"\r\n\x1a\n")


def test_the_scheduled_task_starts_at_this_users_login_with_no_window_or_time_limit(tmp_path, monkeypatch):
    monkeypatch.setenv("USERDOMAIN", "SHOP")
    monkeypatch.setenv("USERNAME", "zoë")
    root = tmp_path / "R&D café"

    task = ElementTree.fromstring(install.system_for(root, ["sidecar"], "win32").definition().decode("ascii"))

    assert [each.text for each in task.iterfind(".//{*}UserId")] == ["SHOP\\zoë"] * 2
    assert task.findtext(".//{*}Command").endswith('pythonw.exe"')
    assert task.findtext(".//{*}Arguments").endswith(f' sidecar service run --root "{root}"')
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    with pytest.raises(InvalidRequest, match="%USERNAME%"):
        install.system_for(tmp_path / "%USERNAME%", ["sidecar"], "win32").definition()


@pytest.fixture
def orders(monkeypatch):
    """What a stand-in for schtasks was told to do."""
    given = []
    monkeypatch.setattr(task_scheduler, "attempt", lambda *command: subprocess.CompletedProcess(command, 0))
    monkeypatch.setattr(task_scheduler, "insist", lambda *command: given.append(command[1]))
    return given


@contextmanager
def scheduled(root, program):
    """Runs the task's command as the Task Scheduler would."""
    system = install.system_for(root, program)
    system.file.parent.mkdir(parents=True, exist_ok=True)
    task = ElementTree.fromstring(system.definition())
    with subprocess.Popen(f"{task.findtext('.//{*}Command')} {task.findtext('.//{*}Arguments')}") as started:
        try:
            yield system
        finally:
            started.kill()


@only_on_windows
def test_the_scheduled_command_starts_a_killed_daemon_again_and_uninstalling_ends_it(project, orders):
    def ready_daemon(other_than=None):
        """A daemon that is still starting runs git, and wine's server has crashed when one was ended then."""
        pid = wait_until(lambda: (found := project.daemon_pid()) != other_than and found, 120)
        assert project.json("up")["pid"] == project.json("status")["pid"] == pid
        return pid

    project.sidecar("init")
    with scheduled(project.root, SIDECAR) as system:
        first = ready_daemon()
        assert system.is_running()
        os.kill(first, 9)
        second = ready_daemon(other_than=first)

        assert install.uninstall(system) == []
        assert orders == ["/Delete"]
        assert not (system.is_running() or is_alive(second))


@only_on_windows
def test_uninstalling_ends_what_a_crashed_daemon_left_running(tmp_path, orders):
    program, noted = tmp_path / "crash_once.py", tmp_path / "orphan"
    program.write_text(
        "import pathlib, subprocess, sys, time\n"
        "noted = pathlib.Path(__file__).with_name('orphan')\n"
        "if not noted.exists():\n"
        "    child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'], stderr=2)\n"
        "    noted.write_text(str(child.pid))\n"
        "    sys.exit(1)\n"
        "noted.with_name('restarted').touch()\n"
        "time.sleep(600)\n"
    )
    with scheduled(tmp_path, [sys.executable, str(program)]) as system:
        wait_until(noted.with_name("restarted").exists, 120)
        orphan = psutil.Process(int(noted.read_text()))

        assert install.uninstall(system) == []
        wait_until(lambda: not orphan.is_running())
        assert list(system.file.parent.iterdir()) == []


@only_on_windows
def test_a_log_that_someone_has_open_does_not_stop_uninstalling(tmp_path, orders):
    system = install.system_for(tmp_path, SIDECAR)
    install.install(system)
    log = system.file.with_suffix(".log")

    with log.open("wb"):
        warnings = install.uninstall(system)

    assert warnings == [f"{log} is in use or protected, and stays; it is safe to delete."]
    assert not system.file.exists()


def test_a_service_manager_is_heard_though_what_it_started_holds_its_output():
    waiter = "subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(600)'])"

    done = attempt(sys.executable, "-c", f"import subprocess, sys; print({waiter}.pid)")

    assert done.returncode == 0
    psutil.Process(int(done.stdout)).kill()
