"""`sidecar token`: the secrets that principals sign in with."""

from typing import Annotated

import typer

from sidecar.cli.options import AsJson, Name, Root, Row, answer
from sidecar.cli.output import local_time, print_fields, print_table, say
from sidecar.cli.times import future_moment, span_seconds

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
    answer(root, as_json, print_tokens, "token.list", name=name)


@app.command()
def show(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """Show whose a token is, and when it ends."""
    answer(root, as_json, _print_token, "token.show", named=named)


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
        end: dict[str, float | None] = {"span": span_seconds(expires)}
    except typer.BadParameter:
        end = {"expires_at": None if expires.lower() == "never" else future_moment(expires)}
    answer(root, as_json, _print_issued, "token.create", name=name, label=label, **end)


@app.command()
def rotate(
    named: Named,
    grace: Annotated[str, typer.Option(metavar="SPAN", help="How long the old token goes on working.")] = "0s",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Replace a token with a new one of the same lifetime."""
    answer(root, as_json, _print_issued, "token.rotate", named=named, grace_seconds=span_seconds(grace))


@app.command()
def revoke(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """End a token now, on open connections too."""
    answer(root, as_json, _print_state, "token.revoke", named=named)


@app.command()
def revive(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """Let a token work again that a restore has suspended."""
    answer(root, as_json, _print_state, "token.revive", named=named)


def print_tokens(rows: list[Row]) -> None:
    print_table(_HEADINGS, map(_cells, rows), empty="No tokens; `sidecar token create NAME` issues one.")


def _cells(row: Row) -> tuple[object, ...]:
    end = min(filter(None, (row["expires_at"], row["revoked_at"], row["grace_until"])), default=None)
    times = local_time(row["created_at"]), local_time(end) or "never", local_time(row["signed_in_at"])
    return row["id"], row["principal"], row["state"], *times, row["label"]


def _print_token(row: Row) -> None:
    print_fields(dict(zip(_HEADINGS, _cells(row), strict=True)))


def _print_issued(row: Row) -> None:
    end = f"expires {local_time(row['expires_at'])}" if row["expires_at"] else "never expires"
    say(row["token"], "bold")
    say(f"The token {row['id']} of {row['principal']} {end}. Copy it now: it is not shown again.", stderr=True)
    say("Send it over HTTP as a bearer token, or give it to `sidecar mcp` in SIDECAR_TOKEN.", stderr=True)


def _print_state(row: Row) -> None:
    say(f"The token {row['id']} of {row['principal']} is {row['state']}.")
