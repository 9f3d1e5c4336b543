"""JavaScript and TypeScript, which share their rules and import each other."""

from dataclasses import replace

from sidecar.syntax.javascript.exports import extract
from sidecar.syntax.javascript.fingerprint import LAYOUT
from sidecar.syntax.javascript.grammar_fixes import mend_javascript, mend_typescript
from sidecar.syntax.javascript.resolver import JavaScriptResolver
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

JAVASCRIPT = Language(
    name="javascript",
    grammars=dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), Grammar("tree_sitter_javascript", steady=True)),
    extract=extract,
    resolver=JavaScriptResolver,
    layout=LAYOUT,
    mend=mend_javascript,
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    mend=mend_typescript,
    grammars={
        **dict.fromkeys((".ts", ".mts", ".cts"), Grammar("tree_sitter_typescript", "language_typescript", steady=True)),
        ".tsx": Grammar("tree_sitter_typescript", "language_tsx", steady=True),
    },
)
