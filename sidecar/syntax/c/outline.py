"""Reads C and C++ as tokens, for the outline and the syntax errors on which the grammar cannot be trusted.

Conditionals, the bodies of functions and the macros that decorate a declaration are blanked out, since the grammar
stumbles on valid code in each of them. A macro is known only by its spelling and its place.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from sidecar.syntax.language import Fault
from sidecar.syntax.parser import Source
from sidecar.syntax.tokens import Flaw, Token, partners, sure_fault

_COMMENT = r"//(?:[^\n\\]|\\\r?\n?)*+|/\*[\s\S]*?\*/"
_STRING = r'"(?:[^"\\\n]|\\\r?[\s\S])*+"' + r"|'(?:[^'\\\n]|\\\r?[\s\S])*+'"
_RAW_STRING = r'(?:u8|[uUL])?R"(?P<tag>[^\s()\\]{0,16})\([\s\S]*?(?:\)(?P=tag)"|\Z)'
_CODE = (
    rf"(?P<comment>{_COMMENT})|(?P<unclosed>/\*[\s\S]*)|(?P<literal>{_RAW_STRING}|{_STRING}"
    r"|\.?\d(?:[eEpP][+-]|'\w|[\w.])*+)|(?P<word>[\w$]+)"
    r"|(?P<mark>::|->|\+\+|--|&&|\|\||<<|\#\#|[-+*/%&|^<>=!]=|[^\s\\])"
)
_PLAIN_TOKEN = re.compile(_CODE)
_TOKEN = re.compile(
    rf"(?P<directive>(?:^|(?<=\*/))[ \t]*\#(?:{_COMMENT}|{_RAW_STRING.replace('tag', 'end')}|{_STRING}|\\\r?\n|.)*+)"
    rf"|{_CODE}",
    re.MULTILINE,
)
_DIRECTIVE = re.compile(r"\s*#\s*(\w*)\s*(.*)", re.DOTALL)
_NEVER = re.compile(r"(?:0|false)\s*(?:/[/*]|$)")

_DEPTH = {**dict.fromkeys("([{", 1), **dict.fromkeys(")]}", -1)}

_STATEMENTS = frozenset({"return", "if", "for", "while", "switch", "break", "continue", "int", "void", "char"})
MACRO = re.compile(
    r"_*[A-Z][A-Z\d_]+|_?[A-Z][A-Za-z]*_[A-Z_]{3,}|(?:DECLARE|DEFINE|IMPLEMENT)_\w+"
    r"|__(?:\w+__|attr\w*|declspec|asm|\w*call|cdecl|\w*inline|nonnull|wur|init|exit|\w*unused|packed|thread)"
)

_RECORDS = frozenset({"class", "struct", "union"})
_OPENERS = _RECORDS | {"enum", "namespace", "template", "typedef", "using"}
_QUALIFIERS = frozenset(
    {"const", "constexpr", "explicit", "extern", "friend", "inline", "static", "virtual", "volatile"}
)
_NOT_NAMES = frozenset(
    {"alignas", "char", "decltype", "double", "float", "int", "long", "noexcept", "short", "unsigned", "void", "bool"}
)
_LABELS = frozenset({"public", "protected", "private", "signals", "slots", "Q_SIGNALS", "Q_SLOTS"})
_NOT_LINE_END = re.compile(r"[^\n]+")


def tokenize(text: str, directives: bool = True) -> list[Token]:
    pattern = _TOKEN if directives else _PLAIN_TOKEN
    return [Token(match.lastgroup or "", match[0], match.start()) for match in pattern.finditer(text)]


def directive_parts(token: Token) -> tuple[str, str]:
    """A directive's keyword and what follows it."""
    match = _DIRECTIVE.match(token.text)
    return (match[1], match[2]) if match else ("", "")


@dataclass(slots=True)
class _Conditional:
    """An open `#if`: where its current branch starts among the tokens kept, and whether another may follow it."""

    start: int
    is_dead: bool
    has_branch: bool = False
    takes_more: bool = True


def readable(tokens: Sequence[Token], keep_all: bool = False) -> list[Token]:
    """The tokens outside `#if 0`. Unless `keep_all`, of branches that are not whole statements only the first stays."""
    kept: list[Token] = []
    stack: list[_Conditional] = []
    for token in tokens:
        keyword, rest = directive_parts(token) if token.kind == "directive" else ("", "")
        if keyword.startswith("if"):
            stack.append(_Conditional(len(kept), bool(_NEVER.match(rest))))
        elif stack and keyword.startswith(("el", "endif")):
            _close_branch(stack[-1], kept, keep_all)
            if keyword == "endif":
                stack.pop()
        else:
            kept.append(token)
    return kept


def _close_branch(conditional: _Conditional, kept: list[Token], keep_all: bool) -> None:
    is_whole = keep_all or _is_whole(kept[conditional.start :])
    if conditional.is_dead or (conditional.has_branch and not (conditional.takes_more and is_whole)):
        del kept[conditional.start :]
    else:
        conditional.has_branch = True
        conditional.takes_more = is_whole
    conditional.start = len(kept)
    conditional.is_dead = False


def _is_whole(branch: Sequence[Token]) -> bool:
    code = [token.text for token in code_of(branch)]
    return not code or (code[-1] in (";", "}") and sum(_DEPTH.get(text, 0) for text in code) == 0)


def code_of(tokens: Sequence[Token]) -> Iterator[Token]:
    return (token for token in tokens if token.kind not in ("comment", "directive"))


def judge(text: str, source: Source) -> Fault | None:
    """The first syntax error that no macro can explain. The grammar's own complaints are not trusted."""
    code = list(code_of(readable(tokenize(text))))
    return sure_fault(text, code, _broken_statements(code))


def _broken_statements(code: Sequence[Token]) -> Iterator[Flaw]:
    for token, following in pairwise(code):
        if token.text == "=" and following.text == ";":
            yield token, "a missing value"
        elif token.text[0].isdigit() and following.text in _STATEMENTS:
            yield token, "a missing semicolon"


@dataclass(frozen=True, slots=True)
class _Word:
    """A word in the head of a declaration, at `first` among the tokens. Its arguments, if any, end at `last`."""

    text: str
    first: int
    last: int
    is_macro: bool


def outline(text: str) -> str:
    tokens = readable(tokenize(text))
    code = list(code_of(tokens))
    dropped = {code[index].start for span in noise(code) for index in span}

    parts: list[str] = []
    position = 0
    previous = ";"
    for token in tokens:
        if token.start in dropped:
            continue
        written = token.text
        if token.kind == "directive":
            written = _bare_define(token) if previous in (";", "{", "}", ":") else ""
        elif token.kind != "comment":
            previous = token.text
        if written:
            parts += (_blank(text[position : token.start], token.kind == "comment"), written)
            position = token.end
    return "".join(parts) + _blank(text[position:], False)


def _blank(gap: str, before_comment: bool) -> str:
    """White space for what was dropped. A comment that trailed some code must not come to start its line."""
    if not gap or gap.isspace():
        return gap
    trails = before_comment and gap.rpartition("\n")[2].strip()
    return _NOT_LINE_END.sub(" ", gap) + ("/**/" if trails else "")


def _bare_define(token: Token) -> str:
    """A `#define` over the same lines with a trivial value, an `#include` of nothing, or else no text."""
    keyword, rest = directive_parts(token)
    lines = token.text.count("\n")
    if keyword == "include":
        return '#include ""' + "\n" * lines
    name = re.match(r"\w+", rest)
    if keyword != "define" or name is None:
        return ""
    has_value = any(code_of(tokenize(rest[name.end() :], directives=False)))
    return f"#define {name[0]}" + (" " + "0\\\n" * lines + "0" if has_value else "\n" * lines)


def noise(code: Sequence[Token]) -> Iterator[range]:
    """The ranges of tokens to drop."""
    closers = partners(code)
    start = index = record_end = 0
    while index < len(code):
        text = code[index].text
        is_label = text == ":" and index > 0 and code[index - 1].text in _LABELS
        if text in ("(", "["):
            yield from _inner_noise(code, index, closers)
            index = closers.get(index, index)
        elif text == "@":
            index = _objective_c_end(code, index)
            yield range(start, index + 1)
            start = index + 1
        elif is_label:
            yield from _label_noise(code, start, index)
            start = index + 1
        elif text == ";" and index < record_end and _is_macro_field(code, start, index, closers):
            yield from (range(start + 1, index - 2), range(index - 1, index))
            start = index + 1
        elif text in (";", "{", "}"):
            words = _words(code, start, index, closers)
            yield from _macro_noise(words, text)
            if text == "{" and any(word.text in _RECORDS for word in words):
                record_end = max(record_end, closers.get(index, 0))
            if text == "{" and index in closers and not _opens_scope(words):
                yield range(index + 1, closers[index])
                index = closers[index]
            start = index + 1
        index += 1
    yield from _macro_noise(_words(code, start, len(code), closers), "}")


def _is_macro_field(code: Sequence[Token], start: int, end: int, closers: dict[int, int]) -> bool:
    """As in `LIST_ENTRY(node) (link);`."""
    is_shaped = closers.get(start + 1) == end - 4 and closers.get(end - 3) == end - 1
    return is_shaped and bool(MACRO.fullmatch(code[start].text)) and code[end - 3].text == "("


def _inner_noise(code: Sequence[Token], opening: int, closers: dict[int, int]) -> Iterator[range]:
    """The convention in `(WINAPI *name)(…)`, and the macros among the parameters."""
    closing = closers.get(opening, opening)
    is_pointer = closing - opening == 4 and code[opening + 2].text == "*" and closing + 1 in closers
    if is_pointer and code[closing + 1].text == "(":
        yield range(opening + 1, opening + 2)
    index = opening + 1
    while index < closing:
        if code[index + 1].text == "(" and MACRO.fullmatch(code[index].text):
            yield range(index + 1, closers.get(index + 1, index) + 1)
            index = closers.get(index + 1, index)
        elif _decorates_parameter(code, index):
            yield range(index, index + 1)
        index += 1


def _decorates_parameter(code: Sequence[Token], index: int) -> bool:
    """As in `(IN char *name)` and `(int size UNUSED)`."""
    if not MACRO.fullmatch(code[index].text) or index < 2 or index + 2 >= len(code):
        return False
    is_first = code[index - 1].text in ("(", ",")
    near, far = (code[index + 1], code[index + 2]) if is_first else (code[index - 1], code[index - 2])
    is_parameter = near.kind == "word" and (far.kind == "word" or far.text in ("*", "&"))
    return is_parameter and (is_first or code[index + 1].text in (",", ")"))


def _objective_c_end(code: Sequence[Token], start: int) -> int:
    """A `.h` file may hold Objective-C, whose classes are passed over."""
    following = [token.text for token in code[start + 1 : start + 4]]
    is_block = following[:1] in (["interface"], ["protocol"]) and following[2:] not in ([";"], [","])
    ends = (index for index in range(start + 1, len(code)) if code[index].text == ("end" if is_block else ";"))
    return next((index for index in ends if not is_block or code[index - 1].text == "@"), len(code) - 1)


def _label_noise(code: Sequence[Token], start: int, colon: int) -> Iterator[range]:
    """Only macros stand before an access label. Of Qt's labels, the access alone is kept."""
    access = [index for index in range(start, colon) if code[index].text in ("public", "protected", "private")]
    if access:
        yield range(start, access[-1])
        yield range(access[-1] + 1, colon)
    else:
        yield range(start, colon + 1)


def _words(code: Sequence[Token], start: int, end: int, closers: dict[int, int]) -> list[_Word]:
    """The words of a head, outside brackets and before any value, bases or initialisers. `a::b` counts as `b`."""
    words: list[_Word] = []
    angles = 0
    index = start
    while index < end:
        token = code[index]
        before = code[index - 1].text if index > start else ""
        after = code[index + 1].text if index + 1 < end else ""
        last = closers.get(index + 1 if token.kind == "word" and after == "(" else index, index)
        if token.text == "operator":
            return [*words, _Word("operator", index, end, False)]
        if token.text in ("=", ":", ",") and not angles:
            break
        angles = max(0, angles + (token.text == "<") - (token.text == ">"))
        if token.kind == "word" and not angles and after != "::":
            is_macro = before not in ("::", "~") and after != "<" and bool(MACRO.fullmatch(token.text))
            words.append(_Word(token.text, index, last, is_macro))
        index = last + 1
    return words


def _function_at(words: Sequence[_Word]) -> int | None:
    calls = (index for index, word in enumerate(words) if word.last > word.first and not word.is_macro)
    return next((index for index in calls if words[index].text not in _NOT_NAMES), None)


def opens_scope(code: Sequence[Token], start: int, brace: int, closers: dict[int, int]) -> bool:
    return _opens_scope(_words(code, start, brace, closers))


def _opens_scope(words: Sequence[_Word]) -> bool:
    """Whether declarations follow the brace after this head, and not statements or values."""
    texts = [word.text for word in words if not word.is_macro]
    if "namespace" in texts or texts[-1:] == ["extern"]:
        return True
    return "enum" not in texts and _function_at(words) is None and not _RECORDS.isdisjoint(texts[-3:])


def _macro_noise(words: Sequence[_Word], ending: str) -> Iterator[range]:
    if not any(word.is_macro for word in words):
        return
    words = [word for word in words if word.text not in _QUALIFIERS]
    needed = () if ending == "}" else _needed(words, ending)
    for word in words:
        if word.is_macro and word not in needed:
            yield range(word.first, word.last + 1)
        elif word.is_macro and word is not needed[-1]:
            yield range(word.first + 1, word.last + 1)


def _needed(words: Sequence[_Word], ending: str) -> Sequence[_Word]:
    """The words that are the declaration's type and, last, its name, however much they look like macros."""
    texts = [word.text for word in words]
    function = _function_at(words)
    opener = max((index for index, text in enumerate(texts) if text in _OPENERS), default=None)
    if function is not None:
        return _typed(words[:function], words[function])
    if opener is None or texts[opener] == "template":
        return _declared(words[0 if opener is None else opener + 1 :])
    rest = [word for word in words[opener + 1 :] if word.text != "final"]
    if ending == "{" and not (len(rest) > 1 and rest[-1].last > rest[-1].first):
        return ([word for word in rest if not word.is_macro] or [word for word in rest if word.last == word.first])[-1:]
    return _declared(rest)


def _declared(words: Sequence[_Word]) -> Sequence[_Word]:
    """In `int count GUARDED_BY(lock)` the name is the last plain word, and in `API int SHA1(x)` the last of all."""
    plain = [index for index, word in enumerate(words) if not word.is_macro]
    is_named = len(plain) > 1 and words[plain[-1]].text not in _NOT_NAMES
    name = plain[-1] if is_named else len(words) - 1
    if not plain and words and words[-1].last > words[-1].first and words[0].last > words[0].first:
        return words[-1:]
    return _typed(words[:name], words[name]) if words else ()


def _typed(before: Sequence[_Word], name: _Word) -> Sequence[_Word]:
    """A name, and the macro before it if nothing else can be its type."""
    has_type = any(not word.is_macro and word.text not in _OPENERS for word in before)
    return [name] if has_type else [*before[-1:], name]
