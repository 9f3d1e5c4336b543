"""PHP."""

from sidecar.syntax.language import Language
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Grammar
from sidecar.syntax.php.definitions import extract
from sidecar.syntax.php.fingerprint import LAYOUT
from sidecar.syntax.php.resolver import PhpResolver
from sidecar.syntax.php.symbols import PhpSymbols

_MEND = masking(
    # `Cart::{$name}`, `clone($cart, […])` and `(void) save()`.
    (r"::(\{\$[^{}\n]+\})", "_"),
    (r"\b(c)lone\(", "_"),
    (r"\(void\)", ""),
    # `public private(set)` and `final` on a promoted property.
    (r"[(,]\s*(final) |\b(?:public|protected) (\w+\(set\))|\b(?:protected|private)(\(set\))", ""),
    # Keywords as names, and a comma at the end of a group of imports.
    (r"(?i)\b(?:class|function) (r)eadonly\b|\b(n)ull(?=\\)|\bconst (v)oid\b|\$\w+\[(c)lass\]", "_"),
    (r"\\\{[^{};]*(,)\s*\}", ""),
    (r"(?s)\b__halt_compiler\(\);(.+)", ""),
)

PHP = Language(
    "php",
    dict.fromkeys((".php", ".phtml"), Grammar("tree_sitter_php", "language_php")),
    extract,
    PhpResolver,
    LAYOUT,
    PhpSymbols(),
    mend=_MEND,
)
