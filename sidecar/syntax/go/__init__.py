"""Go."""

from sidecar.syntax.go.definitions import extract
from sidecar.syntax.go.fingerprint import LAYOUT
from sidecar.syntax.go.resolver import GoResolver
from sidecar.syntax.go.symbols import GoSymbols
from sidecar.syntax.language import Language
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Grammar

_MEND = masking(
    # `new(42)`, and `new` or `make` as the name of something else.
    (r"\b(n)ew\(|\b(m)ake\((?![\w.]*\[|chan\b|<-)", "_"),
    # `const (A = 1; B = 2)` on one line.
    (r"\b(?:const|var|type) (\()(?:[^();\n]|\([^()\n]*\)){1,300}+(\))", ""),
    (r"\b(?:const|var) \([^\n]{0,300};[^;=\n]{0,80}?( ?=[^;\n]{1,200})\)", "=0;"),
    (r"\bconst \([^\n]{0,300}(; \w+)\)", ";"),
    # A method's own type parameters.
    (r"(?m)^func \([^()\n]*\) \w+(\[[^()\n]*\])\(", ""),
)

GO = Language(
    "go", {".go": Grammar("tree_sitter_go", steady=True)}, extract, GoResolver, LAYOUT, GoSymbols(), mend=_MEND
)
