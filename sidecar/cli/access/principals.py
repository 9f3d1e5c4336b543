"""`sidecar principal`: who can call."""

import shlex
from typing import Annotated

import typer

from sidecar.api import access as api
from sidecar.api.actors import Kind, Permission, Role
from sidecar.cli.access.grants import print_grants
from sidecar.cli.access.tokens import print_tokens
from sidecar.cli.options import AsJson, Name, Root, report
from sidecar.cli.output import local_time, print_fields, print_table, say

app = typer.Typer(help="The people and agents who can call, and their roles.", no_args_is_help=True)

_HEADINGS = ("name", "role", "kind", "enabled", "code", "source", "model", "created")

RoleOption = Annotated[Role, typer.Option("--role", case_sensitive=False, help="The most that it can be granted.")]


@app.command("list")
def list_principals(root: Root = None, as_json: AsJson = False) -> None:
    """List the principals. A local agent appears when it first connects."""
    report(root, as_json, api.ListPrincipals(), lambda rows: print_table(_HEADINGS, map(_cells, rows), empty=""))


@app.command()
def show(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Show a principal with what it may do, and its tokens."""
    report(root, as_json, api.ShowPrincipal(name=name), _print_principal)


@app.command()
def add(
    name: Name,
    role: RoleOption = Role.AGENT,
    local: Annotated[bool, typer.Option("--local", help="For `sidecar mcp --as NAME`, instead of a token.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Add a principal. Unless it is local or an ADMIN, it can do nothing until it has grants."""
    report(root, as_json, api.AddPrincipal(name=name, role=role, local=local), _print_added)


@app.command("set")
def set_role(name: Name, role: RoleOption, root: Root = None, as_json: AsJson = False) -> None:
    """Change a principal's role."""
    report(root, as_json, api.ChangePrincipal(name=name, role=role), _print_changed)


@app.command()
def disable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Refuse a principal's every call from now on, on open connections too. Its grants and tokens are kept."""
    report(root, as_json, api.ChangePrincipal(name=name, enabled=False), _print_changed)


@app.command()
def enable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Let a disabled principal in again."""
    report(root, as_json, api.ChangePrincipal(name=name, enabled=True), _print_changed)


def _cells(principal: api.Principal) -> tuple[object, ...]:
    held = (each in principal.outside_spaces() for each in (Permission.CODE, Permission.SOURCE, Permission.MODEL))
    created = local_time(principal.created_at)
    return principal.name, principal.role, principal.kind, principal.enabled, *held, created


def _print_principal(principal: api.PrincipalReport) -> None:
    print_fields(dict(zip(_HEADINGS, _cells(principal), strict=True)))
    say("")
    print_grants(principal.grants)
    if principal.kind == Kind.TOKEN or principal.tokens:
        say("")
        print_tokens(principal.tokens)


def _print_added(principal: api.Principal) -> None:
    name = shlex.quote(principal.name)
    say(f"Added {principal.name} as {principal.role}.")
    if principal.kind == Kind.LOCAL:
        say(f"It connects with `sidecar mcp --as {name}`.")
    elif principal.role == Role.ADMIN:
        say(f"Next: `sidecar token create {name}`.")
    else:
        say(f"Next: `sidecar grant set {name} shared read`, then `sidecar token create {name}`.")


def _print_changed(principal: api.Principal) -> None:
    say(f"{principal.name} is {principal.role}, and {'enabled' if principal.enabled else 'disabled'}.")
