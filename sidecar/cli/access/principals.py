"""`sidecar principal`: who can call."""

import shlex
from typing import Annotated

import typer

from sidecar.api.actors import Kind, Role
from sidecar.cli.access.grants import print_grants
from sidecar.cli.access.tokens import print_tokens
from sidecar.cli.options import AsJson, Name, Root, Row, answer
from sidecar.cli.output import local_time, print_fields, print_table, say

app = typer.Typer(help="The people and agents who can call, and their roles.", no_args_is_help=True)

_HEADINGS = ("name", "role", "kind", "enabled", "code", "model", "created")

RoleOption = Annotated[Role, typer.Option("--role", case_sensitive=False, help="The most that it can be granted.")]


@app.command("list")
def list_principals(root: Root = None, as_json: AsJson = False) -> None:
    """List the principals. A local agent appears when it first connects."""
    answer(root, as_json, lambda rows: print_table(_HEADINGS, map(_cells, rows), empty=""), "principal.list")


@app.command()
def show(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Show a principal with what it may do, and its tokens."""
    answer(root, as_json, _print_principal, "principal.show", name=name)


@app.command()
def add(
    name: Name,
    role: RoleOption = Role.AGENT,
    local: Annotated[bool, typer.Option("--local", help="For `sidecar mcp --as NAME`, instead of a token.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Add a principal. Unless it is local or an ADMIN, it can do nothing until it has grants."""
    answer(root, as_json, _print_added, "principal.add", name=name, role=role, local=local)


@app.command("set")
def set_role(name: Name, role: RoleOption, root: Root = None, as_json: AsJson = False) -> None:
    """Change a principal's role."""
    answer(root, as_json, _print_changed, "principal.change", name=name, role=role)


@app.command()
def disable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Refuse a principal's every call from now on, on open connections too. Its grants and tokens are kept."""
    answer(root, as_json, _print_changed, "principal.change", name=name, enabled=False)


@app.command()
def enable(name: Name, root: Root = None, as_json: AsJson = False) -> None:
    """Let a disabled principal in again."""
    answer(root, as_json, _print_changed, "principal.change", name=name, enabled=True)


def _cells(row: Row) -> tuple[object, ...]:
    code, model = (row[key] or row["role"] == Role.ADMIN for key in ("can_use_code", "can_use_model"))
    return row["name"], row["role"], row["kind"], row["enabled"], code, model, local_time(row["created_at"])


def _print_principal(row: Row) -> None:
    print_fields(dict(zip(_HEADINGS, _cells(row), strict=True)))
    say("")
    print_grants(row["grants"])
    if row["kind"] == Kind.TOKEN or row["tokens"]:
        say("")
        print_tokens(row["tokens"])


def _print_added(row: Row) -> None:
    name = shlex.quote(row["name"])
    say(f"Added {row['name']} as {row['role']}.")
    if row["kind"] == Kind.LOCAL:
        say(f"It connects with `sidecar mcp --as {name}`.")
    elif row["role"] == Role.ADMIN:
        say(f"Next: `sidecar token create {name}`.")
    else:
        say(f"Next: `sidecar grant set {name} shared read`, then `sidecar token create {name}`.")


def _print_changed(row: Row) -> None:
    say(f"{row['name']} is {row['role']}, and {'enabled' if row['enabled'] else 'disabled'}.")
