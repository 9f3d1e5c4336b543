"""`sidecar show` and `refs`: the symbol tools, for people."""

from typing import Annotated

import typer

from sidecar.api.symbols import FindReferences, ListReferences, ReadSymbols
from sidecar.cli.options import AsJson, Root, as_typed, ask
from sidecar.cli.output import print_json, print_lines
from sidecar.client.location import Location, locate

app = typer.Typer()


@app.command("show", rich_help_panel="Code")
def show(
    symbols: Annotated[
        list[str],
        typer.Argument(
            help="Names, Class.method, PATH::Class.method, PATH:LINE or PATH:FIRST-LAST; or, in quotes, the call path "
            "'A -> B' or 'A ->'."
        ),
    ],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Show the source of symbols, with their calls, users and notes."""
    location = locate(root)
    shown = ask(location, ReadSymbols(symbols=[_as_typed(location, each) for each in symbols], whole=True))
    if as_json:
        print_json(shown)
    else:
        print_lines(shown.text)
    if shown.failed:
        raise typer.Exit(1)


@app.command("refs", rich_help_panel="Code")
def refs(
    symbol: Annotated[str, typer.Argument(help="A name, Class.method, PATH::Class.method or PATH:LINE.")],
    path: Annotated[str, typer.Option(help="Only uses in files whose paths start with this.")] = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List every use of a symbol."""
    location = locate(root)
    symbol, path = _as_typed(location, symbol), path and as_typed(location, path) + "/" * path.endswith("/")
    if as_json:
        print_json(ask(location, ListReferences(symbol=symbol, path=path)))
    else:
        print_lines(ask(location, FindReferences(symbol=symbol, path=path, whole=True)))


def _as_typed(location: Location, symbol: str) -> str:
    """A file's path may start at the working folder."""
    path, colon, rest = symbol.partition(":")
    return as_typed(location, path) + colon + rest if "." in path else symbol
