"""Tells whether a call still means what it did after a signature has changed. It reads text, in any of the languages.

What it cannot read counts as affected.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sidecar.impact.changes import Change, signatures, without_layout
from sidecar.syntax.registry import language_of
from sidecar.syntax.symbols.table import TYPE_KINDS, VALUE_KINDS

_TOKEN = re.compile(
    r'''"""[\s\S]*?"""|"(?:\\.|[^"\\\n])*"|(?<![&<\w])'(?:\\.|[^'\\\n])*'(?!\w)|[a-z]'(?:\\.|[^'\\\n])*'|`[^`]*`'''
    r"|(?<!\S)(?://|# )[^\n]*|/\*[\s\S]*?\*/|[=-]>|[=!<>]=|::|\.\.\.|[\w$]+|\s+|."
)
_NAME = re.compile(r"[\w$]+")
_GENERICS = re.compile(r"\s*(?:<[^()]*>|\[[^()]*\])?\s*(?:=\s*(?:async\s*)?(?:function\s*)?)?\(")
_KEYWORD = re.compile(r"\$?(\w+)\s*(?:=(?![=>])|:(?!:))")
_RECEIVER = re.compile(r"(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls)(?::.*)?|this:.*|void")
# Words before the name that make no difference to a caller.
_IDLE = frozenset({"final", "override", "open", "virtual", "inline", "synchronized", "abstract", "const", "let", "var"})
_IDLE |= {"public", "protected", "internal", "crate", "super", "export", "default", "function", "extern"}
_VISIBILITY = frozenset({"private", "pub"})
_NAME_FIRST = frozenset({"go"})
_NO_KEYWORDS = frozenset({"go", "rust", "java", "c", "cpp", "javascript", "typescript"})
_MOST_LINES = 60


@dataclass(frozen=True, slots=True)
class Parameter:
    """`takes_rest` is "*" if it takes the remaining positional arguments, and "**" for the remaining keywords."""

    name: str
    type: str = ""
    is_optional: bool = False
    is_keyword_only: bool = False
    takes_rest: str = ""


@dataclass(frozen=True, slots=True)
class Arguments:
    count: int
    keywords: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Signature:
    """`head` has the words before the name, and `result` all that follows the parameters."""

    head: frozenset[str]
    parameters: Sequence[Parameter]
    result: str

    @property
    def positional(self) -> list[Parameter]:
        return [each for each in self.parameters if not each.is_keyword_only and not each.takes_rest]

    def bind(self, arguments: Arguments) -> list[Parameter] | None:
        """The parameter that takes each argument, or None if they do not fit."""
        rest = {each.takes_rest: each for each in self.parameters if each.takes_rest}
        bound: list[Parameter | None] = [*self.positional[: arguments.count]]
        bound += [rest.get("*")] * (arguments.count - len(bound))
        free = {each.name: each for each in self.parameters if each not in bound and not each.takes_rest}
        bound += [free.pop(keyword, None) or rest.get("**") for keyword in arguments.keywords]
        found = [each for each in bound if each]
        return found if len(found) == len(bound) and all(each.is_optional for each in free.values()) else None


class SignatureChange:
    """The old and new signatures of one symbol, with their overloads."""

    def __init__(self, change: Change) -> None:
        language = language_of(change.symbol.path)
        self._language = language.name if language else ""
        self._name = change.symbol.simple_name
        kinds = {each.kind for each in (*change.before, *change.after)}
        is_value = kinds <= VALUE_KINDS
        # In Python the brackets after a class's name hold its bases.
        self._has_parameters = not is_value and not (kinds <= TYPE_KINDS and self._language == "python")
        self._is_type = kinds <= TYPE_KINDS
        self._old, self._new = (list(map(self.read, signatures(each))) for each in (change.before, change.after))

    def read(self, signature: str) -> Signature:
        names = re.finditer(rf"(?<![\w$]){re.escape(self._name)}(?![\w$])", signature)
        places = [(name, _GENERICS.match(signature, name.end())) for name in names]
        name, opening = next((each for each in places if each[1]), places[-1] if places else (None, None))
        before = re.sub(r"^func \([^)]*\)", "", signature[: name.start()] if name else "")
        head = frozenset(re.findall(r"[\w$]+|[*&?\[]", before)) - _IDLE
        if opening is None or not self._has_parameters:
            return Signature(head, (), "" if self._is_type or not name else without_layout(signature[name.end() :]))
        items, rest = _items(signature[opening.end() :], angles=True)
        if rest is None:  # It was cut short.
            items[-1:] = ["*more", "**more"]
        return Signature(head, _parameters(items, self._language), "" if self._is_type else without_layout(rest or ""))

    def is_compatible(self) -> bool:
        """Whether every call that was right still is."""
        fits = all(self._keeps(old, arguments) for old in self._old for arguments in self._samples(old))
        return fits and not self.hides()

    def hides(self) -> bool:
        """Whether other files can no longer use it."""
        before, after = (frozenset[str]().union(*(each.head for each in side)) for side in (self._old, self._new))
        is_private = all("private" in each.head for each in self._new)
        return (is_private and "private" not in before) or "pub" in before - after

    def affects(self, lines: Sequence[str], line: int, column: int) -> bool:
        """Whether the call whose callee's name starts at that byte of that line needs a look."""
        arguments = self._arguments(lines, line, column)
        if arguments is None:
            return True
        if fitting := [old for old in self._old if old.bind(arguments) is not None]:
            return not all(self._keeps(old, arguments) for old in fitting)
        return all(new.bind(arguments) is None for new in self._new)

    def is_followed_by(self, signature: str) -> bool:
        """Whether an override with this signature has been brought into line, or never was in line."""
        own = self.read(signature)
        is_open = any(each.takes_rest for each in own.parameters)
        return is_open or _outline(own) in map(_outline, self._new) or _outline(own) not in map(_outline, self._old)

    def _samples(self, old: Signature) -> list[Arguments]:
        """The calls with the fewest and the most arguments, by position and by name."""
        named = [each for each in old.parameters if not each.takes_rest]
        rests = {each.takes_rest for each in old.parameters}
        found = []
        for given in (named, [each for each in named if not each.is_optional]):
            keywords = [each.name for each in given if each.is_keyword_only]
            more = given is named and "*" in rests
            found.append(Arguments(len(given) - len(keywords) + more, keywords + ["?"] * ("**" in rests)))
            if self._language not in _NO_KEYWORDS and self._language != "ruby":
                found.append(Arguments(0, [each.name for each in given]))
        return found

    def _keeps(self, old: Signature, arguments: Arguments) -> bool:
        return any(_means_the_same(old, new, arguments) for new in self._new)

    def _arguments(self, lines: Sequence[str], line: int, column: int) -> Arguments | None:
        text = "\n".join(lines[line - 1 : line + _MOST_LINES]).encode(errors="replace")[column:].decode(errors="ignore")
        name = _NAME.match(text)
        opening = _GENERICS.match(text, name.end()) if name else None
        items, rest = _items(text[opening.end() :], angles=False) if opening else ([], None)
        if rest is None or any(item.startswith(("**", "...")) or item.endswith("...") for item in items):
            return None
        if self._language in _NO_KEYWORDS:
            return Arguments(len(items))
        if any(item.startswith("*") for item in items):
            return None
        keywords = [found[1] for found in map(_KEYWORD.match, items) if found]
        has_trailing_block = self._language == "kotlin" and rest.lstrip(" ").startswith("{")
        return Arguments(len(items) - len(keywords) + has_trailing_block, keywords)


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


def _items(text: str, *, angles: bool) -> tuple[list[str], str | None]:
    """What stands between the commas up to the bracket that closes `text`, and the rest; None if none closes it."""
    items = [""]
    depth = 0
    rest = None
    for match in _TOKEN.finditer(text):
        token = match[0]
        if token == ")" and not depth:
            rest = text[match.end() :]
            break
        if token == "," and not depth:
            items.append("")
        elif not token.startswith(("//", "/*", "# ")):
            depth += token in ("(", "[", "{") or (angles and token == "<")
            depth -= depth > 0 and (token in (")", "]", "}") or (angles and token == ">"))
            items[-1] += token
    return [item.strip() for item in items if item.strip()], rest


def _parameters(items: Sequence[str], language: str) -> list[Parameter]:
    found: list[Parameter] = []
    is_keyword_only = False
    for item in items[1:] if items and _RECEIVER.fullmatch(items[0]) else items:
        if item not in ("*", "/") and not (language == "ruby" and item.startswith("&")):
            found.append(_parameter(item, language, is_keyword_only))
        is_keyword_only |= language == "python" and item.startswith("*")
    for index in reversed(range(len(found) - 1)) if language in _NAME_FIRST else ():
        if not found[index].type:  # Go's `a, b int`.
            found[index] = Parameter(found[index].name, found[index + 1].type)
    return found


def _parameter(item: str, language: str, is_keyword_only: bool) -> Parameter:
    declared, has_default = _split_at(item, "=")[0], bool(_split_at(item, "=")[1])
    before, written = _split_at(declared, ":")
    is_rest = "..." in before or before.startswith(("*", "vararg ", "params ")) or written.startswith("...")
    takes_rest = "**" if item.startswith("**") else "*" if is_rest else ""
    names = _NAME.findall(before) or [""]
    if language == "ruby":
        return Parameter(names[0], "", has_default or bool(written), ":" in declared, takes_rest)
    name = (
        ""
        if before.startswith(("{", "[")) and before.endswith(("}", "]"))
        else names[0 if language in _NAME_FIRST else -1]
    )
    if not written and name:
        written = before.replace(name, "", 1) if language in _NAME_FIRST else "".join(before.rsplit(name, 1))
    written = without_layout(re.sub(r"\b(?:final|mut)\b|^\*+$|\.\.\.|^\?$", "", written))
    return Parameter(name.lstrip("$"), written, has_default or before.endswith("?"), is_keyword_only, takes_rest)


def _split_at(text: str, mark: str) -> tuple[str, str]:
    """At the first such mark outside brackets."""
    depth = 0
    for match in _TOKEN.finditer(text):
        if match[0] == mark and not depth:
            return text[: match.start()].strip(), text[match.end() :].strip()
        depth += (match[0] in ("(", "[", "{", "<")) - (match[0] in (")", "]", "}", ">"))
    return text.strip(), ""
