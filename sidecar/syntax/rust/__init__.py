"""Rust."""

from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar
from sidecar.syntax.rust.definitions import extract
from sidecar.syntax.rust.fingerprint import LAYOUT
from sidecar.syntax.rust.resolver import RustResolver
from sidecar.syntax.rust.symbols import RustSymbols

RUST = Language("rust", {".rs": Grammar("tree_sitter_rust", steady=True)}, extract, RustResolver, LAYOUT, RustSymbols())
