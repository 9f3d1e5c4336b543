"""Java."""

from sidecar.syntax.java.definitions import LAYOUT, extract
from sidecar.syntax.java.resolver import JavaResolver
from sidecar.syntax.java.symbols import JavaSymbols
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

JAVA = Language("java", {".java": Grammar("tree_sitter_java")}, extract, JavaResolver, LAYOUT, JavaSymbols())
