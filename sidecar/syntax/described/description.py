"""Derives a language's facts and units from the query that gives its symbols, so that the three always agree."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tree_sitter import Node

from sidecar.syntax.described.names import unquoted
from sidecar.syntax.described.spans import last_of
from sidecar.syntax.doc_comments import FILE_LIMIT, doc_above, main_doc, summary
from sidecar.syntax.facts import Facts, Import, Reexport, Symbol, attach_methods, distinct, distinct_imports
from sidecar.syntax.language import Language
from sidecar.syntax.layout import Layout, Part, verbatim
from sidecar.syntax.parser import Grammar, Source, first_line
from sidecar.syntax.resolver import Resolver
from sidecar.syntax.symbols.build import TableBuilder
from sidecar.syntax.symbols.matches import Matches, find_matches, query_text
from sidecar.syntax.symbols.rules import SymbolRules
from sidecar.syntax.symbols.table import CONTAINER_KINDS, EXTENSION, Definition, SymbolTable, Uses
from sidecar.syntax.units import IMPORTS

_DEEPEST_MEMBER = 3
_END_OF_FACTS = "; The facts need nothing below this line."
_LINKS = ("import", "import.all", "export", "export.all", "link", "link.all")


@dataclass(frozen=True)
class Reading:
    """What the query gave for one file. Where the query marks a line, nothing below that is in `matches` or `table`."""

    source: Source
    matches: Matches
    table: SymbolTable
    uses: Uses
    identifiers: str = ""

    @cached_property
    def free(self) -> set[str]:
        """The names that the file uses and does not bind."""
        declared = (each for each in self.matches.declarations.values() if not each.role.endswith(EXTENSION))
        return {name for is_member, name in self._spelled if not is_member} - {
            self.source.text(each.name) for each in declared
        }

    @cached_property
    def members(self) -> set[str]:
        """The `identifiers` that follow a dot."""
        return {name for is_member, name in self._spelled if is_member}

    @cached_property
    def _spelled(self) -> set[tuple[bool, str]]:
        """A name in lower case that a colon follows is taken for a label."""
        query = f"[({') ('.join(self.identifiers.split())})] @name"
        data, found = self.source.data, self.source.captures(query).get("name", ())
        words = {data[max(0, each.start_byte - 1) : each.end_byte + 1] for each in found}
        return {
            (word[:1] == b".", word[1:-1].decode(errors="replace").strip("`"))
            for word in words
            if not (word.endswith(b":") and word[1:2].islower())
        }


@dataclass(frozen=True)
class Description:
    """A language whose query is `queries/NAME.scm`, as `queries/README.md` explains.

    `is_exported` is asked about each definition that a brain lists. `verbatim` are the types of the nodes in which
    white space has meaning, `optional` those of tokens that have none, and `prefixes` those that belong to the sibling
    after them. `finish` has the last word on the facts. Where the query keeps its uses from them, it finds
    the names that the file uses by the types of the `identifiers`.
    """

    name: str
    extensions: str
    rules: SymbolRules
    resolver: type[Resolver]
    is_exported: Callable[[Definition], bool] = lambda definition: True
    verbatim: str = ""
    optional: str = ";"
    prefixes: str = ""
    sorts_imports: bool = False
    identifiers: str = ""
    mend: Callable[[str], str] | None = None
    finish: Callable[[Facts, Reading], Facts] = field(default=lambda facts, reading: facts)

    def language(self) -> Language:
        layout = Layout(
            rewrites=dict.fromkeys(self.verbatim.split(), verbatim),
            optional=frozenset(self.optional.split()),
            prefixes=frozenset(self.prefixes.split()),
            sorts_imports=self.sorts_imports,
            parts=self._parts,
        )
        grammars = dict.fromkeys(self.extensions.split(), Grammar(f"tree_sitter_{self.name}"))
        return Language(self.name, grammars, self._facts, self.resolver, layout, self.rules, mend=self.mend)

    def _matches(self, source: Source) -> Matches:
        query = query_text(*self.rules.query_files(self.extensions.split()[0])).partition(_END_OF_FACTS)[0]
        return find_matches(source, query, self.rules)

    def _facts(self, source: Source, file_name: str) -> Facts:
        source = self.rules.prepare(source)
        matches = self._matches(source)
        reading = Reading(source, matches, *TableBuilder(source, self.rules, matches).build(), self.identifiers)
        symbols = _Outline(self, reading).symbols()
        doc = next((_doc(source, node, FILE_LIMIT) for node, _ in matches.by_role.get("doc.file", ())), "")
        doc = doc or main_doc(source, symbols, file_name)
        facts = Facts(
            doc="" if doc.startswith(file_name) else doc,
            package=reading.table.package,
            symbols=symbols,
            imports=distinct_imports(_imports(reading)),
            reexports=tuple(_reexports(reading)),
        )
        return self.finish(facts, reading)

    def _parts(self, source: Source) -> Mapping[tuple[int, int], Part]:
        matches = self._matches(source)
        statements = (node for role in (*_LINKS, "in.import") for node, _ in matches.by_role.get(role, ()))
        parts = {node.byte_range: Part(IMPORTS) for node in statements}
        for each in sorted(matches.declarations.values(), key=lambda each: -each.name.start_byte):
            if each.role.startswith("definition."):
                node = last_of(each.node)
                body = each.parts.get("body", [node.child_by_field_name("body")])[0]
                names = [
                    *map(source.text, each.parts.get("owner", [])[:1]),
                    self.rules.declared_name(source, each.name),
                ]
                parts[node.byte_range] = Part(
                    ".".join(names), body if each.role.split(".")[1] in CONTAINER_KINDS else None
                )
        return parts


class _Outline:
    """Nests a table's definitions as a brain lists them."""

    def __init__(self, description: Description, reading: Reading) -> None:
        self._is_exported = description.is_exported
        self._source, matches = reading.source, reading.matches
        self._inside: defaultdict[str, list[Definition]] = defaultdict(list)
        for each in reading.table.definitions:
            if not each.is_local and each.kind != "test":
                self._inside[each.parent].append(each)
        self._nested: dict[tuple[str, int], tuple[Symbol, ...]] = {}

        declared = [each for each in matches.declarations.values() if each.role.startswith("definition.")]
        starts = {first_line(node): node for each in declared for node in each.parts.get("start", [each.node])[:1]}
        comments = (node for node, _ in matches.by_role.get("comment", ()))
        self._nodes = sorted([*comments, *starts.values()], key=lambda node: node.start_byte)
        self._places = {
            first_line(node): at for at, node in enumerate(self._nodes) if starts.get(first_line(node)) is node
        }
        written = ((node, parts["name"][0]) for node, parts in matches.by_role.get("doc", ()))
        self._written = {first_line(name): node for node, name in written}

    def symbols(self, parent: str = "", depth: int = 0) -> tuple[Symbol, ...]:
        """What is written apart from its type goes under it, or is listed as `Type.member` if the type is elsewhere."""
        if (parent, depth) not in self._nested:
            own: list[Symbol] = []
            apart: list[tuple[str, Symbol]] = []
            extended: dict[str, Symbol] = {}
            for each in self._inside.get(parent, ()) if depth < _DEEPEST_MEMBER else ():
                symbol = self._symbol(each, depth)
                if each.kind == EXTENSION:
                    extended.setdefault(symbol.name, symbol)
                elif each.owner:
                    apart.append((symbol.name.rpartition(".")[0], replace(symbol, name=each.simple_name)))
                else:
                    own.append(symbol)
            for name in extended.keys() - {each.name for each in own}:
                own += [] if extended[name].members else [extended[name]]
                apart += [(name, member) for member in extended[name].members]
            self._nested[parent, depth] = attach_methods(own, apart) if apart else distinct(own)
        return self._nested[parent, depth]

    def _symbol(self, definition: Definition, depth: int) -> Symbol:
        name = definition.name.removeprefix(f"{definition.parent}.")
        members = self.symbols(definition.name, depth + 1) if definition.kind in CONTAINER_KINDS else ()
        place, written = self._places.pop(definition.start, None), self._written.get(definition.line)
        doc = (
            _doc(self._source, written)
            if written
            else ""
            if place is None
            else doc_above(self._source, self._nodes, place)
        )
        lines = definition.start, definition.end
        return Symbol(name, definition.kind, *lines, doc, self._is_exported(definition), members, definition.signature)


def _doc(source: Source, node: Node, *limit: int) -> str:
    return summary(unquoted(source.text(node)), *limit)


def _imports(reading: Reading) -> Iterator[Import]:
    matches = ((role, parts) for role in _LINKS for _, parts in reading.matches.by_role.get(role, ()))
    found = [(role, parts) for role, parts in matches if "module" in parts]
    for role, parts in sorted(found, key=lambda pair: pair[1]["module"][0].start_byte):
        names = ("*",) if role.endswith(".all") else _names(reading.source, parts.get("name", ()))
        yield Import(_module(reading.source, parts["module"]), names)


def _reexports(reading: Reading) -> Iterator[Reexport]:
    source = reading.source
    for _, parts in reading.matches.by_role.get("export.all", ()):
        if "module" in parts:
            yield Reexport("*", Import(_module(source, parts["module"])))
    for _, parts in reading.matches.by_role.get("export", ()):
        if "module" in parts:
            origin = Import(_module(source, parts["module"]), _names(source, parts.get("name", ())))
            yield Reexport(source.text((parts.get("alias") or parts["name"])[0]), origin)


def _module(source: Source, nodes: Sequence[Node]) -> str:
    return unquoted("".join(source.text(nodes[0]).split()))


def _names(source: Source, nodes: Iterable[Node]) -> tuple[str, ...]:
    return tuple(map(source.text, nodes))
