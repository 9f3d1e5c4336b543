"""Bash. A name means what its file or a sourced one defines, and otherwise whatever was defined before it runs."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from sidecar.syntax.described.description import Description
from sidecar.syntax.described.names import title_of
from sidecar.syntax.described.places import places_in
from sidecar.syntax.described.spans import span
from sidecar.syntax.facts import Facts, Import
from sidecar.syntax.masks import hidden_words, masking, parse_mended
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
_WHOLE = re.compile(rb"[^\\]+")
# For each of the query's `@named` roles, what it names, and where in its text.
_ROLES = {
    "command": (_COMMAND, _WHOLE),
    "function": (_COMMAND, _WHOLE),
    "variable": (_VARIABLE, _WHOLE),
    "pattern": (_VARIABLE, re.compile(rb"(?:(?<=\$)|(?<=\$\{))\w+")),
    "code": (_WORD, _NAME),
    "word": (_WORD, _WHOLE),
}
_LITERAL_END = re.compile(r"(?:^|(?<=/))[^$(){}`]+$")
_LOCAL = re.compile(r"(?:local|declare|typeset)\b(?!.* -\w*[gfF])")
_TYPED = re.compile(r"\w+ -\w*[aAi]")
_READ_ONLY = re.compile(r"readonly|\w+ -\w*r")
_OUTSIDE = ("/", "~", "$HOME", "${HOME")
_LEADING_BACKSLASH = re.compile(r"^\\(?=[\w.])", re.MULTILINE)
_MEND = masking(
    # `${text:$start:1}`
    (r"\$\{\w+(?:\[[@*]\])?:(?:\w+:)?(\$)(?=\w+[:}])", ""),
    # `name() {( … )}`
    (r"(?m)\(\) \{ ?(\()$|^[ \t]*(\)) ?\}$", ""),
    # `say <<EOF 2>&1 | less`
    (r"""<<-? ?['"\\]?\w+['"]? ([^\n|&]{0,200}+[|&][^\n]*)""", ""),
    # `exec 3<> file` and `$((0x$digits))`
    (r"\d<(>)|\b(0x)(?=\$)", ""),
    # The last arm of a `case` falls through.
    (r"(;;?&)\s*+esac\b", ";;"),
    # `LEVEL=2 log::say`
    (r"""\b\w+=(?:"[^"\n]{0,200}"|[^\s"']{0,200})( )(?=\w+::)""", "|"),
)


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
    comment_mark = "#"
    declares_in_order = True

    def prepare(self, source: Source) -> Source:
        """The grammar silently joins a line that starts with a backslash to the command before it."""
        text, count = _LEADING_BACKSLASH.subn(" ", source.data.decode(errors="replace"))
        return parse_mended(source.grammar, text, _MEND) if count else source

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
            elif node.id not in passing and (node != name or _TYPED.match(opening)):
                kind = "constant" if _READ_ONLY.match(opening) else "variable"
                more.add(f"definition.{kind}", statement, {"name": [name]})
        return more.matches

    def declared_name(self, source: Source, name: Node) -> str:
        return title_of(source.text(name)) if name.type == "string" else source.text(name)

    def finish(self, builder: TableBuilder, definition: Definition, declaration: Declaration) -> Definition:
        """A function that another defines is global once that has run."""
        return definition._replace(is_local=False)

    def read_uses(self, builder: TableBuilder, matches: Matches) -> None:
        source = builder.source
        for node, _ in matches.by_role.get("exported", ()):
            builder.exports[source.text(node)] = terms.UNKNOWN
        for role, (sort, inner) in _ROLES.items():
            for node, _ in matches.by_role.get(f"named.{role}", ()):
                if node.start_byte in builder.taken or (
                    role == "word" and not _NAME.fullmatch(source.data, *node.byte_range)
                ):
                    continue
                builder.taken.add(node.start_byte)
                for match, row, column in places_in(source, node, inner):
                    name = match[0].decode(errors="replace")
                    found = builder.expressions.bindings(name, node.start_byte) if sort == _VARIABLE else ()
                    if not found or found[0].defined:
                        term = (terms.RULE, sort, terms.simple_name(name), name)
                        builder.note(row, column, "call" if role == "command" else "use", term)
        for row, column, _, name in hidden_words(source):
            builder.note(row, column, "use", (terms.RULE, _WORD, name, name))

    def evaluate(self, meanings: Meanings, path: str, term: Term) -> Values:
        """The file's own definition comes before those of the files that it sources."""
        return meanings.remembered(_defined, path, term[1], term[3]) or ANYTHING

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
        is_sourced = Module((symbol.path,)) in meanings.remembered(_sourced, path)
        return False if is_sourced or Module((path,)) in meanings.remembered(_run_with, symbol.path) else None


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


def _defined(meanings: Meanings, path: str, sort: str, name: str) -> list[Symbol]:
    sourced = meanings.remembered(_sourced, path)
    files = (each.files[0] for each in sourced if isinstance(each, Module))
    namesakes = {file: meanings.remembered(_named_in, file, terms.simple_name(name)) for file in files}
    found = [
        s for each in namesakes.values() for s in each if isinstance(s, Symbol) and _is_named(meanings, s, name, sort)
    ]
    return [each for each in found if each.path == path] or found


def _named_in(meanings: Meanings, path: str, simple: str) -> Iterator[Symbol]:
    return (Symbol(path, each) for each in meanings.codebase.table(path).by_name if terms.simple_name(each) == simple)


def _run_with(meanings: Meanings, path: str) -> Iterator[Value]:
    """The files that share a shell with this one."""
    for root in (path, *meanings.codebase.importers(path)):
        if Module((path,)) in (sourced := meanings.remembered(_sourced, root)):
            yield from sourced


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
    mend=_MEND,
).language()
