"""Zig. A file is a struct, and a module has the name that `build.zig` gives it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import zip_longest

from tree_sitter import Node

from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.described.names import title_of
from sidecar.syntax.described.resolvers import PathResolver
from sidecar.syntax.doc_comments import file_doc
from sidecar.syntax.facts import REEXPORT, Facts, Import, distinct
from sidecar.syntax.facts import Symbol as Listed
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line
from sidecar.syntax.resolver import folder_of, join, nearest
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.rules import BareMembers, SymbolRules
from sidecar.syntax.symbols.scopes import Parts
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import UNKNOWN, Term
from sidecar.syntax.symbols.values import Foreign, Module, Symbol, Unknown, Value

_KINDS = {f"{each}_declaration": each for each in ("struct", "enum", "union")}
_KINDS |= {"opaque_declaration": "struct", "error_set_declaration": "enum"}
# What is expected of these is expected of a literal inside them.
_HANDING_ON = frozenset(
    {"anonymous_struct_initializer", "initializer_list", "unary_expression", "try_expression", "call_expression"}
)
_DEEPEST = 12

_ROOT_FILE = r'\(?[^;]{0,300}?\.root_source_file = [^";]{0,40}"([^"]+)"'
_NAMED_MODULE = re.compile(r'\.add(?:Module|AnonymousImport)\(\s*"([^"]+)"' + _ROOT_FILE)
_HELD_MODULE = re.compile(r"(\w+) = \w+\.(?:create|add)Module" + _ROOT_FILE)
_GIVEN_NAME = re.compile(r'(?:\.addImport\(|\.name =)\s*"([^"]+)",\s*(?:\.module = )?(\w+)')


class ZigResolver(PathResolver):
    def __init__(self, manifests: Mapping[str, str]) -> None:
        super().__init__(manifests)
        self._modules: dict[str, list[str]] = {}
        for path, text in manifests.items():
            held = dict(_HELD_MODULE.findall(text))
            given = [(name, held[variable]) for name, variable in _GIVEN_NAME.findall(text) if variable in held]
            for name, root in _NAMED_MODULE.findall(text) + given:
                self._modules.setdefault(name, []).append(join(folder_of(path), root))
        self.basis = self._modules

    def candidates(self, path: str, module: str) -> Iterable[str]:
        if module.endswith(".zig"):
            return super().candidates(path, module)
        return filter(None, [nearest(path, self._modules.get(module, ()))])


class ZigSymbols(SymbolRules):
    family = "zig"
    bare_members = BareMembers.IN_ITS_METHODS
    declares_in_order = True
    exports_imports = True
    modules_are_values = True

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        more = Additions(found)
        top = {each.id for each in source.root.children}
        named = {value for node in more.nodes("declaration") for value in _declare(source, more, node, node.id in top)}
        for node in more.nodes("container"):
            if node.id not in named:
                more.add(f"definition.{_KINDS[node.type]}.anonymous", node, {"name": node.children[:1], **_body(node)})
        for node in more.nodes("payload"):
            for name, value in zip_longest(code_children(node), _captured(node)[: node.named_child_count]):
                more.add("local", name, {"value": [value]} if value else {})
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        if name.type != "test":
            return source.text(name)
        title = name.next_sibling
        return title_of(source.text(title if title and title.type != "block" else name))

    def term(self, expressions: Expressions, form: str, node: Node, parts: Parts) -> Term:
        if form == "expected":
            return _expected(expressions, node.parent)
        if form == "module":
            return expressions.imported(parts)
        own = expressions.own_type(node.start_byte)
        return (terms.MODULE, "") if own == UNKNOWN else own

    def module(self, meanings: Meanings, path: str, spelling: str) -> Iterable[Value]:
        """A build script is a program, so a module that was not found may still be the repository's own."""
        if files := meanings.codebase.locate(path, Import(spelling)) if spelling else [path]:
            return [Module(tuple(files), path)]
        return [Foreign() if spelling in ("std", "builtin") else Unknown()]

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        if usual is False and path != symbol.path and not any(map(_is_public, meanings.definitions(symbol))):
            return None
        # These may be a slice's own, and a slice stands for its items.
        return False if usual and use.term[0] == terms.MEMBER and symbol.simple_name in ("len", "ptr") else usual


def _is_public(definition: Definition) -> bool:
    return definition.kind == "field" or definition.signature.startswith(("pub ", "export "))


def _body(container: Node) -> Parts:
    return {"body": [brace]} if (brace := child_of_type(container, "{")) else {}


def _declare(source: Source, more: Additions, node: Node, is_top: bool) -> Iterator[int]:
    """Gives the id of the value, if that is a type which takes the name. The grammar calls assignments this too."""
    keywords = [each for each in node.children if each.type in ("const", "var")]
    sign, written = child_of_type(node, "="), node.child_by_field_name("type")
    value = sign.next_named_sibling if sign and len(keywords) == 1 else None
    for keyword in keywords:
        name = keyword.next_named_sibling
        if name is None:
            continue
        if value and value.type in _KINDS:
            more.add(f"definition.{_KINDS[value.type]}", node, {"name": [name], **_body(value)})
            yield value.id
        elif value and not written and _is_alias(source, node, name, value, is_top):
            more.add("import", node, {"alias": [name], "value": [value]})
            more.add("in.import", node)
            if child_of_type(node, "pub"):
                more.add("offer", name)
        else:
            parts = {"name": [name], **({"value": [held]} if (held := written or value) else {})}
            more.add("definition.constant" if keyword.type == "const" else "definition.variable", node, parts)


def _is_alias(source: Source, node: Node, name: Node, value: Node, is_top: bool) -> bool:
    """Whether it only brings in a file, or a name from elsewhere. In a type, a public one is a member too."""
    is_same = source.field(value, "member") == source.text(name)
    while value.type == "field_expression" and (inner := value.child_by_field_name("object")):
        value = inner
    is_import = value.type == "builtin_function" and source.text(value.children[0]) == "@import"
    if not is_import and not (is_same and value.type == "identifier"):
        return False
    return is_top or (is_import and not child_of_type(node, "pub"))


def _captured(payload: Node) -> list[Node]:
    """What each name between the bars stands for."""
    around, before = payload.parent, payload.prev_sibling
    if around is None or before is None or before.type not in (")", "=>"):
        return []
    operands = [each for each in code_children(around) if each.end_byte <= payload.start_byte]
    return operands[:1] if before.type == "=>" else operands


def _expected(expressions: Expressions, node: Node | None) -> Term:
    """The type that has the member in `.name`, as far as the place where that stands can tell."""
    for _ in range(_DEEPEST):
        around = node.parent if node else None
        if node is None or around is None:
            break
        first, sign = around.named_children[0] if around.child_count < _DEEPEST else None, node.prev_sibling
        if around.type == "struct_initializer" and first != node:
            return expressions.term(around)
        if around.type == "call_expression" and first != node:
            break
        if around.type in _HANDING_ON or (around.type == "assignment_expression" and first == node):
            node = around
        elif around.type == "switch_case" and not (sign and sign.type in ("=>", "payload")):
            subject = around.parent.named_child(0) if around.parent else None
            return expressions.term(subject) if subject else UNKNOWN
        elif around.type == "return_expression":
            return (terms.CALL, (terms.DEFINED, expressions.within(node.start_byte)))
        elif sign and sign.type in ("=", "==", "!=") and (left := around.child_by_field_name("type") or first):
            return expressions.term(left)
        else:
            break
    return UNKNOWN


def _finished(facts: Facts, reading: Reading) -> Facts:
    names = (name for name, _ in reading.matches.by_role.get("offer", ()))
    offered = (Listed(reading.source.text(each), REEXPORT, first_line(each), first_line(each)) for each in names)
    doc = file_doc(reading.source, 0) if reading.source.data.startswith(b"//!") else facts.doc
    return replace(facts, doc=doc, symbols=distinct([*facts.symbols, *offered]))


ZIG = Description(
    name="zig",
    extensions=".zig",
    rules=ZigSymbols(),
    resolver=ZigResolver,
    is_exported=_is_public,
    verbatim="string multiline_string character",
    optional="",
    mend=masking(
        (r"\b(?:struct|enum|union|opaque)(?:\([\w.()]{1,40}\))?( \{\})", "{_}"),
        # What assembly clobbers, as 0.15 spells it.
        (r"(?m)(?:^[ \t]*|:): (\.\{[^{}]{0,1000}\})(?=\s*\))", '""'),
        # No keywords since 0.15.
        (r"\b(a)(?:sync|wait)\b(?! +[\w@])", "_"),
    ),
    finish=_finished,
).language()
