"""`sidecar grant`: what each principal may do."""

from typing import Annotated

import typer

from sidecar.api import access as api
from sidecar.api.actors import Permission
from sidecar.cli.options import AsJson, Name, Root, SpaceKey, ask, report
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
    report(root, as_json, api.ListGrants(name=name, space=space), print_grants)


@app.command()
def show(name: Name, space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Show what a principal may do in one space."""
    report(root, as_json, api.ListGrants(name=name, space=space), print_grants)


@app.command("set")
def set_grant(
    name: Name,
    space: Annotated[str | None, typer.Argument(metavar="SPACE", help="The space that the flags are for.")] = None,
    flags: Annotated[list[str] | None, typer.Argument(metavar="FLAG", help=f"Any of {_FLAGS}.")] = None,
    code: Annotated[bool | None, typer.Option("--code/--no-code", help="Read the repository's code.")] = None,
    source: Annotated[
        bool | None, typer.Option("--source/--no-source", help="Read source text too. It brings --code with it.")
    ] = None,
    model: Annotated[bool | None, typer.Option("--model/--no-model", help="Use the local model.")] = None,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Set what a principal may do, as in `grant set bot shared write` or `grant set bot --code`.

    The flags replace those that it had in that space, and each brings `read` with it.
    """
    changes_principal = (code, source, model) != (None, None, None)
    if not flags and (space is not None or not changes_principal):
        raise typer.BadParameter(f"give a space and its flags ({_FLAGS}), or --code, --source or --model.")
    location = locate(root)
    grant = ask(location, api.SetGrant(name=name, space=space, flags=flags)) if space is not None and flags else None
    code = True if source and code is None else code
    change = api.ChangePrincipal(name=name, can_use_code=code, can_use_model=model, can_read_source=source)
    principal = ask(location, change) if changes_principal else None
    if as_json:
        print_json({key: result for key, result in (("grant", grant), ("principal", principal)) if result})
        return
    if grant:
        _print_grant(grant)
    if principal:
        _print_abilities(principal)


@app.command()
def revoke(name: Name, space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Shut a principal out of a space, even a local agent out of an open one."""
    report(root, as_json, api.SetGrant(name=name, space=space, flags=[]), _print_grant)


@app.command()
def reset(name: Name, space: SpaceKey, root: Root = None, as_json: AsJson = False) -> None:
    """Forget a grant or a revocation, so that a local agent has its default again."""
    report(root, as_json, api.ResetGrant(name=name, space=space), _print_grant)


def print_grants(grants: list[api.Grant]) -> None:
    cells = ((grant.principal, grant.space, grant.source, grant.permissions or "nothing") for grant in grants)
    print_table(("principal", "space", "from", "may"), cells, empty="No grants; `sidecar grant set` gives one.")


def _print_grant(grant: api.Grant) -> None:
    say(f"In {grant.space}, {grant.principal} may: {', '.join(grant.permissions) or 'nothing'}.")
    if grant.beyond_role:
        warn(f"Its role does not allow {', '.join(grant.beyond_role)}; `sidecar principal set` changes the role.")


def _print_abilities(principal: api.Principal) -> None:
    held = principal.outside_spaces()
    code, model = ("may" if each in held else "may not" for each in (Permission.CODE, Permission.MODEL))
    say(f"{principal.name} {code} read the code, and {model} use the model.")
    if Permission.CODE in held:
        say("That includes source text." if Permission.SOURCE in held else "Source text takes --source as well.")
