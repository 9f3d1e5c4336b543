"""Reads the parameters out of a signature's text, in any of the languages, and binds arguments to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sidecar.syntax.brackets import OPENING, TOKEN, items_of
from sidecar.syntax.registry import language_of
from sidecar.syntax.symbols.table import TYPE_KINDS, VALUE_KINDS, Definition

NAME = re.compile(r"[\w$]+")
_RECEIVER = re.compile(r"(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls)(?::.*)?|this[: ].*|void")
# Words before the name that make no difference to a caller.
_IDLE = frozenset({"final", "override", "open", "virtual", "inline", "synchronized", "abstract", "const", "let", "var"})
_IDLE |= {"public", "protected", "internal", "crate", "super", "export", "default", "function", "extern"}
# Only what hides a definition from every other file is to read `private`.
_HIDING = {
    "swift": ((r"\w+\(set\)", ""), ("fileprivate", "private")),
    "scala": ((r"\[this\]", ""), (r"(?:private|protected)\[\w+\]", "")),
    "lua": ((r"^local\b", "private"),),
    "elixir": ((r"^(def\w*)p\b", r"private \1"),),
}
_NAME_FIRST = frozenset({"go"})
NO_KEYWORDS = frozenset({"go", "rust", "java", "c", "cpp", "javascript", "typescript", "lua", "elixir", "zig"})
_LAYOUT = re.compile(r"[\s,;]+")
_QUOTES = str.maketrans("'`", '""')
_MARKS = re.compile(r"(?:@\w+ )*")
_LIFETIME = re.compile(r"'(?!static\b)\w+\b(?!'),? ?")
_GO_RECEIVER = re.compile(r"(?<=^func \()\w+ ")
_C_TYPE_WORDS = re.compile(r"\b(?:const|volatile|struct|enum|union|unsigned|signed|int|long|short|char|double)\b")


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
    """A call `through_class` names the type, and no instance. Unless `is_plain`, they may have been miscounted.

    One that `has_closure` after its brackets gives it to the last parameter, or to any that takes a function.
    """

    count: int
    keywords: Sequence[str] = ()
    through_class: bool = False
    is_plain: bool = True
    has_closure: bool = False


@dataclass(frozen=True, slots=True)
class Signature:
    """`head` has the words before the name, and `result` all that follows the parameters.

    One that `needs_instance` takes it as a first argument when it is called through its class. Unless it
    `is_whole`, a call may take other arguments than it shows, as that of a type or of a variable does.
    """

    head: frozenset[str]
    parameters: Sequence[Parameter]
    result: str
    needs_instance: bool = False
    is_whole: bool = True

    @property
    def positional(self) -> list[Parameter]:
        return [each for each in self.parameters if not each.is_keyword_only and not each.takes_rest]

    def bind(self, arguments: Arguments) -> list[Parameter] | None:
        """The parameter that takes each argument, or None if they do not fit."""
        rest = {each.takes_rest: each for each in self.parameters if each.takes_rest}
        instance = [Parameter("self")] if self.needs_instance and arguments.through_class else []
        if len(instance) > arguments.count:
            return None
        bound: list[Parameter | None] = [*(instance + self.positional)[: arguments.count]]
        bound += [rest.get("*")] * (arguments.count - len(bound))
        free = {each.name: each for each in self.parameters if each not in bound and not each.takes_rest}
        bound += [free.pop(keyword, None) or rest.get("**") for keyword in arguments.keywords]
        found = [each for each in bound if each]
        if arguments.has_closure:
            free = {name: each for name, each in free.items() if "->" not in each.type and each != self.parameters[-1]}
        return found if len(found) == len(bound) and all(each.is_optional for each in free.values()) else None


def language_name(extension: str) -> str:
    language = language_of(f"any{extension}")
    return language.name if language else ""


def without_layout(signature: str) -> str:
    return _LAYOUT.sub("", signature).translate(_QUOTES)


def read_signature(text: str, definition: Definition, language: str) -> Signature:
    """`text` is the definition's signature, after any of Python's decorators that decide how it is called."""
    marks = next(_MARKS.finditer(text))[0] if language == "python" else ""
    text, is_type = text[len(marks) :], definition.kind in TYPE_KINDS
    if language == "rust":  # No caller spells a lifetime.
        text = _LIFETIME.sub("", text).replace("<>", "")
    if language == "swift":
        text = re.sub(r"\binit[?!]", "init", text)
    names = re.finditer(rf"(?<![\w$]){re.escape(definition.simple_name)}(?![\w$])", text)
    places = [(name, OPENING.match(text, name.end())) for name in names]
    name, opening = next((each for each in places if each[1]), places[-1] if places else (None, None))
    before = re.sub(r"^func \([^)]*\)", "", text[: name.start()] if name else "")
    for pattern, plain in _HIDING.get(language, ()):
        before = re.sub(pattern, plain, before)
    head = frozenset(re.findall(r"[\w$]+|[*&?\[]", before)) - _IDLE
    # In Python the brackets after a class's name hold its bases.
    if opening is None or definition.kind in VALUE_KINDS or (is_type and language == "python"):
        return Signature(head, (), "" if is_type or not name else without_layout(text[name.end() :]), is_whole=False)
    items, rest = items_of(text[opening.end() :], angles=True)
    if rest is None:  # It was cut short.
        items[-1:] = ["*more", "**more"]
    if language == "lua" and before.endswith(":"):
        items.insert(0, "self")
    first = items[0] if items else "*"
    if language == "python":
        has_receiver = definition.kind != "function" and "@staticmethod" not in marks and not first.startswith("*")
    else:
        has_receiver = language not in ("lua", "zig") and _RECEIVER.fullmatch(first) is not None
    needs_instance = has_receiver and language in ("python", "rust", "csharp") and "@classmethod" not in marks
    result = "" if is_type else without_layout(rest or "")
    return Signature(head, _parameters(items[has_receiver:], language), result, needs_instance, not is_type)


def only_renames(old: str, new: str, definition: Definition, language: str) -> bool:
    """Whether two signatures differ in no more than names of parameters, which no caller can spell."""
    if language not in NO_KEYWORDS or definition.kind in TYPE_KINDS:
        return False
    before, after = (read_signature(each, definition, language).parameters for each in (old, new))
    renamed = [(was, now) for was, now in zip(before, after, strict=False) if was.name != now.name]
    # A name that goes to another place has changed the order.
    if {was.name for was, _ in renamed} & {now.name for _, now in renamed}:
        return False
    if not all(_is_named(was, old, language) and _is_named(now, new, language) for was, now in renamed):
        return False
    names = {was.name: now.name for was, now in renamed}
    old = NAME.sub(lambda word: names.get(word[0], word[0]), old)
    return without_layout(_GO_RECEIVER.sub("", old)) == without_layout(_GO_RECEIVER.sub("", new))


def _is_named(parameter: Parameter, signature: str, language: str) -> bool:
    """Go, C and C++ may give only its type, which is then read as its name."""
    name = re.escape(parameter.name)
    if language == "go":
        return bool(parameter.type and re.search(rf"[(,]\s*{name}[ ,]", signature))
    if language in ("c", "cpp"):
        is_last = re.search(rf"(?<![:\w]){name}\s*[,)=\[]", signature) and not _C_TYPE_WORDS.fullmatch(name)
        return bool(is_last and parameter.type not in ("", "const", "struct", "enum", "union", "conststruct"))
    return bool(name)


def _parameters(items: Sequence[str], language: str) -> list[Parameter]:
    if language == "dart" and items and items[-1].startswith(("{", "[")):
        return [*_parameters(items[:-1], language), *_dart_optional(items[-1])]
    found: list[Parameter] = []
    is_keyword_only = False
    for item in items:
        if item not in ("*", "/") and not (language == "ruby" and item.startswith("&")):
            found.append(_parameter(item, language, is_keyword_only))
        is_keyword_only |= language == "python" and item.startswith("*")
    for index in reversed(range(len(found) - 1)) if language in _NAME_FIRST else ():
        if not found[index].type:  # Go's `a, b int`.
            found[index] = Parameter(found[index].name, found[index + 1].type)
    return found


def _dart_optional(group: str) -> Iterator[Parameter]:
    """Those in braces are given by name."""
    for item in items_of(f"{group[1:-1]})", angles=True)[0]:
        found = _parameter(item.removeprefix("required "), "dart", group.startswith("{"))
        yield replace(found, is_optional=not item.startswith("required "))


def _parameter(item: str, language: str, is_keyword_only: bool) -> Parameter:
    if language == "elixir":  # It may be any pattern.
        pattern, default, _ = item.partition(" \\\\ ")
        return Parameter(pattern if NAME.fullmatch(pattern) else "", is_optional=bool(default))
    declared, has_default = _split_at(item, "=")[0], bool(_split_at(item, "=")[1])
    before, written = _split_at(declared, ":")
    is_rest = "..." in before or before.startswith(("*", "vararg ", "params ")) or written.startswith("...")
    takes_rest = "**" if item.startswith("**") else "*" if is_rest else ""
    names = NAME.findall(before) or [""]
    if language == "swift":  # A caller spells the label, which is the first of two names.
        name, is_rest = names[-1] if names[0] == "_" else names[0], written.endswith("...")
        return Parameter(name, without_layout(written), has_default or is_rest, names[0] != "_", "*" * is_rest)
    if language == "scala" and written.endswith("*"):
        takes_rest = "*"
    if language == "dart":
        before = re.sub(r"\b(?:this|super)\.", "", before)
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
    for match in TOKEN.finditer(text):
        if match[0] == mark and not depth:
            return text[: match.start()].strip(), text[match.end() :].strip()
        depth += (match[0] in ("(", "[", "{", "<")) - (match[0] in (")", "]", "}", ">"))
    return text.strip(), ""
