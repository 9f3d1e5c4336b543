"""What Scala's query cannot say: the names in patterns and imports, type parameters, and the kinds of members."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from tree_sitter import Node

from sidecar.syntax.described.spans import span
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.generics import PARAMETER
from sidecar.syntax.symbols.scopes import Binding, Parts
from sidecar.syntax.symbols.terms import RULE, UNKNOWN, Term

# The cases of `RULE` terms, each with the operands that follow its name.
ROOT: Final = "root"  # the definition around an import that starts with this name; how many wildcards stand before it
STEP: Final = "/"  # a member in an import, whose root may stand for several packages; whether it is the last
OPENED: Final = "_"  # what a wildcard opens; the definition in which it stands

_BODIES = ("template_body", "with_template_body", "enum_body")
_LONGEST_IMPORT = 40


class Selection(NamedTuple):
    """One name that an import takes, the last of `path`, or with no `local` all the names in that."""

    path: list[Node]
    local: Node | None


def add_bindings(source: Source, more: Additions) -> None:
    extractors = {parts["only.function"][0].end_byte for _, parts in more.matches if "only.function" in parts}
    for node in more.nodes("type"):
        if node.end_byte not in extractors:
            more.add("only.type", node, {"in.type": [node]})
    for node in more.nodes("pattern"):
        _bind(source, more, "local", node, {})
    for node in more.nodes("enumerator"):
        _read_enumerator(source, more, node)
    for node in more.nodes("value"):
        _read_value(source, more, node)
    for node in more.nodes("function"):
        _read_function(source, more, node)
    for node in more.nodes("bases"):
        _read_bases(more, node)


def _bind(source: Source, more: Additions, role: str, pattern: Node, parts: Parts, node: Node | None = None) -> None:
    """A name with a capital, or in backticks, is a constant to compare with. Only a whole pattern has the `parts`."""
    waiting = [pattern]
    for each in waiting:
        if each.type == "identifier":
            if (node and each == pattern) or source.text(each).lstrip("_")[:1].islower():
                more.add(role, node or each, {"name": [each], **(parts if each == pattern else {})})
        elif each.type == "typed_pattern" and (name := child_of_type(each, "identifier")):
            more.add(role, node or name, {"name": [name], "type": each.children_by_field_name("type")[:1] or [name]})
        elif each.type == "infix_pattern":
            waiting += [*each.children_by_field_name("left"), *each.children_by_field_name("right")]
        elif each.type.endswith(("pattern", "identifiers")):
            waiting += each.named_children


def _read_enumerator(source: Source, more: Additions, node: Node) -> None:
    children = [each for each in code_children(node) if each.type != "guard"]
    if len(children) == 2:
        value = span(*children) if child_of_type(node, "<-") else children[1]
        if value is not children[1]:
            more.add("form.indexed", value, {"argument": children[1:]})
        _bind(source, more, "local", children[0], {"value": [value]})


def _parts(node: Node, **fields: str) -> Parts:
    return {part: [found] for part, name in fields.items() if (found := node.child_by_field_name(name))}


def _read_value(source: Source, more: Additions, node: Node) -> None:
    is_member = node.parent is not None and node.parent.type in _BODIES
    kind = "property" if is_member else "variable" if node.type.startswith("var") else "constant"
    parts = _parts(node, type="type", value="value")
    parts |= {"_variable": [node]} if node.type.startswith("var") else {}
    for pattern in node.children_by_field_name("pattern") or node.children_by_field_name("name"):
        for each in pattern.named_children if pattern.type == "identifiers" else [pattern]:
            _bind(source, more, f"definition.{kind}", each, {part: [*nodes] for part, nodes in parts.items()}, node)


def _read_function(source: Source, more: Additions, node: Node) -> None:
    """One that is used without arguments counts as a property."""
    parts, around = _parts(node, name="name", type="return_type", value="body"), node.parent
    if "name" not in parts or around is None:
        return
    lists = (each for each in node.named_children if each.type == "parameters")
    is_called = any(not child_of_type(each, "implicit", "using") for each in lists)
    role = "function" if is_called or around.type not in (*_BODIES, "extension_definition") else "property"
    role = "constructor" if source.text(parts["name"][0]) == "this" else role
    holder = around if around.type == "extension_definition" else around.parent
    is_implicit = holder is not None and holder.type == "class_definition" and _is_implicit(holder)
    if holder and (is_implicit or holder == around):
        listed = code_children(child_of_type(holder, "parameters", "class_parameters"))
        if written := listed and listed[0].child_by_field_name("type"):
            more.add("form.inputs", span(holder, node), {"type": [written]})
            parts["inputs"] = [span(holder, node)]
    more.add(f"definition.{role}{'.hoisted' if holder == around else ''}", node, parts)


def _is_implicit(definition: Node) -> bool:
    modifiers = child_of_type(definition, "modifiers")
    return modifiers is not None and child_of_type(modifiers, "implicit") is not None


def _read_bases(more: Additions, clause: Node) -> None:
    bases = [each for each in clause.children_by_field_name("type") if each.is_named]
    for each in bases:
        more.add("scope.outer", each.child_by_field_name("type") or each)
    heir = clause.parent
    name = heir and heir.child_by_field_name("name")
    if heir and name and heir.type not in ("package_object", "simple_enum_case"):
        more.matches.append((0, {"definition.class": [heir], "name": [name], "base": bases}))


def bind_type_parameters(builder: TableBuilder, listed: Node) -> None:
    scope = builder.scopes.at(listed.start_byte)
    flat = [
        one for each in code_children(listed) for one in (each.named_children if "variant" in each.type else [each])
    ]
    names = [at for at, each in enumerate(flat) if each.type == "identifier"]
    for place, at in enumerate(names):
        limits = [each.named_children[-1] for each in flat[at + 1 : at + 2] if each.type == "upper_bound"]
        bound = builder.expressions.term(limits[0]) if limits else UNKNOWN
        term = (RULE, PARAMETER, "", scope.definition, place, bound[1] if bound[0] == terms.GENERIC else bound)
        builder.taken.add(flat[at].start_byte)
        builder.bind(builder.source.text(flat[at]), scope, Binding({}, 0, term=term, kind="type"))


def selections(statement: Node) -> Iterator[Selection]:
    path: list[Node] = []
    for node in (*statement.children, None):
        if node is None or node.type == ",":
            yield from [Selection(path, path[-1])] if path else ()
            path = []
        elif node.type.endswith("identifier") and not node.child_count:
            path = [*path[-_LONGEST_IMPORT:], node]
        elif node.type.startswith("namespace") or node.type.endswith("renamed_identifier"):
            for each in node.named_children if node.type == "namespace_selectors" else [node]:
                name = each if each.type == "identifier" else each.child_by_field_name("name")
                if name or (path and each.type == "namespace_wildcard"):
                    yield (
                        Selection([*path, name], each.child_by_field_name("alias") or name)
                        if name
                        else Selection(path, None)
                    )
            path = []


def bind_import(builder: TableBuilder, statement: Node) -> None:
    """Each name on the way is a use. An `export` counts as an import."""
    expressions, text, byte = builder.expressions, builder.source.text, statement.start_byte
    within, count = expressions.within(byte), len(builder.wildcards)
    for path, local in selections(statement):
        first = text(path[0])
        is_bound = expressions.bindings(first, byte)
        term: Term = expressions.named(first, byte) if is_bound else (RULE, ROOT, first, within, count)
        for at, name in enumerate(path):
            word = text(name).strip("`")
            term = (RULE, STEP, word, (terms.MEMBER, term, word), name == path[-1]) if at else term
            if name.start_byte not in builder.taken and (
                at or not is_bound or is_bound[0].defined or is_bound[0].is_import
            ):
                builder.add_use(name, "import", term)
            builder.taken.add(name.start_byte)
        if local is None:
            builder.wildcards.append((RULE, OPENED, "", term, within))
        elif local.type == "identifier":
            builder.taken.add(local.start_byte)
            builder.bind(text(local), builder.scopes.at(byte), Binding({}, 0, is_import=True, term=terms.bounded(term)))
