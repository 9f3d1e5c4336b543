"""Bash. A name means what its file or a sourced one defines, and otherwise whatever was defined before it runs."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from sidecar.syntax.described.description import Description
from sidecar.syntax.described.names import title_of
from sidecar.syntax.described.places import places_in
from sidecar.syntax.described.spans import span
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Source
from sidecar.syntax.resolver import Key, Lookup, Resolver, ancestors, folder_of, join, name_of, nearest
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.additions import Additions
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import Declaration, Matches
from sidecar.syntax.symbols.resolve import ANYTHING, Meanings
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.scopes import Parts, Scope, ScopeKind, Scopes
from sidecar.syntax.symbols.table import Definition, Use
from sidecar.syntax.symbols.terms import Term
from sidecar.syntax.symbols.values import Module, Symbol, Unknown, Value, Values

# The `RULE` terms: a command's name, a variable's, and a word that may be either. Each ends with the whole name.
_COMMAND, _VARIABLE, _WORD = "command", "variable", "word"
_KINDS = {_COMMAND: frozenset({"function"}), _VARIABLE: frozenset({"variable", "constant"})}
_KINDS[_WORD] = _KINDS[_COMMAND] | _KINDS[_VARIABLE]
_NAME = re.compile(rb"[A-Za-z_](?:[\w:.-]*\w)?")
_LITERAL_END = re.compile(r"(?:^|(?<=/))[^$(){}`]+$")
_LOCAL = re.compile(r"(?:local|declare|typeset)\b(?!.* -\w*g)")
_READ_ONLY = re.compile(r"readonly|\w+ -\w*r")
_OUTSIDE = ("/", "~", "$HOME", "${HOME")


class BashResolver(Resolver):
    """A path that starts with a variable or a command is sought by its literal end."""

    def offers(self, path: str, facts: Facts) -> Iterable[Key]:
        return [(f"bash:{name_of(path)}", "")]

    def resolve(self, path: str, facts: Facts, lookup: Lookup) -> Iterator[str | None]:
        for entry in facts.imports:
            spelling = re.sub(r"[\"']", "", entry.module)
            if not spelling.startswith(_OUTSIDE) and (end := _LITERAL_END.search(spelling[-300:])):
                names = [end[0], f"{end[0]}.bash"] if path.endswith(".bats") else [end[0]]
                near = (join(folder, name) for folder in ancestors(path) for name in names)
                tail = "/" + join("", end[0]).rpartition("../")[2]
                others = lookup.offering(f"bash:{name_of(tail)}", "", [folder_of(path)])
                yield next(filter(lookup.exists, near), None) or nearest(path, (o for o in others if o.endswith(tail)))


class BashSymbols(SymbolRules):
    family = "bash"
    declares_in_order = True

    def expand(self, source: Source, found: list[tuple[int, Parts]]) -> list[tuple[int, Parts]]:
        more = Additions(found)
        cases = [_whole_case(source, each) for each in more.nodes("case")]
        for head, case in zip(more.nodes("case"), cases, strict=True):
            more.add("definition.test", case, {"name": [head.children[1]], "body": head.children[2:3] or [head]})
        bodies = [*cases, *more.nodes("function")]
        scopes = Scopes(len(source.data), [Scope(*each.byte_range, ScopeKind.FUNCTION) for each in bodies])
        statements = {inner.id: each for each in more.nodes("declaration") for inner in each.named_children}
        passing = {each.id for each in more.nodes("passing")}
        bare = (inner for each in more.nodes("declaration") for inner in each.children if inner.type == "variable_name")
        for node in (*more.nodes("assignment"), *bare):
            statement, name = statements.get(node.id, node), node.child_by_field_name("name") or node
            opening = source.between(statement.start_byte, min(name.start_byte, statement.start_byte + 40))
            if scopes.at(node.start_byte) is not scopes.file:
                if _LOCAL.match(opening):
                    more.add("local", name, {"value": [node]})
            elif node.id not in passing and node != name:
                kind = "constant" if _READ_ONLY.match(opening) else "variable"
                more.add(f"definition.{kind}", statement, {"name": [name]})
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        return title_of(source.text(name)) if name.type == "string" else source.text(name)

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        """A function that another defines is global once that has run."""
        return definition._replace(is_local=False)

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        data = builder.source.data
        for node, _ in matches.by_role.get("exported", ()):
            builder.exports[builder.source.text(node)] = terms.UNKNOWN
        for role in (_COMMAND, _VARIABLE, _WORD, "code"):
            for node, _ in matches.by_role.get(f"named.{role}", ()):
                if role == "code":
                    places = [(each[0].decode(), row, at) for each, row, at in places_in(builder.source, node, _NAME)]
                else:
                    is_name = node.start_byte not in builder.taken and (
                        role != _WORD or _NAME.fullmatch(data, *node.byte_range)
                    )
                    places = [(builder.source.text(node), *node.start_point)] if is_name else []
                for name, row, column in places:
                    found = builder.expressions.bindings(name, node.start_byte) if role == _VARIABLE else ()
                    if not found or found[0].defined:
                        term = (terms.RULE, _WORD if role == "code" else role, terms.simple_name(name), name)
                        builder.note(row, column, "call" if role == _COMMAND else "use", term)

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        """The file's own definition comes before those of the files that it sources."""
        _, sort, simple, name = term
        fitting = [each for each in meanings.named(simple) if _is_named(meanings, each, name, sort)]
        sourced = meanings.remembered(_sourced, path)
        found = [each for each in fitting if each.path == path] or [e for e in fitting if Module((e.path,)) in sourced]
        return frozenset(found) or ANYTHING

    def judge(self, meanings: Meanings, symbol: Symbol, path: str, use: Use, usual: bool | None) -> bool | None:
        """Of two definitions, either may be the later: in one shell, in a child's, or through a computed `source`."""
        if not _is_named(meanings, symbol, use.term[3], use.term[1]):
            return None
        if usual is not None:
            return usual and use.term[1] != _WORD
        codebase = meanings.codebase
        is_borrowed = all(isinstance(each, Symbol) and each.path != path for each in meanings.of(path, use.term))
        if symbol.name in codebase.table(symbol.path).exports or (
            is_borrowed and Unknown() in meanings.remembered(_sourced, path)
        ):
            return False
        roots = {path, symbol.path, *codebase.importers(symbol.path)}
        both = {Module((path,)), Module((symbol.path,))}
        return False if any(both <= meanings.remembered(_sourced, each) for each in roots) else None


def _whole_case(source: Source, head: Node) -> Node:
    """The grammar reads a Bats test as a run of commands, of which the last is its closing brace."""
    last = head
    while source.field(last, "name") != "}" and (after := last.next_named_sibling):
        if source.field(after, "name") == "@test":
            break
        last = after
    return span(head, last)


def _is_named(meanings: Meanings, symbol: Symbol, name: str, sort: str) -> bool:
    return f".{symbol.name}".partition("@")[0].endswith(f".{name}") and meanings.is_kind(symbol, _KINDS[sort])


def _sourced(meanings: Meanings, path: str) -> Iterator[Value]:
    """The file, and each that it sources, however indirectly."""
    files = [path]
    for each in files:
        yield Module((each,))
        for term in meanings.codebase.table(each).wildcards:
            found = meanings.codebase.locate(each, Import(term[1]))
            files += [file for file in found if file not in files]
            if not found:
                yield Unknown()


BASH = Description(
    name="bash",
    extensions=".sh .bash .bats",
    rules=BashSymbols(),
    resolver=BashResolver,
    verbatim="string raw_string ansi_c_string heredoc_body concatenation expansion variable_assignment",
    mend=masking(
        # `${text:$start:1}`
        (r"\$\{\w+(?:\[[@*]\])?:(?:\w+:)?(\$)(?=\w+[:}])", ""),
        # `LEVEL=2 log::say`
        (r"""\b\w+=(?:"[^"\n]{0,200}"|[^\s"']{0,200})( )(?=\w+::)""", "|"),
    ),
).language()
