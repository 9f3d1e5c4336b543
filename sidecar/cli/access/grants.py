"""`sidecar grant`: what each principal may do."""

from typing import Annotated

import typer

from sidecar.api.actors import Role
from sidecar.cli.options import AsJson, Name, Root, Row, SpaceKey, answer, ask_daemon
from sidecar.cli.output import print_json, print_table, say, warn
from sidecar.client.location import locate

app = typer.Typer(help="What each principal may do in a space, with the code and with the model.", no_args_is_help=True)

_FLAGS = "read, write, create_tasks, claim_tasks, complete_tasks, review, approve, or all"


@app.command("list")
def list_grants(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this principal's.")] = None,
    space: Annotated[str | None, typer.Option("--space", metavar="SPACE", help="Only those in this space.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List what is in force in each space, with the defaults of local agents."""
    answer(root, as_json, print_grants, "grant.list", name=name, space=space)


@app.command()
def show(name: Name, space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Show what a principal may do in one space."""
    answer(root, as_json, print_grants, "grant.list", name=name, space=space)


@app.command("set")
def set_grant(
    name: Name,
    space: Annotated[str | None, typer.Argument(metavar="SPACE", help="The space that the flags are for.")] = None,
    flags: Annotated[list[str] | None, typer.Argument(metavar="FLAG", help=f"Any of {_FLAGS}.")] = None,
    code: Annotated[bool | None, typer.Option("--code/--no-code", help="Read the repository's code.")] = None,
    model: Annotated[bool | None, typer.Option("--model/--no-model", help="Use the local model.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Set what a principal may do, as in `grant set bot shared write` or `grant set bot --code`.

    The flags replace those that it had in that space, and each brings `read` with it.
    """
    changes_principal = code is not None or model is not None
    if not flags and (space is not None or not changes_principal):
        raise typer.BadParameter(f"give a space and its flags ({_FLAGS}), or --code or --model.")
    location = locate(root)
    result = {}
    if flags:
        result["grant"] = ask_daemon(location, "grant.set", {"name": name, "space": space, "flags": flags})
    if changes_principal:
        changes = {"name": name, "can_use_code": code, "can_use_model": model}
        result["principal"] = ask_daemon(location, "principal.change", changes)
    if as_json:
        print_json(result)
        return
    if flags:
        _print_grant(result["grant"])
    if changes_principal:
        _print_abilities(result["principal"])


@app.command()
def revoke(name: Name, space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Shut a principal out of a space, even a local agent out of an open one."""
    answer(root, as_json, _print_grant, "grant.set", name=name, space=space, flags=[])


@app.command()
def reset(name: Name, space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Forget a grant or a revocation, so that a local agent has its default again."""
    answer(root, as_json, _print_grant, "grant.reset", name=name, space=space)


def print_grants(rows: list[Row]) -> None:
    cells = ((row["principal"], row["space"], row["source"], row["permissions"] or "nothing") for row in rows)
    print_table(("principal", "space", "from", "may"), cells, empty="No grants; `sidecar grant set` gives one.")


def _print_grant(row: Row) -> None:
    say(f"In {row['space']}, {row['principal']} may: {', '.join(row['permissions']) or 'nothing'}.")
    if row["beyond_role"]:
        warn(f"Its role does not allow {', '.join(row['beyond_role'])}; `sidecar principal set` changes the role.")


def _print_abilities(row: Row) -> None:
    code, model = (
        "may" if row[key] or row["role"] == Role.ADMIN else "may not" for key in ("can_use_code", "can_use_model")
    )
    say(f"{row['name']} {code} read the code, and {model} use the model.")
