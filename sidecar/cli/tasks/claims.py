"""`sidecar claims`: who holds which files and resources."""

import math
from typing import Annotated

import typer

from sidecar.api.claims import ClaimList, ClaimView, ForceReleaseClaim, ListClaims, ShowClaims, TakeClaim
from sidecar.cli.options import AsJson, Root, report, span_seconds
from sidecar.cli.output import local_time, print_fields, print_table, say
from sidecar.cli.tasks.output import say_if_cut
from sidecar.cli.tasks.tasks import InSpace, Limit

app = typer.Typer(help="Who holds which files and resources.", no_args_is_help=True)

_HEADINGS = ("key", "holder", "space", "until", "state", "note")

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
    report(root, as_json, ListClaims(space=space, limit=limit, active_only=not everything), _print_claims)


@app.command()
def show(keys: Keys, space: InSpace = None, root: Root = None, as_json: AsJson = False) -> None:
    """Show the claims that stand in the way of a key, such as src/cart.py."""
    report(root, as_json, ShowClaims(resource_key=keys, space=space), _print_claims_in_detail)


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
    report(root, as_json, TakeClaim(space=space, resource_key=keys, lease_seconds=seconds, note=note), _print_taken)


@app.command()
def release(keys: Keys, space: InSpace = None, root: Root = None, as_json: AsJson = False) -> None:
    """End a claim by force, whoever holds it."""
    report(root, as_json, ForceReleaseClaim(resource_key=keys, space=space), _print_released)


def _print_claims(result: ClaimList) -> None:
    print_table(_HEADINGS, map(_cells, result.claims), empty="Nothing is claimed.")
    say_if_cut(bool(result.more))


def _print_claims_in_detail(result: ClaimList) -> None:
    if not result.claims:
        say("Nobody has claimed that.")
    for number, claim in enumerate(result.claims):
        if number:
            say("")
        fields = dict(zip(_HEADINGS, _cells(claim), strict=True))
        print_fields(fields | {"since": local_time(claim.claimed_at), "worktree": claim.worktree})


def _cells(claim: ClaimView) -> tuple[object, ...]:
    state = "ended" if not claim.active else "renews itself" if claim.renews_itself else "active"
    return claim.resource_key, claim.holder, claim.space, local_time(claim.lease_until), state, claim.note


def _print_taken(result: ClaimList) -> None:
    for claim in result.claims:
        say(f"You hold {claim.resource_key} until {local_time(claim.lease_until)}.")
        if not claim.resource_key.startswith("repo:"):
            say("That is a name, which covers no file; start the key with `repo:` to claim files.", stderr=True)


def _print_released(result: ClaimList) -> None:
    for claim in result.claims:
        say(f"Released {claim.resource_key}, which {claim.holder} held.")
