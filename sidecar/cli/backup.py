"""`backup` and `restore`. What they need is imported in them, since every import delays every command."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidecar.api.actors import OWNER
from sidecar.api.backup import Piece, Summary, TakeBackup
from sidecar.cli.lifecycle import stop_to_move_notes, stopped
from sidecar.cli.options import AsJson, Root, ask_on, link_if_running
from sidecar.cli.output import local_time, print_fields, print_json, progress, say, warn
from sidecar.client.location import Location, locate
from sidecar.client.socket import OnProgress
from sidecar.errors import Conflict, NotFound, SidecarError
from sidecar.text import counted

if TYPE_CHECKING:
    from sidecar.backup.restore import Restored

_WAIT_SECONDS = 60

File = Annotated[Path, typer.Argument(metavar="FILE", help="The archive, such as sidecar.tar.gz.")]

app = typer.Typer()


@app.command("backup", rich_help_panel="Running")
def backup(
    file: File,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Make none: verify the backup that FILE is.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Save the state, the notes with their history, and the prose in one verified archive."""
    file = _resolved(file)
    with _working() as on_progress:
        if check:
            from sidecar.backup import verify

            summary = verify.check(file, on_progress)
        else:
            summary = _take(locate(root), file, force, on_progress)
    if as_json:
        print_json(summary)
    else:
        if not (check and summary.audit_fault):
            say(f"{summary.file} is sound." if check else f"Saved and verified {summary.file}.", "green")
        _say_contents(summary)
    if check and summary.audit_fault:
        raise SidecarError(f"The audit log in {file} does not verify; look for an older backup whose log does.")


@app.command("restore", rich_help_panel="Running")
def restore(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="The archive, or the folder of a copy from `sidecar projects list`.")
    ],
    force: Annotated[bool, typer.Option("--force", help="Replace what is there. It is kept, not deleted.")] = False,
    only: Annotated[list[Piece] | None, typer.Option("--only", help="Restore just this. May be repeated.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Check a backup, stop the daemon, and bring back the state, the notes and the prose."""
    from sidecar.backup.restore import Restoration
    from sidecar.config.load import load_settings

    location = locate(root)
    stop_to_move_notes(location)
    restoration = Restoration(location, load_settings(location, os.environ), _resolved(file), only or list(Piece))
    with _working() as on_progress:
        restored = restoration.run(lambda: stopped(location), on_progress, force=force)
    if as_json:
        print_json(restored)
    else:
        _say_restored(restored)


def _resolved(file: Path) -> Path:
    return Path(os.path.realpath(os.path.expanduser(file)))


@contextmanager
def _working() -> Iterator[OnProgress]:
    """The services log as they would in the daemon. Here their failures are raised, and must not show twice."""
    logger, nowhere = logging.getLogger("sidecar"), logging.NullHandler()
    logger.addHandler(nowhere)
    try:
        with progress(in_bytes=True) as on_progress:
            yield on_progress
    finally:
        logger.removeHandler(nowhere)


def _take(location: Location, file: Path, force: bool, on_progress: OnProgress) -> Summary:
    """Through the daemon if there is one, and else in its stead."""
    from sidecar.system.daemon_lock import LifetimeLock

    if not location.state.is_dir():
        raise NotFound(f"Sidecar has stored nothing for {location.main}; run `sidecar up` there, or pass --root DIR.")
    lock = LifetimeLock(location)
    deadline = time.monotonic() + _WAIT_SECONDS
    while (link := link_if_running(location)) is None:
        if lock.acquire(timeout=0.1):
            try:
                from sidecar.backup.format import BackupRequest
                from sidecar.backup.offline import back_up_alone

                return back_up_alone(location, BackupRequest(OWNER, file, force), on_progress)
            finally:
                lock.release()
        if time.monotonic() > deadline:
            raise Conflict(f"Another command holds {location.lock_file}; try again when it has finished.")
    return ask_on(link, TakeBackup(file=str(file), force=force), on_progress)


def _say_contents(summary: Summary) -> None:
    from rich.filesize import decimal

    notes = [counted(summary.notes, "note"), counted(summary.commits, "commit")]
    print_fields(
        {
            "Made": f"{local_time(summary.created_at)}, of {summary.repository}",
            "Notes": [*notes, counted(summary.uncommitted_files, "uncommitted file")],
            "Audit": counted(summary.audit_records, "record"),
            "Prose": f"for {counted(summary.prose, 'version')} of files",
            "Size": decimal(summary.bytes),
        }
    )
    for warning in summary.warnings:
        warn(warning)
    if summary.audit_fault:
        warn(f"The audit log does not verify: {summary.audit_fault}.")


def _say_restored(restored: "Restored") -> None:
    say(f"Restored {restored.backup.file}.", "green")
    _say_contents(restored.backup)
    for piece, place in restored.places.items():
        say(f"Put the {piece} in {place}")
    for place in restored.kept:
        say(f"Kept what was replaced as {place}")
    for warning in restored.warnings:
        warn(warning)
    say("Run `sidecar up` to start Sidecar.")
