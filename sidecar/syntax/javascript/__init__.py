"""JavaScript and TypeScript, which share their rules and import each other."""

from dataclasses import replace

from sidecar.syntax.javascript.fingerprint import LAYOUT
from sidecar.syntax.javascript.modules import extract
from sidecar.syntax.javascript.resolver import JavaScriptResolver
from sidecar.syntax.javascript.symbols import JavaScriptSymbols
from sidecar.syntax.language import Language, rewriting
from sidecar.syntax.parser import Grammar

# Valid code that the grammars reject is rewritten into what they accept. No name or line moves.

# `export … from "…" with { type: "json" }`, and the older `assert`.
_ATTRIBUTES = (r"""(\bfrom[ \t]*["'][^"'\n]+["'])[ \t]*(?:with|assert)[ \t]*\{[^{}\n]*\}""", r"\1")

_mend_javascript = rewriting(_ATTRIBUTES)

_mend_typescript = rewriting(
    _ATTRIBUTES,
    # Variance: `interface Box<in out T>`.
    (r"((?:[<,]|\*/)\s*)(?:(?:in|out)[ \t]+)+(?=[A-Z_$])", r"\1"),
    # `export type * from "…"`.
    (r"\bexport[ \t]+type[ \t]+\*", "export *"),
    # `original<typeof import("…")>()`.
    (r"<typeof (import\([^()\n]*\))>\(\)", r"(\1)"),
    # `import("…").Item[]`.
    (r"(\bimport\([^()\n]*\)[\w$.]+)(?:\[\])+", r"\1"),
    # A generic call signature that follows another member with no semicolon between them.
    (
        r"((?:[\w)\]}]|(?<!=)>)(?:\s*+(?://[^\n]{0,300}+|/\*(?:[^*/]|\*(?!/)|/(?!\*))*+\*/)){0,20}+\s*\n[ \t]*)[ \t]"
        r"(?=<(?:\s*\n|(?:const )?[A-Z]\w*(?: extends| =|,|>\()))",
        r"\1;",
    ),
    # styled.div<{ wide: boolean }>`…`
    (r"\}>(?=`)", "}>()"),
)


JAVASCRIPT = Language(
    name="javascript",
    grammars=dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), Grammar("tree_sitter_javascript", steady=True)),
    extract=extract,
    resolver=JavaScriptResolver,
    layout=LAYOUT,
    symbols=JavaScriptSymbols(is_typed=False),
    mend=_mend_javascript,
)

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    symbols=JavaScriptSymbols(is_typed=True),
    mend=_mend_typescript,
    grammars={
        **dict.fromkeys((".ts", ".mts", ".cts"), Grammar("tree_sitter_typescript", "language_typescript", steady=True)),
        ".tsx": Grammar("tree_sitter_typescript", "language_tsx", steady=True),
    },
)
