"""`sidecar projects`: the second copies in the user's data folder. It works from any folder, and starts no daemon."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidecar.cli.options import AsJson
from sidecar.cli.output import local_time, print_json, print_table, say
from sidecar.errors import Conflict, InvalidRequest, NotFound
from sidecar.files import stamp_of
from sidecar.system.in_use import remove_tree
from sidecar.text import printable

if TYPE_CHECKING:
    from sidecar.backup.second_copy.folders import Copy

app = typer.Typer(help="The second copy of each project's notes and tasks.", no_args_is_help=True)


@dataclass(frozen=True)
class _Project:
    name: str
    path: str
    origin: str | None
    checkout: str
    running: bool
    bytes: int
    copied_at: float | None
    folder: Path


@app.command("list")
def list_projects(as_json: AsJson = False) -> None:
    """List every project that has a copy, with its size and whether its daemon runs."""
    from rich.filesize import decimal

    from sidecar.backup.second_copy.folders import all_copies, copies_folder

    rows = list(map(_described, all_copies()))
    if as_json:
        print_json(rows)
        return
    cells = [
        (row.name, row.path, row.checkout, row.running, decimal(row.bytes), local_time(row.copied_at)) for row in rows
    ]
    headings = ("name", "path", "checkout", "running", "size", "copied")
    print_table(headings, cells, empty="No project has a copy yet; `sidecar up` makes one.")
    if rows:
        say(f"Each is the folder of that name in {copies_folder()}.", stderr=True)


@app.command()
def forget(
    project: Annotated[str, typer.Argument(metavar="PROJECT", help="The copy's name, or the project's path.")],
    as_json: AsJson = False,
) -> None:
    """Delete a project's copy. A checkout that is still there keeps its own notes and tasks."""
    from sidecar.backup.second_copy.folders import assigning, read_copy

    copy = _named(project)
    row = _described(copy)
    if row.running:
        raise Conflict(f"The daemon of {row.path} would make the copy again; run `sidecar down` there first.")
    if row.checkout != "present" and sys.stdin.isatty() and not as_json:
        typer.confirm(f"This is the last copy of these notes and tasks of {row.path}. Delete it?", abort=True)
    with assigning():
        if read_copy(copy.folder) != copy:
            raise Conflict(f"The copy {row.name} changed just now; look at `sidecar projects list` again.")
        remove_tree(copy.folder)
    if as_json:
        print_json(row)
    else:
        say(f"Deleted {row.name}, the copy of {row.path}.")


def _named(given: str) -> "Copy":
    from sidecar.backup.second_copy.folders import all_copies

    path, known = os.path.realpath(os.path.expanduser(given)), all_copies()
    found = [copy for copy in known if given == copy.folder.name or path == os.path.realpath(copy.folder)]
    found = found or [copy for copy in known if given and path == copy.record.path]
    if not found:
        raise NotFound(f"There is no copy of `{printable(given)}`; `sidecar projects list` shows their names.")
    if len(found) > 1:
        names = ", ".join(copy.folder.name for copy in found)
        raise InvalidRequest(f"{len(found)} copies have that path; name one of {names}.")
    return found[0]


def _described(copy: "Copy") -> _Project:
    record = copy.record
    stamps = (stamp_of(Path(folder, name)) for folder, _, names in os.walk(copy.folder) for name in names)
    return _Project(
        name=copy.folder.name,
        path=printable(record.path),
        origin=record.origin and printable(record.origin),
        checkout="superseded" if record.is_superseded else "present" if record.has_checkout() else "gone",
        running=copy.is_held(),
        bytes=sum(stamp.size for stamp in stamps if stamp),
        copied_at=copy.copied_at() or None,
        folder=copy.folder,
    )
