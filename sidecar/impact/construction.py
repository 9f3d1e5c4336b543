"""Works out what a call of a class takes: by its own constructors, inherited ones, or those made from its fields."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sidecar.impact.changes import Change
from sidecar.impact.parameters import Parameter, Signature, language_name, read_signature, without_layout
from sidecar.impact.versions import decorators
from sidecar.syntax.registry import symbol_rules_for
from sidecar.syntax.symbols.resolve import Meanings
from sidecar.syntax.symbols.table import TYPE_KINDS, Definition
from sidecar.syntax.symbols.terms import last_name
from sidecar.syntax.symbols.values import Symbol

_INHERITING = frozenset({"python", "javascript", "typescript", "php", "ruby"})
_LANGUAGES = _INHERITING | {"java", "kotlin", "csharp", "cpp", "dart"}
_ANNOTATED = re.compile(r"\w+\s*:\s*(?P<type>[^=]+?)\s*(?:=\s*(?P<value>[\s\S]*))?")
_FIELD_CALL = re.compile(r"(?:\w+\.)*(?:[fF]ield|ib)\((?:\s*(?P<first>(?!\w+\s*=)[^\s.)]))?")
_FROM_FIELDS = frozenset({"dataclass", "define", "frozen", "mutable"})
_IDLE_DECORATORS = frozenset({"final", "total_ordering"})
_IDLE_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "NamedTuple"})
_LOMBOK = re.compile(r"\w+Constructor|Data|Value|Builder")


def is_constructor(change: Change) -> bool:
    named = symbol_rules_for(change.read_as).constructors
    return any(each.kind == "constructor" or each.simple_name in named for each in (*change.before, *change.after))


def changes_bases(change: Change) -> bool:
    before, after = ([base for each in side for base in each.bases] for side in (change.before, change.after))
    return bool(change.before and change.after) and before != after


def reconstructed(change: Change) -> Symbol | None:
    """The class whose calls may have to differ, though no constructor's own signature says so."""
    language, definition = language_name(change.read_as), (change.after or change.before)[0]
    if language not in _LANGUAGES or change.kind is None or change.old is change.new:
        return None
    if definition.kind in TYPE_KINDS:
        sides = ((change.old, change.before), (change.new, change.after))
        marks = {tuple(version.lines[own[0].start - 1 : own[0].line - 1]) for version, own in sides if version}
        return change.symbol if changes_bases(change) or len(marks) > 1 else None
    is_field = language == "python" and any(map(_declared, (*change.before, *change.after)))
    has_come_or_gone = is_constructor(change) and not (change.old and change.new)
    parent = change.name.rpartition(".")[0]
    return Symbol(change.symbol.path, parent) if parent and (is_field or has_come_or_gone) else None


@dataclass(frozen=True)
class Constructors:
    """Those of one state of the code. `lines_of` gives a file's lines in that state."""

    meanings: Meanings
    lines_of: Callable[[str], Sequence[str]]

    def of(self, made: Symbol) -> list[Signature]:
        """None at all if it is not known what a call takes, as with a base outside the repository."""
        meanings, language = self.meanings, language_name(self.meanings.codebase.table(made.path).read_as)
        if not meanings.is_kind(made, TYPE_KINDS):
            return []
        for each in (made, *(meanings.ancestors(made) if language in _INHERITING else ())):
            marks = self._decorators(each)
            if language == "java" and any(map(_LOMBOK.fullmatch, marks)):
                return []
            if own := list(self._written(each, language)):
                return own
            bases = {last_name(base) for definition in meanings.definitions(each) for base in definition.bases}
            if language == "python" and (marks & _FROM_FIELDS or "NamedTuple" in bases):
                return [self._from_fields(each)]
            if language == "python" and "BaseModel" in bases:
                return [self._from_fields(made, is_model=True)]
            is_open = not bases <= _IDLE_BASES | {base.simple_name for base in meanings.ancestors(each)}
            if language in _INHERITING and (is_open or (language == "python" and marks - _IDLE_DECORATORS)):
                return []
            if language == "cpp" and bases and re.search(r"\busing\b", self._text(each.path, *self._first(each))):
                return []
        return [_taking(())]

    def _written(self, made: Symbol, language: str) -> Iterator[Signature]:
        meanings = self.meanings
        named = sorted(meanings.rules(made.path).constructors)
        for part in meanings.parts(made):
            for name in named or [made.simple_name]:
                for each in meanings.definitions(Symbol(part.path, f"{part.name}.{name}")):
                    parameters = read_signature(each.signature, each, language).parameters
                    # A `__new__` that takes anything leaves the arguments to `__init__`.
                    if name != "__new__" or not any(one.takes_rest for one in parameters):
                        yield _taking(parameters)
            for each in meanings.definitions(part) if language not in _INHERITING else ():
                text = re.sub(r"\s+(?:\w+ )?constructor\(", "(", each.signature)
                if primary := read_signature(text, each, language).parameters:
                    yield _taking(primary)
                if language == "csharp" and each.kind == "struct":
                    yield _taking(())

    def _from_fields(self, made: Symbol, *, is_model: bool = False) -> Signature:
        """A model takes its fields by name, and other names too, which may be their aliases."""
        found: dict[str, Parameter] = {}
        for owner in (*reversed(self.meanings.ancestors(made)), made):
            if is_model or owner == made or self._decorators(owner) & _FROM_FIELDS:
                found |= {each.name: each for each in self._fields(owner, is_model)}
        return _taking([*found.values(), *([Parameter("more", takes_rest="**")] if is_model else [])])

    def _fields(self, owner: Symbol, is_model: bool) -> Iterator[Parameter]:
        table = self.meanings.codebase.table(owner.path)
        head = "".join("".join(self.lines_of(owner.path)[each.start - 1 : each.line]) for each in self._first(owner))
        by_name = is_model or "kw_only=True" in head
        for each in table.definitions:
            if each.parent != owner.name or table.is_assigned_field(each) or not (declared := _declared(each)):
                continue
            text, kind = self._text(owner.path, each), declared["type"]
            by_name |= kind.endswith("KW_ONLY")
            is_private = is_model and each.simple_name.startswith("_")
            if not is_private and not re.search(r"\b(?:ClassVar|KW_ONLY)\b", kind) and "init=False" not in text:
                call = _FIELD_CALL.match(declared["value"] or "")
                has_default = re.search(r"\b(?:default|\w*factory|\w*alias)\s*=", text) or (call and call["first"])
                is_optional = bool(has_default or (declared["value"] and not call))
                yield Parameter(each.simple_name, without_layout(kind), is_optional, by_name or "kw_only=True" in text)

    def _first(self, symbol: Symbol) -> Sequence[Definition]:
        return self.meanings.definitions(symbol)[:1]

    def _decorators(self, symbol: Symbol) -> set[str]:
        return {name for each in self._first(symbol) for name in decorators(self.lines_of(symbol.path), each)}

    def _text(self, path: str, definition: Definition) -> str:
        return "\n".join(self.lines_of(path)[definition.start - 1 : definition.end])


def _declared(definition: Definition) -> re.Match[str] | None:
    return _ANNOTATED.fullmatch(definition.signature) if definition.kind == "field" else None


def _taking(parameters: Sequence[Parameter]) -> Signature:
    return Signature(frozenset(), list(parameters), "")
