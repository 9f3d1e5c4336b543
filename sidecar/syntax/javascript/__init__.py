"""JavaScript and TypeScript, which share their rules and import each other."""

from dataclasses import replace

from sidecar.syntax.javascript.fingerprint import LAYOUT
from sidecar.syntax.javascript.masks import mend_flow, mend_javascript, mend_typescript
from sidecar.syntax.javascript.modules import extract
from sidecar.syntax.javascript.resolver import JavaScriptResolver
from sidecar.syntax.javascript.symbols import JavaScriptSymbols
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

JAVASCRIPT = Language(
    name="javascript",
    grammars=dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), Grammar("tree_sitter_javascript", steady=True)),
    extract=extract,
    resolver=JavaScriptResolver,
    layout=LAYOUT,
    symbols=JavaScriptSymbols(is_typed=False),
    mend=mend_javascript,
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    symbols=JavaScriptSymbols(is_typed=True),
    mend=mend_typescript,
    grammars={
        **dict.fromkeys((".ts", ".mts", ".cts"), Grammar("tree_sitter_typescript", "language_typescript", steady=True)),
        ".tsx": Grammar("tree_sitter_typescript", "language_tsx", steady=True),
    },
)

# JavaScript with the types of Flow, which are nearly those of TypeScript.
FLOW = replace(TYPESCRIPT, name="javascript", mend=mend_flow)
