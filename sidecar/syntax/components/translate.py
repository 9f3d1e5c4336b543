"""Turns a component into TypeScript with the same lines, and as far as may be the same columns.

Scripts stay as they are. Markup becomes an array of what it evaluates: `<Price :net="sum" />` is `Price({net:[sum]}),`,
and whatever binds names, such as a loop, is an arrow function around what it holds. The last line ends in a comment
with the component's name.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from sidecar.syntax.components.names import ANY_COMPONENT, ELEMENTS, camel_case, component_name, pascal_case
from sidecar.syntax.resolver import extension_of

_NEXT = re.compile(r"<!--|</?(?=[A-Za-z>])|\{")
_TAG_NAME = re.compile(r"[^\s/<>{]*")
_ATTRIBUTE = re.compile(r"""[\s/]*+([^\s"'<>/={]*)(\s*=\s*)?""")
_BARE_VALUE = re.compile(r"[^\s>]*")
# What bears on where an expression ends. A regular expression or markup can only start where a value is due.
_IN_CODE = re.compile(
    r"(?:[(,=:?&|{\[]|=>|\breturn)\s*+(?:/(?![/*])(?:[^/\\\n]|\\.){1,200}+/|(?P<tag>)(?=<[A-Za-z>]|<!--))"
    r"""|[{}`]|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|/\*(?s:.*?)(?:\*/|\Z)"""
    r"|//.*+(?:\s*+(?P<tag_after_comment>)(?=<[A-Za-z>]))?"
)
_IN_TEMPLATE_STRING = re.compile(r"\\.|`|\$\{", re.DOTALL)
_SIBLING = re.compile(r"\s*<[A-Za-z!]")
_FRONTMATTER = re.compile(r"(?:\s|<!--.*?-->)*+---(.*?)^[ \t]*---", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"(?!\d)[\w$]+(?:\.(?!\d)[\w$]+)*")
_VOID = frozenset(
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"]
)
_SCRIPT_TYPES = frozenset({"", "module", "text/javascript", "application/javascript", "text/typescript", "ts"})
_DEEPEST = 60
_DEFAULT_IMPORT = re.compile(r"\bimport\s++([\w$]++)(?=\s*+,|\s++from\b)")

_VUE_LOOP = re.compile(r"\s*+(\S.*?)\s(?:in|of)\s", re.DOTALL)
_VUE_DIRECTIVE = re.compile(r"(v-[\w-]+|[:.@#]):?(\[[^\]]*\]|[^.]*)")
_VUE_SHORTHANDS = {":": "v-bind", ".": "v-bind", "@": "v-on", "#": "v-slot"}
_VUE_OWN = re.compile(r"v-(?:if|else|else-if|show|html|text|once|memo|cloak|pre|bind|on|slot|for|model)")
_VUE_STYLE_NAME = re.compile(r"""v-bind\(\s*['"]?([A-Za-z_$][\w$]*)""")
_SVELTE_BLOCK = re.compile(r"\s*(?:([#:@]|/(?![/*]))(else\s+if|\w+))?")
_SVELTE_BINDING = re.compile(r"\s(?:as(?!\s+const\b)|then|catch)(?![\w$])")
_SVELTE_KEY = re.compile(r"(?<=[\w$\]}])\s*+\(")
_SVELTE_CALLED = frozenset({"use", "transition", "in", "out", "animate"})
_SVELTE_STORE = re.compile(r"""(?<![\w$.'"/])\$(?!(?:state|derived|effect|props|bindable|inspect|host)\b)(\w+)""")
_DECLARED_WITH_DOLLAR = re.compile(r"\b(?:const|let|var|function)\s+\$(\w+)")


class _Attribute(NamedTuple):
    """`start` and `end` are those of its value, without quotes; they are equal if it has none."""

    name: str
    at: int
    start: int
    end: int


def translate(path: str, text: str) -> tuple[str, str]:
    """The extension whose grammar reads the result, and the result."""
    reader = _Reader(extension_of(path), text)
    code = reader.read()
    if extension_of(path) == ".svelte":
        stores = set(re.findall(r"(?<![\w$])\w+", code)).difference(_DECLARED_WITH_DOLLAR.findall(code))
        code = _SVELTE_STORE.sub(lambda found: f" {found[1]}" if found[1] in stores else found[0], code)
    return ".tsx" if reader.has_jsx else ".ts", f"{code};export {{}}//{component_name(path)}\n"


class _Reader:
    def __init__(self, extension: str, text: str) -> None:
        self._is_vue, self._is_svelte, self._is_astro = (extension == each for each in (".vue", ".svelte", ".astro"))
        self._text = text.removesuffix("\n")
        self._out: list[str] = []
        # How far the output has followed the text, and the column that each has come to.
        self._place = self._column = self._written = 0
        self._depth = 0
        self._is_quiet = False
        # Svelte's open blocks, each with the number of functions that its end closes.
        self._blocks: list[int] = []
        self._imported = frozenset(_DEFAULT_IMPORT.findall(text))
        self.has_jsx = False

    def read(self) -> str:
        start = 0
        if self._is_astro and (found := _FRONTMATTER.match(self._text)):
            self._copy(*found.span(1))
            start = found.end()
        self._put("void[", start)
        self._markup(start, is_nested=False)
        self._put("]," * sum(self._blocks) + "]", len(self._text))
        return "".join(self._out)

    def _put(self, code: str, at: int = 0) -> None:
        """Writes one line's worth of code, no earlier than the place `at` of the text."""
        if self._is_quiet:
            return
        if at > self._place:
            passed = self._text[self._place : at]
            if "\n" in passed:
                self._out.append("\n" * passed.count("\n"))
                self._column = self._written = 0
            self._column += _size(passed.rpartition("\n")[2])
            self._place = at
            code = " " * (self._column - self._written) + code
        self._out.append(code)
        self._written += _size(code)

    def _copy(self, start: int, end: int) -> None:
        if self._is_quiet or end <= start:
            return
        code = self._text[start:end]
        self._put("", start)
        if "\n" in code:
            self._column = self._written = 0
        last = code.rpartition("\n")[2]
        self._out.append(code)
        self._column, self._written, self._place = self._column + _size(last), self._written + _size(last), end

    def _item(self, start: int, end: int, opening: str = "[", closing: str = "],") -> None:
        self._put(opening, start - len(opening))
        self._copy(start, end)
        self._put(closing)

    def _bind(self, parameters: str) -> None:
        self._put(f"({' '.join(parameters.split())})=>[")

    def _find(self, ending: str, start: int) -> int:
        found = self._text.find(ending, start)
        return len(self._text) if found < 0 else found

    def _markup(self, at: int, *, is_nested: bool) -> int:
        """Gives the place where it ends. Markup that is nested in an expression ends with its last element."""
        text = self._text
        opened: list[tuple[str, int]] = []
        counts: Counter[str] = Counter()
        while found := _NEXT.search(text, at):
            at = found.end()
            if found[0] == "<!--":
                at = self._find("-->", at) + 3
            elif found[0] == "{":
                at = self._braces(at) if opened or not self._is_vue else at
            elif found[0] == "</":
                name, at = self._tag_name(at), self._find(">", at) + 1
                while counts[name]:
                    closed, functions = opened.pop()
                    counts[closed] -= 1
                    self._put("]," * functions, found.start())
                    if closed == name:
                        break
            else:
                name = self._tag_name(at)
                at, bound = self._element(name, at, is_top=not opened and not is_nested and not self._blocks)
                if bound is not None:
                    opened.append((name, bound))
                    counts[name] += 1
            if is_nested and not opened and not _SIBLING.match(text, at):
                return at
        self._put("]," * sum(functions for _, functions in opened))
        return len(text)

    def _tag_name(self, at: int) -> str:
        return self._text[at : _end_of(_TAG_NAME, self._text, at)]

    def _element(self, name: str, at: int, *, is_top: bool) -> tuple[int, int | None]:
        """Gives where to go on, and how many functions its end tag closes, or None if it needs none."""
        attributes, end = self._attributes(at + len(name))
        is_empty = self._text[end - 2 : end] == "/>" or name in _VOID
        is_block = self._is_vue and is_top
        values = {each.name: self._text[each.start : each.end] for each in attributes}
        is_foreign = values.get("lang", "html") != "html"
        is_raw = name in ("script", "style") or "is:raw" in values or "v-pre" in values
        if is_raw or (is_block and (name != "template" or is_foreign)):
            generics = [each for each in attributes if name == "script" and each.name in ("generic", "generics")]
            for each in generics:
                self._item(each.start, each.end, "function<", ">(){},")
            if not self._is_vue and not generics:
                self._tag(name, at, attributes)
            close = end if is_empty else self._find(f"</{name}", end)
            self._raw(name, values, end, close, is_top=is_top)
            return end if is_empty else self._find(">", close) + 1, None
        functions = self._tag(name, at, attributes)
        if is_empty:
            self._put("]," * functions)
        return end, None if is_empty else functions

    def _raw(self, name: str, values: dict[str, str], start: int, end: int, *, is_top: bool) -> None:
        if name == "script" and values.get("type", "") in _SCRIPT_TYPES:
            self.has_jsx |= values.get("lang") in ("jsx", "tsx")
            is_own = is_top and not self._is_astro
            self._put("];" if is_own else "()=>{", start - 5)
            if re.fullmatch(r"\.[\w./@-]+", values.get("src", "")):
                self._put(f'import "{values["src"]}";')
            last = self._text[start:end].rpartition("\n")[2]
            self._copy(start, end - len(last) + len(re.split(r"(?:^|\s)//", last)[0]))
            # A semicolon on a line of its own would count as the end of the last statement.
            self._put("}," if not is_own else ";[" if last.strip() or "\n" not in self._text[start:end] else "void[")
        elif name == "style" and self._is_vue:
            for found in _VUE_STYLE_NAME.finditer(self._text, start, end):
                self._put(f"{found[1]},", found.start(1))
        elif name == "template":
            # Pug, say. As a syntax error it makes answers say that the names in it were not seen.
            self._put("#,", start)

    def _attributes(self, at: int) -> tuple[list[_Attribute], int]:
        """With the place after the tag. A value in braces keeps them."""
        text = self._text
        found: list[_Attribute] = []
        while (head := _ATTRIBUTE.match(text, at)) and head.end() < len(text):
            start = end = at = head.end()
            if text[at] == "{" and (head[2] or not head[1]) and not self._is_vue:
                end = at = self._quietly(self._code, at + 1) + 1
            elif head[2] and text[at] in "\"'":
                start, end = at + 1, self._find(text[at], at + 1)
                while self._is_svelte and (brace := text.find("{", at, end)) >= 0:
                    at = self._quietly(self._code, brace + 1)
                    end = self._find(text[start - 1], at)
                at = end + 1
            elif head[2] and text[at] == "`" and self._is_astro:
                end = at = self._template_string(at + 1)
            elif head[2]:
                end = at = _end_of(_BARE_VALUE, text, at)
            elif not head[1]:
                if text[at] in "<>":
                    return found, at + (text[at] == ">")
                at += 1
                continue
            found.append(_Attribute(head[1], head.start(1), start, end))
        return found, len(text)

    def _tag(self, name: str, at: int, attributes: list[_Attribute]) -> int:
        """Gives the number of functions that it opens."""
        if self._is_quiet:
            return 0
        text = self._text
        callee = name
        if self._is_vue and name not in ELEMENTS and "." not in name and ("-" in name or name[:1].islower()):
            callee = camel_case(name) if camel_case(name) in self._imported else pascal_case(name)
        if name == ("component" if self._is_vue else "svelte:component"):
            callee = ANY_COMPONENT
        is_vues = self._is_vue and name not in ELEMENTS
        is_component = bool(_NAME.fullmatch(callee)) and (is_vues or callee[0].isupper() or "." in callee)
        values = [(each.name, text[each.start : each.end]) for each in attributes]
        loops = [found[1] for key, value in values if key == "v-for" and (found := _VUE_LOOP.match(value))]
        self._put("", at - 1)
        for loop in loops:
            self._bind(loop.strip().removeprefix("(").removesuffix(")"))
        if is_component:
            self._put(f"{callee}({{", at)
        for each in attributes:
            (self._vue_attribute if self._is_vue else self._attribute)(each, is_component)
        if is_component:
            self._put("}),")
        slots = [value for key, value in values if value and key.startswith(("#", "v-slot", "slot-scope"))]
        slots += [value.strip()[1:-1] or key[4:] for key, value in values if key.startswith("let:")]
        for slot in slots:
            self._bind(slot)
        return len(loops) + len(slots)

    def _key(self, name: str, at: int, is_component: bool) -> None:
        """Starts an attribute's place in an object or an array, for which an array must follow."""
        is_key = is_component and _NAME.fullmatch(name) and "." not in name
        self._put(f"{name}:" if is_key else "..." if is_component else "", at)

    def _vue_attribute(self, attribute: _Attribute, is_component: bool) -> None:
        name, at, start, end = attribute
        value = self._text[start:end]
        found = _VUE_DIRECTIVE.match(name)
        if found is None:
            self._key(camel_case(name), at, is_component)
            self._put(f"[{value}]," if name == "ref" and _NAME.fullmatch(value) else "[]," * is_component)
            return
        directive, argument = _VUE_SHORTHANDS.get(found[1], found[1]), camel_case(found[2])
        prop = {"v-bind": argument, "v-model": argument or "modelValue"}.get(directive, "")
        self._key(prop, at, is_component)
        self._put("[" + (f"{argument}," if argument.startswith("[") else ""))
        if not _VUE_OWN.fullmatch(directive):
            self._put(f"{camel_case(directive)},")
        if directive == "v-on" and argument:
            self._item(start, end, "()=>{", "}")
        elif directive == "v-for":
            self._copy(start + loop.end() if (loop := _VUE_LOOP.match(value)) else end, end)
        elif directive == "v-bind" and not value and _NAME.fullmatch(argument) and argument != "class":
            self._put(argument)
        elif directive != "v-slot":
            self._copy(start, start + len(value.rstrip().removesuffix(";")))
        self._put("],")

    def _attribute(self, attribute: _Attribute, is_component: bool) -> None:
        name, at, start, end = attribute
        text = self._text
        directive, _, argument = name.partition("|")[0].rpartition(":")
        if directive == "let":
            return
        prop = argument if directive == "bind" else name or text[start + 1 : end - 1].strip()
        self._key(prop, at, is_component)
        self._put("[")
        is_shorthand = start == end and directive in ("bind", "class", "style")
        if self._is_svelte and (directive in _SVELTE_CALLED or is_shorthand) and _NAME.fullmatch(argument):
            self._put(f"{argument},")
        if self._is_astro and text[start - 1] in "\"'":
            start = end
        elif self._is_astro and text.startswith("`", start):
            self._copy(start, end)
            start = end
        while (start := text.find("{", start, end) + 1) > 0:
            start = self._braces(start)
        self._put("],")

    def _braces(self, at: int) -> int:
        """Reads what follows an opening brace in markup, and gives the place after its end."""
        if self._is_vue:
            if not self._text.startswith("{", at):
                return at
            end = self._find("}}", at)
            self._item(at + 1, end)
            return end + 2
        if self._is_svelte and (block := _SVELTE_BLOCK.match(self._text, at)) and block[1]:
            end = self._quietly(self._code, block.end())
            self._block(block[1], block[2], block.end(), end)
            return end + 1
        self._put("[", at - 1)
        end = self._code(at)
        self._put("],")
        return end + 1

    def _block(self, sign: str, keyword: str, start: int, end: int) -> None:
        text, blocks = self._text, self._blocks
        if sign in ":/" and blocks:
            self._put("]," * blocks.pop(), start)
        if sign in "#:":
            blocks.append(0)
        parameters = None
        if keyword in ("each", "await") and (found := _SVELTE_BINDING.search(text, start, end)):
            self._item(start, found.start())
            key = _SVELTE_KEY.search(text, found.end() + 1, end)
            parameters, start = text[found.end() : key.start() if key else end], key.start() if key else end
        elif keyword in ("then", "catch"):
            parameters, start = text[start:end], end
        elif keyword == "snippet" and (bracket := text.find("(", start, end)) >= 0:
            parameters, start = text[bracket + 1 : end].rstrip().removesuffix(")"), end
        elif keyword == "const" and (equals := text.find("=", start, end)) >= 0:
            equals = max(equals, text.find("} =", start, end) + 2) if text[start:end].lstrip()[0] == "{" else equals
            self._item(equals + 1, end)
            parameters, start = text[start:equals], end
        if sign != "/" and parameters is not None and blocks:
            self._bind(parameters)
            blocks[-1] += 1
        if sign != "/":
            self._item(start, end)

    def _quietly(self, read: Callable[[int], int], at: int) -> int:
        """Only finds where it ends."""
        was_quiet, self._is_quiet = self._is_quiet, True
        end = read(at)
        self._is_quiet = was_quiet
        return end

    def _code(self, start: int) -> int:
        """Copies an expression, and gives the place of the brace that ends it. In Astro it may hold markup."""
        text, depth = self._text, 0
        at = start - (text[start - 1] == "{")
        depth -= at < start
        self._depth += 1
        end = len(text)
        while self._depth < _DEEPEST and (found := _IN_CODE.search(text, at)):
            at = found.end()
            if found[0].startswith("{"):
                depth += 1
            if found[0] == "}" and (depth := depth - 1) < 0:
                end = found.start()
                break
            if found[0] == "`":
                at = self._template_string(at)
            elif found.lastgroup and self._is_astro:
                self._copy(start, at)
                self._put("[")
                start = at = self._markup(at, is_nested=True)
                self._put("]")
        self._depth -= 1
        self._copy(start, end)
        return end

    def _template_string(self, at: int) -> int:
        while found := _IN_TEMPLATE_STRING.search(self._text, at):
            if found[0] == "`":
                return found.end()
            at = self._quietly(self._code, found.end()) + 1 if found[0] == "${" else found.end()
        return len(self._text)


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
