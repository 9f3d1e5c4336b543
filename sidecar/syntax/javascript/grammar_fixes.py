"""Valid JavaScript and TypeScript that the grammars reject, rewritten into what they accept. No name or line moves."""

from sidecar.syntax.language import rewriting

# `export … from "…" with { type: "json" }`, and the older `assert`.
_ATTRIBUTES = (r"""(\bfrom[ \t]*["'][^"'\n]+["'])[ \t]*(?:with|assert)[ \t]*\{[^{}\n]*\}""", r"\1")

mend_javascript = rewriting(_ATTRIBUTES)

mend_typescript = rewriting(
    _ATTRIBUTES,
    # Variance: `interface Box<in out T>`.
    (r"((?:[<,]|\*/)\s*)(?:(?:in|out)[ \t]+)+(?=[A-Z_$])", r"\1"),
    # `export type * from "…"`.
    (r"\bexport[ \t]+type[ \t]+\*", "export *"),
    # `original<typeof import("…")>()`.
    (r"<typeof (import\([^()\n]*\))>\(\)", r"(\1)"),
    # `import("…").Item[]`.
    (r"(\bimport\([^()\n]*\)[\w$.]+)(?:\[\])+", r"\1"),
    # styled.div<{ wide: boolean }>`…`
    (r"\}>(?=`)", "}>()"),
)
