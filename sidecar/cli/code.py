"""`sidecar brain`, `scan`, `search` and `map`: the code tools, for people."""

import sys
from typing import Annotated

import typer

from sidecar.api.brains import ScanFiles, ShowBrain
from sidecar.api.search import Hit, MapRepository, SearchCode
from sidecar.cli.options import AsJson, Root, as_typed, ask
from sidecar.cli.output import console, print_json, print_styled, progress, say, warn
from sidecar.client.location import locate
from sidecar.errors import SidecarError
from sidecar.text import counted, printable

app = typer.Typer()


@app.command("brain", rich_help_panel="Code")
def brain(
    path: Annotated[str, typer.Argument(help="A source file, or a folder for a line on each file.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show the outline of a file, and what is known of it."""
    location = locate(root)
    found = ask(location, ShowBrain(path=as_typed(location, path)))
    if as_json:
        print_json(found)
    elif sys.stdout.isatty():
        from rich.syntax import Syntax

        console().print(Syntax(found.text.rstrip(), "markdown", theme="ansi_dark", word_wrap=True))
    else:
        sys.stdout.buffer.write(found.text.encode())


@app.command("scan", rich_help_panel="Code")
def scan(
    paths: Annotated[list[str] | None, typer.Argument(help="Files or folders. Default: the whole repository.")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Write the prose afresh, even where it is current or someone else's.")
    ] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Have the model describe files now, and wait for it. This alone updates brains that git tracks."""
    location = locate(root)
    if not location.set_up_marker.exists():
        from sidecar.cli.lifecycle import start_set_up

        start_set_up(location)
    asked = ScanFiles(paths=[as_typed(location, path) for path in paths] if paths else ["."], force=force)
    with progress() as on_progress:
        report = ask(location, asked, on_progress)
    if as_json:
        print_json({"headline": report.headline(), **vars(report)})
    else:
        say(report.headline())
        for path, reason in report.skipped.items():
            if reason != "unchanged" and paths:
                say(f"Skipped {path}: {reason}")
        for path, reason in report.failed.items():
            warn(f"{path}: {reason}")
    if report.problem:
        waiting = counted(len(report.queued), "file")
        raise SidecarError(f"The facts are current, but the prose of {waiting} must wait. {report.problem}")
    if report.failed:
        raise typer.Exit(1)


@app.command("search", rich_help_panel="Code")
def search(
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="A question, a symbol's name or an error message.")
    ],
    path: Annotated[str, typer.Option(metavar="PREFIX", help="Only files whose paths start with this.")] = "",
    limit: Annotated[
        int, typer.Option("--limit", "-n", min=1, metavar="N", help="How many files to show, at most 50.")
    ] = 10,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Find the code for a question, a symbol or an error message."""
    location = locate(root)
    results = ask(location, SearchCode(query=" ".join(query), path=path and as_typed(location, path), limit=limit))
    if as_json:
        print_json(results)
        return
    for hit in results.hits:
        _print_hit(hit)
    if results.note:
        say(results.note, stderr=True)
    elif not results.hits:
        say(f"No file matches in {location.worktree}; try other words, or fewer.", stderr=True)
    if results.more:
        say(f"Left out: {counted(results.more, 'more file')}; raise --limit, or narrow it with --path.", stderr=True)
    if results.incomplete:
        say(results.incomplete, "yellow", stderr=True)


def _print_hit(hit: Hit) -> None:
    place = f"{printable(hit.path)}:{hit.line}"
    symbol = f"  {printable(hit.symbol)}" if hit.symbol else ""
    end = f"  to line {hit.end}" if hit.end and hit.end > hit.line else ""
    end = f"  lines {hit.start}-{hit.end}" if hit.start else end
    also = f"  also at {', '.join(map(str, hit.also))}" if hit.also else ""
    print_styled((place, "bold"), (symbol, "cyan"), (end + also, "dim"), (f"\n    {printable(hit.snippet)}", ""))


@app.command("map", rich_help_panel="Code")
def repo_map(
    focus: Annotated[
        list[str] | None, typer.Argument(help="A file, folder, symbol or topic to centre the map on.")
    ] = None,
    max_tokens: Annotated[int, typer.Option(min=50, metavar="N", help="The size of the map, at most 6,000.")] = 1500,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show the entry points, packages, docs and central files."""
    location = locate(root)
    centre = as_typed(location, " ".join(focus)) if focus else ""
    drawn = ask(location, MapRepository(focus=centre, max_tokens=max_tokens))
    if as_json:
        print_json(drawn)
        return
    for line in drawn.text.splitlines():
        say(line, "bold" if line.startswith("#") else "cyan" if line.startswith(" ") else "")
