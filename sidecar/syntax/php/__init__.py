"""PHP."""

from sidecar.syntax.language import Language, rewriting
from sidecar.syntax.parser import Grammar
from sidecar.syntax.php.definitions import extract
from sidecar.syntax.php.fingerprint import LAYOUT
from sidecar.syntax.php.resolver import PhpResolver
from sidecar.syntax.php.symbols import PhpSymbols

# The grammar lacks `Cart::{$name}` and `clone($cart, […])`.
_MEND = rewriting((r"::\{(\$\w+)\}", r"::\1"), (r"\bclone\(", "_clone("))

PHP = Language(
    "php",
    dict.fromkeys((".php", ".phtml"), Grammar("tree_sitter_php", "language_php")),
    extract,
    PhpResolver,
    LAYOUT,
    PhpSymbols(),
    mend=_MEND,
)
