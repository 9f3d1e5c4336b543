"""Finds the prompts and hook templates that ship with Sidecar, in a wheel or in a checkout."""

from functools import cache
from pathlib import Path
from string import Template

_PACKAGE = Path(__file__).parent


@cache
def shipped_text(name: str) -> str:
    """The text of a shipped file, such as `prompts/system.md`."""
    in_wheel = _PACKAGE / "_shipped" / name
    path = in_wheel if in_wheel.exists() else _PACKAGE.parent / name
    return path.read_text(encoding="utf-8")


def prompt(name: str, /, **values: object) -> str:
    """The prompt `prompts/<name>.md` with its `$placeholders` filled in."""
    return Template(shipped_text(f"prompts/{name}.md").strip()).substitute(values)
