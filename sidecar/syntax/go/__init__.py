"""Go."""

from sidecar.syntax.go.definitions import extract
from sidecar.syntax.go.fingerprint import LAYOUT
from sidecar.syntax.go.resolver import GoResolver
from sidecar.syntax.go.symbols import GoSymbols
from sidecar.syntax.language import Language
from sidecar.syntax.parser import Grammar

GO = Language("go", {".go": Grammar("tree_sitter_go", steady=True)}, extract, GoResolver, LAYOUT, GoSymbols())
