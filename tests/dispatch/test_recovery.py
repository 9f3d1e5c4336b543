import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from sidecar.client.launch import connect_or_start
from sidecar.client.socket import CONTROL_GREETING, run_command
from sidecar.system.daemon_lock import LifetimeLock
from sidecar.system.process_tree import JOB_VARIABLE, end_survivors, start_time
from tests.dispatch.driver import DispatchDriver
from tests.support.project import is_alive, wait_until

WORKS_ON = """
open("work.txt", "a").write("x")
task = os.environ["SIDECAR_JOB_TASK"]
if not (OUT / task).exists() or "Doomed" in TASK:
    tell(task, os.getpid())
    wait_for("go")
"""


def test_after_kill_9_the_survivors_are_ended_and_the_work_goes_on(project, start, tmp_path):
    def command(name, /, **given):
        return run_command(connect_or_start(project.location, CONTROL_GREETING, deliberate=True), name, given)

    project.commit()
    apart = SimpleNamespace(project=project, command=command)
    project.location.make_state_folder()
    driver = DispatchDriver(apart, tmp_path)
    driver.configure(attempts=2)
    driver.add_agent("if 'Doomed' in TASK and not os.path.exists('once'): open('once', 'w'); sys.exit(1)\n" + WORKS_ON)
    driver.command("agent.change", name="coder", concurrency=2)
    lucky, doomed = driver.file(), driver.file("Doomed")
    pids = [int(driver.told(task_id)) for task_id in (lucky, doomed)]

    psutil.Process(project.daemon_pid()).kill()
    lock = LifetimeLock(project.location)
    wait_until(lock.acquire)
    lock.release()
    assert all(map(is_alive, pids))
    driver.command = start(set_up=False).command

    driver.wait(lucky)
    assert [(job["status"], job["attempt"]) for job in driver.jobs(lucky)] == [("CRASHED", 1), ("SUCCEEDED", 2)]
    assert project.git("show", f"sidecar/{lucky}:work.txt") == "xx"
    assert f"on the branch sidecar/{doomed}" in driver.wait(doomed, "FAILED")["reason"]
    assert not any(map(is_alive, pids))


@pytest.mark.parametrize(("age", "job_id", "is_ended"), [(0, "", True), (3600, "j-other", False), (3600, "j-1", True)])
def test_a_process_is_ended_only_if_its_start_time_or_its_job_shows_that_it_is_ours(age, job_id, is_ended):
    job_id += f"-{os.getpid()}"
    sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
    with subprocess.Popen(sleeper, start_new_session=True, env={**os.environ, JOB_VARIABLE: job_id}) as process:
        try:
            wait_until(psutil.Process(process.pid).environ)  # It is empty until the program has been loaded.
            end_survivors(process.pid, start_time(process.pid) - age, f"j-1-{os.getpid()}")
            assert is_alive(process.pid) != is_ended
        finally:
            process.kill()


def test_a_daemon_that_a_surviving_job_started_does_not_end_itself():
    job_id = f"j-2-{os.getpid()}"
    code = f"from sidecar.system.process_tree import end_survivors; end_survivors(2**22 + 1, 0, {job_id!r})"
    subprocess.run([sys.executable, "-c", code], env={**os.environ, JOB_VARIABLE: job_id}, check=True)
