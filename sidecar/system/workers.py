"""Runs one function on many inputs in other processes, which have the lowest priority and end when the work does.

Workers only save time. A job that none of them finishes comes back without a result, whether the function raised, its
worker was killed, or an upgrade has replaced the code. A worker ends with its input, so none outlives a killed daemon.
`multiprocessing` promises neither, and leaves a process of its own behind.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections import OrderedDict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, Generic, Self, TypeVar

from sidecar.system.code_stamp import LOADED_CODE

_log = logging.getLogger(__name__)

T = TypeVar("T")

# Each takes about 60 MB, and the daemon cannot take in the results of more.
_MOST_WORKERS = 8
_MOST_LOSSES = 3
# Workers that give no result for this long are stopped, stuck or starved, and count as lost.
SILENT_SECONDS = 120


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers(Generic[T]):
    """Jobs by their names, of which a worker gets `at_once`. `function` and its arguments must be fit for `pickle`."""

    def __init__(self, function: Callable[..., T], at_once: int) -> None:
        self._function = function
        self._at_once = at_once
        self._changed = threading.Condition()
        self._waiting: OrderedDict[str, tuple[object, ...]] = OrderedDict()
        self._in_hand: dict[str, tuple[object, ...]] = {}
        self._done: deque[tuple[str, bytes | None]] = deque()
        self._processes: list[subprocess.Popen[bytes]] = []
        self._hired = 0
        self._serving = 0
        self._losses = 0
        self._is_closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """How many jobs are yet to be taken."""
        with self._changed:
            return len(self._waiting) + len(self._in_hand) + len(self._done)

    def hire(self, count: int) -> None:
        """Has at least that many workers started in all."""
        with self._changed:
            while self._hired < min(count, _MOST_WORKERS):
                self._hired += 1
                self._serving += 1
                threading.Thread(target=self._serve, name="worker", daemon=True).start()

    def add(self, name: str, *arguments: object) -> None:
        with self._changed:
            self._waiting[name] = arguments
            self._changed.notify_all()

    def take(self, *, wait: bool) -> tuple[str, T | None]:
        """A job and its result. Unless it may `wait` for one, it gives an unfinished job, for the caller to do."""
        with self._changed:
            while wait and self._serving and not (self._done or self._is_closed):
                if not self._changed.wait(SILENT_SECONDS):
                    self._kill()
            if not self._done:
                return (self._waiting.popitem(last=False) if self._waiting else self._in_hand.popitem())[0], None
            name, result = self._done.popleft()
        return name, None if result is None else pickle.loads(result)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
            self._kill()

    def _kill(self) -> None:
        for process in self._processes:
            process.kill()

    def _serve(self) -> None:
        """Keeps one worker busy, and replaces it if it is lost."""
        while not self._is_closed and self._losses < _MOST_LOSSES:
            with suppress(OSError, EOFError, pickle.UnpicklingError), _start() as process:
                with self._changed:
                    self._processes.append(process)
                try:
                    assert process.stdin and process.stdout
                    self._feed(process.stdin, process.stdout)
                finally:
                    process.kill()
            with self._changed:
                self._losses += 1
        with self._changed:
            self._serving -= 1
            self._changed.notify_all()

    def _feed(self, jobs: IO[bytes], results: IO[bytes]) -> None:
        _send(jobs, self._function)
        if pickle.load(results) != LOADED_CODE:
            self._losses = _MOST_LOSSES
            return
        while batch := self._next_batch():
            try:
                _send(jobs, list(batch.values()))
                for name in list(batch):
                    self._finish(name, pickle.load(results))
                    del batch[name]
            finally:
                self._give_back(list(batch))

    def _next_batch(self) -> dict[str, tuple[object, ...]]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            count = 0 if self._is_closed else min(self._at_once, len(self._waiting))
            batch = dict(self._waiting.popitem(last=False) for _ in range(count))
            self._in_hand |= batch
            return batch

    def _finish(self, name: str, result: bytes | None) -> None:
        with self._changed:
            if self._in_hand.pop(name, None) is not None:
                self._done.append((name, result))
                self._changed.notify_all()

    def _give_back(self, names: list[str]) -> None:
        """The first is the one that a lost worker was at. It may be the cause, so no other worker gets it."""
        with self._changed:
            if names and not self._is_closed:
                _log.warning("A worker process ended while it read %s", names[0])
                self._finish(names[0], None)
                self._waiting.update((name, self._in_hand.pop(name)) for name in names if name in self._in_hand)
                self._changed.notify_all()


def in_a_worker(function: Callable[..., T], name: str, *arguments: object) -> T | None:
    """For one long job, which on a thread would keep the interpreter from all the others."""
    with Workers(function, 1) as workers:
        workers.add(name, *arguments)
        workers.hire(1)
        return workers.take(wait=True)[1]


def _start() -> subprocess.Popen[bytes]:
    apart: dict[str, Any]
    if sys.platform == "win32":
        apart = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.IDLE_PRIORITY_CLASS}
    else:
        # A stopped worker cannot see its input end. The system hangs up on a stopped group that loses its parent.
        apart = {"process_group": 0}
    # -P keeps a repository's own `sidecar` folder off the import path.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "sidecar.system.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        **apart,
    )


def _send(pipe: IO[bytes], value: Any) -> None:
    pipe.write(pickle.dumps(value))
    pipe.flush()
