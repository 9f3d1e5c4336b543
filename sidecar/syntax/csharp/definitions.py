"""A C# file's facts, its layout and its units.

A `using` names no file, so the names that the code mentions are facts too.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sidecar.syntax.doc_comments import doc_above, main_doc
from sidecar.syntax.facts import Facts, Import, Symbol, distinct, distinct_imports
from sidecar.syntax.layout import Layout, Part, unwrapped, verbatim
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Source, child_of_type, code_children, first_line, last_line
from sidecar.syntax.signature import signature_of
from sidecar.syntax.units import IMPORTS, MAX_NESTING

_TYPES = {f"{kind}_declaration": kind for kind in ("class", "struct", "interface", "enum", "record", "delegate")}
_KINDS = {
    **_TYPES,
    **{f"{kind}_declaration": kind for kind in ("method", "constructor", "destructor", "property", "event")},
    "operator_declaration": "method",
    "conversion_operator_declaration": "method",
    "indexer_declaration": "property",
}
_BRANCHES = ("preproc_if", "preproc_elif", "preproc_else")

# Comments, literals and declared names match too, so as to be passed over.
_MENTION = re.compile(
    r'''//.*|/\*[\s\S]*?(?:\*/|\Z)|"""[\s\S]*?(?:"""|\Z)|@\$?"(?:[^"]|"")*+"?|"(?:[^"\\\n]|\\.)*+"?'''
    r"|'(?:[^'\\\n]|\\.)*+'?|\#.*|\b(?:using|namespace)\s[\w\s.]*+[;{]"
    r"|\b(?:class|struct|interface|enum|record)\s+(?P<declared>[A-Z]\w*)"
    r"|\.(?P<called>[A-Z]\w*)(?=[(<])"
    r"|(?P<before>\bnew\s+|(?:\[|\)\s*,)\s*)?(?P<name>[A-Z]\w*+(?:\.[A-Z]\w*+)*+)"
    r"(?=(?P<after>\s*(?:\(|=(?![=>])|\{\s*(?:get|set|init)\b))?)|\.?\w+"
)
_EXTENSION_METHOD = re.compile(r"\(\s*(?:\[[^\]]*\]\s*)*this\s")

_masked = masking(
    # What is assigned through a pointer or a reference: `*(int*)address = 1` and `Unsafe.Add(ref start, 1) = 2`.
    (r"(?m)^[ \t]*+(\*\([\w()*+ .]+|[\w.<>]+\(ref [^=;\n]*\) |\([^=;?\n]*\? ref [^=;\n]*\) )(?==[^=])", "_"),
    (r"(?m)(?:^|[{;])[ \t]*+(\*\([\w +]+\) |\*\w+\+\+ )(?=[-+|&^]?=[^=])", "_"),
    # `return *((int*)address)`.
    (r"(?:[=(,]|\breturn) ?(\*)(?=\()|\(\w+\)(\*)(?=\(\w+\*\))", ""),
    # `cart?.Total = 1`.
    (r"\?(?=[.\[][\w.?\[\]]{1,120}+ *(?:[-+*/|&]|\?\?)?=[^=>])", ""),
    (r"\ballows ref struct\b", "struct"),
    # `extension(string text) { … }`.
    (r"\b(extension)(?=(?:<[^<>()]*>)?\([^(){};]*\)\s*(?:\{|where\b))", "class   _"),
    # Contextual keywords as names.
    (r"\b(?=(?:async|await|partial|required|scoped|file|record|when|from)(?:[:;,).]| [=!?&|]))(\w)", "_"),
    # `operator +=`, a partial constructor, `using unsafe`, `[.. items]`, and a lambda's `(out value) =>`.
    (r"\boperator (?:checked )?[-+*/%&|^<>]+(=)(?<![<>]=)|\b(partial) \w+\(|\busing (unsafe)\b", ""),
    (r"[\[,]\s*(\.\.)(?=\s*[\w(\[])|[(,] ?(out|ref|in|scoped)(?= \w+(?:, [\w ]+)*\) =>)", ""),
    # A verbatim string that starts or ends with a quote, which the grammar takes for a raw one.
    (r"""(?:\$@|@\$?)"("")""", "__"),
    (r"""(?:\$@|@\$)"[^\n]{0,500}?("")"(?!")""", "__"),
    # `wide ? [1] : []`.
    (r" \? (\[[^\[\]\n]*\])(?= :)", "_"),
)
_DIRECTIVE = re.compile(r"\s*#\s*(if|elif|else|endif|pragma|region|endregion|nullable|:)\s*(false\b)?")

_STRINGS = ("string_literal", "verbatim_string_literal", "raw_string_literal", "interpolated_string_expression")


def extract(source: Source, name: str) -> Facts:
    symbols: list[Symbol] = []
    usings: list[Node] = []
    declares: list[str] = []
    partial: set[str] = set()
    for namespace, siblings, index in _declarations(source, source.root, "", 0):
        node = siblings[index]
        if node.type == "using_directive":
            usings.append(node)
        elif node.type in _TYPES:
            symbols.append(_symbol(source, siblings, index, "internal", 0))
            offered = [symbols[-1].name, *_extension_methods(source, node)] if symbols[-1].exported else []
            declares += [f"{namespace}:{each}" for each in offered]
            partial.update([symbols[-1].name] if "partial" in _modifiers(source, node) else [])

    return Facts(
        doc=main_doc(source, symbols, name),
        package=declares[0].partition(":")[0] if declares else "",
        symbols=distinct(symbols),
        imports=distinct_imports(_import(source, node) for node in usings),
        uses=tuple(sorted(_uses(source) | partial)),
        modules=distinct_imports(_import(source, node) for node in usings if child_of_type(node, "global")),
        declares=tuple(dict.fromkeys(declares)),
    )


def _declarations(source: Source, body: Node, namespace: str, depth: int) -> Iterator[tuple[str, list[Node], int]]:
    """Each node in the body, through `#if` and namespaces, as its namespace, its siblings and its place among them."""
    siblings = body.named_children
    for index, node in enumerate(siblings):
        if node.type.endswith("namespace_declaration"):
            inner = ".".join(filter(None, (namespace, "".join(source.field(node, "name").split()))))
            block = node.child_by_field_name("body")
            if block is None:
                namespace = inner
            elif depth < MAX_NESTING:
                yield from _declarations(source, block, inner, depth + 1)
        elif node.type in (*_BRANCHES, "ERROR") and depth < MAX_NESTING:
            yield from _declarations(source, node, namespace, depth + 1)
        else:
            yield namespace, siblings, index


def _members(source: Source, node: Node) -> Iterator[tuple[list[Node], int]]:
    body = node.child_by_field_name("body") if node.type in _TYPES else None
    for _, siblings, index in _declarations(source, body, "", 0) if body else ():
        if siblings[index].type in _KINDS:
            yield siblings, index


def _symbol(source: Source, siblings: list[Node], index: int, default: str, depth: int) -> Symbol:
    """`default` is the access of a declaration that names none."""
    node = siblings[index]
    kind = _KINDS[node.type]
    inner = "public" if kind == "interface" else "private"
    places = _members(source, node) if depth < 2 else ()
    members = distinct(_symbol(source, *place, inner, depth + 1) for place in places)
    access = _modifiers(source, node) & {"public", "internal", "protected", "private", "file"} or {default}
    is_open = not access.isdisjoint(("public", "internal"))
    doc = doc_above(source, siblings, index)
    signature = signature_of(
        source, node, child_of_type(node, "constructor_initializer", "accessor_list", "arrow_expression_clause")
    )
    return Symbol(
        declared_name(source, node), kind, first_line(node), last_line(node), doc, is_open, members, signature
    )


def declared_name(source: Source, node: Node) -> str:
    if node.type == "indexer_declaration":
        return "this[]"
    if node.type.endswith("operator_declaration"):
        return f"operator {source.field(node, 'operator') or source.field(node, 'type')}"
    return ("~" if node.type == "destructor_declaration" else "") + source.field(node, "name")


def _modifiers(source: Source, node: Node) -> set[str]:
    return {source.text(child) for child in node.children if child.type == "modifier"}


def _extension_methods(source: Source, node: Node) -> Iterator[str]:
    """Their names, each after a dot, as they are in `uses`."""
    for siblings, index in _members(source, node) if "static" in _modifiers(source, node) else ():
        if _EXTENSION_METHOD.match(source.field(siblings[index], "parameters")):
            yield "." + source.field(siblings[index], "name")


def _import(source: Source, node: Node) -> Import:
    """An alias and a static import name a type or a namespace in full, and open nothing."""
    target = "".join(source.text(next(reversed(code_children(node)), None)).split())
    kind = "alias" if child_of_type(node, "=") else "static" if child_of_type(node, "static") else ""
    return Import(target.removeprefix("global::").partition("<")[0], kind=kind)


def _uses(source: Source) -> set[str]:
    """The dotted names that may be types, and the methods called, each after a dot."""
    declared: set[str] = set()
    names: set[str] = set()
    for match in _MENTION.finditer(source.text(source.root)):
        name, before, after = match["name"], match["before"] or "", match["after"] or ""
        if match["declared"]:
            declared.add(match["declared"])
        elif match["called"]:
            names.add("." + match["called"])
        elif name and before and not before.startswith("new"):
            names.update((name, f"{name}Attribute"))
        elif name and after and not before:
            owner, _, member = name.rpartition(".")
            names.update([owner, f".{member}"] if owner and after.endswith("(") else [owner])
        elif name:
            names.add(name)
    return {name for name in names if len(name) > 1 and name.partition(".")[0] not in declared}


def mend(text: str) -> str:
    """Masks the valid C# that the grammar rejects."""
    return one_branch(_masked(text))


def one_branch(text: str) -> str:
    """Keeps one branch of each `#if`, which the grammar knows only around whole statements and members."""
    lines: list[str] = []
    states: list[str] = []
    for line in text.split("\n"):
        directive, blank = _DIRECTIVE.match(line), " " * len(line.encode(errors="replace"))
        if directive is None:
            lines.append(line if all(state == "taken" for state in states) else blank)
            continue
        lines.append(blank)
        if directive[1] == "if":
            states.append("waiting" if directive[2] else "taken")
        elif states and directive[1] in ("elif", "else"):
            states[-1] = "taken" if states[-1] == "waiting" else "over"
        elif states and directive[1] == "endif":
            states.pop()
    return "\n".join(lines)


def _part(source: Source, node: Node) -> Part:
    if node.type in ("using_directive", "file_scoped_namespace_declaration"):
        return Part(IMPORTS)
    if node.type == "namespace_declaration":
        return Part("", node.child_by_field_name("body"))
    if node.type in _BRANCHES:
        return Part("", node)
    if node.type in _KINDS:
        return Part(declared_name(source, node), node.child_by_field_name("body") if node.type in _TYPES else None)
    return Part()


LAYOUT = Layout(
    part=_part,
    rewrites={
        **dict.fromkeys((*_STRINGS, "character_literal"), verbatim),
        "parenthesized_expression": unwrapped,
        "preproc_arg": lambda source, node: [source.text(node).rstrip()],
    },
    sorts_imports=True,
)
