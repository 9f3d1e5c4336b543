"""`sidecar space`: the top folders of the notes, which grants refer to."""

from typing import Annotated

import typer

from sidecar.cli.access.grants import print_grants
from sidecar.cli.options import AsJson, Root, Row, SpaceKey, answer
from sidecar.cli.output import print_table, say

app = typer.Typer(help="The spaces that hold notes and tasks, and which are private.", no_args_is_help=True)

Private = Annotated[bool, typer.Option("--private/--open", help="Local agents need a grant for a private space.")]


@app.command("list")
def list_spaces(root: Root = None, as_json: AsJson = False) -> None:
    """List the spaces."""
    answer(root, as_json, _print_spaces, "space.list")


@app.command()
def show(space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Show who may do what in a space, besides the ADMINs."""
    answer(root, as_json, _print_with_grants, "space.show", key=space)


@app.command()
def add(space: SpaceKey, private: Private = False, root: Root = None, as_json: AsJson = False) -> None:
    """Add a space. Add a private one before you make its folder, so that it is never open."""
    answer(root, as_json, _print_space, "space.add", key=space, private=private)


@app.command("set")
def set_privacy(space: SpaceKey, private: Private, root: Root = None, as_json: AsJson = False) -> None:
    """Make a space private, or open it to local agents. Grants stay as they are."""
    answer(root, as_json, _print_space, "space.change", key=space, private=private)


def _print_spaces(rows: list[Row]) -> None:
    print_table(("space", "private"), ((row["key"], row["private"]) for row in rows), empty="")


def _print_space(row: Row) -> None:
    who = "private: only ADMINs and those with a grant see it" if row["private"] else "open to local agents"
    say(f"The space {row['key']} is {who}.")


def _print_with_grants(row: Row) -> None:
    _print_space(row)
    print_grants(row["grants"])
