"""`sidecar token`: the secrets that principals sign in with."""

from typing import Annotated

import typer

from sidecar.api import access as api
from sidecar.cli.options import AsJson, Name, Root, future_moment, report, span_seconds
from sidecar.cli.output import local_time, print_fields, print_table, say

app = typer.Typer(help="The tokens that principals sign in with.", no_args_is_help=True)

_HEADINGS = ("id", "principal", "state", "created", "ends", "signed in", "label")

Named = Annotated[str, typer.Argument(metavar="ID", help="The token's id, or the token itself.")]


@app.command("list")
def list_tokens(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this principal's.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List the tokens, without their secrets."""
    report(root, as_json, api.ListTokens(name=name), print_tokens)


@app.command()
def show(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """Show whose a token is, and when it ends."""
    report(root, as_json, api.ShowToken(named=named), _print_token)


@app.command()
def create(
    name: Name,
    expires: Annotated[str, typer.Option(metavar="WHEN", help="A span, a date, or `never`.")] = "90d",
    label: Annotated[str, typer.Option(metavar="TEXT", help="A reminder of where it is used.")] = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Issue a token. It is shown only this once, alone on standard output."""
    try:
        asked = api.CreateToken(name=name, label=label, span=span_seconds(expires))
    except typer.BadParameter:
        expires_at = None if expires.lower() == "never" else future_moment(expires)
        asked = api.CreateToken(name=name, label=label, expires_at=expires_at)
    report(root, as_json, asked, _print_issued)


@app.command()
def rotate(
    named: Named,
    grace: Annotated[str, typer.Option(metavar="SPAN", help="How long the old token goes on working.")] = "0s",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Replace a token with a new one of the same lifetime."""
    report(root, as_json, api.RotateToken(named=named, grace_seconds=span_seconds(grace)), _print_issued)


@app.command()
def revoke(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """End a token now, on open connections too."""
    report(root, as_json, api.RevokeToken(named=named), _print_state)


@app.command()
def revive(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """Let a token work again that a restore has suspended."""
    report(root, as_json, api.ReviveToken(named=named), _print_state)


def print_tokens(tokens: list[api.TokenReport]) -> None:
    print_table(_HEADINGS, map(_cells, tokens), empty="No tokens; `sidecar token create NAME` issues one.")


def _cells(token: api.TokenReport) -> tuple[object, ...]:
    end = min(filter(None, (token.expires_at, token.revoked_at, token.grace_until)), default=None)
    times = local_time(token.created_at), local_time(end) or "never", local_time(token.signed_in_at)
    return token.id, token.principal, token.state, *times, token.label


def _print_token(token: api.TokenReport) -> None:
    print_fields(dict(zip(_HEADINGS, _cells(token), strict=True)))


def _print_issued(issued: api.IssuedToken) -> None:
    end = f"expires {local_time(issued.expires_at)}" if issued.expires_at else "never expires"
    say(issued.token, "bold")
    say(f"The token {issued.id} of {issued.principal} {end}. Copy it now: it is not shown again.", stderr=True)
    say("Send it over HTTP as a bearer token, or give it to `sidecar mcp` in SIDECAR_TOKEN.", stderr=True)


def _print_state(token: api.TokenReport) -> None:
    say(f"The token {token.id} of {token.principal} is {token.state}.")
