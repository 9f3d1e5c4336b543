"""`sidecar space`: the top folders of the notes, which grants refer to."""

from typing import Annotated

import typer

from sidecar.api import access as api
from sidecar.cli.access.grants import print_grants
from sidecar.cli.options import AsJson, Root, SpaceKey, report
from sidecar.cli.output import print_table, say

app = typer.Typer(help="The spaces that hold notes and tasks, and which are private.", no_args_is_help=True)

Private = Annotated[bool, typer.Option("--private/--open", help="Local agents need a grant for a private space.")]


@app.command("list")
def list_spaces(root: Root = None, as_json: AsJson = False) -> None:
    """List the spaces."""
    report(root, as_json, api.ListSpaces(), _print_spaces)


@app.command()
def show(space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Show who may do what in a space, besides the ADMINs."""
    report(root, as_json, api.ShowSpace(key=space), _print_with_grants)


@app.command()
def add(space: SpaceKey, private: Private = False, root: Root = None, as_json: AsJson = False) -> None:
    """Add a space. Add a private one before you make its folder, so that it is never open."""
    report(root, as_json, api.AddSpace(key=space, private=private), _print_space)


@app.command("set")
def set_privacy(space: SpaceKey, private: Private, root: Root = None, as_json: AsJson = False) -> None:
    """Make a space private, or open it to local agents. Grants stay as they are."""
    report(root, as_json, api.ChangeSpace(key=space, private=private), _print_space)


def _print_spaces(spaces: list[api.Space]) -> None:
    print_table(("space", "private"), ((space.key, space.private) for space in spaces), empty="")


def _print_space(space: api.Space) -> None:
    who = "private: only ADMINs and those with a grant see it" if space.private else "open to local agents"
    say(f"The space {space.key} is {who}.")


def _print_with_grants(space: api.SpaceReport) -> None:
    _print_space(space)
    print_grants(space.grants)
