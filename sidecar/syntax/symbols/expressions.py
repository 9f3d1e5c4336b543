"""Turns the expressions of one file into terms, by the forms that its language's query gave them."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

from tree_sitter import Node

from sidecar.syntax.parser import Source
from sidecar.syntax.symbols import terms
from sidecar.syntax.symbols.namesakes import ANY, NO_FUNCTION, Wanted, kind_fits
from sidecar.syntax.symbols.rules import BareMembers, SymbolRules
from sidecar.syntax.symbols.scopes import Binding, Parts, Scope, ScopeKind, Scopes
from sidecar.syntax.symbols.terms import LITERAL, NOTHING, UNKNOWN, Term, bounded, either, last_name

DOTTED_NAME = re.compile(r"[^\W\d]\w*(?:\.[^\W\d]\w*)*")
# Starts the role of an expression that the language's rules read.
OWN_FORM = "form."

_DEEPEST = 40
# How many of a name's latest assignments say what it holds.
_MOST_ASSIGNMENTS = 8
_PLAIN_TERMS = {"literal": LITERAL, "nothing": NOTHING, "unknown": UNKNOWN}


class Expressions:
    """`forms` gives the role and the captures of each expression that the query knows, by its node's id."""

    def __init__(self, source: Source, rules: SymbolRules, scopes: Scopes, forms: dict[int, tuple[str, Parts]]) -> None:
        self._source = source
        self._rules = rules
        self._scopes = scopes
        self.forms = forms
        self._known: dict[int, Term] = {}
        self._depth = 0
        # What the identifier that starts at a byte wants among namesakes.
        self.wanted: dict[int, Wanted] = {}

    def term(self, node: Node) -> Term:
        known = self._known.get(node.id)
        if known is None:
            if node.id not in self.forms or self._depth >= _DEEPEST:
                return UNKNOWN
            role, parts = self.forms[node.id]
            self._depth += 1
            if role.startswith(OWN_FORM):
                known = self._rules.term(self, role.removeprefix(OWN_FORM), node, parts)
            else:
                known = _PLAIN_TERMS.get(role) or _READERS[role](self, node, parts)
            self._depth -= 1
            self._known[node.id] = known
        return known

    def text(self, node: Node | None) -> str:
        return self._source.text(node)

    def match(self, pattern: re.Pattern[bytes], byte: int) -> re.Match[bytes] | None:
        return pattern.match(self._source.data, byte)

    def assume(self, node: Node, term: Term) -> None:
        """For a language's rule that knows better than any form."""
        self._known[node.id] = term

    def instance(self, node: Node) -> Term:
        """A value of the type that `node` spells."""
        return self.instance_of(self.term(node), node.start_byte)

    def instance_of(self, written: Term, byte: int) -> Term:
        name = last_name(written)
        if written[0] == terms.EITHER:
            return either(self.instance_of(option, byte) for option in written[1:])
        if written[0] == terms.GENERIC and name in self._rules.transparent_types:
            return either(self.instance_of(argument, byte) for argument in written[2:])
        if written == UNKNOWN or name in self._rules.vague_types:
            return UNKNOWN
        if written[0] == terms.GENERIC:
            return (terms.INSTANCE, written[1], *(self.instance_of(argument, byte) for argument in written[2:]))
        if name and name == self._rules.own_type:
            written = self.own_type(byte)
        return written if written == LITERAL else (terms.INSTANCE, written)

    def held(self, parts: Parts) -> Term:
        """What a variable with these captures holds. A written type has the last word."""
        if "type" in parts:
            return bounded(either(map(self.instance, parts["type"])))
        values = [self.term(node) for node in parts.get("value", ())]
        values += [(terms.ITEM, self.term(node), 0) for node in parts.get("items", ())]
        return bounded(either(values)) if values else UNKNOWN

    def bindings(self, name: str, byte: int) -> Sequence[Binding]:
        """What gives the name its meaning at this place; nothing if the file does not bind it there."""
        start = self._scopes.at(byte)
        scope: Scope | None = start
        bare, separates = self._rules.bare_members, self._rules.has_separate_functions
        wanted = self.wanted.get(byte, NO_FUNCTION if separates else ANY)
        is_in_inner_type = False
        while scope is not None:
            if scope.kind is ScopeKind.OUTER and scope.parent is not None:
                start = scope = scope.parent.parent or scope.parent
                continue
            found = scope.names.get(name)
            if found and scope.kind is ScopeKind.TYPE and bare is not BareMembers.IN_ITS_METHODS:
                is_seen = bare is BareMembers.IN_ITS_BODY and scope is start
                found = [each for each in found if not each.defined or (is_seen and each.since <= byte)]
            if found and wanted != ANY:
                found = [each for each in found if each.is_import or kind_fits(each.kind, wanted, self._rules)]
            if scope.kind is ScopeKind.TYPE and bare is BareMembers.IN_ITS_METHODS:
                if found and found[0].defined and is_in_inner_type:
                    return ()  # What the inner type inherits comes first, and only other files can tell.
                is_in_inner_type = True
            if found and (visible := self._visible(found, byte)):
                return visible
            scope = scope.parent
        return ()

    def _visible(self, found: list[Binding], byte: int) -> Sequence[Binding]:
        if len(found) == 1 and not self._rules.declares_in_order:
            return found
        if lasting := [each for each in found[:_MOST_ASSIGNMENTS] if each.defined or each.is_import]:
            return lasting
        if reaching := self._rules.reaching(self._scopes, found, byte):
            return reaching
        count = _count_before(found, byte)
        if self._rules.declares_in_order:
            return found[:count][-1:]
        declared = [each for each in found[:_MOST_ASSIGNMENTS] if "type" in each.parts]
        return declared or found[max(0, count - _MOST_ASSIGNMENTS) : count] or found[:_MOST_ASSIGNMENTS]

    def named(self, name: str, byte: int, found: Sequence[Binding] | None = None) -> Term:
        found = self.bindings(name, byte) if found is None else found
        if not found:
            return self._picked((terms.FREE, name, self._scopes.at(byte).sees), byte)
        term = self.bound(found[0]) if len(found) == 1 else bounded(either(map(self.bound, found)))
        return self._picked(term, byte) if found[0].defined or found[0].is_import else term

    def _picked(self, term: Term, byte: int) -> Term:
        if term[0] == terms.EITHER:
            return either(self._picked(option, byte) for option in term[1:])
        picked = (terms.PICKED, term, self.wanted[byte]) if byte in self.wanted else term
        return self._rules.use_term(self, picked, byte)

    def bound(self, binding: Binding) -> Term:
        if binding.term is None:
            binding.term = UNKNOWN  # For a value that is made from the name itself.
            binding.term = self.imported(binding.parts) if binding.is_import else self.held(binding.parts)
        return binding.term

    def imported(self, parts: Parts) -> Term:
        if "module" not in parts:
            return self.term(parts["value"][0])
        module = (terms.MODULE, "".join(self._source.text(parts["module"][0]).split()))
        return (terms.MEMBER, module, self._source.text(parts["name"][0])) if "name" in parts else module

    def dotted(self, text: str, byte: int) -> Term:
        first, *rest = text.split(".")[:_DEEPEST]
        term = self.named(first, byte)
        for name in rest:
            term = (terms.MEMBER, term, name)
        return term

    def within(self, byte: int) -> str:
        """The qualified name of the innermost definition whose names are seen at this place."""
        return self._scopes.at(byte).sees

    def own_type(self, byte: int) -> Term:
        scope = self._scopes.at(byte).nearest(ScopeKind.TYPE)
        return (terms.DEFINED, scope.definition) if scope and scope.definition else UNKNOWN

    def head(self, node: Node) -> Node:
        """The name that an expression ends in, as `c` in `a.b.c[int]`."""
        for _ in range(_DEEPEST):
            role, parts = self.forms.get(node.id, ("", {}))
            inner = parts.get({"member": "name", "generic": "object", "same": "value"}.get(role, ""))
            if not inner or inner[0] == node:
                break
            node = inner[0]
        return node

    def _first(self, parts: Parts, capture: str) -> Term:
        return self.term(parts[capture][0]) if capture in parts else UNKNOWN

    def _use(self, node: Node, parts: Parts) -> Term:
        return self.named(self._source.text(node), node.start_byte)

    def _member(self, node: Node, parts: Parts) -> Term:
        name = parts["name"][0]
        term = (terms.MEMBER, bounded(self._first(parts, "object")), self._source.text(name))
        return self._picked(term, name.start_byte)

    def _keyword(self, node: Node, parts: Parts) -> Term:
        return (terms.KEYWORD, self._first(parts, "object"), self._source.text(parts["name"][0]))

    def _call(self, node: Node, parts: Parts) -> Term:
        return (terms.CALL, self._first(parts, "callee"))

    def _new(self, node: Node, parts: Parts) -> Term:
        return self.instance(parts["callee"][0])

    def _cast(self, node: Node, parts: Parts) -> Term:
        return self.instance(parts["type"][0])

    def _same(self, node: Node, parts: Parts) -> Term:
        return either(map(self.term, parts["value"]))

    def _index(self, node: Node, parts: Parts) -> Term:
        return (terms.ITEM, self._first(parts, "object"), -1)

    def _generic(self, node: Node, parts: Parts) -> Term:
        """With no object, it is the language's own list."""
        generic = self._first(parts, "object") if "object" in parts else LITERAL
        return bounded((terms.GENERIC, generic, *map(self.term, parts.get("argument", ()))))

    def _self(self, node: Node, parts: Parts) -> Term:
        own = self.own_type(node.start_byte)
        return own if own == UNKNOWN else (terms.INSTANCE, own)

    def _self_type(self, node: Node, parts: Parts) -> Term:
        return self.own_type(node.start_byte)

    def _super(self, node: Node, parts: Parts) -> Term:
        own = self.own_type(node.start_byte)
        return own if own == UNKNOWN else (terms.SUPER, own[1])

    def _quoted(self, node: Node, parts: Parts) -> Term:
        text = self._source.text(node).strip("\"' ")
        return self.dotted(text, node.start_byte) if DOTTED_NAME.fullmatch(text) else UNKNOWN


def _count_before(found: Sequence[Binding], byte: int) -> int:
    return bisect_right(found, byte, key=lambda binding: binding.since)


_READERS: dict[str, Callable[[Expressions, Node, Parts], Term]] = {
    "use": Expressions._use,
    "member": Expressions._member,
    "keyword": Expressions._keyword,
    "call": Expressions._call,
    "new": Expressions._new,
    "cast": Expressions._cast,
    "same": Expressions._same,
    "index": Expressions._index,
    "generic": Expressions._generic,
    "self": Expressions._self,
    "self.type": Expressions._self_type,
    "super": Expressions._super,
    "quoted": Expressions._quoted,
}
FORMS = frozenset({*_READERS, *_PLAIN_TERMS})
