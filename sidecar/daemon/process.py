"""What belongs to the daemon as a process: its log, its signals and its event loop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sidecar.backup.second_copy.recover import recover
from sidecar.client.location import Location
from sidecar.config.load import LiveSettings
from sidecar.config.settings import all_settings, is_secret
from sidecar.config.sources import Given, variables_for
from sidecar.daemon.daemon import Daemon
from sidecar.system.daemon_lock import LifetimeLock
from sidecar.system.memory import tune_allocator
from sidecar.system.process import allow_many_open_files
from sidecar.system.rotating_log import RotatingLog
from sidecar.text import printable

OLD_LOGS = 2
# Python's default of 5 ms would add that much to each hop of a request while a scan runs.
_THREAD_SWITCH_SECONDS = 0.001
# A parse makes many objects that live only as long as it does. By default they would set off full collections.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return printable(super().formatMessage(record))


def run_daemon(
    location: Location,
    lock: LifetimeLock,
    on_listening: Callable[[], None],
    *,
    echo_log: bool,
    flags: Mapping[str, Given] | None = None,
) -> Path | None:
    """Runs until the daemon stops, and gives the worktree, if any, that needs a new one. The caller holds `lock`."""
    recover(location)
    settings = LiveSettings(location, os.environ, flags)
    start_log(location, settings.current.daemon.log_bytes, echo=echo_log)
    tune_allocator()
    allow_many_open_files()
    sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    async def run() -> Path | None:
        daemon = Daemon(location, lock, settings)
        loop = asyncio.get_running_loop()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(daemon.stop, "asked to by a signal"))
        await daemon.run(on_listening)
        return daemon.successor

    with _secrets_withheld():
        return asyncio.run(run())


@contextmanager
def _secrets_withheld() -> Iterator[None]:
    """Neither secret settings nor the token of whoever started the daemon are for the programs that it runs."""
    of_settings = (name for key, field in all_settings() if is_secret(field) for name in variables_for(key))
    names = ("SIDECAR_TOKEN", "BRAINY_TOKEN", *of_settings)
    withheld = {name: os.environ.pop(name) for name in names if name in os.environ}
    try:
        yield
    finally:
        os.environ.update(withheld)


def start_log(location: Location, max_bytes: int, *, echo: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingLog(location.log_file, maxBytes=max_bytes, backupCount=OLD_LOGS, encoding="utf-8"),
        *([logging.StreamHandler()] if echo else []),
    ]
    for handler in handlers:
        handler.setFormatter(_Formatter("%(asctime)s %(levelname)-7s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    logging.getLogger("sidecar").setLevel(logging.INFO)
    logging.captureWarnings(True)
    # A full disk must not turn each log line into a traceback.
    logging.raiseExceptions = False
