"""`sidecar impact`: what a change touches, for people."""

from typing import Annotated

import typer

from sidecar.api.impact import AskImpact
from sidecar.cli.options import AsJson, Root, as_typed, ask
from sidecar.cli.output import print_json, say
from sidecar.client.location import locate

app = typer.Typer()


@app.command("impact", rich_help_panel="Code")
def impact(
    base: Annotated[
        str, typer.Argument(metavar="[BASE]", help="A git revision to branch from. Default: the uncommitted work.")
    ] = "",
    path: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Only this file or folder; if it is unchanged, what a change would touch."),
    ] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show what a change touches, and the tests to run."""
    location = locate(root)
    asked = AskImpact(base=base, paths=[as_typed(location, each) for each in path or ()])
    found = ask(location, asked)
    if as_json:
        print_json(found)
        return
    for line in asked.tool_text(found).split("\n"):
        say(line, "" if line.startswith(" ") else "bold")
