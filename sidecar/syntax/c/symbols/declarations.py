"""Takes apart the declarations that the query found, and says what each defines or binds."""

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate

from tree_sitter import Node

from sidecar.syntax.c.definitions import NAMES, RECORDS, is_macro_call
from sidecar.syntax.c.whole_text import WholeSource
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.scopes import Parts

# The kind of a function that is declared without its body, outside any class.
PROTOTYPE = "prototype"

_NAMED = {"alias_declaration": "type", "concept_definition": "concept"}
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration", "variadic_parameter_declaration")
# Their arguments are a title, apart from a fixture.
_TESTS = frozenset({"TEST", "TEST_F", "TEST_P", "TYPED_TEST"})
_LONGEST_HEAD = 200
_INDIRECT = ("pointer_declarator", "reference_declarator")


@dataclass(slots=True)
class _Declarator:
    """`function` is there if the name is a function's, and `is_callable` if it is that of a pointer to one too."""

    name: Node | None = None
    owners: list[Node] = field(default_factory=list)
    function: Node | None = None
    value: Node | None = None
    is_callable: bool = False
    is_indirect: bool = False


def _unwrapped(node: Node | None) -> _Declarator:
    found = _Declarator()
    while node is not None and (kind := node.type) not in (*NAMES, "operator_cast"):
        if kind == "structured_binding_declarator":
            return found
        if kind == "qualified_identifier" and (scope := node.child_by_field_name("scope")):
            found.owners.append(scope.child_by_field_name("name") or scope)
        elif kind == "init_declarator":
            found.value = node.child_by_field_name("value")
        elif kind == "function_declarator":
            found.function, found.is_callable = node, True
        elif kind in _INDIRECT:
            found.function, found.is_indirect = None, True
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or next(reversed(code_children(node)), None)
    found.name = node if node is not None and not node.is_missing else None
    return found


class Declarations:
    """Adds to the matches what a query would, if it could follow a declarator down to its name."""

    def __init__(self, source: Source, matches: Additions) -> None:
        self._source = source
        self._matches = matches
        self._is_cpp = isinstance(source, WholeSource) and source.is_cpp
        self._own_parameters = {node.id for node in self._matches.nodes("own_parameters")}
        self._friends = {node.id for node in self._matches.nodes("friend")}
        # The statement around a definition, where it has the lines.
        self._statements: dict[int, Node] = {}
        self._names_of_records: dict[int, Node] = {}
        self._holders: set[int] = set()
        self._functions: set[str] = set()
        self._prototypes: list[tuple[str, Node, Parts]] = []
        blocks = sorted(node.byte_range for node in self._matches.nodes("block"))
        self._block_starts = [start for start, _ in blocks]
        self._block_ends = list(accumulate((end for _, end in blocks), max))
        self._members = {
            child.id
            for record in self._matches.nodes("specifier")
            for child in code_children(record.child_by_field_name("body"))
        }

    def read(self) -> None:
        for template in sorted(self._matches.nodes("template"), key=lambda node: node.start_byte):
            inner = template.named_children[-1]
            self._statements[inner.id] = self._statements.get(template.id, template)
            for marked in (self._members, self._friends):
                marked.update([inner.id] if template.id in marked else ())
        for node in self._matches.nodes("declaration"):
            self._read_declaration(node)
        # A file that announces a function and then defines it has one definition of it, and a use.
        for name, node, parts in self._prototypes:
            if name in self._functions:
                self._matches.add("scope", node)
            else:
                self._define(PROTOTYPE, node, parts)
        for node in self._matches.nodes("specifier"):
            self._read_specifier(node)
        for node in self._matches.nodes("parameter_list"):
            if node.id not in self._own_parameters:
                self._matches.add("scope", node)
        for node in self._matches.nodes("template"):
            if node.id not in self._holders and node.named_children[-1].type != "template_declaration":
                self._matches.add("scope", self._statements.get(node.id, node))

    def _is_in_block(self, node: Node) -> bool:
        count = bisect_right(self._block_starts, node.start_byte)
        return count > 0 and node.start_byte < self._block_ends[count - 1] and node.id not in self._members

    def _define(self, kind: str, node: Node, parts: Parts) -> None:
        statement = self._statements.get(node.id, node)
        self._holders.add(statement.id)
        self._matches.add(f"definition.{kind}", statement, parts)

    def _read_declaration(self, node: Node) -> None:
        written = node.child_by_field_name("type")
        if node.type in _NAMED:
            name = node.child_by_field_name("name")
            if name:
                self._define(_NAMED[node.type], node, {"name": [name]} | ({"type": [written]} if written else {}))
            return
        if written:
            self._matches.add(
                "in.type", written.child_by_field_name("name") or written if _has_body(written) else written
            )
        for declarator in node.children_by_field_name("declarator"):
            # `REGISTER(cart);` would declare `cart`.
            may_be_macro = written is None or written.type == "type_identifier"
            found = _unwrapped(None if declarator.type == "parenthesized_declarator" and may_be_macro else declarator)
            if found.name is None:
                continue
            parts: Parts = {"name": [found.name]}
            if written and written.type != "placeholder_type_specifier" and (found.function or not found.is_callable):
                parts["type"] = [written]
            if self._is_cpp and "type" in parts and not found.is_indirect and node.type != "type_definition":
                self._matches.add("constructs", parts["type"][0])
            if found.owners:
                parts["owner"] = found.owners[-1:]
                self._matches.add("scope.outer", found.owners[0])
            if node.type == "type_definition":
                self._read_typedef(node, declarator, written, parts)
            elif node.type in _PARAMETERS:
                self._matches.add("local", found.name, parts)
            elif self._is_function(node, found):
                self._read_function(node, found, parts)
            else:
                self._read_variable(node, found, written, parts)

    def _is_function(self, node: Node, found: _Declarator) -> bool:
        """In a block, `Lock lock(mutex);` looks like a prototype."""
        if found.function is None and (found.name is None or found.name.type != "operator_cast"):
            return False
        is_object = self._is_cpp and node.type == "declaration" and self._is_in_block(node)
        return not is_object or self._source.data.startswith((b"extern", b"void"), node.start_byte)

    def _read_typedef(self, node: Node, declarator: Node, written: Node | None, parts: Parts) -> None:
        """`typedef struct cart_s {…} cart_t` is known by its second name."""
        if written and _has_body(written) and declarator.type in NAMES and written.id not in self._names_of_records:
            self._names_of_records[written.id] = declarator
            self._statements[written.id] = node
        else:
            self._define("type", node, parts)

    def _read_function(self, node: Node, found: _Declarator, parts: Parts) -> None:
        """A definition inside a block is a macro that loops, and a prototype there or after `friend` is a use."""
        has_body = node.type == "function_definition"
        if self._is_in_block(node) or (node.id in self._friends and not has_body):
            return
        name, is_member = self._source.text(found.name), node.id in self._members
        parameters = found.function.child_by_field_name("parameters") if found.function else None
        if body := child_of_type(node, "field_initializer_list", "compound_statement", "try_statement"):
            parts["body"] = [body]
        if found.function and not found.owners and is_macro_call(self._source, node, name):
            if has_body:
                fixture = [each for each in code_children(parameters)[:1] if name.endswith(("_F", "_P"))]
                types = [written for each in fixture if (written := each.child_by_field_name("type"))]
                self._define("block", node, parts | {"name": [found.function]} | ({"type": types} if types else {}))
                for title in code_children(parameters)[len(fixture) :] if name in _TESTS else ():
                    self._matches.add("ignore", title)
            return
        if parameters:
            self._own_parameters.add(parameters.id)
        if found.function and (trailing := child_of_type(found.function, "trailing_return_type")):
            parts["type"] = code_children(trailing)[:1]
        kind = "function" if has_body or is_member or found.owners else PROTOTYPE
        if name.startswith("~"):
            kind = "destructor"
        elif node.child_by_field_name("type") is None and not name.startswith("operator"):
            kind = "constructor" if is_member or found.owners else kind
        if kind == PROTOTYPE:
            self._prototypes.append((name, node, parts))
            return
        if not is_member and not found.owners:
            self._functions.add(name)
        self._define(kind, node, parts)

    def _read_variable(self, node: Node, found: _Declarator, written: Node | None, parts: Parts) -> None:
        if node.type == "function_definition" or found.name is None:
            return
        value = found.value or node.child_by_field_name("value") or node.child_by_field_name("default_value")
        if written and _has_body(written) and not self._is_named(written) and written.type != "enum_specifier":
            # A struct without a name goes by that of its variable.
            self._names_of_records[written.id] = found.name
            self._statements[written.id] = node
        elif "type" not in parts and value:
            parts["value"] = [value]
        elif "type" not in parts and (items := node.child_by_field_name("right")):
            parts["items"] = [items]
        if written and value and value.type == "initializer_list":
            self._matches.add("cast", value, {"type": [written]})
        if written and self._names_of_records.get(written.id) == found.name:
            return
        if self._is_in_block(node):
            self._matches.add("local", found.name, parts)
            is_plain = written is not None and written.type not in RECORDS and not found.is_indirect
            if self._is_cpp and is_plain and written and node.type == "declaration":
                self._matches.add("new", found.name, {"callee": [written]})
            return
        end = min(found.name.start_byte, node.start_byte + _LONGEST_HEAD)
        head = self._source.between(node.start_byte, end).partition("{")[0].split()
        is_constant = "constexpr" in head or ("const" in head and not found.is_indirect)
        self._define("constant" if is_constant else "variable", node, parts)

    def _is_named(self, record: Node) -> bool:
        return record.id in self._names_of_records or record.child_by_field_name("name") is not None

    def _read_specifier(self, node: Node) -> None:
        """The members of a struct or an enum that has no name at all belong to what is around it."""
        tag, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if body is None:
            if tag:
                self._matches.add("same", node, {"value": [tag]})
                if tag.type == "type_identifier":
                    self._matches.add("form.tag", tag)
            return
        own = _unwrapped(tag)
        name = self._names_of_records.get(node.id, own.name)
        if name is None:
            return
        bases = code_children(child_of_type(node, "base_class_clause"))
        parts = {"name": [name], "body": [body], "base": [each for each in bases if each.type != "access_specifier"]}
        if own.owners:
            parts["owner"] = own.owners[-1:]
            self._matches.add("scope.outer", own.owners[0])
        self._define(RECORDS[node.type], node, parts)
        self._matches.add("form.record", node, {"body": [body]})
        if own.name and own.name != name:
            is_same = self._source.text(own.name) == self._source.text(name)
            self._matches.add("ignore" if is_same else "rule.tag", own.name, {"value": [node], "name": [own.name]})


def _has_body(written: Node) -> bool:
    return written.type in RECORDS and written.child_by_field_name("body") is not None
