"""Runs a program with no shell, captures the end of its output, and leaves none of its processes behind."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sidecar.executors import Executor
from sidecar.system.process_tree import JOB_VARIABLE, end_processes
from sidecar.text import decode

_DRAIN_SECONDS = 1.0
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
    await Executor.DISPATCH.run(end_processes, transport.get_pid(), job_id)
    with suppress(TimeoutError):
        await asyncio.wait_for(capture.drained.wait(), _DRAIN_SECONDS)
    transport.close()
