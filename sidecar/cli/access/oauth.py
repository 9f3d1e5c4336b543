"""`sidecar oauth`: the clients, such as Claude.ai and ChatGPT, that sign in through OAuth."""

from functools import partial
from typing import Annotated

import typer

from sidecar.api import oauth as api
from sidecar.cli.options import AsJson, Root, report
from sidecar.cli.output import local_time, print_fields, print_table, say
from sidecar.text import counted

app = typer.Typer(help="The clients that sign in through OAuth.", no_args_is_help=True)

Named = Annotated[str, typer.Argument(metavar="CLIENT", help="The client's id, name or principal.")]


@app.command("list")
def list_clients(root: Root = None, as_json: AsJson = False) -> None:
    """List the clients, with their principals and what they may use."""
    report(root, as_json, api.ListClients(), _print_clients)


@app.command()
def show(named: Named, root: Root = None, as_json: AsJson = False) -> None:
    """Show a client's addresses, rights and connections."""
    report(root, as_json, api.ShowClient(named=named), _print_client)


@app.command()
def revoke(
    named: Named,
    forget: Annotated[bool, typer.Option("--forget", help="Also remove its registration.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """End a client's connections now, and take its grants. It needs a new consent to come back."""
    report(root, as_json, api.RevokeClient(named=named, forget=forget), partial(_print_revoked, forget=forget))


def _print_clients(rows: list[api.ClientReport]) -> None:
    cells = (
        (row.client.id, row.client.name, row.client.principal, row.state, _rights(row), _refreshed(row)) for row in rows
    )
    empty = "No OAuth clients; one appears when you give it Sidecar's `/mcp` address, which `sidecar status` shows."
    print_table(("id", "name", "principal", "state", "may use", "refreshed"), cells, empty=empty)


def _print_client(row: api.ClientReport) -> None:
    client = row.client
    print_fields(
        {"id": client.id, "name": client.name, "principal": client.principal}
        | {"state": row.state, "may use": _rights(row), "redirects to": client.redirect_uris}
        | {"has a secret": client.has_secret, "registered": local_time(client.created_at)}
    )
    say("")
    cells = (
        (
            each.token_id,
            each.approved_by,
            local_time(each.refreshed_at),
            local_time(each.expires_at),
            [scope.removeprefix("brainy:") for scope in each.scopes],
        )
        for each in row.connections
    )
    print_table(("token", "allowed by", "refreshed", "ends if idle", "scopes"), cells, empty="It has no connection.")


def _print_revoked(row: api.ClientReport, *, forget: bool) -> None:
    client = row.client
    if client.principal is None:
        say(f"The client {client.id}, which had no consent, is forgotten.")
        return
    ended = counted(len(row.connections), "connection")
    rest = "it is forgotten" if forget else "a new consent can let it in again"
    say(f"Ended {ended} of {client.principal} and took its grants; {rest}.")


def _rights(row: api.ClientReport) -> list[str]:
    rights = row.rights
    spaces = [f"{key} ({level})" for key, level in rights.spaces.items() if level != "none"]
    others = {"the code": rights.code, "source text": rights.source, "the model": rights.model}
    return [*spaces, *(name for name, is_held in others.items() if is_held)]


def _refreshed(row: api.ClientReport) -> str | None:
    return local_time(max(filter(None, (each.refreshed_at for each in row.connections)), default=None))
