"""Java."""

from sidecar.syntax.java.definitions import extract
from sidecar.syntax.java.fingerprint import LAYOUT
from sidecar.syntax.java.resolver import JavaResolver
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

JAVA = Language("java", {".java": Grammar("tree_sitter_java")}, extract, JavaResolver, LAYOUT)
