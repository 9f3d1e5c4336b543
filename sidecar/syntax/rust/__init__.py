"""Rust."""

from sidecar.syntax.language import Language
from sidecar.syntax.masks import masking
from sidecar.syntax.parser import Grammar
from sidecar.syntax.rust.definitions import extract
from sidecar.syntax.rust.fingerprint import LAYOUT
from sidecar.syntax.rust.resolver import RustResolver
from sidecar.syntax.rust.symbols import RustSymbols

_MEND = masking(
    (r"\b(safe)\s+(?:fn|static)\b|\b(unsafe)\s+static\b|\b(auto)\s+trait\b", ""),
    # A macro with the name of a type or an old keyword, and the tokens that only a macro takes.
    (r"\b(?=(?:str|bool|char|try|[iuf](?:\d+|size))!)(\w)", "_"),
    (r"\bimpl(?:<[^{}\n]{0,300}>)?\s+(const)\s|\b(const)\s+(?:unsafe\s+)?(?:trait|impl)\b", ""),
    (r"~const\b|(?<=[:+] )\[const\]", ""),
    (r"\$(?![\w(])|~", "_"),
    (r"\bstruct\s+\w+(?:<[^{};]{0,300}>)?\s+(where\b[^{};]{0,1000}+);", ""),
    # Attributes on a pattern's field, a parameter, a bound or an item of a tuple.
    (r"[(|<,{](?:\s++|//.*){0,20}+((?:#\[(?:cfg|allow|expect|may_dangle)\b[^\]\n]*+\]\s*+)++)(?=[\w&'(])", ""),
    (r"=\s*(for<[^<>]*>)\s*(?:move\s*)?\||\bdyn\s+('\w+\s*\+)", ""),
    # A negative constant among type arguments.
    (r"(?:<|, )(-)(?=\d+(?:, -?\d+)*+>)", ""),
    # The manifest at the start of a script.
    (r"(?s)\A(?:#![^\n]*\n)?\s*(---.*?\n---+)", ""),
)

RUST = Language(
    "rust", {".rs": Grammar("tree_sitter_rust", steady=True)}, extract, RustResolver, LAYOUT, RustSymbols(), mend=_MEND
)
