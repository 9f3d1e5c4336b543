"""Elixir. A module is found by its whole name, and all clauses and arities of a function are one symbol."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from tree_sitter import Node

from sidecar.syntax.described.description import Description, Reading
from sidecar.syntax.described.names import title_of
from sidecar.syntax.described.places import places_in
from sidecar.syntax.described.spans import span
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.parser import Source, child_of_type, code_children
from sidecar.syntax.resolver import Key, Lookup, Resolver, nearest, path_key
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.expressions import Expressions
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.resolve import ANY_MEMBER, ANYTHING, NONE, Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Binding, Parts, Scope, ScopeKind, Scopes
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import RULE, UNKNOWN, Term
from sidecar.syntax.symbols.values import Foreign, Symbol, Value, Values

# The `RULE` terms. A module's ends with its whole name. The others end with a module's term and a count of arguments:
# a call with no module, one with a module, a struct's key, and an atom or a word that may name a function.
_MODULE, _LOCAL, _REMOTE, _FIELD, _MENTION = "module", "local", "remote", "field", "mention"
_ANY_COUNT = -1
_TYPES = frozenset({"type", "typep", "opaque"})
_CALLBACKS = frozenset({"callback", "macrocallback"})
# The attributes that speak to the compiler or to ExUnit, and so are no constants.
_COMPILERS = {
    "moduledoc",
    "spec",
    "impl",
    "behaviour",
    "derive",
    "deprecated",
    "compile",
    "dialyzer",
    "enforce_keys",
    "tag",
}
_COMPILERS |= {"moduletag", "describetag", "before_compile", "after_compile", "optional_callbacks", "external_resource"}
_PRIVATE = re.compile(r"def\w*p |@(?!type |opaque |\w*callback )")
_IN_TEMPLATE = re.compile(rb"(?:(?<=<)\.|\b((?:[A-Z]\w*\.)+)|(?<![\w.@]))([a-z_]\w*[?!]?)(?:(?<=\w)(?=[\s/>])|(?=\())")
_DOCTEST = re.compile(rb"\s*(?:iex|\.\.\.)(?:\(\d+\))?> ")
_FIELDS = frozenset({"field"})
# Those of Kernel's that a module is likely to define with another arity.
_KERNEL = re.compile(
    r"(?:is|to|spawn|binary|byte|bit|map|tuple)_\w+|\w+_in|abs|apply|binding|ceil|dbg|div|elem|exit|floor|hd|inspect"
    r"|length|make_ref|match\?|max|min|node|put_elem|raise|rem|reraise|round|self|send|spawn|struct!?|tap|then|throw|tl"
    r"|trunc|use|import|require|alias|if|unless|case|cond|for|with|try|receive|quote|size"
)


class ElixirResolver(Resolver):
    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        return map(_key, facts.declares)

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        return (nearest(path, lookup.offering(*_key(entry.module))) for entry in facts.imports)


def _key(module: str) -> Key:
    return path_key("elixir", module.replace(".", "/"))


class ElixirSymbols(SymbolRules):
    family = "elixir"
    comment_mark = "#"
    declares_in_order = True
    has_separate_functions = True

    def doc_lines(self, above: Sequence[str]) -> int:
        lines = map(str.lstrip, reversed(above)) if above[-1].rstrip().endswith('"') else ()
        count, opening = next((each for each in enumerate(lines, 1) if each[1].startswith(("@", "def"))), (0, ""))
        return count if opening.startswith(("@doc ", "@typedoc ")) else 0

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        more = Additions(found)
        _add_modules(source, more)
        _add_members(source, more)
        _add_fields(more)
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        if name.type == "string":
            return title_of(source.text(name))
        if source.text(name) == "defimpl" and (call := name.parent):
            return ".".join(re.findall(r"\b[A-Z][\w.]*", source.text(child_of_type(call, "arguments"))[:200])[:2])
        return source.text(name).strip(": \r\n\t")

    def takes(self, source: Source, parameters: Node) -> tuple[int, int]:
        listed = _arguments(parameters)
        return sum(source.field(each, "operator") != "\\\\" for each in listed), len(listed)

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        bases = [_module_term(builder.expressions, each) for each in declaration.parts.get("base", ())]
        return definition._replace(signature=definition.signature.rstrip(","), bases=bases)

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        _Uses(builder, matches).read()

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        table = meanings.codebase.table(path)
        if term[1] == _MODULE:
            files = [path] if term[3] in table.by_name else meanings.codebase.locate(path, Import(term[3]))
            if not files and any(each.name == term[3] for each in meanings.named(term[2])):
                return frozenset({Foreign(term[3])})  # It is in a repository that no manifest links.
            # A `use` may bring aliases with it.
            may_be_short = "use" in table.exports and not files
            is_open = may_be_short and any(each.name.endswith(f".{term[3]}") for each in meanings.named(term[2]))
            return frozenset(Symbol(each, term[3]) for each in files) or (
                ANYTHING if is_open else frozenset({Foreign()})
            )
        _, sort, name, module, count, *imported = term
        owners = meanings.of(path, module)
        if owners and all(isinstance(each, Foreign) for each in owners):
            return owners - {Foreign()}
        groups = [owners]
        if sort == _LOCAL:
            groups += [
                NONE.union(*(meanings.of(path, each) for each in imported)),
                meanings.remembered(_imported, path),
            ]
        misfits = NONE
        for group in groups:
            if found := meanings.remembered(_members, group, name, sort, count, group is owners):
                return found
            misfits = misfits or meanings.remembered(_members, group, name, sort, _ANY_COUNT, group is owners)
        # A call that fits no arity is out of date, unless the name may come from a library.
        if sort != _LOCAL:
            return misfits or ANY_MEMBER
        foreign = frozenset(each for each in groups[1] | groups[2] if isinstance(each, Foreign))
        unlinked = foreign - {Foreign()}
        if "use" in table.exports or (misfits and (_KERNEL.fullmatch(name) or foreign)):
            return ANY_MEMBER | unlinked
        return misfits | unlinked

    def overrides(self, meanings: Meanings, member: Symbol, other: Symbol) -> bool:
        owner = meanings.owner(other)
        is_protocol = owner is not None and meanings.is_kind(owner, frozenset({"interface"}))
        is_callback = any("callback " in each.signature[:15] for each in meanings.definitions(other))
        is_function = not meanings.is_kind(member, _FIELDS)
        return is_function and (is_protocol or is_callback) and super().overrides(meanings, member, other)

    def weigh(
        self, meanings: Meanings, symbol: Symbol, value: Value, usual: Callable[[Value], bool | None]
    ) -> bool | None:
        """A call of one implementation never reaches another."""
        if isinstance(value, Foreign) and value.module:
            return False if value.module in (symbol.name, symbol.name.rpartition(".")[0]) else None
        verdict = usual(value)
        is_sibling = verdict is False and isinstance(value, Symbol) and not self.overrides(meanings, symbol, value)
        return None if is_sibling else verdict

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        sort = use.term[1]
        if usual is None or sort == _MODULE or not meanings.definitions(symbol):
            return usual
        first = meanings.definitions(symbol)[0]
        if first.kind == "field":
            return usual if sort == _FIELD else False if sort == _MENTION and use.term[4] == 0 else None
        if sort == _MENTION and use.term[4] == 0 and not meanings.fits(symbol, 0):
            return None
        # What a `quote` defines is local, and belongs to the modules that use it.
        if not usual and path != symbol.path and not first.is_local and not _is_public(meanings, symbol):
            return None
        return None if sort == _FIELD else usual and sort != _MENTION


def _is_public(meanings: Meanings, symbol: Symbol) -> bool:
    return any(not _PRIVATE.match(each.signature) for each in meanings.definitions(symbol))


def _members(meanings: Meanings, modules: Values, name: str, sort: str, count: int, is_own: bool) -> Iterator[Symbol]:
    for each in (one for module in modules if isinstance(module, Symbol) for one in meanings.own_members(module, name)):
        if isinstance(each, Symbol) and meanings.is_kind(each, _FIELDS) == (sort == _FIELD):
            is_seen = is_own or _is_public(meanings, each)
            yield from [each] if is_seen and (count == _ANY_COUNT or meanings.fits(each, count)) else ()


def _imported(meanings: Meanings, path: str) -> Iterator[Value]:
    """The modules that the file imports whole, and those that the quotes of the modules that it uses do."""
    table = meanings.codebase.table(path)
    yield from (value for term in table.wildcards for value in meanings.of(path, term))
    for used in meanings.of(path, table.exports.get("use", terms.NOTHING)):
        if isinstance(used, Symbol):
            yield from meanings.remembered(_passed_on, used.path)


def _passed_on(meanings: Meanings, path: str) -> Iterator[Value]:
    for term in meanings.codebase.table(path).reexports:
        yield from meanings.of(path, term)


def _start(node: Node) -> Node:
    return node.children[0] if node.child_count else node


def _arguments(call: Node) -> list[Node]:
    return code_children(child_of_type(call, "arguments"))


def _options(source: Source, call: Node) -> dict[str, Node]:
    pairs = (pair for each in _arguments(call)[-1:] if each.type == "keywords" for pair in code_children(each))
    return {source.field(pair, "key").strip(": \r\n\t"): pair.children[-1] for pair in pairs if pair.child_count}


def _head(source: Source, call: Node) -> Node | None:
    """The name and parameters that a `def` or a `@type` starts with."""
    head = next(iter(_arguments(call)), None)
    while head and head.type == "binary_operator" and source.field(head, "operator") in ("when", "::"):
        head = _start(head)
    return head if head and _start(head).type == "identifier" and head.type != "binary_operator" else None


def _add_modules(source: Source, more: Additions) -> None:
    modules: dict[int, Parts] = {}
    for node in more.nodes("module"):
        keyword, named, body = source.field(node, "target"), _arguments(node)[:1], child_of_type(node, "do_block")
        if named and named[0].type in ("alias", "dot"):
            parts = {"name": node.children[:1], "base": named} if keyword == "defimpl" else {"name": named, "base": []}
            modules[node.start_byte] = parts = parts | ({"body": [body]} if body else {})
            more.add("definition.interface" if keyword == "defprotocol" else "definition.module", node, parts)
    scopes = Scopes(len(source.data), [Scope(*each.byte_range, ScopeKind.TYPE) for each in more.nodes("module")])
    for node in more.nodes("attribute"):
        call, around = node.children[-1], modules.get(scopes.at(node.start_byte).start)
        if around and source.field(call, "target") == "behaviour":
            around["base"] += _arguments(call)
        elif around and source.field(call, "target") == "moduledoc" and (text := _doc_text(call)):
            more.add("doc", text, {"name": around["name"]})
            more.add("doc.file", text)


def _doc_text(call: Node) -> Node | None:
    return next((child_of_type(each, "quoted_content") for each in _arguments(call)), None)


def _add_members(source: Source, more: Additions) -> None:
    """A function's lines start with the `@spec` or `@impl` right above it."""
    doc: Node | None = None
    marks: list[Node] = []
    for node in sorted((*more.nodes("function"), *more.nodes("attribute")), key=lambda node: node.start_byte):
        call = node.children[-1] if node.type == "unary_operator" else node
        attribute, head = "" if call == node else source.field(call, "target"), _head(source, call)
        marks = marks if marks and marks[-1].end_point[0] + 1 == node.start_point[0] else []
        if attribute in ("", *_TYPES, *_CALLBACKS):
            if head and source.text(name := _start(head)) != "unquote":
                after = (*_arguments(call)[1:], call.children[-1])
                bodies = [each for each in after if each.type in ("keywords", "do_block")]
                parts = {"name": [name], "parameters": [head], "body": bodies[:1], "start": marks[:1]}
                kind = "type" if attribute in _TYPES else "method"
                more.add(f"definition.{kind}", node, {capture: nodes for capture, nodes in parts.items() if nodes})
                if doc:
                    more.add("doc", doc, {"name": [name]})
            doc = None
        elif attribute in ("doc", "typedoc"):
            doc = _doc_text(call) or doc
        elif attribute not in _COMPILERS:
            more.add("definition.constant", node, {"name": [span(node.children[0], call.children[0])]})
        marks = [*marks[:1], node] if attribute in ("spec", "impl") else []
        if attribute in ("spec", *_TYPES, *_CALLBACKS):
            more.add("in.type", node)
            for each in _type_names(call):
                more.add("named.type", each)


def _add_fields(more: Additions) -> None:
    waiting = [each for fields in more.nodes("fields") for each in fields.named_children]
    for each in waiting:
        waiting += each.named_children if each.type in ("list", "keywords") else ()
        if each.type in ("atom", "pair"):
            more.add("definition.field", each, {"name": [_start(each)]})


def _type_names(specification: Node) -> Iterator[Node]:
    """The types that are written without parentheses."""
    waiting = _arguments(specification)
    for each in waiting:
        if each.type == "identifier":
            yield each
        is_named = each.type == "call" or (each.type == "binary_operator" and each.children[1].type == "::")
        waiting += (
            each.named_children[1:] if is_named and each.children[0].type == "identifier" else each.named_children
        )


def _module_term(expressions: Expressions, node: Node) -> Term:
    """An atom is a module of Erlang's."""
    if node.type == "atom":
        return (RULE, _MODULE, "", "")
    text = expressions.text(node) if node.type in ("alias", "dot", "identifier", "struct") else ""
    return _spelled(expressions, text, node.start_byte)


def _spelled(expressions: Expressions, text: str, byte: int) -> Term:
    first, dot, rest = text.removeprefix("Elixir.").partition(".")
    if first == "__MODULE__":
        own = expressions.own_type(byte)
        return own if own == UNKNOWN else _named(own[1] + dot + rest)
    if not first[:1].isupper():
        return UNKNOWN
    alias = next((each.term for each in expressions.bindings(f"alias {first}", byte)), None)
    return alias if alias == UNKNOWN else _named((alias[3] if alias else first) + dot + rest)


def _named(module: str) -> Term:
    return (RULE, _MODULE, module.rpartition(".")[2], module)


class _Uses:
    """Binds a file's aliases and imports, and notes its uses."""

    def __init__(self, builder: TableBuilder, matches: Matches) -> None:
        self._builder, self._matches = builder, matches
        self._source, self._expressions = builder.source, builder.expressions
        self._outer = {node.id: parts["object"][0] for node, parts in self._role("named.inner")}
        quotes = [Scope(*node.byte_range, ScopeKind.BLOCK) for node, _ in self._role("found.quote")]
        self._quotes = Scopes(len(self._source.data), quotes)

    def _role(self, role: str) -> list[tuple[Node, Parts]]:
        return self._matches.by_role.get(role, [])

    def _module(self, node: Node) -> Term:
        outer = self._outer.get(node.id)
        text = f"{self._source.text(outer)}.{self._source.text(node)}"
        return _spelled(self._expressions, text, node.start_byte) if outer else _module_term(self._expressions, node)

    def _note(self, node: Node, kind: str, term: Term) -> None:
        if node.start_byte not in self._builder.taken:
            kind = kind if (usual := self._builder.use_kinds.at(node.start_byte)) == "use" else usual
            self._builder.add_use(node, kind, term)

    def _bind(self, name: str, statement: Node, term: Term, since: int) -> None:
        scope = self._builder.scopes.at(statement.start_byte)
        scope = scope.parent if scope.start == statement.start_byte and scope.parent else scope
        self._builder.bind(name, scope, Binding({}, since, term=term))

    def read(self) -> None:
        self._bind_aliases()
        self._bind_imports()
        for node, _ in self._role("named.module"):
            self._note(node, "use", self._module(node))
        for node, parts in self._role("named.attribute"):
            self._builder.taken.add(parts["name"][0].start_byte)
            name = f"@{self._source.text(parts['name'][0])}"
            self._note(node, "use", (RULE, _REMOTE, name, self._own(node), _ANY_COUNT))
        for node, parts in self._role("named.captured"):
            self._read_call(node, "use", int(re.sub(r"\D", "", self._source.text(parts["value"][0]))[:3]))
        for role, extra in (("named.piped", 1), ("named.call", 0), ("named.type", 0)):
            for node, _ in self._role(role):
                self._read_call(node, "call", len(_arguments(node)) + bool(child_of_type(node, "do_block")) + extra)
        for keys, parts in self._role("named.keys"):
            module = self._module(parts["object"][0]) if "object" in parts else UNKNOWN
            for key in map(_start, code_children(keys)):
                self._note(key, "use", (RULE, _FIELD, self._word(key), module, _ANY_COUNT))
        self._read_mentions()

    def _own(self, node: Node) -> Term:
        """Inside a `quote` the module is any that uses this one."""
        is_quoted = self._quotes.at(node.start_byte) is not self._quotes.file
        return UNKNOWN if is_quoted else self._expressions.own_type(node.start_byte)

    def _word(self, node: Node) -> str:
        return self._source.text(node).strip(": \r\n\t")

    def _bind_aliases(self) -> None:
        nested = [each for each in self._matches.declarations.values() if each.role.endswith(("module", "interface"))]
        steps = [(each.node, each.name, True) for each in nested if each.name.type == "alias"]
        steps += [(node, parts["value"][0], False) for node, parts in self._role("found.alias")]
        for node, value, is_defined in sorted(steps, key=lambda step: step[0].start_byte):
            if is_defined:  # A module inside another gets an alias.
                first, own = self._source.text(value).partition(".")[0], self._expressions.own_type(value.start_byte)
                whole = own[-1].removesuffix(self._source.text(value)) + first
                self._bind(f"alias {first}", node, _named(whole), node.start_byte)
                continue
            short = _options(self._source, node).get("as")
            listed = child_of_type(value, "tuple")
            for each in code_children(listed) if listed else [value]:
                term = self._module(each)
                if short or (self._source.field(node, "target") == "alias" and term != UNKNOWN):
                    self._builder.taken.update([short.start_byte] if short else ())
                    self._bind(f"alias {self._source.text(short) or term[2]}", node, term, node.end_byte)

    def _bind_imports(self) -> None:
        builder = self._builder
        for node, parts in self._role("found.import"):
            value = parts["value"][0]
            is_own = self._source.text(value) == "unquote(__MODULE__)"
            module = self._expressions.own_type(node.start_byte) if is_own else self._module(value)
            options = _options(self._source, node)
            for listed in (options[key] for key in ("only", "except") if key in options):
                for key in (_start(pair) for each in code_children(listed) for pair in code_children(each)):
                    self._note(key, "import", (RULE, _REMOTE, self._word(key), module, _ANY_COUNT))
                    if listed == options.get("only"):
                        self._bind(f"import {self._word(key)}", node, module, 0)
            if self._quotes.at(node.start_byte) is not self._quotes.file:
                builder.reexports.append(module)
            if "only" not in options or options["only"].type != "list":
                builder.wildcards.append(module)
        builder.wildcards[:] = dict.fromkeys(builder.wildcards)
        if self._role("found.use") or self._role("found.quote"):
            builder.exports["use"] = terms.either(
                self._module(parts["value"][0]) for _, parts in self._role("found.use")
            )

    def _read_call(self, node: Node, kind: str, count: int) -> None:
        target = node.children[0] if node.type == "call" else node
        left, right = target.child_by_field_name("left"), target.child_by_field_name("right")
        if target.type == "identifier":
            name = self._source.text(target)
            imported = [each.term for each in self._expressions.bindings(f"import {name}", node.start_byte)]
            self._note(target, kind, (RULE, _LOCAL, name, self._own(node), count, *imported))
            if name == "defdelegate":
                self._read_delegate(node)
        elif target.type == "dot" and left and right and right.type == "identifier":
            module = self._module(left)
            is_plain = module == UNKNOWN and node.child_count == 1 and kind == "call" and not count
            term = (RULE, _MENTION if is_plain else _REMOTE, self._source.text(right), module, count)
            self._note(right, "use" if is_plain else kind, term)

    def _read_delegate(self, call: Node) -> None:
        options, head = _options(self._source, call), _head(self._source, call)
        if head and "to" in options:
            name = options.get("as") or _start(head)
            term = (RULE, _REMOTE, self._word(name), self._module(options["to"]), _ANY_COUNT)
            self._builder.add_use(name, "call", term)

    def _read_mentions(self) -> None:
        """An atom may name a function of the module before it, as in `apply`, or of its own, as in `plug :name`."""
        builder = self._builder
        modules = {node.end_byte: node for node, _ in self._role("named.module")}
        # With no parentheses the call is likely a macro's, and the function may be an imported one.
        firsts = {
            node.id for node, _ in self._role("named.first") if self._source.data[node.start_byte - 1] != ord("(")
        }
        unplaced = {node.id for node, _ in self._role("named.unplaced")}
        for node, _ in self._role("named.atom"):
            name, start = self._word(node), node.start_byte
            before = self._source.data[max(0, start - 80) : start]
            rest = before.rstrip().removesuffix(b",")
            module = modules.get(start - len(before) + len(rest))
            own = self._expressions.own_type(start)
            if module or node.id in unplaced or node.id in firsts or f"{own[-1]}.{name}" in builder.method_names:
                owner = self._module(module) if module else UNKNOWN if node.id in unplaced else self._own(node)
                self._note(node, "use", (RULE, _MENTION, name, owner, _ANY_COUNT))
        docs = {node for node, _ in self._role("named.doctest")}
        for node, _ in (*self._role("named.template"), *self._role("named.doctest")):
            for match, row, column in places_in(self._source, node, _IN_TEMPLATE):
                if node in docs and not _DOCTEST.match(match.string):
                    continue
                owner = _spelled(self._expressions, match[1].decode()[:-1], node.start_byte) if match[1] else UNKNOWN
                if match[1] and node not in docs:  # An example makes no import.
                    builder.note(row, column, "use", owner)
                if match[0] != match[2] or match.string.startswith(b"(", match.end()):
                    builder.note(row, column + 1, "call", (RULE, _MENTION, match[2].decode(), owner, _ANY_COUNT))


def _with_modules(facts: Facts, reading: Reading) -> Facts:
    own = [each.name for each in reading.table.definitions if each.kind in ("module", "interface")]
    named = {use.term[3] for _, use in reading.uses if use.term[1] == _MODULE}
    return replace(facts, declares=tuple(own), imports=tuple(map(Import, sorted(named.difference(own)))))


ELIXIR = Description(
    name="elixir",
    extensions=".ex .exs",
    rules=ElixirSymbols(),
    resolver=ElixirResolver,
    is_exported=lambda definition: not _PRIVATE.match(definition.signature),
    verbatim="string charlist sigil quoted_atom",
    finish=_with_modules,
).language()
