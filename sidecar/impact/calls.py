"""Tells whether a call still means what it did after a signature has changed. It reads text, in any of the languages.

What it cannot read counts as affected.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from sidecar.impact.changes import Change
from sidecar.impact.parameters import (
    NAME,
    NO_KEYWORDS,
    Arguments,
    Parameter,
    Signature,
    language_name,
    read_signature,
)
from sidecar.syntax.brackets import OPENING, items_of
from sidecar.syntax.resolver import name_of
from sidecar.syntax.symbols.terms import simple_name

# What stands between a class's name and its constructor's arguments.
_BEFORE_ARGUMENTS = {"ruby": re.compile(r"\.new\b"), "cpp": re.compile(r"(?:<[^()]*>)? +\w+")}
_BRACKETS_OPTIONAL = frozenset({"ruby", "php", "javascript", "typescript", "cpp"})
_CALL_ENDS = re.compile(r" *(?:[;)]|\n(?!\s*[(<])|\Z)")
# The commas of a lambda's parameters, or of a type's arguments, stand in no brackets that are counted.
_LOOSE_COMMAS = re.compile(r"(?:\w+ ?= ?)?lambda\b|(?:move )?\||[^(\[{\"']*\w<")
_KEYWORD = re.compile(r"\$?(\w+)\s*(?:=(?![=>])|:(?!:))")
# JavaScript and Lua take any number of arguments, and C++ may have its defaults in another file.
_LENIENT = frozenset({"javascript", "lua", "cpp"})
_PIPED = re.compile(r"\|>\s*[\w.]*$")
_VISIBILITY = frozenset({"private", "pub"})
_MOST_LINES = 60
# A parameter is given by its place or by its name, and never by either.
_NAMED_OR_NOT = frozenset({"ruby", "swift", "dart"})
_CONDITION = re.compile(r"\s*(?:\} else )?(?:if|while|for|switch)\b[^{]*$")


@dataclass(frozen=True)
class SignatureChange:
    """The old and new signatures of one symbol, with their overloads. `owner` names the class of a member."""

    language: str
    old: Sequence[Signature]
    new: Sequence[Signature]
    owner: str = ""

    @classmethod
    def of(cls, change: Change) -> "SignatureChange":
        language = language_name(change.read_as)
        sides = ((change.old_signatures, change.before), (change.new_signatures, change.after))
        old, new = ([read_signature(*each, language) for each in zip(*side, strict=True)] for side in sides)
        # A Zig file is a struct.
        file = name_of(change.symbol.path).partition(".")[0] if language == "zig" else ""
        return cls(language, old, new, simple_name(change.name.rpartition(".")[0]) or file)

    @cached_property
    def is_compatible(self) -> bool:
        """Whether every call that was right still is."""
        fits = all(self._keeps(old, arguments) for old in self.old for arguments in self._samples(old))
        return fits and not self.hides()

    def hides(self) -> bool:
        """Whether other files can no longer use it."""
        before, after = (frozenset[str]().union(*(each.head for each in side)) for side in (self.old, self.new))
        is_private = all("private" in each.head for each in self.new)
        return (is_private and "private" not in before) or "pub" in before - after

    def affects(self, lines: Sequence[str], line: int, column: int) -> bool:
        """Whether the call whose callee's name starts at that byte of that line needs a look."""
        arguments = self._arguments(lines, line, column)
        if arguments is None:
            return True
        if fitting := [old for old in self.old if old.bind(arguments) is not None]:
            return not all(self._keeps(old, arguments) for old in fitting)
        return all(new.bind(arguments) is None for new in self.new)

    def rejects(self, lines: Sequence[str], line: int, column: int, *, is_certain: bool) -> bool:
        """Whether that call's arguments plainly cannot fit, whichever signature it was written for."""
        arguments = self._arguments(lines, line, column)
        if arguments is None or not arguments.is_plain or any(new.bind(arguments) is not None for new in self.new):
            return False
        is_strict = is_certain and self.language not in _LENIENT and all(new.is_whole for new in self.new)
        return is_strict or any(old.bind(arguments) is not None for old in self.old)

    def is_followed_by(self, own: Signature) -> bool:
        """Whether an override with this signature has been brought into line, or never was in line."""
        is_open = any(each.takes_rest for each in own.parameters)
        return is_open or _outline(own) in map(_outline, self.new) or _outline(own) not in map(_outline, self.old)

    def _samples(self, old: Signature) -> list[Arguments]:
        """The calls with the fewest and the most arguments, by position and by name."""
        named = [each for each in old.parameters if not each.takes_rest]
        rests = {each.takes_rest for each in old.parameters}
        found = []
        for given in (named, [each for each in named if not each.is_optional]):
            keywords = [each.name for each in given if each.is_keyword_only]
            more = given is named and "*" in rests
            found.append(Arguments(len(given) - len(keywords) + more, keywords + ["?"] * ("**" in rests)))
            if self.language not in NO_KEYWORDS and self.language not in _NAMED_OR_NOT:
                found.append(Arguments(0, [each.name for each in given]))
        if not old.needs_instance:
            found.append(replace(found[0], through_class=True))
        return found

    def _keeps(self, old: Signature, arguments: Arguments) -> bool:
        return any(_means_the_same(old, new, arguments) for new in self.new)

    def _arguments(self, lines: Sequence[str], line: int, column: int) -> Arguments | None:
        data = "\n".join(lines[line - 1 : line + _MOST_LINES]).encode(errors="replace")
        before, text = (part.decode(errors="ignore") for part in (data[:column], data[column:]))
        if (name := NAME.match(text)) is None:
            return None
        between = _BEFORE_ARGUMENTS.get(self.language)
        end = ((between and between.match(text, name.end())) or name).end()
        if self.language in _BRACKETS_OPTIONAL and _CALL_ENDS.match(text, end):
            return Arguments(0, is_plain=False)
        opening = OPENING.match(text, end)
        items, rest = items_of(text[opening.end() :], angles=False, language=self.language) if opening else ([], None)
        if rest is None or any(item.startswith(("**", "...")) or item.endswith("...") for item in items):
            return None
        through_class = self._is_through_class(before, items)
        may_be_several = self.language == "go" and len(items) == 1 and items[0].endswith(")")
        is_plain = not may_be_several and not any(map(_LOOSE_COMMAS.match, items))
        if self.language in NO_KEYWORDS:
            if self.language == "elixir":
                return _in_elixir(items, before, rest, is_plain)
            return Arguments(len(items) + self._has_receiver(before), (), through_class, is_plain)
        if any(item.startswith("*") or item.endswith("*") for item in items):
            return None
        keywords = [found[1] for found in map(_KEYWORD.match, items) if found]
        if self.language == "scala":  # `a: B` gives a value's type.
            keywords = [found[1] for found in map(_KEYWORD.match, items) if found and found[0].endswith("=")]
        if self.language == "swift":
            has_closure = rest.lstrip(" ").startswith("{") and not _CONDITION.match(before)
            return Arguments(len(items) - len(keywords), keywords, False, is_plain, has_closure)
        has_trailing_block = self.language == "kotlin" and rest.lstrip(" ").startswith("{")
        return Arguments(len(items) - len(keywords) + has_trailing_block, keywords, through_class, is_plain)

    def _has_receiver(self, before: str) -> bool:
        """Whether what stands before the name is the first argument."""
        if self.language != "zig":
            return self.language == "lua" and before.endswith(":")
        firsts = (each.parameters[0].type for each in (*self.old, *self.new) if each.parameters)
        is_method = any(re.search(rf"(?:Self|This\(\)|{re.escape(self.owner)})$", each) for each in firsts)
        return is_method and re.search(r"(?:\b[a-z_]\w*|[)\]?*])\.$", before) is not None

    def _is_through_class(self, before: str, items: Sequence[str]) -> bool:
        if self.language == "rust":
            return before.endswith("::")
        named = re.search(r"\b(_?[A-Z]\w*)\.$", before)
        return named is not None and (named[1] == self.owner or (items[:1] == ["self"] and not named[1].isupper()))


def _in_elixir(items: Sequence[str], before: str, rest: str, is_plain: bool) -> Arguments | None:
    """Keywords at the end are one list, and a pipe and a `do` block each add an argument."""
    if any(item.startswith("fn ") for item in items[:-1]):
        return None
    count = next((at + 1 for at, item in enumerate(items) if re.match(r"\w+[?!]?: ", item)), len(items))
    # After `case` or `if`, the block is theirs.
    has_block = rest.startswith(" do\n") and re.fullmatch(r"\s*(?:\|>|\w+ =)?\s*[\w.]*", before) is not None
    return Arguments(count + bool(_PIPED.search(before)) + has_block, is_plain=is_plain)


def _means_the_same(old: Signature, new: Signature, arguments: Arguments) -> bool:
    before, after = old.bind(arguments), new.bind(arguments)
    if before is None or after is None:
        return before is None
    if (old.head ^ new.head) - _VISIBILITY or _differ(old.result, new.result):
        return False
    old_names, new_names = ({each.name for each in signature.parameters} for signature in (old, new))
    return not any(
        _differ(was.type, now.type) or (was.name != now.name and (was.name in new_names or now.name in old_names))
        for was, now in zip(before, after, strict=True)
        if not _is_widened(was, now)
    )


def _differ(old: str, new: str) -> bool:
    """A type that is written on one side only is taken to be what it always was."""
    return bool(old and new) and old != new


def _is_widened(old: Parameter, new: Parameter) -> bool:
    is_union = set(old.type.split("|")) < set(new.type.split("|"))
    return old.name == new.name and (is_union or new.type in (f"{old.type}?", f"Optional[{old.type}]"))


def _outline(signature: Signature) -> list[tuple[str, bool]]:
    return [(each.type, each.is_keyword_only) for each in signature.parameters]
