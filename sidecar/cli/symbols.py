"""`sidecar refs`: the symbol tools, for people."""

from typing import Annotated

import typer

from sidecar.api.symbols import ListReferences
from sidecar.cli.options import AsJson, Root, ask
from sidecar.cli.output import print_json, say
from sidecar.client.location import locate

app = typer.Typer()


@app.command("refs", rich_help_panel="Code")
def refs(
    symbol: Annotated[str, typer.Argument(help="A name, or PATH::Class.method.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List every use of a symbol."""
    found = ask(locate(root), ListReferences(symbol=symbol))
    if as_json:
        print_json(found)
        return
    for use in found.references:
        say(f"{use.path}:{use.line}  {use.symbol}{'' if use.certain else '  (possible)'}")
