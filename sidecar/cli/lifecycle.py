"""`up`, `down`, `serve`, `init` and `clean`.

What only some commands need is imported in them, since every import delays every command.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from sidecar.api.codec import to_json
from sidecar.api.daemon import Reload, Stop
from sidecar.cli.options import AsJson, Root, ask, ask_running
from sidecar.cli.output import print_json, progress, say, warn
from sidecar.client.location import BRAIN_FOLDER, Location, locate
from sidecar.client.socket import OnProgress, read_endpoint
from sidecar.errors import Conflict, DaemonUnavailable, SidecarError
from sidecar.system.process import kill_if_it_has_open
from sidecar.text import counted

if TYPE_CHECKING:
    from sidecar.brains.set_up import SetUp

# How long a daemon has to stop by itself before it is killed.
STOP_SECONDS = 15

app = typer.Typer()


@app.command("up", rich_help_panel="Setting up")
def up(
    wait: Annotated[bool, typer.Option("--wait", help="Also wait for the model's prose.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Set the repository up, start the daemon, and update every brain."""
    started = time.monotonic()
    location = locate(root)
    made = start_set_up(location)

    # Only now, so that the daemon reads the sources meanwhile.
    from sidecar.api.brains import SyncBrains
    from sidecar.api.status import GetStatus
    from sidecar.backup.second_copy.folders import take_notice
    from sidecar.cli.status import prose_summary, warnings_in
    from sidecar.config.load import load_settings
    from sidecar.notes.storage.exposure import placement
    from sidecar.store.state.header import looks_damaged

    with ThreadPoolExecutor(1) as pool, progress() as on_progress:
        # This walks the tree, which here costs the daemon no time.
        notes = pool.submit(placement, location, load_settings(location, os.environ))
        hints = ask(location, SyncBrains(), on_progress).packagers
        seconds = time.monotonic() - started
        failure = _wait_for_prose(location, on_progress) if wait else None
    recovered = take_notice(location)
    # Only a state that looks damaged is worth the wait for the daemon to open it.
    report = ask(location, GetStatus(quick=not looks_damaged(location.state / "state.db"), with_leaks=False))
    report = replace(report, problems=[*report.problems, *notes.result().leaks])
    if as_json:
        print_json({**to_json(report), "created": made.created, "packagers": hints, "recovered": recovered})
    else:
        _say_set_up(made, location)
        for line in recovered:
            say(line)
        say(f"Sidecar is up (pid {report.pid}): {counted(report.files, 'brain')} in {seconds:.1f} s.", "green")
        say(f"Prose: {prose_summary(report)}")
        if report.knowledge.folder:
            say(f"Notes: {report.knowledge.folder}; `sidecar notes edit NOTE` opens one.")
        if report.skipped:
            say(f"{counted(len(report.skipped), 'empty or unsuitable file')} skipped; `sidecar status` says why.")
        for warning in [*warnings_in(report), *hints]:
            if warning != failure:
                warn(warning)
        if made.created:
            say("Next: `sidecar connect EDITOR`; with no name, it lists the editors.")
    if failure:
        raise SidecarError(failure)
    if wait and report.prose["failed"]:
        raise SidecarError(f"{counted(report.prose['failed'], 'file')} got no prose; `sidecar status` says why.")


def _wait_for_prose(location: Location, on_progress: OnProgress) -> str | None:
    from sidecar.api.brains import WaitForProse

    try:
        ask(location, WaitForProse(), on_progress)
    except SidecarError as error:
        return str(error)
    return None


def start_set_up(location: Location) -> "SetUp":
    """Sets the repository up if it is not, and has a running daemon that goes by this shell's variables."""
    stop_to_move_notes(location)
    with ThreadPoolExecutor(1) as pool:
        # The daemon loads on another core meanwhile. It writes nothing until it is told of the set-up.
        starting = pool.submit(ask, location, Reload())

        from sidecar.config.sources import setting_variables
        from sidecar.daemon.set_up import prepare

        made = prepare(location)
        starting.result()
    ask(location, Reload(variables=setting_variables(os.environ)))
    return made


def stop_to_move_notes(location: Location) -> None:
    """Moves notes that are not where the settings want them. No daemon may run meanwhile, and none is started."""
    former = location.main / BRAIN_FOLDER
    if not (location.state.is_dir() and (any(former.glob("knowledge*")) or read_endpoint(location))):
        return
    from sidecar.backup.swap import put_notes_in_place
    from sidecar.config.load import load_settings
    from sidecar.notes.storage.move_folder import is_move_due

    loaded = load_settings(location, os.environ)
    if not is_move_due(location, loaded):
        return
    was_stopped = location.stopped_marker.exists()
    with stopped(location):
        put_notes_in_place(location, loaded)
        if not was_stopped:
            location.stopped_marker.unlink(missing_ok=True)
    if not is_move_due(location, loaded):
        say("The notes have moved, with their history; `sidecar notes path` prints their folder.", stderr=True)


@app.command("init", rich_help_panel="Running")
def init(root: Root = None, as_json: AsJson = False) -> None:
    """Set the repository up without starting the daemon."""
    from sidecar.daemon.set_up import prepare

    location = locate(root)
    made = prepare(location, again=True)
    if as_json:
        print_json({"root": location.worktree, "created": made.created})
        return
    _say_set_up(made, location)
    say(f"{location.main} is set up. Describe the project in .brain/context.md, then run `sidecar up`.")


def _say_set_up(made: "SetUp", location: Location) -> None:
    if made.created:
        place = "" if location.main == location.worktree else f" in the main worktree, {location.main}"
        say(f"Created {' and '.join(made.created)}{place}.")
    if made.notice:
        say(made.notice)
    if made.refused:
        warn(made.refused)


@app.command("down", rich_help_panel="Setting up")
def down(root: Root = None, as_json: AsJson = False) -> None:
    """Stop the daemon. Editors that are open leave it stopped."""
    with stopped(locate(root)) as pid:
        pass
    if as_json:
        print_json({"stopped": pid is not None, "pid": pid})
    else:
        say("Sidecar was not running." if pid is None else f"Stopped Sidecar (pid {pid}).")


@app.command("clean", rich_help_panel="Setting up")
def clean(root: Root = None, as_json: AsJson = False) -> None:
    """Stop the daemon, and remove the brains and the index. Notes, tasks and settings stay."""
    from sidecar.brains import set_up

    location = locate(root)
    with stopped(location):
        removed = set_up.clean(location)
    if as_json:
        print_json({"removed": removed})
    else:
        say(f"Removed {counted(removed, 'brain')} and the index; `sidecar up` makes them again. Notes and tasks stay.")


@contextmanager
def stopped(location: Location) -> Iterator[int | None]:
    """Stops the daemon, and keeps any other from starting within the block. Gives the pid that it had."""
    from sidecar.system.daemon_lock import LifetimeLock

    if not location.state.is_dir():
        yield None
        return
    location.make_state_folder()
    location.stopped_marker.touch()
    lock = LifetimeLock(location)
    deadline = time.monotonic() + STOP_SECONDS
    last_deadline = deadline + 2 * STOP_SECONDS
    pid = None
    while not lock.acquire(timeout=0.05):
        pid = (read_endpoint(location) or {}).get("pid", pid)
        if time.monotonic() < deadline:
            with suppress(DaemonUnavailable):
                pid = ask_running(location, Stop()) or pid
        elif not (pid and kill_if_it_has_open(pid, location.lock_file)) or time.monotonic() > last_deadline:
            raise Conflict(f"A process that does not answer holds {location.lock_file}; end it, then try again.")
    try:
        yield pid
    finally:
        lock.release()


@app.command("serve", rich_help_panel="Running")
def serve(
    http: Annotated[
        str | None, typer.Option("--http", metavar="HOST:PORT", help="Also serve MCP and the pages over HTTP.")
    ] = None,
    root: Root = None,
) -> None:
    """Run the daemon in the foreground, with its log on the terminal."""
    from sidecar.cli.status import NOT_SET_UP
    from sidecar.config.sources import Given
    from sidecar.daemon.process import run_daemon
    from sidecar.system.daemon_lock import LifetimeLock

    location = locate(root)
    location.make_state_folder()
    lock = LifetimeLock(location)
    if not lock.take_over(timeout=1):
        pid = (read_endpoint(location) or {}).get("pid", "unknown")
        raise Conflict(f"A daemon (pid {pid}) already serves {location.main}; run `sidecar down` first.")
    if http is not None:
        _check_address(location, http)
    location.stopped_marker.unlink(missing_ok=True)
    if not location.set_up_marker.exists():
        warn(NOT_SET_UP)
    run_daemon(
        location, lock, lambda: None, echo_log=True, flags={"http.listen": Given(http, "--http")} if http else {}
    )


def _check_address(location: Location, listen: str) -> None:
    """A running daemon only reports an address that it cannot have, but whoever asked for one must hear at once."""
    import asyncio

    from sidecar.config.load import load_settings
    from sidecar.config.settings import address_to_bind
    from sidecar.web.port import bound

    async def try_it() -> None:
        async with bound(*address_to_bind(listen, load_settings(location, os.environ).settings.http.public_url)):
            pass

    asyncio.run(try_it())
