"""What a Ruby file takes from others: the files that it requires and the constants that it names."""

import posixpath
import re

from tree_sitter import Node

from sidecar.syntax.facts import Import
from sidecar.syntax.parser import Source, code_children

CONTAINERS = ("class", "module")

# The kind of an import whose path starts at the file's own folder.
RELATIVE = "relative"

_LOADERS = ("require", "require_relative", "require_dependency", "load", "autoload")
_CONSTANT = re.compile(r"(?:::)?[A-Z]\w*(?:::[A-Z]\w*)*")
_PLAIN = re.compile(r"""["']([^"'#]+)["']""")
_FROM_FILE = re.compile(r"""File\.expand_path\(\s*["']([^"'#]+)["'],\s*__FILE__\s*\)""")
_FROM_FOLDER = re.compile(r"__dir__|File\.dirname\(__FILE__\)")
_FOLDER_PATH = re.compile(r"""(?:File\.(?:expand_path|join)|[\s(),+]|["'][^"'#]*["'])+""")


def nested(outer: str, name: str) -> str:
    """The full name of a constant that is defined inside `outer`."""
    return name[2:] if name.startswith("::") else f"{outer}::{name}" if outer else name


def arguments(call: Node) -> list[Node]:
    return code_children(call.child_by_field_name("arguments"))


def mentions(source: Source) -> tuple[list[Import], set[str]]:
    """The imports, and each constant as `Outer::Class>Name`, after the class in which it is named."""
    imports: list[Import] = []
    uses: set[str] = set()
    stack = [(source.root, "")]
    while stack:
        node, outer = stack.pop()
        if node.type in ("constant", "scope_resolution") and _CONSTANT.fullmatch(name := source.text(node)):
            uses.add(f">{name[2:]}" if name.startswith("::") else f"{outer}>{name}")
        elif node.type in CONTAINERS:
            inner = nested(outer, source.field(node, "name"))
            parts = (("body", inner), ("superclass", outer))
            stack += [(child, scope) for field, scope in parts if (child := node.child_by_field_name(field))]
        else:
            if node.type == "call" and (loader := source.field(node, "method")) in _LOADERS:
                given = [source.text(argument) for argument in arguments(node)]
                if loader == "autoload" and len(given) == 1:
                    uses.add(f"{outer}>{given[0].lstrip(':')}")
                elif given and source.field(node, "receiver") in ("", "Kernel"):
                    imports.append(_import(loader, given[-1]))
            stack += [(child, outer) for child in reversed(node.named_children)]
    return imports, uses


def _import(loader: str, argument: str) -> Import:
    """An import of nothing where the path is computed from more than the file's own place."""
    if plain := _PLAIN.fullmatch(argument):
        return Import(plain[1], kind=RELATIVE if loader == "require_relative" else "")
    if from_file := _FROM_FILE.fullmatch(argument):
        return Import(posixpath.normpath(from_file[1]).removeprefix("../"), kind=RELATIVE)
    rest, count = _FROM_FOLDER.subn("", argument)
    rest = rest.replace("#{}", "")
    if count and _FOLDER_PATH.fullmatch(rest):
        return Import("/".join(part.strip("/") for part in _PLAIN.findall(rest)), kind=RELATIVE)
    return Import("")
