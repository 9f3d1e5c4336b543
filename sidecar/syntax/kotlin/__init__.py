"""Kotlin. It shares Java's resolver, so that each can import the other."""

from sidecar.syntax.java.resolver import JavaResolver
from sidecar.syntax.kotlin.definitions import LAYOUT, extract
from sidecar.syntax.kotlin.outline import judge, outline
from sidecar.syntax.kotlin.symbols import KotlinSymbols
from sidecar.syntax.kotlin.whole import whole
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

KOTLIN = Language(
    name="kotlin",
    grammars=dict.fromkeys((".kt", ".kts"), Grammar("tree_sitter_kotlin")),
    extract=extract,
    resolver=JavaResolver,
    layout=LAYOUT,
    symbols=KotlinSymbols(),
    judge=judge,
    outline=outline,
    whole=whole,
)
