"""`sidecar claims`: who holds which files and resources."""

import math
from typing import Annotated

import typer

from sidecar.cli.options import AsJson, Root, Row, answer
from sidecar.cli.output import local_time, say
from sidecar.cli.tasks.output import print_claims, print_claims_in_detail
from sidecar.cli.tasks.tasks import InSpace, Limit
from sidecar.cli.times import span_seconds

app = typer.Typer(help="Who holds which files and resources.", no_args_is_help=True)

Keys = Annotated[list[str], typer.Argument(metavar="KEY...", help="Paths or globs from the root, or names.")]


@app.command("list")
def list_claims(
    everything: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    space: InSpace = None,
    limit: Limit = 100,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the claims, the newest first."""
    answer(root, as_json, print_claims, "claim.list", space=space, limit=limit, active_only=not everything)


@app.command()
def show(keys: Keys, space: InSpace = None, root: Root = None, as_json: AsJson = False) -> None:
    """Show the claims that stand in the way of a key, such as src/cart.py."""
    answer(root, as_json, print_claims_in_detail, "claim.show", resource_key=keys, space=space)


@app.command()
def take(
    keys: Keys,
    span: Annotated[str, typer.Option("--for", metavar="SPAN", help="How long, up to 24h.")] = "15m",
    note: Annotated[str, typer.Option(metavar="TEXT", help="What agents are told.")] = "",
    space: Annotated[str, typer.Option("--space", metavar="SPACE", help="Who may see the note.")] = "shared",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Claim something yourself, to keep agents away from it. Several keys are claimed all or none."""
    seconds = math.ceil(span_seconds(span))
    answer(root, as_json, _print_taken, "claim.take", space=space, resource_key=keys, lease_seconds=seconds, note=note)


@app.command()
def release(keys: Keys, space: InSpace = None, root: Root = None, as_json: AsJson = False) -> None:
    """End a claim by force, whoever holds it."""
    answer(root, as_json, _print_released, "claim.release", resource_key=keys, space=space)


def _print_taken(result: Row) -> None:
    for claim in result["claims"]:
        say(f"You hold {claim['resource_key']} until {local_time(claim['lease_until'])}.")
        if not claim["resource_key"].startswith("repo:"):
            say("That is a name, which covers no file; start the key with `repo:` to claim files.", stderr=True)


def _print_released(result: Row) -> None:
    for claim in result["claims"]:
        say(f"Released {claim['resource_key']}, which {claim['holder']} held.")
