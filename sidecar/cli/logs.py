"""`sidecar logs`: the end of the daemon's log, followed across rotations if asked."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from sidecar.cli.options import AsJson, Root
from sidecar.cli.output import print_json, say
from sidecar.client.location import locate
from sidecar.errors import NotFound
from sidecar.files import stamp_of

app = typer.Typer()


@app.command("logs", rich_help_panel="Watching")
def logs(
    lines: Annotated[int, typer.Option("--lines", "-n", min=0, help="How many lines to show.")] = 50,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on printing new lines.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show the daemon's log."""
    path = locate(root).log_file
    if not path.exists():
        raise NotFound("There is no log yet, since the daemon has never run here; run `sidecar up`.")
    current = path.read_bytes()
    everything = (_read(Path(f"{path}.1")) + current).decode(errors="replace").splitlines()
    last = everything[max(0, len(everything) - lines) :]
    if as_json and not follow:
        print_json({"path": path, "lines": last})
        return
    with suppress(KeyboardInterrupt):
        for batch in (last, _new_lines(path, len(current)) if follow else ()):
            for line in batch:
                if as_json:
                    print_json({"line": line}, compact=True)
                else:
                    say(line)


def _read(path: Path, offset: int = 0) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        return file.read()
    return b""


def _new_lines(path: Path, offset: int) -> Iterator[str]:
    inode = path.stat().st_ino
    while True:
        time.sleep(0.2)
        stamp = stamp_of(path)
        if stamp is not None and stamp.inode != inode:
            yield from _read(Path(f"{path}.1"), offset).decode(errors="replace").splitlines()
            inode, offset = stamp.inode, 0
        data = _read(path, offset)
        offset += len(data)
        yield from data.decode(errors="replace").splitlines()
