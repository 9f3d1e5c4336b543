"""Ends a job's processes: its program's session, all that inherited its `JOB_VARIABLE`, and their descendants."""

import os
import sys
import time
from contextlib import suppress

import psutil

JOB_VARIABLE = "SIDECAR_JOB_ID"

# Between SIGTERM and SIGKILL.
GRACE_SECONDS = 2.0
# Rounds are counted, not timed: on a busy machine one round could outlast the grace, and nothing would be killed.
_MOST_KILLS = 50
# The system counts start times from the boot, whose own time moves a little when the clock is set.
_START_TIME_SLACK = 1.0


def start_time(pid: int) -> float | None:
    with suppress(psutil.Error):
        return psutil.Process(pid).create_time()
    return None


def end_survivors(pid: int, started: float, job_id: str) -> None:
    """Blocks. Ends what is left of an earlier daemon's program, and never a stranger that has its pid now."""
    now_started = start_time(pid)
    is_same = now_started is not None and abs(now_started - started) <= _START_TIME_SLACK
    is_ours = is_same or any(_works_for(job_id, process) for process in _members(pid, None))
    end_processes(pid if is_ours else None, job_id)


def end_processes(leader: int | None, job_id: str | None) -> None:
    """Asks first, then insists. It looks again each round, since a process may start another as it goes."""
    known: set[psutil.Process] = set()
    grace_ends = time.monotonic() + GRACE_SECONDS
    kills = 0
    while kills < _MOST_KILLS:
        living = set(filter(_is_alive, _with_descendants({*known, *_members(leader, job_id)})))
        if not living:
            return
        kills += bool(known) and time.monotonic() >= grace_ends
        for process in living:
            with suppress(psutil.Error):
                if kills:
                    process.kill()
                elif process not in known:
                    process.terminate()
        known = living
        time.sleep(0.02)


def _members(leader: int | None, job_id: str | None) -> list[psutil.Process]:
    """Never this daemon's own session: it has the job's variable too, if the job's proxy started it after a crash."""
    found = []
    own_session = _session_of(os.getpid())
    for pid in filter(None, psutil.pids()):
        with suppress(OSError, psutil.Error):
            session, process = _session_of(pid), psutil.Process(pid)
            if session != own_session and (session == leader or (job_id and _works_for(job_id, process))):
                found.append(process)
    return found


def _session_of(pid: int) -> int:
    """Windows has none. There a virtual environment's launcher goes with this process, which would end with it."""
    if sys.platform == "win32":
        return os.getpid() if pid == os.getppid() else pid
    return os.getsid(pid)


def _with_descendants(processes: set[psutil.Process]) -> set[psutil.Process]:
    found = set(processes)
    for process in processes:
        with suppress(psutil.Error):
            found.update(process.children(recursive=True))
    return found


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _works_for(job_id: str, process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.environ().get(JOB_VARIABLE) == job_id
    return False
