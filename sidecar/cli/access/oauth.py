"""`sidecar oauth`: the clients, such as Claude.ai and ChatGPT, that sign in through OAuth."""

from functools import partial
from typing import Annotated

import typer

from sidecar.cli.options import AsJson, Root, Row, answer
from sidecar.cli.output import local_time, print_fields, print_table, say
from sidecar.text import counted

app = typer.Typer(help="The clients that sign in through OAuth.", no_args_is_help=True)

Named = Annotated[str, typer.Argument(metavar="CLIENT", help="The client's id, name or principal.")]


@app.command("list")
def list_clients(root: Root = None, as_json: AsJson = False) -> None:
    """List the clients, with their principals and what they may use."""
    answer(root, as_json, _print_clients, "oauth.list")


@app.command()
def show(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """Show a client's addresses, rights and connections."""
    answer(root, as_json, _print_client, "oauth.show", named=named)


@app.command()
def revoke(
    named: Named,
    forget: Annotated[bool, typer.Option("--forget", help="Also remove its registration.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """End a client's connections now, and take its grants. It needs a new consent to come back."""
    answer(root, as_json, partial(_print_revoked, forget=forget), "oauth.revoke", named=named, forget=forget)


def _print_clients(rows: list[Row]) -> None:
    cells = (
        (*(row["client"][key] for key in ("id", "name", "principal")), row["state"], _rights(row), _refreshed(row))
        for row in rows
    )
    empty = "No OAuth clients; one appears when you give it Sidecar's `/mcp` address, which `sidecar status` shows."
    print_table(("id", "name", "principal", "state", "may use", "refreshed"), cells, empty=empty)


def _print_client(row: Row) -> None:
    client = row["client"]
    print_fields(
        {key: client[key] for key in ("id", "name", "principal")}
        | {"state": row["state"], "may use": _rights(row), "redirects to": client["redirect_uris"]}
        | {"has a secret": client["has_secret"], "registered": local_time(client["created_at"])}
    )
    say("")
    cells = (
        (
            each["token_id"],
            each["approved_by"],
            *(local_time(each[key]) for key in ("refreshed_at", "expires_at")),
            [scope.removeprefix("brainy:") for scope in each["scopes"]],
        )
        for each in row["connections"]
    )
    print_table(("token", "allowed by", "refreshed", "ends if idle", "scopes"), cells, empty="It has no connection.")


def _print_revoked(row: Row, *, forget: bool) -> None:
    client = row["client"]
    if client["principal"] is None:
        say(f"The client {client['id']}, which had no consent, is forgotten.")
        return
    ended = counted(len(row["connections"]), "connection")
    rest = "it is forgotten" if forget else "a new consent can let it in again"
    say(f"Ended {ended} of {client['principal']} and took its grants; {rest}.")


def _rights(row: Row) -> list[str]:
    rights = row["rights"]
    spaces = [f"{key} ({level})" for key, level in rights["spaces"].items() if level != "none"]
    return [*spaces, *(f"the {key}" for key in ("code", "model") if rights[key])]


def _refreshed(row: Row) -> str | None:
    return local_time(max((each["refreshed_at"] for each in row["connections"]), default=None))
