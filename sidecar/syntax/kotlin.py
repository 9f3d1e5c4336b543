"""Kotlin: a file's facts, its layout and units, and the outline of it that the grammar is given.

The facts include the types and functions that a file names without importing them. It shares Java's resolver, so that
each can import the other.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol, distinct, distinct_imports
from sidecar.syntax.java import JavaResolver, dotted_import
from sidecar.syntax.language import Fault, Language
from sidecar.syntax.layout import Layout, Part, contents, framed, unwrapped, verbatim
from sidecar.syntax.parser import Grammar, Source, child_of_type, first_line, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.tokens import Token, partners, sure_fault
from sidecar.syntax.units import IMPORTS

_KINDS = {
    "class_declaration": "class",
    "object_declaration": "object",
    "function_declaration": "function",
    "property_declaration": "property",
    "secondary_constructor": "constructor",
    "type_alias": "type",
}

# Comments, literals and declared names match too, so as to be passed over.
_MENTION = re.compile(
    r'''//.*|/\*[\s\S]*?(?:\*/|\Z)|"""[\s\S]*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`\n]*`'''
    r"|\bimport\s[\w.*`]*(?:[ \t]+as[ \t]+(?P<alias>\w+))?|\bpackage\s[\w.]*"
    r"|\b(?:class|interface|object|typealias|fun|val|var)[ \t]+(?P<declared>\w++)(?![.?]|<[^(){}=\n]*>\??\.)"
    r"|(?P<qualified>(?:[a-z]\w*+\.){2,}+[A-Z]\w*)|(?P<used>[A-Z]\w*|\.?[a-z]\w*+(?=\(| ?\{|<\w))|\.?\w+"
)
_KEYWORDS = frozenset(
    {"catch", "constructor", "do", "else", "finally", "get", "init", "object", "super", "this", "try"}
)
_JVM_NAME = re.compile(r'@file:\s*JvmName\("(\w+)"\)')

_SEPARATED = ("block", "lambda_literal", "class_body", "import", "package_header", "when_entry", "property_declaration")

_TOKEN = re.compile(
    r"""(?P<comment>//.*|\A\#!.*|/\*)|(?P<literal>\$*"(?:"")?|'(?:[^'\\\n]|\\.)++')"""
    r"|(?P<word>\w+|`[^`\n]+`)|(?P<mark>::|->|\+\+|--|&&|\|\||[=!<>]=|\S)"
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_STRING_STOPS = {'"': re.compile(r'\\.|"|\$+\{|\n'), '"""': re.compile(r'"{3,}|\$+\{')}

_TYPES = ("class", "interface", "object")
_MEMBERS = ("fun", "val", "var", "init", "typealias", "=", "}")
_BEFORE_CONSTRUCTOR = ("public", "protected", "private", "internal", "actual", "@")

# The start and end of some text, and what takes its place.
_Edit = tuple[int, int, str]


def _extract(source: Source, name: str) -> Facts:
    siblings = _recovered(source.root)
    lines = (node for node in siblings if node.type == "import")
    imports = [dotted_import(_dotted(source, node), child_of_type(node, "*") is not None) for node in lines]
    clause = child_of_type(source.root, "package_header")
    symbols = distinct(_symbols(source, siblings, 0))

    matches = list(_MENTION.finditer(source.written))
    known = {match["declared"] or match["alias"] for match in matches}.union(*(entry.names for entry in imports))
    for package, _, simple in (match["qualified"].rpartition(".") for match in matches if match["qualified"]):
        imports.append(Import(package, (simple,)))
    uses = {used for match in matches if (used := match["used"]) and used.lstrip(".") not in known}

    return Facts(
        doc=main_doc(source, symbols, name),
        package=_dotted(source, clause) if clause else "",
        symbols=symbols,
        imports=distinct_imports(imports),
        uses=tuple(sorted(used for used in uses - _KEYWORDS if len(used) > 1)),
        declares=tuple(dict.fromkeys(_other_names(source, siblings, name))),
    )


def _declared_name(source: Source, node: Node) -> str:
    if node.type == "secondary_constructor":
        return "constructor"
    holder = child_of_type(node, "variable_declaration") or node
    return source.text(holder.child_by_field_name("name") or child_of_type(holder, "identifier")).strip("`")


def _body_of(node: Node) -> Node | None:
    return child_of_type(node, "class_body", "enum_class_body")


def _recovered(parent: Node) -> list[Node]:
    """The named children, with whatever the parser made out inside an error."""
    return [each for child in parent.named_children for each in (child.named_children if child.is_error else [child])]


def _symbols(source: Source, siblings: Sequence[Node], depth: int) -> Iterator[Symbol]:
    """The members of a companion object count as those of its class."""
    for index, node in enumerate(siblings):
        if node.type not in _KINDS and node.type != "companion_object":
            continue
        body = _body_of(node) if depth < 3 else None
        members = distinct(_symbols(source, _recovered(body), depth + 1)) if body else ()
        if node.type == "companion_object":
            yield from members
            continue
        words = _modifiers(source, node)
        doc = doc_above(source, siblings, index)
        is_open = words.isdisjoint(("private", "protected"))
        kind = _kind(node, words, depth)
        signature = signature_of(
            source, node, _body_of(node) or child_of_type(node, "function_body", "block", "getter")
        )
        lines = first_line(node), last_line(node)
        yield Symbol(_declared_name(source, node), kind, *lines, doc, is_open, members, signature)


def _modifiers(source: Source, node: Node) -> set[str]:
    modifiers = child_of_type(node, "modifiers")
    return {source.text(child) for child in modifiers.children} if modifiers else set()


def _kind(node: Node, words: set[str], depth: int) -> str:
    if child_of_type(node, "interface"):
        return "interface"
    if node.type == "function_declaration" and depth:
        return "method"
    marked = {"enum": "enum", "annotation": "annotation", "const": "constant"}
    return next((kind for word, kind in marked.items() if word in words), _KINDS[node.type])


def _other_names(source: Source, siblings: Sequence[Node], file_name: str) -> Iterator[str]:
    """Each extension function after a dot, as it is in `uses`, and the class in which Java finds top-level members."""
    given = _JVM_NAME.search(source.written)
    facade = given[1] if given else f"{file_name[:1].upper()}{file_name.partition('.')[0][1:]}Kt"
    for node in siblings:
        if node.type in ("function_declaration", "property_declaration") and "private" not in _modifiers(source, node):
            yield facade
            if child_of_type(node, "."):
                yield "." + _declared_name(source, node)


def _dotted(source: Source, declaration: Node) -> str:
    return "".join(source.text(child_of_type(declaration, "qualified_identifier")).split()).replace("`", "")


def _part(source: Source, node: Node) -> Part:
    if node.type in ("package_header", "import"):
        return Part(IMPORTS)
    if node.type == "companion_object":
        return Part("", _body_of(node))
    return Part(_declared_name(source, node), _body_of(node)) if node.type in _KINDS else Part()


def _without_semicolons(source: Source, node: Node) -> Sequence[Node | str]:
    """The grammar gives most of them no node."""
    parts = contents(source, node)
    return framed(node, [part for part in parts if (part if isinstance(part, str) else part.type) != ";"])


def _across_lines(source: Source, node: Node) -> Sequence[Node | str] | None:
    """A sign or a bracket that starts a line starts a statement, though the grammar reads on."""
    first, second, *_ = [*node.children, node]
    if first_line(second) > last_line(first) and source.data.startswith((b"+", b"-", b"(", b"["), second.start_byte):
        return ["line end", *framed(node, contents(source, node))]
    return None


_LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys(("string_literal", "multiline_string_literal", "character_literal"), verbatim),
        **dict.fromkeys(_SEPARATED, _without_semicolons),
        **dict.fromkeys(("binary_expression", "call_expression", "index_expression"), _across_lines),
        "parenthesized_expression": unwrapped,
    },
    sorts_imports=True,
)


def _code_tokens(text: str) -> list[Token]:
    """The tokens without comments. A string is one token, with all its templates."""
    tokens = []
    position = 0
    while match := _TOKEN.search(text, position):
        end = _end_of(text, match)
        position = end or len(text)
        kind = (match.lastgroup or "") if end else "unclosed"
        if kind != "comment":
            tokens.append(Token(kind, text[match.start() : position], match.start()))
    return tokens


def _judge(text: str, source: Source) -> Fault | None:
    """The first syntax error that the tokens show. The grammar's complaints are not trusted."""
    code = _code_tokens(text)
    pairs = pairwise(code)
    flaws = ((token, "a missing value") for token, after in pairs if token.text == "=" and after.text in ";,)}")
    return sure_fault(text, code, flaws)


def _end_of(text: str, match: re.Match[str]) -> int | None:
    if match[0] == "/*":
        return _comment_end(text, match.start())
    return _string_end(text, match) if match[0].endswith('"') and match.lastgroup == "literal" else match.end()


def _comment_end(text: str, start: int) -> int | None:
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return None


def _string_end(text: str, opening: re.Match[str]) -> int | None:
    """Follows strings within templates within strings. `opened` holds each opening quote or brace."""
    opened = [opening[0]]
    position = opening.end()
    while opened:
        in_code = opened[-1] == "{"
        match = (_TOKEN if in_code else _STRING_STOPS[opened[-1].lstrip("$")]).search(text, position)
        if match is None or match[0] == "\n":
            return None
        position = match.end()
        found = match[0]
        if in_code and found == "/*":
            position = _comment_end(text, match.start()) or len(text)
        elif in_code and (found == "{" or (match.lastgroup == "literal" and found.endswith('"'))):
            opened.append(found)
        elif found == "}" or (not in_code and found.startswith('"')):
            opened.pop()
        elif not in_code and found.count("$", 0, -1) >= max(1, opened[-1].count("$")):
            opened.append("{")
    return position


def _outline(text: str) -> str:
    """Reduces Kotlin to the declarations that the grammar can read. Every line keeps its number.

    The grammar lacks recent syntax inside functions, takes some annotated classes for expressions, and wants a line
    end before a class's closing brace and none before its constructor.
    """
    parts: list[str] = []
    position = 0
    for start, end, replacement in _Outliner(text).edits():
        parts += (text[position:start], replacement, "\n" * (text.count("\n", start, end) - replacement.count("\n")))
        position = end
    return "".join(parts) + text[position:]


class _Outliner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._code: Sequence[Token] = _code_tokens(text)
        self._closers = partners(self._code)

    def edits(self) -> Iterator[_Edit]:
        """The edits in order. `in_head` says that the next brace outside parentheses opens a type's body."""
        in_head = False
        nested_until = index = 0
        while index < len(self._code):
            token = self._code[index]
            is_outer = index >= nested_until
            last, replacement = self._rewrite(index, in_head and is_outer, is_outer)
            if replacement is not None:
                yield token.start, self._code[last].end, replacement
            if is_outer and token.text == "(":
                nested_until = self._closers.get(index, index)
            elif is_outer and token.text in (*_TYPES, *_MEMBERS, "{"):
                in_head = token.text in _TYPES and self._at(index - 1) != "::"
            if replacement and replacement.endswith("("):
                nested_until = self._closers.get(last, last)
            index = last + 1

    def _rewrite(self, index: int, in_head: bool, is_outer: bool) -> tuple[int, str | None]:
        """The last token that goes with this one, and their replacement if they need one."""
        token = self._code[index]
        if token.text == "{" and not in_head and index in self._closers:
            last = self._closers[index]
            return last, "{" + "\n" * self._text.count("\n", token.start, self._code[last].start) + "}"
        if token.text == "@" and not self._text[token.start - 1 : token.start].isalnum():
            is_modifier = is_outer and self._at(index + 1) != "file" and self._at(index - 1) not in (":", ",", "=", "<")
            return self._annotation_end(index), " public " if is_modifier else " "
        if token.text == "context" and self._at(index + 1) == "(" and self._starts_line(index) and is_outer:
            return self._closers.get(index + 1, index), "public "
        if in_head and (opening := self._constructor_after(index)):
            return opening, f"{token.text}("
        if token.text == ":" and self._at(index + 1) == "Unit" and self._at(index + 2) in ("=", "{"):
            return index + 1, ""
        return index, self._respelled(index)

    def _respelled(self, index: int) -> str | None:
        token = self._code[index]
        before = self._at(index - 1)
        if token.text == "}" and before not in ("{", ";") and not self._starts_line(index):
            return ";}"
        if token.text == "dynamic" and before not in ("val", "var", "fun", "."):
            return "anything"
        if token.kind == "literal" and "$" in token.text:
            return '"""' + "\n" * token.text.count("\n") + '"""'
        return None

    def _annotation_end(self, index: int) -> int:
        last = min(index + 1, len(self._code) - 1)
        while self._at(last + 1) in (".", ":") and self._at(last + 2):
            last += 2
        if self._at(last + 1) == "(" and self._code[last + 1].start == self._code[last].end:
            last += 1
        return self._closers.get(last, last)

    def _constructor_after(self, index: int) -> int | None:
        """The parenthesis of a primary constructor that follows this token, which ends a class's name."""
        if self._at(index - 1) != "class" and self._at(index) != ">":
            return None
        index += 1
        while self._at(index) in _BEFORE_CONSTRUCTOR:
            index = 1 + (self._annotation_end(index) if self._at(index) == "@" else index)
        return index + 1 if self._at(index) == "constructor" and self._at(index + 1) == "(" else None

    def _at(self, index: int) -> str:
        return self._code[index].text if 0 <= index < len(self._code) else ""

    def _starts_line(self, index: int) -> bool:
        return index == 0 or "\n" in self._text[self._code[index - 1].end : self._code[index].start]


KOTLIN = Language(
    name="kotlin",
    grammars=dict.fromkeys((".kt", ".kts"), Grammar("tree_sitter_kotlin")),
    extract=_extract,
    resolver=JavaResolver,
    layout=_LAYOUT,
    judge=_judge,
    outline=_outline,
)
