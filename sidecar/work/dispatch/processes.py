"""Runs a program with no shell, captures the end of its output, and leaves none of its processes behind.

Ended are the program's session, every process that inherited its `JOB_VARIABLE`, and their descendants.
"""

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from sidecar.executors import Executor
from sidecar.text import decode

JOB_VARIABLE = "SIDECAR_JOB_ID"

_GRACE_SECONDS = 2.0
# Rounds are counted, not timed: on a busy machine one round could outlast the grace, and nothing would be killed.
_MOST_KILLS = 50
_DRAIN_SECONDS = 1.0
# The system counts start times from the boot, whose own time moves a little when the clock is set.
_START_TIME_SLACK = 1.0
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f]")


@dataclass(frozen=True)
class Program:
    arguments: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    stdin: bytes
    output_bytes: int


@dataclass(frozen=True)
class Exit:
    """A negative `status` is the signal that ended it. An output whose start was dropped says so."""

    status: int
    stdout: str
    stderr: str


async def run_program(program: Program, on_start: Callable[[int], Awaitable[None]]) -> Exit:
    """Raises `OSError` if it cannot start. It gets its input only after `on_start`, so none works unrecorded."""
    transport, capture = await asyncio.get_running_loop().subprocess_exec(
        lambda: _Capture(program.output_bytes),
        *program.arguments,
        cwd=program.folder,
        env=program.environment,
        start_new_session=True,
    )
    try:
        await on_start(transport.get_pid())
        stdin = transport.get_pipe_transport(0)
        if isinstance(stdin, asyncio.WriteTransport) and not stdin.is_closing():
            stdin.write(program.stdin)
            stdin.write_eof()
        await capture.exited.wait()
    finally:
        await to_the_end(_finish(transport, capture, program.environment.get(JOB_VARIABLE)))
    return Exit(transport.get_returncode() or 0, capture.text(1), capture.text(2))


async def to_the_end(work: Awaitable[object]) -> None:
    """Lets `work` finish even if the caller is cancelled, and passes the cancellation on afterwards."""
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    task.result()
    if cancellation is not None:
        raise cancellation


def start_time(pid: int) -> float | None:
    with suppress(psutil.Error):
        return psutil.Process(pid).create_time()
    return None


def end_survivors(pid: int, started: float, job_id: str) -> None:
    """Blocks. Ends what is left of an earlier daemon's program, and never a stranger that has its pid now."""
    now_started = start_time(pid)
    is_same = now_started is not None and abs(now_started - started) <= _START_TIME_SLACK
    is_ours = is_same or any(_works_for(job_id, process) for process in _members(pid, None))
    _end(pid if is_ours else None, job_id)


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = {1: bytearray(), 2: bytearray()}
        self._seen = {1: 0, 2: 0}
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._seen[fd] += len(data)
        self._kept[fd] += data
        del self._kept[fd][: -self._limit]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()

    def text(self, fd: int) -> str:
        data = bytes(self._kept[fd])
        if self._seen[fd] == len(data):
            return _TERMINAL_CODES.sub("", decode(data) or data.decode(errors="replace")).strip()
        # The cut may have split a character, which would mislead a guess at the encoding.
        rest = _TERMINAL_CODES.sub("", data.decode(errors="replace")).strip()
        return f"[The first {self._seen[fd] - len(data):,} bytes were dropped; see dispatcher.output_bytes.]\n{rest}"


async def _finish(transport: asyncio.SubprocessTransport, capture: _Capture, job_id: str | None) -> None:
    await Executor.DISPATCH.run(_end, transport.get_pid(), job_id)
    with suppress(TimeoutError):
        await asyncio.wait_for(capture.drained.wait(), _DRAIN_SECONDS)
    transport.close()


def _end(leader: int | None, job_id: str | None) -> None:
    """Asks first, then insists. It looks again each round, since a process may start another as it goes."""
    known: set[psutil.Process] = set()
    grace_ends = time.monotonic() + _GRACE_SECONDS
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
    return os.getsid(pid) if hasattr(os, "getsid") else pid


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
