"""Kotlin. It shares Java's resolver, so that each can import the other."""

from sidecar.syntax.java import JavaResolver
from sidecar.syntax.kotlin.definitions import extract
from sidecar.syntax.kotlin.fingerprint import LAYOUT
from sidecar.syntax.kotlin.lexer import judge
from sidecar.syntax.kotlin.outline import outline
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

KOTLIN = Language(
    name="kotlin",
    grammars=dict.fromkeys((".kt", ".kts"), Grammar("tree_sitter_kotlin")),
    extract=extract,
    resolver=JavaResolver,
    layout=LAYOUT,
    judge=judge,
    outline=outline,
)
