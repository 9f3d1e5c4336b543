"""Java."""

from sidecar.syntax.java.definitions import LAYOUT, extract
from sidecar.syntax.java.resolver import JavaResolver
from sidecar.syntax.java.symbols import JavaSymbols
from sidecar.syntax.language import Language
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Grammar

_MEND = masking(
    (r"\bimport\s+module\s+[\w.]+\s*;", ""),
    # A constructor's call of another, after other statements.
    (r"[;}](?:\s++|//.*){0,40}+(?:(s)uper|(t)his)\(", "_"),
    # Patterns: `case final Circle c`, `case Circle _, Square _` and `case Shape.Circle(var radius)`.
    (r"\bcase\s+(final)\s", ""),
    (r"\bcase\s+((?:[\w.]+ _,\s*)+)", ""),
    (r"\b(?:case|instanceof)\s+((?:\w+\.)+)[A-Z]\w*\(", ""),
    # `String @Nullable ... names`.
    (r"@[\w.]+(?=\s*\.\.\.)", ""),
)

JAVA = Language(
    "java", {".java": Grammar("tree_sitter_java")}, extract, JavaResolver, LAYOUT, JavaSymbols(), mend=_MEND
)
