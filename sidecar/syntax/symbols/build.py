"""Makes a file's symbol table from the matches of its language's query. It knows no language and no other file.

Every identifier is a use unless the query says that it declares a name or is to be ignored, or it means a local.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from tree_sitter import Node

from sidecar.syntax.masks import hidden_words
from sidecar.syntax.parser import Source, first_line, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.expressions import DOTTED_NAME, Expressions
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.namesakes import FUNCTION, TYPE
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Binding, Parts, Scope, ScopeKind, Scopes
from sidecar.syntax.symbols.table import (
    ANONYMOUS,
    ASSIGNMENT,
    CONSTRUCTION,
    EXTENSION,
    NEWTYPE,
    TYPE_KINDS,
    VALUE_KINDS,
    Definition,
    SymbolTable,
    Use,
    Uses,
    dotted,
)
from sidecar.syntax.symbols.terms import Term, bounded, either, last_name

_SCOPE_ROLES = {"scope": ScopeKind.BLOCK, "scope.function": ScopeKind.FUNCTION, "scope.type": ScopeKind.TYPE}
_SCOPE_ROLES |= {"scope.outer": ScopeKind.OUTER, "scope.namespace": ScopeKind.NAMESPACE}
_PRIVATE_SCOPES = (ScopeKind.FUNCTION, ScopeKind.BLOCK)
_MOST_VALUES = 8
_MAY_BE_CLASSES = (terms.DEFINED, terms.FREE, terms.MEMBER, terms.INSTANCE, terms.SUPER, terms.EITHER)


class TableBuilder:
    """A language's rules may use the public members."""

    def __init__(self, source: Source, rules: SymbolRules, matches: Matches) -> None:
        self.source = source
        self._rules = rules
        self._matches = matches
        self._opened = self._find_scopes()
        self.scopes = Scopes(len(source.data), self._opened.values())
        self.expressions = Expressions(source, rules, self.scopes, matches.forms)
        self.exports: dict[str, Term] = {}
        self.wildcards: list[Term] = []
        self.reexports: list[Term] = []
        # The first bytes of the identifiers that have been dealt with.
        self.taken = {node.start_byte for node, _ in self._role("ignore")}
        self._defined: list[tuple[Definition, Declaration]] = []
        self._values: defaultdict[str, list[Parts]] = defaultdict(list)
        self._signatures: dict[tuple[int, int | None], str] = {}
        self._further_definitions: list[Definition] = []
        self._namesakes: Counter[str] = Counter()
        self._uses: defaultdict[str, list[Use]] = defaultdict(list)

    def build(self) -> tuple[SymbolTable, Uses]:
        self._find_wanted()
        assigned_fields = self._bind_declarations()
        self._bind_imports()
        for role in [role for role in self._matches.by_role if role.startswith("rule.")]:
            for _, parts in self._role(role):
                self._rules.read(self, role.removeprefix("rule."), parts)
        self._rules.read_all(self, self._matches)
        self._add_values()
        for declaration in assigned_fields:
            self._assign_field(declaration)
        self._read_exports()
        self._rules.read_uses(self, self._matches)
        self._read_uses()
        self._read_constructions()
        self._read_masked()
        definitions = [self._rules.finish(self, self._finished(*each), each[1]) for each in self._defined]
        definitions = sorted(definitions + self._further_definitions, key=lambda each: (each.start, -each.end))
        error_line = self.source.error_line() or (None if self._matches.is_complete else 1)
        table = SymbolTable(definitions, self._packages(), self.exports, self.wildcards, self.reexports, error_line)
        return table, Uses.of({name: sorted(uses, key=lambda use: use[:2]) for name, uses in self._uses.items()})

    def _read_masked(self) -> None:
        """A mask hides names from the parser, but they are uses all the same."""
        hidden = list(hidden_words(self.source))
        known = {use[:2] for name in {each[3] for each in hidden} for use in self._uses.get(name, ())}
        for row, column, byte, name in hidden:
            if (row + 1, column) not in known:
                is_member = self.source.data[byte - 2 : byte].endswith(b".") and self.source.data[byte - 2] != ord(".")
                term = (terms.MEMBER, terms.UNKNOWN, name) if is_member else self.expressions.named(name, byte)
                self.note(row, column, "use", term)

    def bind(self, name: str, scope: Scope, binding: Binding) -> None:
        scope.names.setdefault(name, []).append(binding)

    def define(self, definition: Definition) -> None:
        """Adds a definition that the tree has no node for. It binds no name."""
        self._further_definitions.append(definition)

    @cached_property
    def use_kinds(self) -> "UseKinds":
        return UseKinds(self._matches, self.expressions)

    @cached_property
    def method_names(self) -> frozenset[str]:
        """Their qualified names, once all are bound."""
        return frozenset(definition.name for definition, _ in self._defined if definition.kind == "method")

    def add_use(self, node: Node, kind: str, term: Term) -> None:
        self.taken.add(node.start_byte)
        self.note(*node.start_point, kind, term)

    def add_further_use(self, node: Node, kind: str, term: Term) -> None:
        """For a name that may well be a declaration or another use too."""
        self.note(*node.start_point, kind, term)

    def note(self, row: int, column: int, kind: str, term: Term) -> None:
        """Adds a use by its place, counted from 0."""
        names = {last_name(option) for option in term[1:]} if term[0] == terms.EITHER else (last_name(term),)
        for name in names:
            if name:
                self._uses[name].append(Use(row + 1, column, kind, term))

    def add_construction(self, node: Node, term: Term) -> None:
        """For a place where the class that the term is, or holds a value of, may be constructed. Any, if unknown."""
        self._file_under(CONSTRUCTION, node, self.use_kinds.at(node.start_byte), term)

    def add_assignment(self, name: Node, value: Term) -> None:
        """For `other.name = value`, whose field may be any file's."""
        if value not in (terms.LITERAL, terms.NOTHING):
            self._file_under(ASSIGNMENT + self.source.text(name), name, "use", value)

    def _file_under(self, name: str, node: Node, kind: str, term: Term) -> None:
        self._uses[name].append(Use(first_line(node), node.start_point[1], kind, bounded(term)))

    def _role(self, role: str) -> list[tuple[Node, Parts]]:
        return self._matches.by_role.get(role, [])

    def _packages(self) -> list[tuple[int, str]]:
        """A package with a body nests in those around it. One without holds until the next."""
        changes: list[tuple[int, str]] = []
        opened: list[tuple[Node, str]] = []

        def close(byte: int) -> None:
            while opened and opened[-1][0].end_byte <= byte:
                after = last_line(opened.pop()[0]) + 1
                changes.append((after, opened[-1][1] if opened else ""))

        for node, parts in sorted(self._role("package"), key=lambda match: match[0].start_byte):
            close(node.start_byte)
            name = dotted(f"{opened[-1][1] if opened else ''}.{self.source.text(node)}")
            while changes and changes[-1][0] > first_line(node):
                changes.pop()
            changes.append((first_line(node), name))
            opened += [(body, name) for body in parts.get("body", ()) if len(opened) < Scopes.DEEPEST]
        close(len(self.source.data))
        return changes

    def _find_scopes(self) -> dict[int, Scope]:
        kinds = {node: kind for role, kind in _SCOPE_ROLES.items() for node, _ in self._role(role)}
        for declaration in self._matches.declarations.values():
            if kind := _scope_opened_by(declaration):
                kinds[declaration.node] = kind
        return {node.id: Scope(node.start_byte, node.end_byte, kind) for node, kind in kinds.items()}

    def _find_wanted(self) -> None:
        head, wanted = self.expressions.head, self.expressions.wanted
        for role, sort in (("only.type", TYPE), ("only.function", FUNCTION)):
            wanted.update((head(node).start_byte, sort) for node, _ in self._role(role))
        for _, parts in self._role("call"):
            if "arguments" in parts:
                name = head(parts["callee"][0])
                if not name.child_count:
                    wanted[name.start_byte] = self._rules.argument_count(parts["arguments"][0])

    def _bind_declarations(self) -> list[Declaration]:
        """Returns those that assign a field, which must wait until their objects can be read."""
        for node, _ in self._role("passed_on"):
            self.scopes.at(node.start_byte).passed_on += (self.source.text(node),)
        placed = [(each, self._scope_of(each)) for each in sorted(self._matches.declarations.values(), key=_place_of)]
        if self._rules.has_separate_functions:  # A method keeps its plain name, even if a field comes first.
            placed.sort(key=lambda pair: pair[1].kind is ScopeKind.TYPE and _kind_of(pair[0]) in VALUE_KINDS)
        # A definition at the top keeps its plain name, even if a namesake in some block comes first.
        placed.sort(key=lambda pair: pair[1].nearest(*_PRIVATE_SCOPES) is not None)
        for declaration, scope in placed:
            is_anonymous = declaration.role.endswith(".anonymous")
            name = ANONYMOUS if is_anonymous else self._rules.declared_name(self.source, declaration.name)
            if "object" not in declaration.parts and name and name not in scope.passed_on:
                self._declare(declaration, name, scope)
        for node, _ in self._role("passed_on"):
            self._open(self.source.text(node), node)
        return [declaration for declaration, _ in placed if "object" in declaration.parts]

    def _open(self, name: str, node: Node) -> None:
        """A variable that an inner function assigns may hold anything, wherever it is read."""
        scopes = self.scopes.at(node.start_byte).outward()
        found = [each for scope in scopes for each in scope.names.get(name, [])[: _MOST_VALUES**2]]
        for binding in found:
            if binding.kind == "variable" and not binding.is_import:
                self.add_value(binding, [self.source.root])
        if not found:
            self.bind(name, self.scopes.file, Binding({"name": [node]}, 0))

    def add_value(self, binding: Binding, value: list[Node]) -> None:
        """The file's root stands for a value that is not known."""
        if binding.defined:
            self._values[binding.defined].append({"value": value})
        elif not binding.is_import and len(values := binding.parts.get("value", [])) <= _MOST_VALUES:
            binding.parts["value"] = values + (value if len(values) < _MOST_VALUES else [self.source.root])

    def _scope_of(self, declaration: Declaration) -> Scope:
        own = self._opened.get(declaration.node.id) if _scope_opened_by(declaration) else None
        scope = own.parent if own and own.parent else self.scopes.at(declaration.name.start_byte)
        if declaration.role.endswith(".hoisted"):
            return next(each for each in scope.outward() if each.kind is not ScopeKind.BLOCK)
        return scope

    def _declare(self, declaration: Declaration, name: str, scope: Scope) -> None:
        kind = _kind_of(declaration)
        parts, node = declaration.parts, declaration.node
        since = max(each.end_byte for capture in ("name", "value", "items") for each in parts.get(capture, ()))
        if not kind or (kind in VALUE_KINDS and scope.kind in _PRIVATE_SCOPES):
            self.taken.add(declaration.name.start_byte)
            self.bind(
                name, scope, Binding(parts, since, kind="type" if declaration.role == "local.type" else "variable")
            )
            return
        is_apart = "owner" in parts or kind == EXTENSION
        is_separate = self._rules.has_separate_functions and scope.kind is ScopeKind.TYPE and kind in VALUE_KINDS
        namesakes = (each for each in scope.names.get(name, ()) if each.kind in VALUE_KINDS or not is_separate)
        known = next((each.defined for each in namesakes if each.defined), "")
        is_typed_only = bool(known) and all(each.kind in ("type", "interface") for each in scope.names[name][:2])
        if known and kind in ("variable", "constant", "field") and not is_typed_only and not is_apart:
            self._values[known].append(parts)  # Assigned again, which is a use.
            return
        qualified = self._qualified(declaration, name, scope) if is_apart or not known else known
        if is_separate and not known and self._namesakes[qualified] > 1:
            qualified += "@2"
        # Inside a class, its name means the class and not its constructor.
        if not is_apart and name != ANONYMOUS and kind != "constructor" and not declaration.role.endswith(".unbound"):
            self.bind(name, scope, Binding(parts, since, qualified, term=(terms.DEFINED, qualified), kind=kind))
        if _scope_opened_by(declaration):
            self._opened[node.id].definition = qualified
        if scope.kind is ScopeKind.TYPE or "owner" in parts:
            kind = {"function": "method", "variable": "field"}.get(kind, kind)
        self._define(declaration, qualified, kind, scope)

    def _qualified(self, declaration: Declaration, name: str, scope: Scope) -> str:
        is_extension = _kind_of(declaration) == EXTENSION
        owners = [] if is_extension else declaration.parts.get("owner", [])[:1]
        names = [scope.within, *(self.source.text(self.expressions.head(owner)) for owner in owners), name]
        qualified = ".".join(filter(None, names))
        if owners or is_extension:
            return qualified
        self._namesakes[qualified] += 1
        count = self._namesakes[qualified]
        is_apart = name == ANONYMOUS or (not scope.definition and scope.parent is not None)
        return f"{qualified}@{count}" if count > 1 and is_apart else qualified

    def _define(self, declaration: Declaration, qualified: str, kind: str, scope: Scope) -> None:
        node, body = declaration.node, declaration.parts.get("body", [None])[0]
        if kind != EXTENSION:
            self.taken.add(declaration.name.start_byte)
        lines = first_line(declaration.parts.get("start", [node])[0]), last_line(node), first_line(declaration.name)
        is_local = scope.nearest(*_PRIVATE_SCOPES) is not None or declaration.role.endswith(".anonymous")
        key = node.id, body.id if body else None  # One statement may define thousands of names.
        if key not in self._signatures:
            self._signatures[key] = signature_of(self.source, node, body)
        definition = Definition(qualified, kind, *lines, self._signatures[key], scope.within, is_local)
        self._defined.append((definition, declaration))

    def _bind_imports(self) -> None:
        for node, parts in self._role("import"):
            local = (parts.get("alias") or parts.get("name") or parts["module"])[0]
            self.taken.add(local.start_byte)
            self.bind(self.source.text(local), self.scopes.at(node.start_byte), Binding(parts, 0, is_import=True))

    def _add_values(self) -> None:
        """Adds what is assigned later to a variable's values, and what a function returns to its own."""
        for node, parts in self._role("assign"):
            for binding in self.expressions.bindings(self.source.text(node), node.start_byte)[-1:]:
                self.add_value(binding, parts["value"])
        for node, parts in self._role("assign.member"):
            self.add_assignment(node, self.expressions.held(parts))
        for node, parts in self._role("return"):
            function = self.scopes.at(node.start_byte).nearest(ScopeKind.FUNCTION)
            if function and function.definition:
                self._values[function.definition].append(parts)

    def _assign_field(self, declaration: Declaration) -> None:
        """`self.total = 0` defines a field of the class, unless something has before."""
        byte, name = declaration.name.start_byte, self.source.text(declaration.name)
        scope = self.scopes.at(byte).nearest(ScopeKind.TYPE)
        receiver = self.expressions.term(declaration.parts["object"][0])
        if scope is None or receiver != (terms.INSTANCE, (terms.DEFINED, scope.definition)):
            self.add_assignment(declaration.name, self.expressions.held(declaration.parts))
            return
        qualified = f"{scope.definition}.{name}"
        if self._namesakes[qualified]:
            self._values[qualified].append({"value": [self.source.root]} | declaration.parts)
        else:
            self._namesakes[qualified] += 1
            self._define(declaration, qualified, _kind_of(declaration), scope)

    def _read_exports(self) -> None:
        expressions = self.expressions
        for _, parts in self._role("import.all"):
            self.wildcards.append(expressions.imported(parts))
        for _, parts in self._role("export.all"):
            self.reexports.append(expressions.imported(parts))
        if self._rules.exports_imports:
            self.reexports += self.wildcards
            for name, bindings in self.scopes.file.names.items():
                if any(binding.is_import for binding in bindings):
                    self.exports[name] = either(map(expressions.bound, bindings))
        for _, parts in self._role("export"):
            offered = (parts.get("alias") or parts["name"])[0]
            self.exports[self.source.text(offered)] = expressions.imported(parts)
            if "alias" in parts:
                self.taken.add(offered.start_byte)

    def _finished(self, definition: Definition, declaration: Declaration) -> Definition:
        parts, expressions = declaration.parts, self.expressions
        sources = [parts, *self._values.get(definition.name, ())[: _MOST_VALUES + 1]]
        if len(sources) > _MOST_VALUES + 1:
            sources[-1] = {"value": [self.source.root]}
        if definition.kind in TYPE_KINDS and definition.kind != NEWTYPE:
            sources = []
        sources = [each for each in sources if "type" in each] or [
            each for each in sources if "value" in each or "items" in each
        ]
        owner = parts.get("owner") or ([declaration.name] if definition.kind == EXTENSION else None)
        return definition._replace(
            holds=bounded(either(map(expressions.held, sources))) if sources else None,
            bases=[expressions.term(base) for base in parts.get("base", ())],
            owner=expressions.term(owner[0]) if owner else None,
            inputs=expressions.term(parts["inputs"][0]) if "inputs" in parts else None,
            takes=self._rules.takes(self.source, parts["parameters"][0]) if "parameters" in parts else None,
        )

    def _read_uses(self) -> None:
        expressions, taken, text = self.expressions, self.taken, self.source.text
        kinds = self.use_kinds
        for role in ("import", "export"):
            for _, parts in self._role(role):
                if "module" in parts and "name" in parts:
                    self.add_use(parts["name"][0], "import", expressions.imported(parts))
        for role in ("member", "keyword"):
            for node, parts in self._role(role):
                last = parts["name"][0]
                if last.start_byte not in taken and expressions.forms[node.id][0] == role:
                    self.add_use(last, kinds.at(last.start_byte), expressions.term(node))
        for node, _ in self._role("quoted"):
            for column, term in self._quoted_names(node):
                self.note(node.start_point[0], column, kinds.at(node.start_byte), term)
        for node in self._matches.names:
            byte = node.start_byte
            if byte not in taken:
                name = text(node)
                found = expressions.bindings(name, byte)
                if not found or found[0].defined or found[0].is_import:
                    self.add_use(node, kinds.at(byte), expressions.named(name, byte, found))

    def _read_constructions(self) -> None:
        """Those that the query marks, and the calls of what may be a class though no use names it, such as `cls`."""
        expressions = self.expressions
        for node, _ in self._role("constructs"):
            if (term := expressions.term(node)) not in (terms.UNKNOWN, terms.LITERAL):
                self.add_construction(expressions.head(node), term)
        for _, parts in self._role("call") + self._role("new") if self._rules.is_dynamic else ():
            head = expressions.head(callee := parts["callee"][0])
            head = head if head.start_byte >= callee.start_byte else callee  # `this` may lead to its class's name.
            is_unspelled = head.child_count or head.start_byte not in self.taken
            if is_unspelled and (term := bounded(expressions.term(callee)))[0] in _MAY_BE_CLASSES:
                self.add_construction(head, term)

    def _quoted_names(self, node: Node) -> Iterator[tuple[int, Term]]:
        for match in DOTTED_NAME.finditer(self.source.text(node).partition("\n")[0]):
            term = self.expressions.dotted(match[0], node.start_byte)
            end = node.start_point[1] + match.end()
            for name in reversed(match[0].split(".")):
                yield end - len(name), term
                if term[0] != terms.MEMBER:
                    break
                term, end = term[1], end - len(name) - 1


class UseKinds:
    """Tells by an identifier's place whether it is imported, called, extended, or part of a type."""

    def __init__(self, matches: Matches, expressions: Expressions) -> None:
        callees = (parts["callee"] for role in ("call", "new") for _, parts in matches.by_role.get(role, ()))
        bases = (each.parts.get("base", ()) for each in matches.declarations.values())
        self._heads = {expressions.head(node).start_byte: "call" for nodes in callees for node in nodes}
        self._heads |= {expressions.head(node).start_byte: "extends" for nodes in bases for node in nodes}
        self._spans = {}
        for kind in ("import", "type"):
            spans = sorted(node.byte_range for node, _ in matches.by_role.get(f"in.{kind}", ()))
            self._spans[kind] = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))

    def at(self, byte: int) -> str:
        if byte in self._heads:
            return self._heads[byte]
        for kind, (starts, ends) in self._spans.items():
            if (count := bisect_right(starts, byte)) and byte < ends[count - 1]:
                return kind
        return "use"


def _place_of(declaration: Declaration) -> tuple[int, int]:
    """A type comes before its members, though its name may follow them, as in C's `typedef struct {…} cart`."""
    byte = declaration.name.start_byte
    return declaration.node.start_byte if _kind_of(declaration) in TYPE_KINDS else byte, byte


def _kind_of(declaration: Declaration) -> str:
    """Nothing for a local."""
    return declaration.role.split(".")[1] if declaration.role.startswith("definition.") else ""


def _scope_opened_by(declaration: Declaration) -> ScopeKind | None:
    kind = _kind_of(declaration)
    if kind in TYPE_KINDS:
        return ScopeKind.TYPE
    if kind == "namespace":
        return ScopeKind.NAMESPACE
    return None if kind in ("", "variable", "constant", "field") else ScopeKind.FUNCTION
